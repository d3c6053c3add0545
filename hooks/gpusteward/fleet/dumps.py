"""A `kubectl get -o yaml` dump, or files from Git, standing in for a cluster."""

import uuid
from collections.abc import Iterable
from pathlib import Path

from gpusteward.runtime.kube.kinds import Kind, Ref
from gpusteward.runtime.kube.objects import Obj, pick
from gpusteward.runtime.kube.shapes import with_api_shape
from gpusteward_render.api.base import API_VERSION, GROUP
from gpusteward_render.api.registry import definitions
from gpusteward_render.documents import read_objects
from gpusteward_render.errors import InputError

NO_NODE = (
    "the dump has no Node; make it with "
    "`kubectl get nodes,pods,pdb,resourceslices,resourceclaims,deploy,cronjobs,gpusteward -A -o yaml`"
)
# The built-in kinds that we read.
_CLUSTER_WIDE = {"Namespace", "Node", "ResourceSlice"}
_NAMESPACED = {"ConfigMap", "Event", "Pod", "PodDisruptionBudget", "ResourceClaim"}
_NAMESPACED |= {"DaemonSet", "Deployment", "Job", "ReplicaSet", "StatefulSet"}
_BY_SPELLING = {f"{kind}{ending}".lower(): kind for kind in _CLUSTER_WIDE | _NAMESPACED for ending in ("", "s")}


def read_dump(paths: Iterable[Path]) -> list[Obj]:
    return as_dump((path, read_objects(path)) for path in paths)


def as_dump(files: Iterable[tuple[Path, list[Obj]]]) -> list[Obj]:
    """The objects as the API server would store them, with their types checked. A repeated object is an update."""
    objects: dict[Ref, Obj] = {}
    for path, found in files:
        for obj in found:
            try:
                stored = _as_stored(obj)
            except InputError as error:
                raise InputError(f"{path}: {Ref.of(obj)}: {error}") from error
            earlier = objects.get(Ref.of(stored))
            objects[Ref.of(stored)] = _updated(earlier, stored) if earlier and "uid" not in obj["metadata"] else stored
    return list(objects.values())


def _updated(earlier: Obj, file: Obj) -> Obj:
    """The object after a file is applied over it. Its UID, finalizers and status are kept."""
    kept = pick(earlier["metadata"], "uid", "creationTimestamp", "finalizers")
    kept["generation"] = earlier["metadata"]["generation"] + (file.get("spec") != earlier.get("spec"))
    return file | pick(earlier, "status") | {"metadata": file["metadata"] | kept}


def _as_stored(obj: Obj) -> Obj:
    obj = with_api_shape(obj)
    kind, metadata = obj["kind"], obj["metadata"]
    is_namespaced, is_cluster_wide = kind in _NAMESPACED, kind in _CLUSTER_WIDE
    if (meant := _BY_SPELLING.get(kind.strip().lower(), kind.strip())) != kind:
        raise InputError(f"the kind is spelt {meant}, not {kind!r}")
    if Kind.of(obj).group == GROUP:
        if obj["apiVersion"] != API_VERSION or kind not in definitions():
            raise InputError(f"{obj['apiVersion']} has no kind {kind}; {API_VERSION} has {', '.join(definitions())}")
        definitions()[kind].spec.from_stored(obj["spec"])
        definitions()[kind].status.from_stored(obj["status"], "status")
        is_namespaced = definitions()[kind].namespaced
        is_cluster_wide = not is_namespaced
    # A file that never was in a cluster lacks what kubectl and the API server add.
    if is_namespaced:
        metadata["namespace"] = metadata.get("namespace") or "default"
    elif is_cluster_wide:
        # Kustomize gives a namespace to every kind that it does not know.
        metadata.pop("namespace", None)
    assigned = {"uid": str(uuid.uuid5(uuid.NAMESPACE_URL, ascii(str(Ref.of(obj))))), "generation": 1}
    return obj | {"metadata": assigned | metadata | {"resourceVersion": "0"}}
