"""NVIDIA's names for the states of a driver upgrade, and for the labels and annotations that control it."""

from enum import StrEnum

from gpusteward.fleet.nodes import Node
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.objects import Obj


class UpgradeState(StrEnum):
    REQUIRED = "upgrade-required"
    CORDON = "cordon-required"
    WAIT_FOR_JOBS = "wait-for-jobs-required"
    POD_DELETION = "pod-deletion-required"
    DRAIN = "drain-required"
    POD_RESTART = "pod-restart-required"
    VALIDATION = "validation-required"
    UNCORDON = "uncordon-required"
    DONE = "upgrade-done"
    FAILED = "upgrade-failed"


# Annotations of a node.
REQUESTED = "nvidia.com/gpu-driver-upgrade-requested"
BEGAN_CORDONED = "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable"
# SKIP is a label of a node, and SKIP_DRAIN a label of a pod.
SKIP = "nvidia.com/gpu-driver-upgrade.skip"
SKIP_DRAIN = "nvidia.com/gpu-driver-upgrade-drain.skip"
# Values of the deploy labels. NVIDIA's driver manager sets OWN_PAUSE while it unloads the driver.
PAUSE = "paused-for-"
OWN_PAUSE = "paused-for-driver-upgrade"


def state_of(node: Node) -> str:
    return node.labels.get(keys.UPGRADE_STATE, "")


def is_requested(node: Node) -> bool:
    return node.annotations.get(REQUESTED) == "true"


def is_skipped(node: Node) -> bool:
    return node.labels.get(SKIP) == "true"


def pauses_on(node: Node) -> dict[str, str]:
    return {key: value for key, value in node.labels.items() if key.startswith(keys.deploy("")) and PAUSE in value}


def marks(state: UpgradeState | None, annotations: dict[str, str | None] | None = None) -> Obj:
    """The merge patch that sets a node's state label, or removes it if `state` is None."""
    labels = {keys.UPGRADE_STATE: state and state.value}
    return {"metadata": {"labels": labels} | ({"annotations": annotations} if annotations else {})}
