"""Removes the marks and field managers of earlier installers from the CRDs chart's objects.

That chart has no hook. So the main chart's hook does this, after the CRDs chart has been applied.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from gpusteward.lifecycle.crds.updates import again_on_conflict
from gpusteward.lifecycle.helm.flux import FLUX_MANAGER, FLUX_NAME, FLUX_NAMESPACE
from gpusteward.lifecycle.helm.marks import HELM, LAST_APPLIED, OWNERSHIP_MARKS, owner_of
from gpusteward.lifecycle.helm.search import find_release
from gpusteward.lifecycle.helm.state import Release, ReleaseId
from gpusteward.lifecycle.install.leftovers import ADMISSION_KINDS
from gpusteward.lifecycle.install.managers import (
    FieldManager,
    earlier_installers,
    entries_of,
    inherited,
    installed_fields,
)
from gpusteward.lifecycle.install.takeover import manifest_of, set_managers
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.fieldsets import FieldPath, extract, fields_v1, paths_of
from gpusteward.runtime.kube.kinds import CRD, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, labels_of, name_of, version_of
from gpusteward_render.crds import KEEP, KEEP_ANNOTATIONS, SCHEMA_VERSION, our_crds

_SCHEMA_VERSION = ("f:metadata", "f:annotations", f"f:{SCHEMA_VERSION}")


def guards(client: Client) -> Iterator[Obj]:
    """The admission policies and bindings of the CRDs chart, as metadata."""
    for kind in ADMISSION_KINDS:
        found = client.items(kind, labels="app.kubernetes.io/part-of=gpusteward", metadata_only=True)
        yield from (obj for obj in found if name_of(obj).endswith(".gpusteward.dev"))


def give_guards_to_helm(client: Client, release: ReleaseId) -> None:
    """Makes Helm the guards' field manager, so that upgrading the CRDs chart meets no conflict."""
    helm = FieldManager(HELM, "Apply")
    for obj in guards(client):
        if owner_of(obj) == release and set(earlier_installers(obj, helm)) - {HELM}:
            set_managers(client, obj, inherited(obj, helm))


def latest_installer(obj: Obj, of_main_chart: FieldManager, record_is_from_flux: bool | None) -> FieldManager | None:
    """The installer that applied this object last, or None.

    An apply that changes nothing records no time. So in doubt, we assume that both charts have the same installer.
    """
    entries = [
        entry
        for entry in entries_of(obj)
        if (writer := FieldManager.of(entry)).is_known or writer.manager == of_main_chart.manager
        # An installer that no longer owns the schema version has not applied the current chart.
        if not writer.is_server_side or Kind.of(obj) != CRD or _SCHEMA_VERSION in paths_of(entry)
        if writer.is_argo_cd or (owner_of(obj) and record_is_from_flux in (None, writer.manager == FLUX_MANAGER))
    ]
    alike = [entry for entry in entries if FieldManager.of(entry).is_argo_cd == of_main_chart.is_argo_cd]
    same = [entry for entry in alike if entry["manager"] == of_main_chart.manager]
    likely = max(same or alike or entries, key=_time, default=None)
    if likely is None:
        return None
    later = [entry for entry in entries if _time(entry) > _time(likely) > ""]
    return FieldManager.of(max(later, key=_time, default=likely))


def stale_marks(obj: Obj, installer: FieldManager, declared: Obj) -> Obj:
    """A patch of the metadata, which removes the labels and annotations that only earlier installers have set."""
    owned = installed_fields(obj, installer)
    installed = set[FieldPath]().union(*owned.values())
    others = set[FieldPath]().union(*(paths_of(e) - owned.get(FieldManager.of(e), set()) for e in entries_of(obj)))
    protected = set(OWNERSHIP_MARKS)
    if not installer.is_argo_cd or installer.is_server_side:
        installed.add(("f:metadata", "f:annotations", f"f:{LAST_APPLIED}"))
    else:
        protected.add(LAST_APPLIED)
    if Kind.of(obj) == CRD:
        protected |= {SCHEMA_VERSION, *(() if annotations_of(obj).get(KEEP) == "false" else KEEP_ANNOTATIONS)}
    elif installer.is_argo_cd:
        # On a guard, Helm's marks would suggest a release that is still installed. On a CRD, the guard protects them.
        protected -= OWNERSHIP_MARKS
    found = extract(obj, installed - others).get("metadata", {})
    stale = {
        part: dict.fromkeys(found.get(part, {}).keys() - protected - dig(declared, "metadata", part, default={}).keys())
        for part in ("labels", "annotations")
    }
    return {part: keys for part, keys in stale.items() if keys}


@dataclass
class CrdsTakeover:
    client: Client
    of_main_chart: FieldManager
    record_namespaces: list[str]
    say: Callable[[str], None]
    warn: Callable[[str], None]
    _releases: dict[ReleaseId, tuple[Release, dict[Ref, Obj]]] = field(default_factory=dict)

    def run(self, *, main_chart_has_crds: bool) -> None:
        for ref in [*(Ref(CRD, name_of(crd)) for crd in our_crds()), *map(Ref.of, guards(self.client))]:
            try:
                again_on_conflict(partial(self._take_over, ref, main_chart_has_crds))
            except ApiError as error:
                if error.is_transient:
                    raise
                self.warn(f"{ref} may keep what an earlier installer has set: {error.message}")

    def _take_over(self, ref: Ref, main_chart_has_crds: bool) -> None:
        if ref.kind == CRD:
            live = self.client.get(ref, metadata_only=True)
        else:
            live = next((obj for obj in guards(self.client) if Ref.of(obj) == ref), None)
        if not live:
            return
        if main_chart_has_crds and ref.kind == CRD:
            self._drop_flux_labels(live)
            return
        writers = installed_fields(live, self.of_main_chart)
        # With no sign of Helm or Argo CD, the user manages the objects in some other way.
        if len(writers) < 2 and (not owner_of(live) or all(writer.is_known for writer in writers)):
            return
        release, manifest = self._release_of(live)
        if release and release.is_pending:
            return
        record_is_from_flux = bool(release.flux) if release and manifest else None
        if not (installer := latest_installer(live, self.of_main_chart, record_is_from_flux)):
            if any(writer.is_known for writer in writers):
                return
            installer = self.of_main_chart
        if writers.keys() <= {installer}:
            return
        declared = _declared_by(installer, live, writers) or (None if installer.is_argo_cd else manifest.get(ref))
        stale = stale_marks(live, installer, declared) if declared else {}
        entries = inherited(live, installer)
        set_managers(
            self.client, live, _without_undeclared_marks(entries, live, declared) if declared else entries, stale
        )
        self.say(
            f"{ref}: {installer.manager} takes over the fields of {', '.join(earlier_installers(live, installer))}"
        )

    def _drop_flux_labels(self, live: Obj) -> None:
        """Flux labels the CRDs of a chart's crds/ folder. No other installer applies those again, so we unlabel."""
        if FLUX_NAME in labels_of(live) and not owner_of(live) and self.of_main_chart.manager != FLUX_MANAGER:
            metadata = {"labels": dict.fromkeys((FLUX_NAME, FLUX_NAMESPACE)), "resourceVersion": version_of(live)}
            self.client.patch(Ref.of(live), {"metadata": metadata}, metadata_only=True)
            self.say(f"{Ref.of(live)}: removed Flux's labels")

    def _release_of(self, live: Obj) -> tuple[Release | None, dict[Ref, Obj]]:
        if not (owner := owner_of(live)):
            return None, {}
        if owner not in self._releases:
            release = find_release(self.client, owner, self.record_namespaces)
            manifest = manifest_of(self.client, release.latest) if release.status == "deployed" else {}
            self._releases[owner] = release, manifest
        return self._releases[owner]


def _declared_by(installer: FieldManager, live: Obj, writers: dict[FieldManager, set[FieldPath]]) -> Obj | None:
    if installer.is_server_side and installer in writers:
        return extract(live, writers[installer])
    text = annotations_of(live).get(LAST_APPLIED)
    return json.loads(text) if text and installer.is_argo_cd else None


def _without_undeclared_marks(entries: list[Obj], live: Obj, declared: Obj) -> list[Obj]:
    """Takes undeclared labels and annotations out of the first entry, or its next apply would remove them."""
    undeclared = {
        ("f:metadata", f"f:{part}", f"f:{key}")
        for part in ("labels", "annotations")
        for key in live["metadata"].get(part, {}).keys() - dig(declared, "metadata", part, default={}).keys()
    }
    return [entries[0] | {"fieldsV1": fields_v1(paths_of(entries[0]) - undeclared)}, *entries[1:]]


def _time(entry: Obj) -> str:
    return str(entry.get("time") or "")
