"""A node's labels while NVIDIA's pods and ours share the fleet. Both have the same gates, and one label parts them."""

from datetime import datetime

from gpusteward.controllers.labeling.policy import DevicePluginStack, Policy, read_policy
from gpusteward.controllers.labeling.rules import Labels
from gpusteward.fleet.active_policy import why_stand_down
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.pods import fetch_even_if_ended, pods_on, traits
from gpusteward.fleet.retention import cached_need, needs_of
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import gates_in
from gpusteward.fleet.vendors.nvidia.operands import has_an_operands_name
from gpusteward.fleet.vendors.nvidia.upgrade_marks import is_skipped
from gpusteward.runtime.engine.actions import Announce, Patch
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, annotations_of, labels_of, name_of, pick
from gpusteward_render.operands import marks

_PLACES_THEIRS = keys.DEPLOY_LABELS | {keys.OWNER, keys.MODE}


def served_by(node: Obj) -> str:
    return labels_of(node).get(marks.SERVED_BY, "")


def by_server(node: Obj) -> list[str]:
    return [served_by(node)] if served_by(node) else []


def is_yet_to_move(node: Obj) -> bool:
    return served_by(node) in (marks.THEIRS, marks.NOBODY)


def is_migrating(view: View, policy: Policy) -> bool:
    return bool((policy.device_plugin and policy.device_plugin.is_migrating) or view.groups(NODE_METADATA, by_server))


def serve(server: str | None) -> Obj:
    """A merge patch for a node."""
    return {"metadata": {"labels": {marks.SERVED_BY: server}}}


def with_server(view: View, node: Obj, labels: Labels, policy: Policy) -> Labels:
    before, name = labels_of(node), name_of(node)
    match served_by(node):
        case marks.THEIRS:
            # Our policy may differ from theirs, and must not start or stop their pods.
            theirs = {key: value for key, value in before.items() if key in _PLACES_THEIRS}
            return {key: value for key, value in labels.items() if key not in keys.DEPLOY_LABELS} | theirs
        case marks.NOBODY if not (their_pods(pods_on(view, name)) or their_pods(fetch_even_if_ended(view, name))):
            return labels | {marks.SERVED_BY: marks.OURS}
        case "" if has_gates(labels) and _needs_a_server(view, before, policy):
            # A node that joins with gates of its own may have drawn their pods already.
            is_theirs = has_gates(before) and their_pods(fetch_even_if_ended(view, name))
            return labels | {marks.SERVED_BY: marks.THEIRS if is_theirs else marks.OURS}
    return labels


def with_their_annotation(node: Obj, annotations: Labels) -> Labels:
    """Without it, the driver manager in a recreated pod of NVIDIA's evicts the node's GPU pods and uncordons it."""
    return pick(annotations_of(node), keys.AUTO_UPGRADE) | annotations if is_yet_to_move(node) else annotations


def _needs_a_server(view: View, before: Labels, policy: Policy) -> bool:
    # The end of a migration first takes the policy's mark off, and then the nodes'.
    if keys.PRESENT in before:
        return bool(policy.device_plugin and policy.device_plugin.is_migrating)
    return is_migrating(view, policy)


def has_gates(labels: Labels) -> bool:
    return bool(gates_in(labels))


def their_pods(pods: list[Obj]) -> list[Obj]:
    gates = keys.DEPLOY_LABELS - {keys.deploy("client")}
    return [
        pod
        for pod in pods
        if marks.OPERAND not in labels_of(pod)
        and has_an_operands_name(labels_of(pod))
        and not gates.isdisjoint(traits(pod).selects)
    ]


def decide_idle_move(namespace: str, view: View, _key: str, _now: datetime) -> Decision:
    """For nodes with no driver pod, which no upgrade moves. One moves at a time, and only while its GPUs are free."""
    stack = read_policy(view, "").device_plugin
    if not (stack and stack.moves_nodes) or why_stand_down(view):
        return Decision()
    waiting = [
        node for node in view.select(NODE_METADATA, by_server, marks.THEIRS) if _needs_no_upgrade(view, node, stack)
    ]
    if not waiting or view.count(NODE_METADATA, by_server, marks.NOBODY):
        return Decision()
    for moved in view.select(NODE_METADATA, by_server, marks.OURS):
        operands = [pod["operand"] for pod in pods_on(view, name_of(moved)) if pod["operand"]]
        if not (operands and all(operand.is_ready for operand in operands)):
            return Decision(held_back=[f"no idle node moves until the operands on {name_of(moved)} are ready"])
    for node in waiting:
        if not (cached_need(view, name_of(node), namespace) or needs_of(view, [name_of(node)], namespace)):
            why = "its GPUs are free, so NVIDIA's pods make way for ours"
            event = Announce(node, "NVIDIA's pods make way for those of gpusteward.", "Migrating")
            return Decision([Patch(node, why, serve(marks.NOBODY), metadata_only=True), event])
    return Decision()


def _needs_no_upgrade(view: View, node: Obj, stack: DevicePluginStack) -> bool:
    gate = keys.deploy("driver")
    gets_our_driver = labels_of(node).get(gate) == "true" and (stack.has_driver or stack.uses_driver_pools)
    if gets_our_driver or hold_of(node) or is_skipped(node):
        return False
    return not any(gate in traits(pod).selects for pod in their_pods(pods_on(view, name_of(node))))
