"""Exceptions to NVIDIA's rules, where following them would take the GPUs from a running job."""

from gpusteward.controllers.labeling.driver_changes import runs_driver_of
from gpusteward.controllers.labeling.policy import Policy
from gpusteward.controllers.labeling.rules import Labels
from gpusteward.fleet import other_stacks
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.pods import FEW_NODES
from gpusteward.fleet.retention import removal_blockers
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import gates_in
from gpusteward.fleet.vendors.nvidia.labels import has_hardware
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.text import some_of
from gpusteward_render.operands import marks


def other_stack_on(view: View, node: Node, labels: Labels, policy: Policy, namespace: str) -> str:
    """Names someone else's driver or plugin on the node, if these labels would bring our first pods there."""
    may_take_over = labels.get(keys.TAKE_OVER) == "true" or labels.get(keys.MODE) in policy.takes_over
    if may_take_over or marks.SERVED_BY in labels or not _is_new(node) or not (roles := _our_roles(labels, policy)):
        return ""
    return other_stacks.foreign_daemon_set(view, node, roles) or other_stacks.foreign_pod(
        view, node.name, roles, namespace, is_one_of_many=view.count(NODE_METADATA, _if_new, "new") > FEW_NODES
    )


def kept_labels(view: View, node: Node, labels: Labels, policy: Policy, namespace: str) -> tuple[Labels, str]:
    """The node's current labels that must stay despite the wanted `labels`, and a phrase for what needs them."""
    name, before = node.name, node.labels
    kept = {key: before[key] for key in keys.PROTECTED & gates_in(before) if key not in labels}
    if (owner := before.get(keys.OWNER)) and owner != labels.get(keys.OWNER) and runs_driver_of(view, name, owner):
        kept[keys.OWNER] = owner
    if not kept or before.get(keys.MODE) in policy.forces_removal:
        return {}, ""
    need = removal_blockers(view, [name], namespace, with_claims=keys.DRA_DRIVER in kept).get(name)
    if not need:
        return {}, ""
    return kept if need.pods or need.work else {keys.DRA_DRIVER: kept[keys.DRA_DRIVER]}, some_of(need.phrases)


def _is_new(node: Node) -> bool:
    labels = node.labels
    return keys.PROTECTED.isdisjoint(gates_in(labels)) or (keys.MODE not in labels and has_hardware(labels))


def _if_new(node: Node) -> list[str]:
    return ["new"] if _is_new(node) and has_hardware(node.labels) else []


def _our_roles(labels: Labels, policy: Policy) -> set[str]:
    """Which of driver and plugin we would deploy. Someone else may provide a part that the policy turns off."""
    stack = policy.device_plugin if labels.get(keys.MODE) == keys.DEVICE_PLUGIN else None
    has_pool = policy.assigns_owners and any(pool.has_driver for pool in policy.live_drivers)
    has_driver = stack.has_driver if stack and not stack.uses_driver_pools else has_pool
    gate, has_plugin = ("device-plugin", stack.has_plugin) if stack else ("dra-driver", policy.has_dra_plugin)
    roles = ((other_stacks.DRIVER, "driver", has_driver), (other_stacks.PLUGIN, gate, has_plugin))
    return {role for role, gate, is_deployed in roles if is_deployed and labels.get(keys.deploy(gate)) == "true"}
