"""The operands that are still running though their resource is gone."""

from gpusteward.controllers.operands import owned
from gpusteward.controllers.operands.owned import OperandSet
from gpusteward.controllers.operands.removal import is_leaving
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.pods import pods_of
from gpusteward.fleet.retention import FORCE_REMOVAL, describe, removal_blockers
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.reports.status.model import Health, RolloutSummary
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import DAEMON_SET
from gpusteward.runtime.kube.objects import Obj, is_deleting, name_of
from gpusteward.runtime.text import some_of


def read_leftovers(view: View, namespace: str) -> list[RolloutSummary]:
    """A rollout summary for each deleted resource whose DaemonSets are left."""
    by_owner: dict[OperandSet, list[Obj]] = {}
    for daemonset in view.all(owned.source_of(DAEMON_SET, namespace)):
        if owned.was_created_by_us(daemonset) and not is_deleting(daemonset):
            by_owner.setdefault(OperandSet.holding(daemonset, namespace), []).append(daemonset)
    return [
        _leftover(view, holdings, daemonsets)
        for holdings, daemonsets in by_owner.items()
        if holdings.owner_kind in owned.OPERAND_KINDS and not holdings.owners(view)
    ]


def _leftover(view: View, holdings: OperandSet, daemonsets: list[Obj]) -> RolloutSummary:
    nodes = sorted({pod.node for daemonset in daemonsets for pod in pods_of(view, daemonset)})
    if not any(map(is_leaving, daemonsets)):
        names = ", ".join(map(name_of, daemonsets))
        note = f"It is gone, and nothing manages the DaemonSets that it left: {names}. Recreate it, or delete them."
    elif needs := describe(removal_blockers(view, nodes, holdings.namespace, with_claims=True)):
        note = (
            f"It is deleted, and its operands stay for {needs}. Put it back to keep them. To take them from under "
            f"those pods, annotate the node {FORCE_REMOVAL}=true."
        )
    elif moving := some_of(
        n for n in nodes if (node := view.get(NODE_METADATA, n)) and keys.NEXT_OWNER in node.annotations
    ):
        note = f"It is deleted, and its driver stays on {moving} until the rollout of their next pool reaches them."
    else:
        note = "It is deleted, and its last operands are being removed."
    kind, name = holdings.owner_kind.name, holdings.pool or "(deleted)"
    return RolloutSummary(
        kind=kind, name=name, health=Health.NOTICE, done=0, total=len(nodes), unit="nodes", notes=[note]
    )
