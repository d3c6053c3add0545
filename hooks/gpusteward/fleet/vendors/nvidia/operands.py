"""The facts about NVIDIA's operands that repairs and the count of GPU users need."""

import re
from collections.abc import Collection, Mapping

from gpusteward.fleet.nodes import Node
from gpusteward.fleet.vendors.model import Gates
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import gets_a_driver
from gpusteward.fleet.vendors.nvidia.upgrade_marks import PAUSE
from gpusteward.runtime.kube.api_pod import ApiPod, ApiPodSpec

PAUSED = "paused-for-gpu-reset"
DEVICE_PLUGIN = keys.deploy("device-plugin"), "nvidia-device-plugin-daemonset"
_MIG_MANAGER, _DRA_PLUGIN = "nvidia-mig-manager", "nvidia-dra-driver-kubelet-plugin"
# `client` is for third parties, whose pods select it.
_APPS = {
    DEVICE_PLUGIN[0]: DEVICE_PLUGIN[1],
    keys.deploy("gpu-feature-discovery"): "gpu-feature-discovery",
    keys.deploy("dcgm"): "nvidia-dcgm",
    keys.deploy("dcgm-exporter"): "nvidia-dcgm-exporter",
    keys.deploy("dcgm-dra"): "nvidia-dcgm-dra",
    keys.deploy("dcgm-exporter-dra"): "nvidia-dcgm-exporter-dra",
    keys.deploy("node-status-exporter"): "nvidia-node-status-exporter",
    keys.deploy("client"): "",
    # A reset wipes the MIG layout, which the MIG manager applies only when it starts.
    keys.MIG_MANAGER: _MIG_MANAGER,
    # The DRA plugin's health check keeps NVML open.
    keys.DRA_DRIVER: _DRA_PLUGIN,
}
_ESSENTIAL = keys.PROTECTED | {keys.MIG_MANAGER, keys.deploy("operator-validator"), keys.deploy("dra-validator")}
_NO_UPGRADE = ("", "upgrade-done", "upgrade-required", "upgrade-failed")
# Pods that the validator starts.
_HELPER_APPS = ("nvidia-cuda-validator", "nvidia-device-plugin-validator")
_NO_DEVICE = ("", "void", "none")
_COMPUTE_DOMAIN = "resource.nvidia.com/computeDomain"
# KubeVirt's plugin names a resource after its product, in capitals. Network cards have this prefix too.
_FROM_VOLCANO = ("volcano.sh/gpu-", "volcano.sh/vgpu-")
_FOR_A_VM = re.compile(r"nvidia\.com/(pgpu|nvswitch|[A-Z0-9])")


def _foreign_work(labels: Mapping[str, str]) -> str:
    for gate in _APPS:
        if labels.get(gate, "") not in ("", "true", "false", PAUSED):
            return f"another controller has set {gate}={labels[gate]}"
    state = labels.get(keys.UPGRADE_STATE, "")
    return "" if state in _NO_UPGRADE else f"its driver is being upgraded ({keys.UPGRADE_STATE}={state})"


def _has_a_mig_layout(labels: Mapping[str, str], operands: Collection[str]) -> bool:
    return _MIG_MANAGER in operands and keys.MIG_STATE in labels and bool(labels.get(keys.MIG_CONFIG))


def _outdated(labels: Mapping[str, str], operands: Collection[str]) -> dict[str, str]:
    return {keys.MIG_STATE: "pending"} if _has_a_mig_layout(labels, operands) else {}


GATES = Gates(_APPS, PAUSED, _foreign_work, keys.DRA_DRIVER, _outdated)


def unsettled(labels: Mapping[str, str], operands: Collection[str]) -> str:
    """What the node's GPU stack is still waiting for, or ""."""
    for gate in sorted(keys.DEPLOY_LABELS & labels.keys()):
        if PAUSE in labels[gate]:
            return f"the end of {gate}={labels[gate]}"
    if _has_a_mig_layout(labels, operands) and labels[keys.MIG_STATE] != "success":
        return f"the MIG layout {labels[keys.MIG_CONFIG]}, which is {labels[keys.MIG_STATE]}"
    return ""


def needs_gpus_closed(labels: Mapping[str, str]) -> bool:
    """Whether a reset, the driver manager or the MIG manager is at work."""
    return labels.get(keys.MIG_STATE) == "pending" or any(PAUSE in labels.get(gate, "") for gate in keys.DEPLOY_LABELS)


def is_essential(labels: Mapping[str, str], selects: Collection[str]) -> bool:
    return is_dra_plugin(labels) or not _ESSENTIAL.isdisjoint(selects)


def uncordons_at_start(node: Node) -> bool:
    """Whether the driver manager uncordons the node when it starts. It does not under automatic upgrades."""
    return gets_a_driver(node.labels) and node.annotations.get(keys.AUTO_UPGRADE) != "true"


def is_dra_plugin(labels: Mapping[str, str]) -> bool:
    """Recognises the labels that gpusteward, NVIDIA's operator or the DRA driver's own chart gives the plugin."""
    is_from_own_chart = any("nvidia" in key and value == "kubelet-plugin" for key, value in labels.items())
    return is_from_own_chart or labels.get("app") == _DRA_PLUGIN


def is_helper(labels: Mapping[str, str]) -> bool:
    return _COMPUTE_DOMAIN in labels or labels.get("app") in _HELPER_APPS


def names_devices(pod: ApiPod) -> bool:
    """Whether the pod gets GPUs through a VM's or Volcano's resource, NVIDIA_VISIBLE_DEVICES or a CDI annotation."""
    for container in pod.spec.all_containers:
        if any(_FOR_A_VM.match(name) or name.startswith(_FROM_VOLCANO) for name in container.resources.limits):
            return True
        for variable in container.env:
            if variable.name == "NVIDIA_VISIBLE_DEVICES" and (variable.value_from or variable.value not in _NO_DEVICE):
                return True
    return any("cdi.k8s.io/" in key and "nvidia.com/" in value for key, value in pod.metadata.annotations.items())


def is_paused_with_the_stack(pod: ApiPod) -> bool:
    """Whether the pod's DaemonSet selects the gate for third parties, or is an operand of NVIDIA's operator."""
    if not (gates := {key for key in pod.spec.node_selector if key.startswith(keys.deploy(""))}):
        return False
    is_paused = keys.deploy("client") in gates or has_an_operands_name(pod.metadata.labels)
    return is_paused and any(owner.controller and owner.kind == "DaemonSet" for owner in pod.metadata.owner_references)


def driver_digest(spec: ApiPodSpec) -> str:
    """The hash of the configuration that a driver pod installs. Empty for any other pod."""
    digests = [v.value for container in spec.containers for v in container.env if v.name == "DRIVER_CONFIG_DIGEST"]
    return digests[0] if digests else ""


def has_an_operands_name(labels: Mapping[str, str]) -> bool:
    return (labels.get("app") or labels.get("name", "")).startswith(("nvidia-", "gpu-feature-discovery"))
