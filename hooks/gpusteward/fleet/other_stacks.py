"""Drivers and GPU plugins that someone else has put on the nodes, as a cloud does."""

import re
from collections.abc import Collection, Iterable, Mapping

from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.pods import PODS, Pod, pods_in, scheduled_to
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import DAEMON_SET, POD
from gpusteward.runtime.kube.objects import (
    Obj,
    containers_in,
    dig,
    identity,
    is_deleting,
    key_of,
    labels_of,
    name_of,
    pick,
)
from gpusteward.runtime.kube.selectors import fits_node
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks

DRIVER, PLUGIN = "driver", "plugin"

_NVIDIA_WORDS = re.compile(r"nvidia|nvcr\.io|gpu|\bhami\b")
_OTHER_VENDOR_WORDS = re.compile(
    r"\b(amd|amdgpu|rocm|intel|habana|sriov|rdma|mellanox|mofed|ofed|doca|network-operator)\b"
)
_IS_PLUGIN = re.compile(r"device-?plugin|dra-driver|kubelet-plugin")
_IS_DRIVER = re.compile(r"nvidia[-/](gpu-)?(driver|installer)|gpu-driver|aks-gpu")


def _roles(name: str, labels: Mapping[str, str], containers: Iterable[tuple[str, str]]) -> list[str]:
    """Whether a workload is a GPU driver, a GPU plugin or both. No label says so, so this goes by names and images."""
    # GPU feature discovery runs from the device plugin's image.
    if any(key.startswith("gpusteward.dev/") for key in labels) or "feature-discovery" in name:
        return []
    text = " ".join([name, *map(" ".join, containers)]).lower()
    if _OTHER_VENDOR_WORDS.search(text) or not _NVIDIA_WORDS.search(text):
        return []
    return [role for role, pattern in ((DRIVER, _IS_DRIVER), (PLUGIN, _IS_PLUGIN)) if pattern.search(text)]


def _keep_daemon_set(daemon_set: Obj) -> Obj:
    spec = dig(daemon_set, "spec", "template", "spec", default={})
    containers = ((c["name"], c.get("image", "")) for c in containers_in(spec))
    roles = [] if is_deleting(daemon_set) else _roles(name_of(daemon_set), labels_of(daemon_set), containers)
    return identity(daemon_set) | ({"roles": roles, "spec": pick(spec, "nodeSelector", "affinity")} if roles else {})


def _roles_of(pod: Pod) -> list[str]:
    return [] if pod.is_finished or pod.is_deleting else _roles(pod.name, pod.labels, pod.spec.containers)


_DAEMON_SETS = Source(DAEMON_SET, keep=_keep_daemon_set)
_NVIDIA_APPS = "app in (nvidia-driver-daemonset, nvidia-device-plugin-daemonset, nvidia-dra-driver-kubelet-plugin)"
_LEFT_BY_NVIDIAS_OPERATOR = pods_in(None, f"{_NVIDIA_APPS},!{marks.OPERAND}")


def _by_node_if_foreign(pod: Pod) -> list[str]:
    return [pod.node] if pod.node and _roles_of(pod) else []


def _if_foreign(obj: Obj) -> list[str]:
    return ["foreign"] if "roles" in obj else []


def foreign_daemon_set(view: View, node: Node, roles: Collection[str]) -> str:
    """Names someone else's DaemonSet that selects the node, even before it has a pod there. Empty if there is none."""
    found = view.select(_DAEMON_SETS, _if_foreign, "foreign")
    clashing = (d for d in found if not set(roles).isdisjoint(d["roles"]) and fits_node(d["spec"], node))
    return next((f"{DAEMON_SET.name} {key_of(daemon_set)}" for daemon_set in clashing), "")


def foreign_pod(view: View, node: str, roles: Collection[str], namespace: str, *, is_one_of_many: bool) -> str:
    """Names someone else's pod on the node. For a single node this asks the API server, so a change wakes nothing."""
    pods = view.select(PODS, _by_node_if_foreign, node) if is_one_of_many else view.fetch(scheduled_to(node))
    return _first_foreign_pod(pods, roles, namespace)


def pod_behind_our_gates(view: View, roles: Collection[str], namespace: str, *, is_migrating: bool) -> str:
    """Names a pod that NVIDIA's operator left. It selects the same labels as ours, so labeling cannot separate them."""
    pods = (pod for pod in view.all(_LEFT_BY_NVIDIAS_OPERATOR) if pod.node and _selects_a_gate(pod))
    if is_migrating:
        pods = (pod for pod in pods if (n := view.get(NODE_METADATA, pod.node)) and marks.SERVED_BY not in n.labels)
    return _first_foreign_pod(pods, roles, namespace)


def any_foreign_driver(view: View, nodes: Iterable[Node]) -> str:
    """Names someone else's DaemonSet that installs a driver on one of the nodes. Empty if there is none."""
    if not view.count(_DAEMON_SETS, _if_foreign, "foreign"):
        return ""
    found = (foreign_daemon_set(view, node, [DRIVER]) for node in nodes if marks.SERVED_BY not in node.labels)
    return next(filter(None, found), "")


def _selects_a_gate(pod: Pod) -> bool:
    return any(key.startswith("nvidia.com/gpu.deploy.") for key in pod.spec.selector_keys)


def _first_foreign_pod(pods: Iterable[Pod], roles: Collection[str], namespace: str) -> str:
    # A driver that was left behind in our namespace is there for us to replace.
    foreign = (pod for pod in pods if pod.owners or pod.namespace != namespace)
    return next((f"{POD.name} {pod.key}" for pod in foreign if not set(roles).isdisjoint(_roles_of(pod))), "")
