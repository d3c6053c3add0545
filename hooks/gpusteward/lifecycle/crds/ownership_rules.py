"""What the pre-upgrade hook does about the CRDs, given who owns them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from gpusteward.lifecycle.crds.owners import InstalledCrd
from gpusteward.lifecycle.helm.marks import is_kept
from gpusteward.lifecycle.helm.state import UNREADABLE, Release, ReleaseId
from gpusteward.runtime.text import some_of


class CrdStep(Enum):
    """What the hook does. VERIFY writes nothing, APPLY updates the CRDs, and ADOPT also changes their owner."""

    STOP = auto()
    WAIT = auto()
    VERIFY = auto()
    ADOPT = auto()
    APPLY = auto()


@dataclass(frozen=True)
class Wishes:
    """What the release that runs the hook asks for."""

    release: ReleaseId
    crds_enabled: bool = True
    adopt_for: ReleaseId | None = None
    is_rollback: bool = False


@dataclass(frozen=True)
class CrdDecision:
    step: CrdStep
    reason: str
    warning: str = ""


def decide(installed: Sequence[InstalledCrd], wishes: Wishes, now: datetime) -> CrdDecision:
    decision = _first_row_that_fits(installed, wishes, now)
    # An earlier chart of this release had the CRDs as templates, and Helm deletes what is no longer templated.
    unkept = [i.name for i in installed if i.crd and i.owner and i.owner.id == wishes.release and not is_kept(i.crd)]
    if unkept and decision.step is CrdStep.VERIFY:
        return CrdDecision(
            CrdStep.STOP,
            f"this upgrade would delete {some_of(unkept)} and all their objects, since an earlier revision made them "
            f"and they lack the keep policy. First run: kubectl annotate crd {' '.join(unkept)} "
            "helm.sh/resource-policy=keep",
        )
    return decision


def _first_row_that_fits(installed: Sequence[InstalledCrd], wishes: Wishes, now: datetime) -> CrdDecision:
    # The hook's own release does not count as an owner: it is always pending, and its chart templates no CRD.
    owned = {i.name: i.live_owner for i in installed if i.live_owner and i.live_owner.id != wishes.release}
    owners = list({owner.id: owner for owner in owned.values()}.values())

    # A failed owner does not block a rollback, which is the way out of a failed upgrade. It writes nothing more.
    tolerated = [owner for owner in owners if wishes.is_rollback and owner.status == "failed"]
    if broken := sorted((o for o in owners if o.needs_repair and o not in tolerated), key=lambda o: o.is_pending):
        step = CrdStep.WAIT if broken[0].is_pending else CrdStep.STOP
        return CrdDecision(
            step, f"nothing was changed, because the CRDs' owner needs repair: {broken[0].describe(now)}"
        )
    if wishes.is_rollback:
        return CrdDecision(
            CrdStep.VERIFY, "A rollback changes no CRD.", tolerated[0].describe(now) if tolerated else ""
        )
    if len(owned) == len(installed) and [owner.status for owner in owners] == ["deployed"]:
        return CrdDecision(
            CrdStep.VERIFY, f"Release {owners[0].id} owns the CRDs.", _ignored_setting(owners[0], wishes)
        )
    if hidden := [owner for owner in owners if owner.status == UNREADABLE]:
        warning = (
            f"{hidden[0].describe(now)}. If its records are in another namespace, add that to releaseCheck.namespaces. "
            f"If it is gone, use `gpusteward crds adopt --from-release {hidden[0].id}`."
        )
        return CrdDecision(CrdStep.VERIFY, f"Release {hidden[0].id} may own the CRDs.", warning)
    if wishes.adopt_for:
        if taken := [str(i) for i in installed if i.name in owned and owned[i.name].id != wishes.adopt_for]:
            return CrdDecision(
                CrdStep.STOP,
                f"cannot hand the CRDs to release {wishes.adopt_for}: {some_of(taken)}. To take them from a live "
                "release, use `gpusteward crds adopt --from-release`.",
            )
        return CrdDecision(CrdStep.ADOPT, f"The CRDs go to release {wishes.adopt_for}.")
    if not wishes.crds_enabled:
        return CrdDecision(CrdStep.VERIFY, "crds.enabled is false.")
    if owners:
        warning = f"ownership of the CRDs is split: {'; '.join(map(str, installed))}."
        return CrdDecision(CrdStep.APPLY, "No one release owns all the CRDs.", warning)
    return CrdDecision(CrdStep.APPLY, "No other live release owns the CRDs.")


def _ignored_setting(owner: Release, wishes: Wishes) -> str:
    if wishes.adopt_for and wishes.adopt_for != owner.id:
        return (
            f"the CRDs were not handed to release {wishes.adopt_for}, because release {owner.id} is live. To take "
            f"them from it, use `gpusteward crds adopt --from-release {owner.id}`."
        )
    return f"set crds.enabled=false, since release {owner.id} manages the CRDs." if wishes.crds_enabled else ""
