"""The DaemonSets of NVIDIA's operator during a migration. They serve each node until it is migrated."""

from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import DAEMON_SET
from gpusteward.runtime.kube.objects import Obj, identity, is_deleting, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks
from gpusteward_render.operands.placement import requirement, requires

# `migrate` adds it to each of them.
OFF_OUR_NODES = requirement(marks.SERVED_BY, "NotIn", marks.NOBODY, marks.OURS)

# Any other component is named like its deploy label.
_COMPONENTS = {
    keys.deploy("container-toolkit"): marks.TOOLKIT,
    keys.deploy("operator-validator"): marks.VALIDATOR,
    keys.deploy("gpu-feature-discovery"): marks.GFD,
    keys.deploy("kata-sandbox-device-plugin"): marks.KATA_DEVICE_PLUGIN,
} | {keys.deploy(component): component for component in marks.COMPONENTS}


def is_served_by_nvidia(node: Node) -> bool:
    return node.labels.get(marks.SERVED_BY) == marks.THEIRS


def _keep(daemon_set: Obj) -> Obj:
    selector = daemon_set["spec"]["template"]["spec"].get("nodeSelector") or {}
    component = next((_COMPONENTS[gate] for gate in selector if gate in _COMPONENTS), "")
    is_inherited = component and not is_deleting(daemon_set) and requires(daemon_set, OFF_OUR_NODES)
    return identity(daemon_set) | ({"component": component, "nodeSelector": selector} if is_inherited else {})


_DAEMON_SETS = Source(DAEMON_SET, labels=f"!{marks.OPERAND}", keep=_keep)


def inherited_daemon_sets(view: View) -> list[Obj]:
    """NVIDIA's DaemonSets, each with its `nodeSelector` and our name for its `component`."""
    return [daemon_set for daemon_set in view.all(_DAEMON_SETS) if "component" in daemon_set]


def is_ready_pod_of(pod: Pod, daemon_set: Obj) -> bool:
    is_its = pod.is_daemon_set_pod and pod.controller is not None and pod.controller.name == name_of(daemon_set)
    return is_its and pod.namespace == daemon_set["metadata"]["namespace"] and pod.is_ready
