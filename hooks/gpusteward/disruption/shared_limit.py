"""`maintenance.maxUnavailable`, the limit over all kinds of operation.

A repair that waits for this limit is noted in the ledger, so that rollouts leave room for it.
"""

import math
from collections.abc import Callable, Set
from functools import cached_property

from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.slots import Slots
from gpusteward.fleet.faults import fault_on
from gpusteward.fleet.gpu_nodes import gpu_nodes
from gpusteward.fleet.holds import all_holds, group_of, is_repair, nodes_awaiting_repair
from gpusteward.fleet.records import Record
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of

WANTED = "wanted"
_MAX_WANTED = 50


def allowed(count_or_percent: int | str, total: int) -> int:
    """The limit as a number of nodes. A percentage rounds up, so that a small fleet does not get 0."""
    text = str(count_or_percent)
    return math.ceil(int(text[:-1]) * total / 100) if text.endswith("%") else int(text)


def shared_max_nodes(settings: Settings, view: View) -> int | None:
    if not (limit := settings.max_unavailable):
        return None
    return allowed(limit, max(len(gpu_nodes(view)), 1) if limit.endswith("%") else 0)


class Wanted(Record):
    holder: str
    nodes: tuple[str, ...]


class SharedLimit:
    def __init__(self, view: View, ledger: Ledger, slots: Slots, holder: str, limit: Callable[[], int | None]) -> None:
        self._view, self._ledger, self._slots, self._holder = view, ledger, slots, holder
        self._limit = limit
        self._refused: set[str] = set()

    @cached_property
    def max_nodes(self) -> int | None:
        """None is no limit. A percentage reads all Nodes and ResourceSlices, which releasing a node must not need."""
        return self._limit()

    def why_not(self, node: str, ours: Set[str], *, only_slots: bool) -> str:
        """Why the limit leaves no room for the node, or an empty string.

        `ours` are the working nodes of our own group.
        """
        if self.max_nodes is None:
            return ""
        working_nodes = ours | self._others[0] | (set() if only_slots else self._others[1])
        counted = (
            working_nodes if only_slots or is_repair(self._holder) else working_nodes | self._quarantined | self._wanted
        )
        if node in working_nodes or len(counted - {node}) < self.max_nodes:
            return ""
        self._refused |= {node} if is_repair(self._holder) else set()
        taken = some_of((f"{name} (for a repair)" if name not in working_nodes else name for name in counted), limit=3)
        rule = f"maintenance.maxUnavailable allows {self.max_nodes} out of service"
        return f"{rule}, taken by {taken}" if taken else rule

    def why_make_room(self, ours: Set[str]) -> str:
        """Why work that has not changed its node yet must make room for a repair, or an empty string."""
        if self.max_nodes is None or not self._wanted:
            return ""
        is_over_limit = len(ours | self._others[0] | self._others[1] | self._wanted) > self.max_nodes
        return f"the repair of {some_of(self._wanted, limit=3)} goes first" if is_over_limit else ""

    def is_shared_with_work(self) -> bool:
        """Whether the end of another holder's work may make room."""
        others = (hold for _, hold in all_holds(self._view) if hold.holder != self._holder)
        return self.max_nodes is not None and any(hold.step and not hold.waits for hold in others)

    def record(self) -> None:
        nodes = tuple(sorted(self._refused)[:_MAX_WANTED])
        entry = Wanted(holder=self._holder, nodes=nodes) if nodes else None
        self._ledger.put(WANTED, self._holder.replace("/", "."), entry, "note which repairs wait for room")

    @cached_property
    def _others(self) -> tuple[set[str], set[str]]:
        """The nodes on which other groups work: first by their slots, then by their holds."""
        group = group_of(self._holder)
        return (
            {slot.node for slot in self._slots.by_uid.values() if slot.group != group and not slot.waits},
            {n.name for n, hold in all_holds(self._view) if group_of(hold.holder) != group and not hold.waits},
        )

    @cached_property
    def _quarantined(self) -> set[str]:
        return {node.name for node in nodes_awaiting_repair(self._view)}

    @cached_property
    def _wanted(self) -> set[str]:
        """The nodes whose repair waits.

        The fault must still be open, since a broken plan may never remove its entry.
        """
        entries = self._ledger.entries(WANTED, Wanted).values()
        return {node for entry in entries for node in entry.nodes if fault_on(self._view, node)}
