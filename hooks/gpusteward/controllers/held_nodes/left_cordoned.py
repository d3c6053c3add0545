"""Nodes that are cordoned with no hold. Nothing of ours will return them to service, so a metric names them."""

from datetime import datetime

from gpusteward.fleet.gpu_nodes import has_gpus
from gpusteward.fleet.holds import ISOLATED, MAINTENANCE
from gpusteward.fleet.node_state import node_state
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.runtime.engine.reconciler import Decision, Gauge, Reading
from gpusteward.runtime.engine.view import View

LEFT_CORDONED = Gauge(
    "gpusteward_node_left_cordoned",
    "1 while a node is cordoned, and nothing of ours will uncordon it.",
    ("node", "state"),
)


def decide_left_cordoned(view: View, _key: str, _now: datetime) -> Decision:
    nodes = (
        n for n in view.select(NODES, _if_cordoned_with_no_hold, "") if ISOLATED in n.annotations or has_gpus(view, n)
    )
    return Decision(readings=[Reading(LEFT_CORDONED, 1, (node.name, node_state(node))) for node in nodes])


def _if_cordoned_with_no_hold(node: Node) -> list[str]:
    return [""] if node.is_cordoned and MAINTENANCE not in node.annotations else []
