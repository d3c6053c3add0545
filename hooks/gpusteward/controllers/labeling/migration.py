"""A node's labels during a migration from NVIDIA's operator.

NVIDIA's pods and ours select the same deploy labels. The served-by label decides whose pods a node runs.
"""

from datetime import datetime

from gpusteward.controllers.labeling.policy import DevicePluginStack, Policy, read_policy
from gpusteward.controllers.labeling.rules import Labels
from gpusteward.disruption.unslotted import room_for_restarts
from gpusteward.fleet.active_policy import why_nvidia_operator_is_active
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.pods import Pod, pods_on, scheduled_to
from gpusteward.fleet.retention import cached_blockers, removal_blockers
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import gates_in, gets_a_driver
from gpusteward.fleet.vendors.nvidia.operands import has_an_operands_name
from gpusteward.fleet.vendors.nvidia.upgrade_marks import is_skipped
from gpusteward.runtime.engine.actions import Announce, Patch
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import Snapshot, View
from gpusteward.runtime.kube.objects import Obj, pick
from gpusteward.runtime.settings import Settings
from gpusteward_render.operands import marks

_LABELS_OF_NVIDIAS_PODS = keys.DEPLOY_LABELS | {keys.OWNER, keys.MODE}


def served_by(node: Node) -> str:
    return node.labels.get(marks.SERVED_BY, "")


def by_served_by(node: Node) -> list[str]:
    return [served_by(node)] if served_by(node) else []


def is_unmigrated(node: Node) -> bool:
    return served_by(node) in (marks.THEIRS, marks.NOBODY)


def is_migrating(view: View, policy: Policy) -> bool:
    return _is_annotated(policy) or bool(view.groups(NODE_METADATA, by_served_by))


def _is_annotated(policy: Policy) -> bool:
    return bool(policy.device_plugin and policy.device_plugin.is_migrating)


def serve(server: str | None) -> Obj:
    """A merge patch that sets a node's served-by label, or removes it."""
    return {"metadata": {"labels": {marks.SERVED_BY: server}}}


def with_served_by(view: View, node: Node, labels: Labels, policy: Policy) -> Labels:
    before, name = node.labels, node.name
    match served_by(node):
        case marks.THEIRS:
            # Our policy may differ from NVIDIA's, and must not start or stop NVIDIA's pods.
            theirs = {key: value for key, value in before.items() if key in _LABELS_OF_NVIDIAS_PODS}
            return {key: value for key, value in labels.items() if key not in keys.DEPLOY_LABELS} | theirs
        case marks.NOBODY if not (
            nvidia_operator_pods(pods_on(view, name)) or nvidia_operator_pods(view.fetch(scheduled_to(name)))
        ):
            return labels | {marks.SERVED_BY: marks.OURS}
        case "" if has_gates(labels) and _needs_served_by(view, before, policy):
            # A node that joins with gates of its own may already run NVIDIA's pods.
            is_theirs = has_gates(before) and nvidia_operator_pods(view.fetch(scheduled_to(name)))
            return labels | {marks.SERVED_BY: marks.THEIRS if is_theirs else marks.OURS}
    return labels


def with_nvidias_annotation(node: Node, annotations: Labels) -> Labels:
    """Keeps the auto-upgrade annotation on a node that has yet to be migrated.

    Without it, the driver manager in a recreated pod of NVIDIA's evicts the node's GPU pods and uncordons the node.
    """
    return pick(node.annotations, keys.AUTO_UPGRADE) | annotations if is_unmigrated(node) else annotations


def _needs_served_by(view: View, before: Labels, policy: Policy) -> bool:
    # The end of a migration first removes the policy's annotation, and then the nodes' labels.
    if keys.PRESENT in before:
        # Our cache of the policy may be behind that of the nodes.
        return _is_annotated(policy) and _is_annotated(read_policy(Snapshot.uncached(view), policy.default_mode))
    return is_migrating(view, policy)


def has_gates(labels: Labels) -> bool:
    return bool(gates_in(labels))


def nvidia_operator_pods(pods: list[Pod]) -> list[Pod]:
    gates = keys.DEPLOY_LABELS - {keys.deploy("client")}
    return [
        pod
        for pod in pods
        if marks.OPERAND not in pod.labels
        and has_an_operands_name(pod.labels)
        and not gates.isdisjoint(pod.spec.selector_keys)
    ]


def decide_idle_move(settings: Settings, view: View, _key: str, _now: datetime) -> Decision:
    """Migrates nodes that have no driver pod, which no driver upgrade reaches: one at a time, while each is idle."""
    stack = read_policy(view, "").device_plugin
    if not (stack and stack.moves_nodes) or why_nvidia_operator_is_active(view):
        return Decision()
    waiting = [
        node for node in view.select(NODE_METADATA, by_served_by, marks.THEIRS) if _needs_no_upgrade(view, node, stack)
    ]
    if not waiting or view.count(NODE_METADATA, by_served_by, marks.NOBODY):
        return Decision()
    for moved in view.select(NODE_METADATA, by_served_by, marks.OURS):
        operands = [pod for pod in pods_on(view, moved.name) if pod.component]
        if not (operands and all(operand.is_ready for operand in operands)):
            return Decision(held_back=[f"no idle node moves until the operands on {moved.name} are ready"])
    if why_not := room_for_restarts(settings, view, 1)[1]:
        return Decision(held_back=[f"no idle node moves, as {why_not}"])
    namespace = settings.operand_namespace
    for node in waiting:
        if not (cached_blockers(view, node.name, namespace) or removal_blockers(view, [node.name], namespace)):
            why = "its GPUs are free, so NVIDIA's pods make way for ours"
            event = Announce(node.identity(), "NVIDIA's pods make way for those of gpusteward.", "Migrating")
            return Decision([Patch(node.identity(), why, serve(marks.NOBODY), metadata_only=True), event])
    return Decision()


def _needs_no_upgrade(view: View, node: Node, stack: DevicePluginStack) -> bool:
    gets_our_driver = gets_a_driver(node.labels) and (stack.has_driver or stack.uses_driver_pools)
    if gets_our_driver or hold_of(node) or is_skipped(node):
        return False
    return not any(keys.DRIVER in pod.spec.selector_keys for pod in nvidia_operator_pods(pods_on(view, node.name)))
