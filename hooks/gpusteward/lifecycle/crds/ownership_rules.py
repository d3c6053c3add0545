"""What the pre-upgrade hook does about the CRDs, given who owns them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from gpusteward.lifecycle.crds.owners import Installed
from gpusteward.lifecycle.helm.marks import is_kept
from gpusteward.lifecycle.helm.state import UNREADABLE, Release, ReleaseId
from gpusteward.runtime.text import some_of


class Course(Enum):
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
class Ruling:
    course: Course
    reason: str
    warning: str = ""


def decide(installed: Sequence[Installed], wishes: Wishes, now: datetime) -> Ruling:
    ruling = _first_row_that_fits(installed, wishes, now)
    # An earlier chart of this very release had them as templates, and Helm deletes what leaves the templates.
    doomed = [i.name for i in installed if i.crd and i.owner and i.owner.id == wishes.release and not is_kept(i.crd)]
    if doomed and ruling.course is Course.VERIFY:
        return Ruling(
            Course.STOP,
            f"this upgrade would delete {some_of(doomed)} and all their objects, since an earlier revision made them "
            f"and they lack the keep policy. First run: kubectl annotate crd {' '.join(doomed)} "
            "helm.sh/resource-policy=keep",
        )
    return ruling


def _first_row_that_fits(installed: Sequence[Installed], wishes: Wishes, now: datetime) -> Ruling:
    # The hook's own release is always pending, and this chart has no CRD among its templates: it is no owner.
    owned = {i.name: i.live_owner for i in installed if i.live_owner and i.live_owner.id != wishes.release}
    owners = list({owner.id: owner for owner in owned.values()}.values())

    # A rollback is how one gets away from a failed upgrade, and a failed release writes nothing more.
    excused = [owner for owner in owners if wishes.is_rollback and owner.status == "failed"]
    if broken := sorted((o for o in owners if o.needs_repair and o not in excused), key=lambda o: o.is_pending):
        step = Course.WAIT if broken[0].is_pending else Course.STOP
        return Ruling(step, f"nothing was changed, because the CRDs' owner needs care: {broken[0].describe(now)}")
    if wishes.is_rollback:
        return Ruling(Course.VERIFY, "A rollback changes no CRD.", excused[0].describe(now) if excused else "")
    if len(owned) == len(installed) and [owner.status for owner in owners] == ["deployed"]:
        return Ruling(Course.VERIFY, f"Release {owners[0].id} owns the CRDs.", _ignored_wish(owners[0], wishes))
    if hidden := [owner for owner in owners if owner.status == UNREADABLE]:
        warning = (
            f"{hidden[0].describe(now)}. If its records are in another namespace, add that to releaseCheck.namespaces. "
            f"If it is gone, use `gpusteward crds adopt --from-release {hidden[0].id}`."
        )
        return Ruling(Course.VERIFY, f"Release {hidden[0].id} may own the CRDs.", warning)
    if wishes.adopt_for:
        if taken := [str(i) for i in installed if i.name in owned and owned[i.name].id != wishes.adopt_for]:
            return Ruling(
                Course.STOP,
                f"cannot hand the CRDs to release {wishes.adopt_for}: {some_of(taken)}. To take them from a live "
                "release, use `gpusteward crds adopt --from-release`.",
            )
        return Ruling(Course.ADOPT, f"The CRDs go to release {wishes.adopt_for}.")
    if not wishes.crds_enabled:
        return Ruling(Course.VERIFY, "crds.enabled is false.")
    if owners:
        warning = f"ownership of the CRDs is split: {'; '.join(map(str, installed))}."
        return Ruling(Course.APPLY, "No one release owns all the CRDs.", warning)
    return Ruling(Course.APPLY, "No other live release owns the CRDs.")


def _ignored_wish(owner: Release, wishes: Wishes) -> str:
    if wishes.adopt_for and wishes.adopt_for != owner.id:
        return (
            f"the CRDs were not handed to release {wishes.adopt_for}, because release {owner.id} is live. To take "
            f"them from it, use `gpusteward crds adopt --from-release {owner.id}`."
        )
    return f"set crds.enabled=false, since release {owner.id} looks after the CRDs." if wishes.crds_enabled else ""
