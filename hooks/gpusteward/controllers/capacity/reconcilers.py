"""Capacity as metrics. Each node is a key, so a change to a pod recounts only that pod's node."""

from datetime import datetime
from functools import partial

from gpusteward.fleet.agents import is_agent_down
from gpusteward.fleet.gpu_counts import product_of
from gpusteward.fleet.gpu_tally import tally_of
from gpusteward.fleet.nodes import NODES
from gpusteward.runtime.engine.reconciler import Decision, Gauge, Reading, Reconciler
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.settings import Settings

_STATES = ("allocated", "idle", "broken", "maintenance")
GPUS = Gauge("gpusteward_gpus", "Physical GPUs: allocated, idle, broken or maintenance.", ("product", "state"))
FREE = Gauge("gpusteward_whole_nodes_free", "Nodes whose GPUs are all idle.", ("product",))
AGENT_DOWN = Gauge("gpusteward_agent_down", "1 while a node's agent is not running.", ("node",))


def _decide(settings: Settings, view: View, name: str, _now: datetime) -> Decision:
    if not (node := view.get(NODES, name) if name else None):
        return Decision()
    tally, product = tally_of(view, node, settings.runtime_required_taint), product_of(node)
    counts = [
        *(Reading(GPUS, tally[s], (product, s)) for s in _STATES),
        Reading(FREE, tally["wholeNodesFree"], (product,)),
    ]
    readings = counts if tally["gpus"] else []
    if is_agent_down(view, settings.operand_namespace, node):
        readings.append(Reading(AGENT_DOWN, 1, (name,)))
    return Decision(readings=readings)


def reconcilers(settings: Settings) -> list[Reconciler]:
    each = [NODES] if settings.capacity_metrics else []
    return [Reconciler("capacity", partial(_decide, settings), each, gauges=(GPUS, FREE, AGENT_DOWN), is_optional=True)]
