"""Finishes the removal of operands whose resource is gone, as the jobs that need them end."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from gpusteward.controllers.labeling.driver_changes import awaited_pool
from gpusteward.controllers.labeling.policy import read_policy
from gpusteward.controllers.operands import owned
from gpusteward.controllers.operands.drift import as_applied
from gpusteward.controllers.operands.owned import OperandSet, component_of
from gpusteward.controllers.operands.removal import LEAVING_MARK, Removal, is_leaving, remove
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod, pods_in
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.actions import Apply
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import Snapshot, View
from gpusteward.runtime.kube.kinds import DAEMON_SET, GPU_CLUSTER, SERVICE_ACCOUNT
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.operands import marks


def decide_leftovers(namespace: str, view: View, _key: str, _now: datetime) -> Decision:
    marked = (
        obj
        for kind in (DAEMON_SET, SERVICE_ACCOUNT)
        for obj in view.select(owned.source_of(kind, namespace), _by_leaving, "leaving")
    )
    actions, warnings = [], []
    for operand_set in dict.fromkeys(OperandSet.holding(obj, namespace) for obj in marked):
        if operand_set.owner_kind in owned.OPERAND_KINDS and not operand_set.owners(view):
            removal = remove_all(view, operand_set, operand_set.read(view), f"{operand_set.owner} is gone")
            # The resource may have been recreated before our cache shows it.
            if removal.actions and not operand_set.owners(Snapshot.uncached(view)):
                actions += removal.actions
            warnings += [f"{operand_set.owner} is gone, and {removal.waiting}"] if removal.waiting else []
    return Decision(actions, warnings=warnings)


def remove_all(
    view: View, operand_set: OperandSet, live: Sequence[Obj], why: str, *, is_forced: bool = False
) -> Removal:
    """Removes all the operands. The ServiceAccounts of those that must stay are marked, and are deleted last.

    The mark lets the removal continue when no DaemonSet is left: after a crash, or for a driver pod without one.
    """
    in_order = sorted(live, key=lambda obj: _is_account(obj) and is_leaving(obj))
    removal = remove(
        view,
        operand_set.namespace,
        [*stray_driver_pods(view, operand_set), *in_order],
        why,
        is_forced=is_forced,
        why_driver_stays=partial(_awaited_move, view, operand_set.pool) if operand_set.pool else None,
    )
    marking = [
        Apply(merged(as_applied(obj), LEAVING_MARK), f"{why}; it stays for its pods")
        for obj in filter(_is_account, live)
        if component_of(obj) in removal.needs and owned.was_created_by_us(obj) and not is_leaving(obj)
    ]
    return replace(removal, actions=[*removal.actions, *marking])


def _awaited_move(view: View, pool: str, node: Node) -> str:
    """A node of a deleted pool keeps its driver until the rollout of its next pool reaches it."""
    policy = read_policy(view, "")
    policy = replace(policy, drivers=tuple(other for other in policy.drivers if other.name != pool))
    awaited = awaited_pool(node, policy) if node.labels.get(keys.OWNER) == pool else ""
    return awaited and f"the move to the pool {awaited}"


def stray_driver_pods(view: View, operand_set: OperandSet) -> list[Obj | Pod]:
    """Driver pods with no DaemonSet. They were left for an upgrade to replace, and nothing else would remove them."""
    if operand_set.owner_kind == GPU_CLUSTER:
        return []
    selector = f"{marks.OPERAND}={marks.DRIVER},{marks.OWNER_KIND}={operand_set.owner_kind.name}"
    selector += f",{marks.DRIVER_POOL}={operand_set.pool}" if operand_set.pool else ""
    return [pod for pod in view.fetch(pods_in(operand_set.namespace, selector)) if not pod.owners]


def _is_account(obj: Obj) -> bool:
    return bool(obj["kind"] == SERVICE_ACCOUNT.name)


def _by_leaving(obj: Obj) -> list[str]:
    return ["leaving"] if is_leaving(obj) else []
