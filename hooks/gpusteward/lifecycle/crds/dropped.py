"""The CRDs that an upgrade would delete: those in the release's stored manifest that the chart no longer templates."""

from collections.abc import Collection, Sequence

from gpusteward.lifecycle.crds.chart import crds_in
from gpusteward.lifecycle.helm.marks import is_kept, owner_of
from gpusteward.lifecycle.helm.records import read_manifest
from gpusteward.lifecycle.helm.search import find_release
from gpusteward.lifecycle.helm.state import UNREADABLE, Release, ReleaseId
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.kinds import CRD, Ref
from gpusteward.runtime.kube.objects import Obj, name_of


def owning_releases(client: Client, also_in: Sequence[str]) -> list[Release]:
    """The installed releases that own at least one CRD."""
    owners = filter(None, map(owner_of, client.items(CRD, metadata_only=True)))
    found = (find_release(client, owner, also_in, anywhere=True) for owner in sorted(set(owners)))
    return [release for release in found if not release.is_gone]


def releases_of(client: Client, owners: Sequence[Release], chart: str, crds: Collection[str]) -> list[ReleaseId]:
    """The owners that are releases of this chart. One with unreadable records counts if it owns one of `crds`."""
    marked = {owner_of(crd) for crd in client.items(CRD, metadata_only=True) if name_of(crd) in crds}
    return [one.id for one in owners if (one.contents.chart == chart if one.contents else one.id in marked)]


def dropped(client: Client, release: Release, templated: Collection[str]) -> list[Obj]:
    """The live CRDs that the upgrade deletes. Unlike an uninstall, an upgrade obeys the live CRD's keep policy."""
    if release.is_gone:
        return []
    if release.status == UNREADABLE:
        names = [name_of(crd) for crd in client.items(CRD, metadata_only=True) if owner_of(crd) == release.id]
    else:
        names = list(
            map(name_of, crds_in(read_manifest(client, release.in_force, with_hooks=False), f"release {release.id}"))
        )
    live = (client.get(Ref(CRD, name)) for name in sorted(names) if name not in templated)
    return [crd for crd in live if crd and not is_kept(crd)]
