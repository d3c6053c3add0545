"""One holder's work on nodes in one decision. It updates each node, keeps their errors apart and orders the writes."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import TypeVar

from gpusteward.disruption.admission import Admission, Limit, Limits
from gpusteward.disruption.jobs import Jobs, node_of
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.node_update import NodeUpdate
from gpusteward.disruption.shared_limit import SharedLimit, shared_max_nodes
from gpusteward.disruption.slots import Slots, fence
from gpusteward.disruption.steps import RolloutConstraints
from gpusteward.fleet.holds import UNREADABLE, hold_of, holds_of_group
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of
from gpusteward_render.errors import InputError

# The reason or type of a condition.
WRITE_REFUSED = "WriteRefused"

T = TypeVar("T")


@dataclass(frozen=True)
class Operation:
    """What the runner must know about a controller's work: the names of its steps, and how to read older holds."""

    steps: Collection[str]
    # Returns the node as this release would have stored it.
    migrate: Callable[[Node, datetime], Node] = lambda node, now: node


class Runner:
    def __init__(
        self,
        settings: Settings,
        view: View,
        holder: str,
        now: datetime,
        operation: Operation,
        limits: Limits = lambda node: [Limit(0)],
        ledger: Ledger | None = None,
    ) -> None:
        self.settings, self.view, self.holder, self.now = settings, view, holder, now
        self.ledger = ledger or Ledger(view, settings.namespace)
        self.jobs = Jobs(view, settings.operand_namespace)
        unwritable = {name for name, lane_failure in view.lane_failures.items() if now < lane_failure.retry_at}
        self.slots = Slots(view, self.ledger, holder, unwritable)
        shared = SharedLimit(view, self.ledger, self.slots, holder, partial(shared_max_nodes, settings, view))
        self.admission = Admission(view, self.ledger, self.slots, self.jobs, holder, limits, unwritable, shared)
        self.constraints = RolloutConstraints()
        # An error for each node that has one. The node's update may not land, so report the node as it was read.
        self.node_errors = {
            name: f"a write for node {name} is refused: {lane_failure.message}"
            if lane_failure.action
            else f"node {name} cannot be read: {lane_failure.message}"
            for name, lane_failure in view.lane_failures.items()
        }
        self._operation = operation
        self._updates: dict[str, NodeUpdate] = {}
        self._reaping: list[Action] = []
        self._unread = self.slots.unread
        self._again_at: datetime | None = None

    @property
    def started_count(self) -> int:
        return sum(update.needs_slot and not (update.hold and update.hold.queued) for update in self._updates.values())

    @property
    def ledger_warning(self) -> str:
        """A sentence that names the entries of the ledger that this decision could not read.

        Empty if there are none.
        """
        return f"Fix or remove: {some_of(self.ledger.damage.values(), limit=3)}." if self.ledger.damage else ""

    def held_nodes(self) -> list[Node]:
        ours = (node for node, hold in holds_of_group(self.view, self.holder) if hold.holder == self.holder)
        # The rest of the decision reads the cache of all nodes, and must see only one version of each.
        return [same for node in ours if (same := self.view.get(NODES, node.name)) and same.uid == node.uid]

    def held_afterwards(self) -> list[Node]:
        """The holder's nodes as they will be once this decision's writes have landed."""
        nodes = {node.name: node for node in self.held_nodes()} | {
            n: update.node for n, update in self._updates.items()
        }
        return [node for node in nodes.values() if (hold := hold_of(node)) and hold.holder == self.holder]

    def migrated(self, node: Node) -> Node:
        """The node in this release's format. Raises InputError if our hold is at an unknown step."""
        hold = hold_of(node := self._operation.migrate(node, self.now))
        if hold and hold.holder == self.holder and hold.step and hold.step not in self._operation.steps:
            raise InputError(f"its hold is at the step {hold.step!r}, which this release does not know")
        return node

    def update_node(self, node: Node, work: Callable[[NodeUpdate], T]) -> T | None:
        """Runs `work` on the node and returns its result.

        After an error it returns None, and the node stays unchanged.
        """
        return self.guarded(node.name, partial(self._update, node, work))

    def take(self, node: Node, start: Callable[[NodeUpdate], str]) -> str:
        """Runs `start` on the node. Returns why the node has not started, or an empty string."""
        answer = self.update_node(node, start)
        return "cannot be read" if answer is None else answer

    def guarded(self, node: str, work: Callable[[], T]) -> T | None:
        try:
            return work()
        except InputError as error:
            self.node_errors[node] = f"node {node} is left as it is: {error}"
        except Unreadable as error:
            # A stale cache affects every node, so it fails the whole decision.
            if error.is_logged:
                raise
            self._unread[node] = error
            self.node_errors[node] = f"node {node} cannot be read: {error}"
        return None

    def reap(self, is_wanted: Callable[[Obj, Node], bool], keep_seconds: int = 0) -> None:
        """Removes the holder's Jobs for which `is_wanted(job, node)` is false."""

        def is_kept(job: Obj, node: Node) -> bool:
            return hold_of(node) is UNREADABLE or is_wanted(job, self.migrated(node))

        for job in self.jobs.of_holder(self.holder):
            actions = self.guarded(node_of(job), partial(self.jobs.reap, job, is_kept, keep_seconds))
            self._reaping += _in_lane(node_of(job), actions or ())

    def release_nodes(self, release: Callable[[NodeUpdate], bool]) -> Decision:
        """Releases all nodes of a holder that is being removed. `release` returns whether it is done with the node."""
        busy = [node.name for node in self.held_nodes() if self.update_node(node, release) is False]
        self.reap(lambda job, node: bool((hold := hold_of(node)) and hold.holder == self.holder))
        return replace(self.decision(), warnings=[f"node {name} is still at work for {self.holder}" for name in busy])

    def wake_at(self, *moments: datetime | None) -> None:
        self._again_at = min((m for m in (*moments, self._again_at) if m and m > self.now), default=None)

    def decision(self, *, first: Sequence[Action] = (), last: Sequence[Action] = ()) -> Decision:
        """Orders all writes. A node that already has its slot is written before the ledger, and any other after it."""
        self.admission.shared.record()
        unslotted = {name: update for name, update in self._updates.items() if update.needs_slot and update.hold}
        for update in unslotted.values():
            self.slots.reserve(update.original, waits=bool(update.hold and update.hold.waits))
        # The slot of an unwritable node is freed without a fence, so our cache may show a slot that has gone.
        unslotted |= {
            name: update for name, update in self._updates.items() if update.hold and name in self.slots.pending
        }
        lanes = {name: update.actions() for name, update in self._updates.items()}
        lanes |= {name: fence(node) for name, node in self.slots.pending.items() if not lanes.get(name)}
        actions = [
            *first,
            *(action for name in lanes if name not in unslotted for action in _in_lane(name, lanes[name])),
            *self.ledger.actions(is_relied_on=bool(unslotted)),
            *(action for name in unslotted for action in _in_lane(name, lanes[name])),
            *self._reaping,
            *last,
        ]
        return Decision(actions, self._again_at, unread=self._unread)

    def _update(self, node: Node, work: Callable[[NodeUpdate], T]) -> T:
        result = work(update := NodeUpdate(self, node))
        self._updates[node.name] = update
        return result


def _in_lane(node: str, actions: Iterable[Action]) -> list[Action]:
    return [replace(action, lane=node) for action in actions]
