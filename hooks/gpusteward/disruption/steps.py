"""An operation is a sequence of steps. A step reads the cluster and answers with an outcome, and the runner acts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from gpusteward.disruption.jobs import Jobs
from gpusteward.fleet.holds import Hold, Marks
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.lane_failures import LaneFailure
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings


@dataclass(frozen=True)
class StepInputs:
    """What a step may read."""

    settings: Settings
    view: View
    jobs: Jobs
    node: Node
    hold: Hold
    now: datetime
    # The request that the API server last refused for this node.
    lane_failure: LaneFailure | None
    # Why work that has not changed the node yet must be cancelled. Empty if it may continue.
    why_cancelled: str = ""
    # Whether a pod must not be evicted now.
    is_protected: Callable[[Pod], bool] = lambda pod: False
    # Why no new work may start on the node for now, as during a pause.
    why_paused: Callable[[], str] = lambda: ""
    # The check of the previous step. For a step that follows a Job, this is the check that creates the Job.
    previous_check: "Check" = lambda inputs: Failed("its work is being cancelled", is_cancelled=True)


@dataclass(frozen=True)
class Advance:
    why: str
    # The name of the step to go to. If empty, the next step follows, and after the last the operation is done.
    to: str = ""
    # New values for fields of the hold.
    record: Obj = field(default_factory=dict)


@dataclass(frozen=True)
class Done:
    why: str


@dataclass(frozen=True)
class Failed:
    why: str
    # The work was cancelled before its Job started, so the node is unchanged.
    is_cancelled: bool = False
    # The work was cancelled, and its Job was recorded as an attempt although it never started.
    never_started: bool = False
    # The Job may have changed the node, but was not seen to start or was stopped from outside. It proves nothing.
    is_inconclusive: bool = False


@dataclass(frozen=True)
class Wait:
    why: str
    # The outcome at the deadline. If None, the wait has no time limit.
    overdue: Advance | Failed | None = None
    # These follow a write or a check of the Node, so that none lands after the node has returned to service.
    actions: Sequence[Action] = ()
    record: Obj = field(default_factory=dict)
    # A merge patch for the node.
    marks: Obj = field(default_factory=dict)
    # A deadline that replaces the step's own.
    until: datetime | None = None
    again_at: datetime | None = None
    # Whether the wait is unlikely to end without manual action.
    is_stuck: bool = False


Outcome = Wait | Advance | Done | Failed
Check = Callable[[StepInputs], Outcome]


@dataclass(frozen=True)
class Step:
    name: str
    check: Check
    # The time limit. 0 means none.
    seconds: int = 0
    # If not empty, the step must not be interrupted, and this says why.
    disruptive: str = ""
    # Given the node's own labels, returns the labels to override during this step.
    labels: Callable[[Mapping[str, str]], Marks] = lambda own: {}
    cordon: bool = True
    # On a first step: the work acts from outside the machine, so the node need not be Ready or free of our Jobs.
    fences: bool = False
    # The node is out of service anyway, and this step takes no slot for work.
    waits: bool = False
    # Nothing is half done here, so a pause stops the node at this step even after a disruptive step.
    may_pause_here: bool = False


@dataclass(frozen=True)
class RolloutConstraints:
    """The constraints that a rollout puts on work in progress."""

    # Why work on a node must pause at its next safe step, or an empty string.
    why_paused: Callable[[Node], str] = lambda node: ""
    # Why work that has not changed a node yet must be cancelled, or an empty string.
    why_cancelled: Callable[[Node], str] = lambda node: ""
    is_protected: Callable[[Pod], bool] = lambda pod: False


def nothing(_inputs: StepInputs) -> Outcome:
    return Advance("nothing is in the way")


def in_sequence(*checks: Check) -> Check:
    """Combines checks: the first that does not advance gives the outcome. A step can so recheck an earlier result."""

    def check(inputs: StepInputs) -> Outcome:
        outcome, record = nothing(inputs), Obj()
        for each in checks:
            if not isinstance(outcome := each(inputs), Advance):
                break
            record |= outcome.record
        return replace(outcome, record=record | outcome.record) if isinstance(outcome, Advance | Wait) else outcome

    return check
