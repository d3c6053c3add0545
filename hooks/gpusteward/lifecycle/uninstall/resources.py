"""Removes the operands of the release's resources, as their finalizers would, and then our finalizers."""

from datetime import datetime

from gpusteward.controllers.operands.leftovers import stray_driver_pods
from gpusteward.controllers.operands.owned import OPERAND_KINDS, OperandSet, source_of, was_created_by_us
from gpusteward.controllers.operands.removal import Removal, remove
from gpusteward.fleet.resource_claims import CLAIMS
from gpusteward.fleet.retention import is_forced
from gpusteward.lifecycle.uninstall.release import KINDS, UninstallTarget
from gpusteward.runtime.engine.actions import Action, Announce
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import remove_finalizer
from gpusteward.runtime.engine.view import Snapshot, View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, GPU_CLUSTER, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, dig, key_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.base import FINALIZER

# Finalizers that block nothing: we remove our own, and the garbage collector removes the other two.
_NO_OBSTACLE = (FINALIZER, "foregroundDeletion", "orphan")


def removals(release: UninstallTarget, view: View) -> list[Removal]:
    """What the uninstall removes and what it must leave, once our own pods have released their claims."""
    found = _removals_now(release, view)
    if not (ending := _ending_claims(release, view, found)):
        return found

    def without_those_claims(source: Source) -> tuple[Kind | None, list[Obj]]:
        objects = [obj for obj in view.all(source) if source != CLAIMS or key_of(obj) not in ending]
        return view.served_as(source), objects

    return _removals_now(release, Snapshot(without_those_claims))


def _removals_now(release: UninstallTarget, view: View) -> list[Removal]:
    """The removals that are safe now. The operands of a policy that stays, and of its NVIDIADrivers, keep running."""
    namespace = release.settings.operand_namespace
    has_policy = bool(release.staying(view, CLUSTER_POLICY, GPU_CLUSTER))
    operands = _operands(view, namespace)
    all_holdings = {
        OperandSet(CLUSTER_POLICY, "", namespace),
        *(OperandSet.holding(obj, namespace) for obj in operands),
    }
    found = []
    for holdings in sorted((h for h in all_holdings if h.owner_kind in OPERAND_KINDS), key=str):
        owners = holdings.owners(view)
        if not has_policy or all(map(release.includes, owners)):
            to_remove = [*stray_driver_pods(view, holdings), *holdings.read(view)]
            why = "gpusteward is being uninstalled"
            # The DRA plugin needs the driver to release a claim.
            found.append(remove(view, namespace, to_remove, why, is_forced=is_forced(*owners), all_await_claims=True))
    return found


def unclaimed(release: UninstallTarget, view: View) -> list[str]:
    """Objects with our labels that we are not known to have created: copies, or restored objects of version 0.2.0."""
    namespace = release.settings.operand_namespace
    return sorted(str(Ref.of(obj)) for obj in _operands(view, namespace) if not was_created_by_us(obj))


def _operands(view: View, namespace: str) -> list[Obj]:
    kinds = {kind for some in OPERAND_KINDS.values() for kind in some}
    return [obj for kind in kinds for obj in view.all(source_of(kind, namespace))]


def remove_operands(release: UninstallTarget, view: View, _now: datetime) -> Decision:
    """Waits for the claims of our own pods, which are about to end. It never waits for a workload."""
    found = _removals_now(release, view)
    waiting = [f"the claim {claim} is still held" for claim in sorted(_ending_claims(release, view, found))]
    return Decision([action for removal in found for action in removal.actions], warnings=waiting)


def _ending_claims(release: UninstallTarget, view: View, found: list[Removal]) -> set[str]:
    """The claims of our own operands on nodes with no GPU workload. They end when the uninstall deletes the pods."""
    # The pods of a GPUCluster that stays keep their claims.
    are_ending = not release.staying(view, GPU_CLUSTER)
    return {
        claim
        for removal in found
        for need in removal.by_node.values()
        for claim in need.claims
        if are_ending and not need.pods and claim.startswith(f"{release.settings.operand_namespace}/")
    }


def remove_finalizers(_release: UninstallTarget, view: View, _now: datetime) -> Decision:
    """Also from the resources that stay: with no controller, they could otherwise never be deleted."""
    return Decision([action for kind in KINDS for obj in view.all(Source(kind)) for action in remove_finalizer(obj)])


def foreign_finalizers(release: UninstallTarget, view: View) -> list[Action]:
    """Events about other finalizers. A log line would be lost: Helm deletes the hook's Job before it waits for them."""
    return [
        Announce(obj, why, "ForeignFinalizer", warning=True)
        for obj in release.leaving(view, *KINDS)
        if (others := [name for name in dig(obj, "metadata", "finalizers", default=()) if name not in _NO_OBSTACLE])
        and (why := f"{Ref.of(obj)} will not go until whoever owns its finalizer {', '.join(others)} removes that")
    ]
