"""Finds the HelmRelease or the Application that manages a release, by its marks on objects or by what it declares."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from gpusteward.lifecycle.helm.declared import Declared, declared_in
from gpusteward.lifecycle.helm.flux import HELM_RELEASE, HelmRelease
from gpusteward.lifecycle.helm.installers import ByArgoCd, ByFlux
from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Kind, Ref
from gpusteward.runtime.kube.objects import ARGO_TRACKING, Obj, annotations_of, dig, key_of, name_of
from gpusteward_render.errors import InputError

APPLICATION = Kind("argoproj.io/v1alpha1", "Application")
_TRACKED = re.compile(r"(?:([a-z0-9][-a-z0-9]*)_)?([a-z0-9][-a-z0-9.]*):")

IsWanted = Callable[[Declared], bool]


@dataclass(frozen=True)
class Manager:
    """A HelmRelease or an Application."""

    installer: ByFlux | ByArgoCd
    ref: Ref
    # None if it may not be read, or is not in this cluster: both can also manage a cluster from another.
    obj: Obj | None = None
    why_unreadable: str = ""
    declared: Declared | None = None

    @property
    def release(self) -> ReleaseId | None:
        return ReleaseId(self.declared.name, self.declared.namespace) if self.declared else None

    @property
    def storage_namespace(self) -> str:
        """Where Flux keeps Helm's records. If the HelmRelease cannot be read, this is Flux's default."""
        stated = (dig(self.obj, part, "storageNamespace") for part in ("status", "spec"))
        return str(next(filter(None, stated), self.ref.namespace))


def tracker_of(obj: Obj) -> Ref | None:
    """The Application in Argo CD's tracking annotation. It has no namespace if it is in Argo CD's own."""
    found = _TRACKED.match(annotations_of(obj).get(ARGO_TRACKING, ""))
    return Ref(APPLICATION, found[2], found[1]) if found else None


def manager_of(obj: Obj, is_wanted: IsWanted = lambda _: True) -> Manager:
    """An Application can have several sources, of which `is_wanted` picks one."""
    declared = _declared_by(obj)
    if obj["kind"] == HELM_RELEASE.name:
        flux = ByFlux(HelmRelease(name_of(obj), obj["metadata"]["namespace"]), bool(dig(obj, "spec", "suspend")))
        return Manager(flux, Ref.of(obj), obj, declared=next(iter(declared), None))
    is_syncing = "operation" in obj or dig(obj, "status", "operationState", "phase") in ("Running", "Terminating")
    return Manager(
        ByArgoCd(key_of(obj), is_syncing), Ref.of(obj), obj, declared=next(filter(is_wanted, declared), None)
    )


def find_helm_releases(client: Client, marked: Collection[HelmRelease], is_wanted: IsWanted) -> list[Manager]:
    """The HelmReleases in `marked`, and any that declares a wanted release but may have created no object yet."""
    refs = {Ref(HELM_RELEASE, maker.name, maker.namespace): maker for maker in marked}
    found = {
        Ref.of(obj): manager_of(obj)
        for obj in _unless_denied(client, HELM_RELEASE)
        if _deploys_here(obj) and (Ref.of(obj) in refs or any(map(is_wanted, _declared_by(obj))))
    }
    for ref in refs.keys() - found.keys():
        obj, why = _get(client, ref)
        found[ref] = manager_of(obj) if obj else Manager(ByFlux(refs[ref]), ref, why_unreadable=why)
    return [found[ref] for ref in sorted(found, key=str)]


def find_applications(
    client: Client, tracked: Collection[Ref], is_wanted: IsWanted, guesses: Iterable[str] | None
) -> list[Manager]:
    """The Applications that are tracked or declare a wanted release.

    Applications are large and many, so they are read by name: the tracked ones and the `guesses`. If `guesses` is
    None, all are read.
    """
    names = {*(ref.name for ref in tracked), *(guesses or ())}
    selectors = [""] if guesses is None else [f"metadata.name={name}" for name in sorted(names)]
    managers, unseen = [], set(tracked)
    for obj in (obj for fields in selectors for obj in _unless_denied(client, APPLICATION, fields)):
        refs, manager = {Ref.of(obj), Ref(APPLICATION, name_of(obj))} & set(tracked), manager_of(obj, is_wanted)
        # Argo CD can also know its own cluster by another name or address.
        if (manager.declared and _deploys_here(obj)) or refs:
            managers.append(manager)
            unseen -= refs
    for ref in sorted(unseen, key=str):
        # Someone who may not list them everywhere may still read one where Argo CD usually is.
        found, why = _get(client, Ref(APPLICATION, ref.name, ref.namespace or "argocd"))
        argo = ByArgoCd("/".join(filter(None, (ref.namespace, ref.name))))
        managers.append(manager_of(found, is_wanted) if found else Manager(argo, ref, why_unreadable=why))
    return managers


def _deploys_here(obj: Obj) -> bool:
    if obj["kind"] == HELM_RELEASE.name:
        return not dig(obj, "spec", "kubeConfig")
    destination = dig(obj, "spec", "destination", default={})
    return destination.get("name") == "in-cluster" or "//kubernetes.default.svc" in destination.get("server", "")


def _declared_by(obj: Obj) -> list[Declared]:
    try:
        declared = list(declared_in([obj]))
    except InputError:
        return []
    # Flux shortens a long release name, and a chartRef does not name the chart. The history has both real names.
    if obj["kind"] == HELM_RELEASE.name and (history := dig(obj, "status", "history")):
        return [replace(one, name=history[0]["name"], chart=history[0]["chartName"]) for one in declared]
    return declared


def _unless_denied(client: Client, kind: Kind, fields: str = "") -> Iterator[Obj]:
    """Lists a kind, and yields nothing on a 403. A cluster without Flux or Argo CD answers 403 too."""
    try:
        yield from client.items(kind, fields=fields)
    except ApiError as error:
        if error.code not in (403, 404):
            raise


def _get(client: Client, ref: Ref) -> tuple[Obj | None, str]:
    try:
        return client.get(ref), ""
    except ApiError as error:
        if error.code != 403:
            raise
        return None, f"you may not get {ref}"
