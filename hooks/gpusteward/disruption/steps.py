"""An operation is a sequence of steps. A step reads the cluster and answers with an outcome, and the runner acts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from gpusteward.disruption.jobs import Jobs
from gpusteward.fleet.holds import Hold, Marks
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.lane_failures import Setback
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings


@dataclass(frozen=True)
class Visit:
    """What a step may read."""

    settings: Settings
    view: View
    jobs: Jobs
    node: Node
    hold: Hold
    now: datetime
    # What the API server last refused for this node.
    setback: Setback | None
    # Why work that has yet to change the node must not do so now.
    why_cancelled: str = ""
    # The pods that no drain may evict now.
    is_protected: Callable[[Pod], bool] = lambda pod: False
    # Why no new work may start on the node for now, as during a pause.
    why_paused: Callable[[], str] = lambda: ""
    # The check of the step before this one. For a step that follows a Job, that makes the Job.
    previous_check: "Check" = lambda inputs: Failed("its work is being wound up", is_cancelled=True)


@dataclass(frozen=True)
class Advance:
    why: str
    # The next step of the sequence, unless this names one. After the last, the operation is done.
    to: str = ""
    # New values for fields of the hold.
    record: Obj = field(default_factory=dict)


@dataclass(frozen=True)
class Done:
    why: str


@dataclass(frozen=True)
class Failed:
    why: str
    # Its Job was called off before it started, so the node is unchanged.
    is_cancelled: bool = False
    # It is cancelled, and its Job was recorded as an attempt that it did not turn out to be.
    never_started: bool = False
    # Its Job may have changed the node, but was not seen to start or was stopped from outside. So it proves nothing.
    is_inconclusive: bool = False


@dataclass(frozen=True)
class Wait:
    why: str
    # What takes its place at the deadline. With none, the wait has no time limit.
    overdue: Advance | Failed | None = None
    # These follow a write or a check of the node, so that none lands once it has been given back.
    actions: Sequence[Action] = ()
    record: Obj = field(default_factory=dict)
    # A merge patch for the node.
    marks: Obj = field(default_factory=dict)
    # In place of the step's own deadline.
    until: datetime | None = None
    again_at: datetime | None = None
    # Whether it is unlikely to end with nobody's help.
    is_stuck: bool = False


Outcome = Wait | Advance | Done | Failed
Check = Callable[[Visit], Outcome]


@dataclass(frozen=True)
class Step:
    name: str
    check: Check
    # With 0 it has no deadline.
    seconds: int = 0
    # Says what must not be interrupted, while this step lasts.
    disruptive: str = ""
    # Given the node's own labels, those that are overridden while this step lasts.
    labels: Callable[[Mapping[str, str]], Marks] = lambda own: {}
    cordon: bool = True
    # As a first step: the work acts from outside the machine, so the node need not be Ready nor free of our Jobs.
    fences: bool = False
    # The node is out of service anyway, and this step takes no slot for work.
    waits: bool = False
    # Nothing is half done here, so a pause holds the node at this step even after a disruptive one.
    may_pause_here: bool = False


@dataclass(frozen=True)
class RolloutConstraints:
    """What a rollout asks of the work that is under way."""

    # Given a node, why work there that is at a harmless step must stand still.
    why_paused: Callable[[Node], str] = lambda node: ""
    # Given a node, why work that has yet to change it must end.
    why_cancelled: Callable[[Node], str] = lambda node: ""
    is_protected: Callable[[Pod], bool] = lambda pod: False


def nothing(_inputs: Visit) -> Outcome:
    return Advance("nothing is in the way")


def in_turn(*checks: Check) -> Check:
    """The first that does not advance has the word. So a step can insist on what an earlier one achieved."""

    def check(inputs: Visit) -> Outcome:
        outcome = nothing(inputs)
        for each in checks:
            if not isinstance(outcome := each(inputs), Advance):
                break
        return outcome

    return check
