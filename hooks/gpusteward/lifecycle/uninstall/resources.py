"""Does for the resources that go with the release what their finalizers would, and takes our finalizers off all."""

from datetime import datetime

from gpusteward.controllers.operands.leftovers import stray_driver_pods
from gpusteward.controllers.operands.owned import OPERAND_KINDS, Holdings, is_our_work, source_of
from gpusteward.controllers.operands.removal import Removal, remove
from gpusteward.fleet.retention import is_forced
from gpusteward.lifecycle.uninstall.release import KINDS, Release
from gpusteward.runtime.engine.actions import Action, Announce
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import remove_finalizer
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, GPU_CLUSTER, Ref
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.base import FINALIZER

# The garbage collector takes these off by itself.
_NO_OBSTACLE = (FINALIZER, "foregroundDeletion", "orphan")


def removals(release: Release, view: View) -> list[Removal]:
    """The operands of a policy that stays keep running, with those of the NVIDIADrivers that stay."""
    namespace = release.settings.operand_namespace
    has_policy = bool(release.staying(view, CLUSTER_POLICY, GPU_CLUSTER))
    operands = _operands(view, namespace)
    everyones = {Holdings(CLUSTER_POLICY, "", namespace), *(Holdings.holding(obj, namespace) for obj in operands)}
    found = []
    for holdings in sorted((h for h in everyones if h.owner_kind in OPERAND_KINDS), key=str):
        owners = holdings.owners(view)
        if not has_policy or all(map(release.takes_along, owners)):
            doomed = [*stray_driver_pods(view, holdings), *holdings.read(view)]
            why = "gpusteward is being uninstalled"
            # The DRA plugin needs the driver to release a claim.
            found.append(remove(view, namespace, doomed, why, is_forced=is_forced(*owners), all_await_claims=True))
    return found


def unclaimed(release: Release, view: View) -> list[str]:
    """What has our labels but is not known to be our work: a copy, or what 0.2.0 made and a restore brought back."""
    namespace = release.settings.operand_namespace
    return sorted(str(Ref.of(obj)) for obj in _operands(view, namespace) if not is_our_work(obj))


def _operands(view: View, namespace: str) -> list[Obj]:
    kinds = {kind for some in OPERAND_KINDS.values() for kind in some}
    return [obj for kind in kinds for obj in view.all(source_of(kind, namespace))]


def remove_operands(release: Release, view: View, _now: datetime) -> Decision:
    """It waits for the claims of our own pods, which are about to end, and never for a job."""
    found = removals(release, view)
    # The pods of a GPUCluster that stays keep their claims.
    are_ending = not release.staying(view, GPU_CLUSTER)
    ending = {
        claim
        for removal in found
        for need in removal.by_node.values()
        for claim in need.claims
        if are_ending and not need.pods and claim.startswith(f"{release.settings.operand_namespace}/")
    }
    waiting = [f"the claim {claim} is still held" for claim in sorted(ending)]
    return Decision([action for removal in found for action in removal.actions], warnings=waiting)


def remove_finalizers(_release: Release, view: View, _now: datetime) -> Decision:
    """From those that stay too: with no controller, they could never be deleted."""
    return Decision([action for kind in KINDS for obj in view.all(Source(kind)) for action in remove_finalizer(obj)])


def foreign_finalizers(release: Release, view: View) -> list[Action]:
    """As Events, since Helm deletes this hook's Job, and its log with it, before it waits for these resources."""
    return [
        Announce(obj, why, "ForeignFinalizer", warning=True)
        for obj in release.leaving(view, *KINDS)
        if (others := [name for name in dig(obj, "metadata", "finalizers", default=()) if name not in _NO_OBSTACLE])
        and (why := f"{Ref.of(obj)} will not go until whoever owns its finalizer {', '.join(others)} removes that")
    ]
