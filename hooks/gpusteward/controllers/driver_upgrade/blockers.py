"""What keeps a node from starting an upgrade, beside what keeps it from any operation."""

from gpusteward.controllers.driver_upgrade.revisions import Driver
from gpusteward.fleet.faults import fault_on
from gpusteward.fleet.holds import ISOLATED, is_cordoned
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.upgrade_marks import OWN_PAUSE, PAUSE, is_requested, pauses_on
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, name_of
from gpusteward.runtime.kube.selectors import tolerates

# Every DaemonSet's pods tolerate these, whatever their template says.
_ALWAYS_TOLERATED = tuple(
    f"node.kubernetes.io/{name}" for name in ("unschedulable", "disk-pressure", "memory-pressure", "pid-pressure")
)


def objection_to(view: View, node: Obj, driver: Driver) -> str:
    annotations = annotations_of(node)
    if fault := fault_on(view, name_of(node)):
        return f"has the open GPU fault {fault}"
    if ISOLATED in annotations and is_cordoned(node):
        return f"was left cordoned for you: {annotations[ISOLATED]}"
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
    for taint in dig(node, "spec", "taints", default=()):
        if not _lets_a_new_pod_in(taint, driver):
            return f"has the taint {taint['key']}, which would keep the new driver pod out"
    return ""


def _lets_a_new_pod_in(taint: Obj, driver: Driver) -> bool:
    return taint["key"] in _ALWAYS_TOLERATED or tolerates(driver.target.tolerations, taint)
