"""CRDs as the cluster has them, each with the Helm release that owns it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gpusteward.lifecycle.helm.flux import FLUX_NAMESPACE
from gpusteward.lifecycle.helm.marks import owner_of
from gpusteward.lifecycle.helm.search import find_release
from gpusteward.lifecycle.helm.state import ABSENT, Release, ReleaseId
from gpusteward.lifecycle.helm.traces import trace_of
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.kinds import CRD, Ref
from gpusteward.runtime.kube.objects import Obj, annotations_of, labels_of
from gpusteward_render.crds import SCHEMA_VERSION

_STILL_THERE = "no record of it was found, as with Helm's SQL storage, but its {} is still there"


@dataclass(frozen=True)
class InstalledCrd:
    """One CRD in the cluster. `crd` is None if it is missing."""

    name: str
    crd: Obj | None
    owner: Release | None = None

    @property
    def schema_version(self) -> str:
        return annotations_of(self.crd).get(SCHEMA_VERSION, "") if self.crd else ""

    @property
    def live_owner(self) -> Release | None:
        """An owner whose state cannot be read counts as live."""
        return self.owner if self.owner and not self.owner.is_gone else None

    @property
    def is_managed_by_flux(self) -> bool:
        """The owner's record decides if it can be read, since the labels may be left from an earlier use of Flux."""
        if self.owner and self.owner.contents:
            return bool(self.owner.flux)
        return bool(self.crd and FLUX_NAMESPACE in labels_of(self.crd))

    def __str__(self) -> str:
        if not self.crd:
            return f"{self.name} is missing"
        if not self.owner:
            return f"{self.name} has no owner"
        return f"{self.name} belongs to release {self.owner.id} ({self.owner.status})"


def read_installed_crds(
    client: Client, names: Iterable[str], also_in: Sequence[str] = (), *, anywhere: bool = False, why_blind: str = ""
) -> list[InstalledCrd]:
    """Reads each CRD and its owner.

    `also_in` and `anywhere` say where else to look for an owner's records. With `why_blind`, an owner whose records
    are not found counts as unreadable for that reason, and not as gone.
    """
    releases: dict[ReleaseId, Release] = {}
    found = []
    for name in names:
        crd = client.get(Ref(CRD, name))
        owner = owner_of(crd) if crd else None
        if crd and owner and owner not in releases:
            flux = labels_of(crd).get(FLUX_NAMESPACE)
            places = [*also_in, *([flux] if flux else [])]
            releases[owner] = find_release(client, owner, places, anywhere=anywhere, by_flux=bool(flux))
            if releases[owner].status == ABSENT:
                # The hook may not list records everywhere, and may not search for the release's other objects either.
                trace = trace_of(client, owner, crd, search=anywhere)
                releases[owner] = Release(owner, why_unreadable=_STILL_THERE.format(trace) if trace else why_blind)
        found.append(InstalledCrd(name, crd, releases[owner] if owner else None))
    return found
