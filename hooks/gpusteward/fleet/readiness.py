"""Why a node's GPUs cannot take work, according to NVIDIA's labels and the operand pods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gpusteward.fleet.nodes import Node
from gpusteward.fleet.nvidia_daemonsets import inherited_daemon_sets, is_ready_pod_of, is_served_by_nvidia
from gpusteward.fleet.pods import PODS, Pod, by_node, pods_on
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.upgrade_marks import pauses_on
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import DAEMON_SET
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, has_labels, is_deleting, labels_of, pick
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks

_NEEDED = (*marks.PROTECTED, marks.VALIDATOR, marks.SANDBOX_VALIDATOR)
_STATES = {
    keys.MIG_STATE: "its MIG layout",
    keys.VGPU_STATE: "its vGPU layout",
    keys.CC_STATE: "its mode of confidential computing",
}


def failures_on(node: Node) -> Iterator[str]:
    """A phrase for each change of GPU layout, mode or driver that has failed on the node."""
    labels = node.labels
    yield from (
        f"{what} could not be applied ({key}=failed)" for key, what in _STATES.items() if labels.get(key) == "failed"
    )
    if labels.get(keys.UPGRADE_STATE) == "upgrade-failed":
        yield "its driver upgrade has failed"


def changes_on(node: Node) -> Iterator[str]:
    """A phrase for each change of GPU layout or mode that is under way, and for each pause of the operands."""
    labels = node.labels
    for key, what in _STATES.items():
        if labels.get(key) in ("pending", "rebooting"):
            yield f"{what} is being changed ({key}={labels[key]})"
    yield from (f"its operands are {pause}" for pause in sorted(set(pauses_on(node).values())))


def _keep(daemon_set: Obj) -> Obj:
    metadata = pick(
        daemon_set["metadata"], "name", "namespace", "uid", "resourceVersion", "labels", "deletionTimestamp"
    )
    selector = dig(daemon_set, "spec", "template", "spec", "nodeSelector", default={})
    # No node needs a DaemonSet that stays only for running jobs.
    is_leaving = is_deleting(daemon_set) or marks.LEAVING in annotations_of(daemon_set)
    return pick(daemon_set, "apiVersion", "kind") | {
        "metadata": metadata,
        "nodeSelector": selector,
        "isLeaving": is_leaving,
    }


@dataclass(frozen=True)
class Operands:
    view: View
    namespace: str

    def on(self, node: Node) -> dict[str, bool]:
        """The operands that belong on the node, each with whether it is Ready there."""
        if is_served_by_nvidia(node):
            return _inherited_on(self.view, node, inherited_daemon_sets(self.view), PODS)
        daemon_sets = self.view.all(Source(DAEMON_SET, self.namespace, marks.OPERAND, keep=_keep))
        placed = {
            labels_of(d)[marks.OPERAND]
            for d in daemon_sets
            if has_labels(node, d["nodeSelector"]) and not d["isLeaving"]
        }
        ready = {pod.component for pod in pods_on(self.view, node.name) if pod.is_ready} if placed else set()
        return {component: component in ready for component in marks.COMPONENTS if component in placed}

    def lacking(self, node: Node) -> list[str]:
        """The operands that the node's GPUs need and that are not Ready."""
        return _unready_needed(self.on(node))


def _unready_needed(operands: dict[str, bool]) -> list[str]:
    return [component for component, is_ready in operands.items() if component in _NEEDED and not is_ready]


def _inherited_on(view: View, node: Node, daemon_sets: Sequence[Obj], source: Source[Pod]) -> dict[str, bool]:
    placed = [daemon_set for daemon_set in daemon_sets if has_labels(node, daemon_set["nodeSelector"])]
    pods = view.select(source, by_node, node.name) if placed else []
    unready = {d["component"] for d in placed if not any(is_ready_pod_of(pod, d) for pod in pods)}
    present = {daemon_set["component"] for daemon_set in placed}
    return {component: component not in unready for component in marks.COMPONENTS if component in present}


def unready_operands_by_node(view: View, namespace: str, nodes: Sequence[Node]) -> dict[str, list[str]]:
    """`Operands.lacking` for a whole fleet. The pods of a DaemonSet that is Ready on all its nodes are not listed."""
    unready: dict[str, set[str]] = defaultdict(set)
    unmigrated = list(filter(is_served_by_nvidia, nodes))
    if unmigrated and (inherited := inherited_daemon_sets(view)):
        nvidia_pods = replace(PODS, namespace=inherited[0]["metadata"]["namespace"])
        for node in unmigrated:
            for component in _unready_needed(_inherited_on(view, node, inherited, nvidia_pods)):
                unready[node.name].add(component)
    for daemon_set in view.all(Source(DAEMON_SET, namespace, marks.OPERAND)):
        component = labels_of(daemon_set)[marks.OPERAND]
        if component not in _NEEDED or (kept := _keep(daemon_set))["isLeaving"]:
            continue
        selector, status = kept["nodeSelector"], daemon_set.get("status") or {}
        placed = [node.name for node in nodes if has_labels(node, selector) and not is_served_by_nvidia(node)]
        is_current = status.get("observedGeneration") == daemon_set["metadata"].get("generation")
        if is_current and status.get("numberReady") == status.get("desiredNumberScheduled") == len(placed):
            continue
        pods = replace(PODS, namespace=namespace, labels=f"{marks.OPERAND}={component}")
        for name in placed:
            if not any(pod.is_ready for pod in view.select(pods, by_node, name)):
                unready[name].add(component)
    return {name: sorted(lacking, key=marks.COMPONENTS.index) for name, lacking in unready.items()}
