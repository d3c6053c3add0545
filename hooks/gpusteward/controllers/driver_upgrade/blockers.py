"""Why a node cannot start a driver upgrade, in addition to the reasons that block every operation."""

from gpusteward.controllers.driver_upgrade.context import UpgradeContext
from gpusteward.controllers.driver_upgrade.revisions import NodeDriver
from gpusteward.fleet.faults import fault_on
from gpusteward.fleet.holds import hold_of, is_isolated_for_repair
from gpusteward.fleet.node_state import isolation_reason, node_state
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.retention import cached_blockers
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.upgrade_marks import OWN_PAUSE, PAUSE, is_requested, pauses_on
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.selectors import tolerates
from gpusteward.runtime.text import some_of

# Every DaemonSet's pods tolerate these, whatever their template says.
_ALWAYS_TOLERATED = tuple(
    f"node.kubernetes.io/{name}" for name in ("unschedulable", "disk-pressure", "memory-pressure", "pid-pressure")
)


def why_upgrade_is_blocked(context: UpgradeContext, node: Node, driver: NodeDriver) -> str:
    view, annotations, hold = context.view, node.annotations, hold_of(node)
    if not context.is_returning and (fault := fault_on(view, node.name)):
        return f"has the open GPU fault {fault}"
    may_be_borrowed = context.is_returning and hold and is_isolated_for_repair(hold)
    if (state := node_state(node)).needs_manual_action and not may_be_borrowed:
        return f"is {state}: {isolation_reason(node)}"
    has_lost_its_pool = keys.NEXT_OWNER in annotations and node.labels.get(keys.OWNER) not in context.coverage.pools
    if has_lost_its_pool and (users := cached_blockers(view, node.name, context.namespace).pods):
        return f"waits for the pod {some_of(users, limit=3)} to end, as deleting its pool evicts nothing"
    if not (driver.outdated or driver.is_inherited or (driver.current and is_requested(node))):
        return "has no outdated driver pod"
    if annotations.get(keys.AUTO_UPGRADE) != "true":
        return (
            f"lacks the annotation {keys.AUTO_UPGRADE}, without which the driver pod would uncordon it; labeling "
            "sets it unless the ClusterPolicy has sandboxWorkloads, or a driver of its own without autoUpgrade"
        )
    for key, value in pauses_on(node).items():
        if PAUSE in value.replace(OWN_PAUSE, ""):
            return f"has {key}={value}"
    for taint in node.taints:
        if not _lets_a_new_pod_in(taint, driver):
            return f"has the taint {taint['key']}, which would keep the new driver pod out"
    return ""


def _lets_a_new_pod_in(taint: Obj, driver: NodeDriver) -> bool:
    return taint["key"] in _ALWAYS_TOLERATED or tolerates(driver.target.tolerations, taint)
