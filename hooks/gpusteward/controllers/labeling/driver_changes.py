"""Keeps labeling from changing a driver past a rollout: on a new node, and on a node that changes its pool."""

from contextlib import suppress

from gpusteward.controllers.labeling.policy import Policy
from gpusteward.controllers.labeling.rules import Labels, with_owner
from gpusteward.disruption.global_pause import why_fleet_is_paused
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.rollout.storage import record_for
from gpusteward.fleet.holds import ISOLATED
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.pods import pods_on
from gpusteward.fleet.retention import FORCE_REMOVAL
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import has_gate
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import dig
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks


def for_new_node(view: View, node: Node, labels: Labels, policy: Policy, namespace: str) -> Labels:
    """The labels that give a node without a driver the stable one, if the driver that it should have is on trial."""
    pool = labels.get(keys.OWNER, "")
    had_a_driver = has_gate(node.labels, keys.DRIVER) and (not pool or keys.OWNER in node.labels)
    if had_a_driver or labels.get(keys.DRIVER) != "true" or not policy.upgrades_driver_of(pool):
        return {}
    record = record_for(view, namespace, policy.holder_of(pool))
    if record and record.stable:
        is_on_trial = record.for_new_nodes or _has_unseen_spec(view, policy.holder_of(pool))
    else:
        # A new pool is about to take over the stable driver of the pool that its nodes are leaving.
        is_on_trial = bool(pool and pools_leaving_for(view, pool)) and not (record and record.trial.is_open)
    return {keys.DRIVER: keys.STABLE} if is_on_trial else {}


def pools_leaving_for(view: View, pool: str) -> list[str]:
    """The pools that have nodes which are to move to this pool."""
    moves = (group.split() for group in view.groups(NODE_METADATA, _by_move))
    return sorted(old for old, new in moves if new == pool)


def awaited_pool(node: Node, policy: Policy) -> str:
    """The pool whose rollout is to move the node out of its present pool. Empty if there is none."""
    owner, wanted = node.labels.get(keys.OWNER), with_owner(node.labels, policy).get(keys.OWNER)
    if not (policy.assigns_owners and owner and wanted and owner != wanted and has_gate(node.labels, keys.DRIVER)):
        return ""
    # Deleting a pool is the way back from it, and a rollout would skip the nodes that it has broken.
    is_broken = ISOLATED in node.annotations and not policy.has_driver_in(owner)
    is_exempt = is_broken or node.annotations.get(FORCE_REMOVAL) == "true"
    return wanted if policy.has_driver_in(wanted) and policy.upgrades_driver_of(wanted) and not is_exempt else ""


def stays_in_its_pool(view: View, node: Node, labels: Labels, policy: Policy, namespace: str) -> bool:
    """Whether the node keeps its driver although `labels` name another pool, even if no job uses its GPUs."""
    owner = node.labels.get(keys.OWNER)
    if not owner or labels.get(keys.OWNER) in (owner, None):
        return False
    is_restarting = keys.NEXT_OWNER in node.annotations and policy.has_driver_in(owner)
    if not (is_restarting or runs_driver_of(view, node.name, owner)):
        return False
    with suppress(InputError):
        return bool(awaited_pool(node, policy) or why_fleet_is_paused(Ledger(view, namespace)))
    return True


def runs_driver_of(view: View, node: str, pool: str) -> bool:
    drivers = (pod for pod in pods_on(view, node) if pod.component == marks.DRIVER)
    return any(pod.labels.get(marks.DRIVER_POOL, "") == pool for pod in drivers)


def _has_unseen_spec(view: View, holder: str) -> bool:
    """Whether a new driver may be about to be deployed, which the ledger does not show yet."""
    kind, _, name = holder.partition("/")
    resource = view.without_waking().get(Source(Kind(API_VERSION, kind)), name)
    seen = dig(resource, "status", "observedGeneration")
    return seen is not None and seen != dig(resource, "metadata", "generation")


def _by_move(node: Node) -> list[str]:
    old, new = node.labels.get(keys.OWNER), node.annotations.get(keys.NEXT_OWNER)
    return [f"{old} {new}"] if old and new else []
