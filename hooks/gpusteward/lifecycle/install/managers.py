"""Which field managers are installers, and how one installer inherits the fields of the others.

An installer removes a field only if no other manager owns it, and every installer has a manager of its own. So a field
that an earlier installer set would stay forever, and Helm 4 would refuse to change it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from gpusteward.lifecycle.helm.marks import LAST_APPLIED
from gpusteward.runtime.kube.client import FIELD_MANAGER
from gpusteward.runtime.kube.fieldsets import FieldPath, fields_v1, paths_of
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig
from gpusteward_render.crds import SCHEMA_VERSION
from gpusteward_render.operands.marks import MADE_AS

_KNOWN = ("helm", "argocd", "terraform-provider-helm")
# Only a manager that has written a whole object of the main chart, or of the CRDs chart, owns one of these.
_IDENTITY = {("f:metadata", "f:labels", f"f:app.kubernetes.io/{key}") for key in ("component", "part-of")}
# The labels and annotations that the charts or an installer set, whatever the values are.
_INSTALLERS_MARKS = (
    *("app.kubernetes.io/", "helm.sh/", "meta.helm.sh/", "helm.toolkit.fluxcd.io/", "argocd.argoproj.io/"),
    *(MADE_AS, SCHEMA_VERSION, LAST_APPLIED),
)


@dataclass(frozen=True)
class FieldManager:
    """A field manager, with the way in which it writes."""

    manager: str
    # `Apply` for a server-side apply, and `Update` for a client-side one.
    operation: str

    @classmethod
    def of(cls, entry: Obj) -> "FieldManager":
        return cls(entry["manager"], entry["operation"])

    @property
    def is_known(self) -> bool:
        return self.manager.startswith(_KNOWN)

    @property
    def is_argo_cd(self) -> bool:
        return self.manager.startswith("argocd")

    @property
    def is_server_side(self) -> bool:
        return self.operation == "Apply"


@dataclass(frozen=True)
class HookRun:
    """The installer that runs the hook, and how it keeps track of its objects."""

    installer: FieldManager
    uses_last_applied: bool = False
    # Whether the installer knows its objects by Argo CD's tracking annotation.
    marks_objects: bool = False


def creator_of(hook_object: Obj) -> FieldManager | None:
    """The installer that runs a hook. None for kubectl, which does not wait for hooks."""
    entries = [entry for entry in entries_of(hook_object) if paths_of(entry) & _IDENTITY]
    if len(entries) != 1 or entries[0]["manager"].startswith("kubectl"):
        return None
    return FieldManager.of(entries[0])


def entries_of(obj: Obj) -> list[Obj]:
    return [entry for entry in dig(obj, "metadata", "managedFields", default=()) if not entry.get("subresource")]


def installed_fields(
    obj: Obj, incoming: FieldManager, declared: Sequence[Obj] = ()
) -> dict[FieldManager, set[FieldPath]]:
    """The fields that each installer owns. `declared` has the object as the readable manifests give it."""
    owned: dict[FieldManager, set[FieldPath]] = {}
    for entry in entries_of(obj):
        if paths := _installed(obj, entry, incoming, declared):
            owned.setdefault(FieldManager.of(entry), set()).update(paths)
    return owned


def inherited(obj: Obj, incoming: FieldManager, declared: Sequence[Obj] = ()) -> list[Obj]:
    """The object's managedFields, with every installer's fields moved into a first entry for `incoming`."""
    entries, moved, times = [], set[FieldPath](), []
    for entry in obj["metadata"]["managedFields"]:
        if entry.get("subresource") or not (paths := _installed(obj, entry, incoming, declared)):
            entries.append(entry)
            continue
        moved |= paths
        times += [entry["time"]] if entry.get("time") else []
        if rest := paths_of(entry) - paths:
            entries.append(entry | {"fieldsV1": fields_v1(rest)})
    own = {
        "manager": incoming.manager,
        "operation": incoming.operation,
        "apiVersion": obj["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": fields_v1(moved),
    }
    return [own | ({"time": max(times)} if times else {}), *entries]


def earlier_installers(obj: Obj, incoming: FieldManager) -> list[str]:
    return sorted({installer.manager for installer in installed_fields(obj, incoming) if installer != incoming})


def known_writers(obj: Obj) -> set[str]:
    return {installer.manager for installer in map(FieldManager.of, entries_of(obj)) if installer.is_known}


def uses_last_applied(installer: FieldManager, obj: Obj) -> bool:
    """Whether the installer prunes by the last-applied annotation, as `kubectl apply` does. It has created `obj`."""
    return not installer.is_server_side and (installer.is_argo_cd or LAST_APPLIED in annotations_of(obj))


def _installed(obj: Obj, entry: Obj, incoming: FieldManager, declared: Sequence[Obj]) -> set[FieldPath]:
    """The fields of this entry that count as set by an installer."""
    writer, paths = FieldManager.of(entry), paths_of(entry)
    if writer.is_known or writer.manager == incoming.manager:
        return paths
    # Someone who applies an edited copy shares every field, but has not created the object.
    if (writer.is_server_side and known_writers(obj)) or writer.manager == FIELD_MANAGER or not paths & _IDENTITY:
        return set()
    # This manager created the object, as a restore does. So it also owns metadata that the chart did not set.
    return {path for path in paths if _is_the_charts(path, declared)}


def _is_the_charts(path: FieldPath, declared: Sequence[Obj]) -> bool:
    match tuple(step.removeprefix("f:") for step in path):
        case ("metadata", "labels" | "annotations" as part, key):
            return key.startswith(_INSTALLERS_MARKS) or any(
                key in dig(d, "metadata", part, default={}) for d in declared
            )
        case ("metadata" | "status", *_):
            return False
    return True
