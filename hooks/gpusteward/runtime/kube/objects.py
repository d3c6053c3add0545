"""Reading Kubernetes objects, which are plain JSON apart from Nodes and Pods."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from gpusteward.runtime.kube.typed import Typed
from gpusteward_render.documents import Obj

__all__ = ["Obj"]

ARGO_TRACKING = "argocd.argoproj.io/tracking-id"
MIRROR = "kubernetes.io/config.mirror"
REVISION_HASH = "controller-revision-hash"


def dig(root: Mapping[str, Any] | None, *path: str, default: Any = None) -> Any:
    """The value at a path, or the default where a step is absent or null."""
    obj: Any = root
    for step in path:
        if not isinstance(obj, dict):
            return default
        obj = obj.get(step)
    return default if obj is None else obj


def pick(obj: Mapping[str, Any] | None, *fields: str) -> Obj:
    return {field: obj[field] for field in fields if field in obj} if obj else {}


def identity(obj: Obj) -> Obj:
    """The object's kind, name, UID, version and timestamps: the least that a cache keeps."""
    fields = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp", "deletionTimestamp")
    return pick(obj, "apiVersion", "kind") | {"metadata": pick(obj["metadata"], *fields)}


def name_of(obj: Obj) -> str:
    name: str = obj["metadata"]["name"]
    return name


def uid_of(obj: Obj) -> str:
    uid: str = obj["metadata"]["uid"]
    return uid


def version_of(obj: Obj) -> str:
    version: str = obj["metadata"]["resourceVersion"]
    return version


def key_of(obj: Obj | Typed) -> str:
    """`name`, or `namespace/name` for an object in a namespace."""
    if not isinstance(obj, dict):
        return obj.key
    namespace = obj["metadata"].get("namespace")
    return f"{namespace}/{name_of(obj)}" if namespace else name_of(obj)


def kind_and_name(obj: Obj) -> str:
    return f"{obj['kind']}/{name_of(obj)}"


def labels_of(obj: Obj) -> dict[str, str]:
    return obj["metadata"].get("labels") or {}


def annotations_of(obj: Obj) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def is_deleting(obj: Obj) -> bool:
    return bool(obj["metadata"].get("deletionTimestamp"))


def containers_in(pod_spec: Obj) -> list[Obj]:
    """The containers and init containers of a manifest's pod spec."""
    return [*pod_spec.get("containers", ()), *pod_spec.get("initContainers", ())]


def is_spec_written_by(obj: Obj, *programs: str) -> bool:
    """Whether a field manager of the spec starts with one of these names. The object needs its managedFields."""
    entries = dig(obj, "metadata", "managedFields", default=())
    return any(entry["manager"].startswith(programs) and "f:spec" in entry.get("fieldsV1", {}) for entry in entries)


def has_labels(obj: Obj | Typed, wanted: Mapping[str, str]) -> bool:
    return wanted.items() <= (labels_of(obj) if isinstance(obj, dict) else obj.labels).items()


def condition_of(obj: Obj, condition_type: str) -> Obj | None:
    conditions: list[Obj] = dig(obj, "status", "conditions", default=[])
    return next((condition for condition in conditions if condition.get("type") == condition_type), None)


def owner_reference(owner: Obj) -> Obj:
    return pick(owner, "apiVersion", "kind") | pick(owner["metadata"], "name", "uid") | {"controller": True}


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(text: str) -> datetime:
    return datetime.fromisoformat(text)
