"""Keeps two marks true that no holder looks after: the label of a hold, and the reason for an old cordon."""

from datetime import datetime

from gpusteward.fleet.holds import ISOLATED, MAINTENANCE, hold_of, label_for
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.runtime.engine.actions import Patch
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View


def decide_marks(view: View, _key: str, _now: datetime) -> Decision:
    return Decision(list(filter(None, map(_correction, view.select(NODES, _if_wrong, "")))))


def _correction(node: Node) -> Patch | None:
    # Holders find their nodes by the label, so without it the node would stay cordoned for ever.
    if (hold := hold_of(node)) and MAINTENANCE not in node.labels:
        why, marks = "restore the label of its hold", {"labels": {MAINTENANCE: label_for(hold)}}
        return Patch(node.identity(), why, {"metadata": marks}, lane=node.name)
    # With the old reason on it, the node's next cordon would look like ours.
    if not (hold or node.is_cordoned) and ISOLATED in node.annotations:
        changes = {"metadata": {"annotations": {ISOLATED: None}}}
        return Patch(node.identity(), "it is back in service", changes, lane=node.name)
    return None


def _if_wrong(node: Node) -> list[str]:
    return [""] if _correction(node) else []
