"""Drivers and GPU plugins that someone else has put on the nodes, as a cloud does."""

import re
from collections.abc import Collection, Iterable

from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.pods import by_node
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import DAEMON_SET, POD
from gpusteward.runtime.kube.objects import (
    Obj,
    dig,
    identity,
    is_deleting,
    is_finished,
    key_of,
    labels_of,
    name_of,
    pick,
)
from gpusteward.runtime.kube.selectors import fits_node
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks

DRIVER, PLUGIN = "driver", "plugin"

_IS_NVIDIAS = re.compile(r"nvidia|nvcr\.io|gpu|\bhami\b")
_IS_ANOTHERS = re.compile(r"\b(amd|amdgpu|rocm|intel|habana|sriov|rdma|mellanox|mofed|ofed|doca|network-operator)\b")
_IS_PLUGIN = re.compile(r"device-?plugin|dra-driver|kubelet-plugin")
_IS_DRIVER = re.compile(r"nvidia[-/](gpu-)?(driver|installer)|gpu-driver|aks-gpu")


def _role(obj: Obj, pod_spec: Obj) -> str:
    """There is no common label, so this goes by what it, its containers and their images are called."""
    containers = (*pod_spec.get("containers", ()), *pod_spec.get("initContainers", ()))
    is_ours = any(key.startswith("gpusteward.dev/") for key in labels_of(obj))
    # GPU feature discovery runs from the device plugin's image.
    if is_ours or is_deleting(obj) or "feature-discovery" in name_of(obj):
        return ""
    text = " ".join([name_of(obj), *(f"{c['name']} {c.get('image', '')}" for c in containers)]).lower()
    if _IS_ANOTHERS.search(text) or not _IS_NVIDIAS.search(text):
        return ""
    is_plugin = _IS_PLUGIN.search(text)
    return " ".join(role for role, fits in ((DRIVER, _IS_DRIVER.search(text)), (PLUGIN, is_plugin)) if fits)


def _keep_daemon_set(daemon_set: Obj) -> Obj:
    spec = dig(daemon_set, "spec", "template", "spec", default={})
    role = _role(daemon_set, spec)
    return identity(daemon_set) | (
        {"roles": role.split(), "spec": pick(spec, "nodeSelector", "affinity")} if role else {}
    )


def _keep_pod(pod: Obj) -> Obj:
    role = "" if is_finished(pod) else _role(pod, pod["spec"])
    is_orphan = not pod["metadata"].get("ownerReferences")
    is_gated = any(key.startswith("nvidia.com/gpu.deploy.") for key in pod["spec"].get("nodeSelector") or ())
    found = {"roles": role.split(), "node": pod["spec"].get("nodeName"), "isOrphan": is_orphan, "isGated": is_gated}
    return identity(pod) | (found if role else {})


_DAEMON_SETS = Source(DAEMON_SET, keep=_keep_daemon_set)
_PODS = Source(POD, keep=_keep_pod)
_NVIDIAS = "app in (nvidia-driver-daemonset, nvidia-device-plugin-daemonset, nvidia-dra-driver-kubelet-plugin)"
_LEFT_BY_NVIDIAS_OPERATOR = Source(POD, labels=f"{_NVIDIAS},!{marks.OPERAND}", keep=_keep_pod)


def _if_foreign(obj: Obj) -> list[str]:
    return ["foreign"] if "roles" in obj else []


def foreign_daemon_set(view: View, node: Obj, roles: Collection[str]) -> str:
    """A phrase. It also tells of a node that has just joined, and has yet to get its pod."""
    found = view.select(_DAEMON_SETS, _if_foreign, "foreign")
    return _first((daemon_set for daemon_set in found if fits_node(daemon_set["spec"], node)), roles)


def foreign_pod(view: View, node: str, roles: Collection[str], namespace: str, *, is_one_of_many: bool) -> str:
    """A phrase. For a single node the API server is asked, and a change then wakes nobody."""
    if is_one_of_many:
        pods = view.select(_PODS, by_node, node)
    else:
        pods = view.fetch(Source(POD, fields=f"spec.nodeName={node}", keep=_keep_pod))
    return _first(_rivals(pods, namespace), roles)


def pod_behind_our_gates(view: View, roles: Collection[str], namespace: str, *, is_migrating: bool) -> str:
    """A phrase. NVIDIA's operator uses the same node labels, so labeling cannot keep our pods apart from its own."""
    pods = (pod for pod in view.all(_LEFT_BY_NVIDIAS_OPERATOR) if pod.get("isGated") and pod["node"])
    if is_migrating:
        pods = (
            pod for pod in pods if (n := view.get(NODE_METADATA, pod["node"])) and marks.SERVED_BY not in labels_of(n)
        )
    return _first(_rivals(pods, namespace), roles)


def any_foreign_driver(view: View, nodes: Iterable[Obj]) -> str:
    """A phrase, if someone else's DaemonSet brings a driver to one of the nodes."""
    if not view.count(_DAEMON_SETS, _if_foreign, "foreign"):
        return ""
    found = (foreign_daemon_set(view, node, [DRIVER]) for node in nodes if marks.SERVED_BY not in labels_of(node))
    return next(filter(None, found), "")


def _rivals(pods: Iterable[Obj], namespace: str) -> Iterable[Obj]:
    # A driver that was left behind in our namespace is there for us to replace.
    return (pod for pod in pods if not (pod.get("isOrphan") and pod["metadata"]["namespace"] == namespace))


def _first(objects: Iterable[Obj], roles: Collection[str]) -> str:
    clashing = (obj for obj in objects if any(role in roles for role in obj.get("roles", ())))
    return next((f"{obj['kind']} {key_of(obj)}" for obj in clashing), "")
