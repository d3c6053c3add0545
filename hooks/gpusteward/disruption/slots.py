"""Slots: the ledger's count of the nodes that are out of service, by node UID.

A slot is reserved before its node is held, and is valid for one resource version of that node. Once the node has a
later version and no hold, nobody can take the node on that slot, so any process may free the slot.
"""

from collections.abc import Collection

from gpusteward.disruption.ledger import Ledger
from gpusteward.fleet.holds import FENCE, UNREADABLE, group_of, held_node, hold_of
from gpusteward.fleet.nodes import Node, live_node
from gpusteward.fleet.records import Record
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.engine.view import Unreadable, View

SLOT = "slot"
# The only slot ID that is not a node's UID. See `global_pause.mirror_fleet_pause`.
PAUSE_MARKER = "paused-until-resume-all"


class Slot(Record):
    node: str
    holder: str
    group: str
    version: str = ""
    # As `Hold.waits`. It is cleared before the hold's flag, and set after it, so that no limit is undercounted.
    waits: bool = False


def slots_of(ledger: Ledger) -> dict[str, Slot]:
    return {uid: slot for uid in ledger.ids(SLOT) if uid != PAUSE_MARKER and (slot := ledger.get(SLOT, uid, Slot))}


class Slots:
    """The slots as one holder sees them. Creating it frees the group's unused slots.

    An unused slot on an `unwritable` node is freed without a fence, so that it does not block other nodes.
    """

    def __init__(self, view: View, ledger: Ledger, holder: str, unwritable: Collection[str]) -> None:
        self._ledger, self._holder = ledger, holder
        self.by_uid = slots_of(ledger)
        # The nodes for which we have a slot but no hold yet.
        self.pending: dict[str, Node] = {}
        self.unread: dict[str, Unreadable] = {}
        for uid, slot in list(self.by_uid.items()):
            if slot.group != group_of(holder) or _is_used(slot, uid, held_node(view, slot.node)):
                continue
            try:
                node = live_node(view, slot.node, uid)
            except Unreadable as error:
                self.unread[slot.node] = error
                continue
            if _is_used(slot, uid, node):
                continue
            is_half_fenced = bool(node and FENCE in node.annotations)
            if node and (str(node.resource_version) == slot.version or is_half_fenced) and slot.node not in unwritable:
                self.pending |= {slot.node: node} if slot.holder == holder else {}
            elif _is_used(waiting := slot.but(waits=True), uid, node):
                self.by_uid[uid] = waiting
                ledger.put(SLOT, uid, waiting, f"node {slot.node} only waits")
            else:
                ledger.put(SLOT, uid, None, f"free the slot of node {self.by_uid.pop(uid).node}")

    def covers(self, node: Node, waits: bool) -> bool:
        """Whether we have the slot that a hold needs."""
        slot = self.by_uid.get(node.uid)
        return slot is not None and slot.holder == self._holder and (waits or not slot.waits)

    def reserve(self, node: Node, waits: bool) -> None:
        group, version = group_of(self._holder), str(node.resource_version)
        slot = Slot(node=node.name, holder=self._holder, group=group, version=version, waits=waits)
        self._ledger.put(SLOT, node.uid, slot, f"reserve a slot for node {slot.node}")

    def holder_of(self, node: Node) -> str | None:
        return slot.holder if (slot := self.by_uid.get(node.uid)) else None


def _is_used(slot: Slot, uid: str, node: Node | None) -> bool:
    hold = hold_of(node) if node and node.uid == uid else None
    return hold is not None and hold.holder in (slot.holder, UNREADABLE.holder) and (slot.waits or not hold.waits)


def fence(node: Node) -> list[Action]:
    """The writes that make a reserved slot unusable.

    Another process may be about to take the node on that slot, and only a new resource version makes its write fail.
    """
    why = "close it to work that was about to start"
    marks = [None] if FENCE in node.annotations else [str(node.resource_version), None]
    return [Patch(node.identity(), why, {"metadata": {"annotations": {FENCE: mark}}}) for mark in marks]
