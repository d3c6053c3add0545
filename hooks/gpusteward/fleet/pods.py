"""Every pod of the cluster, in one small cache. It is read only while some node's pods matter."""

from dataclasses import replace
from functools import lru_cache
from sys import intern
from typing import NamedTuple, TypeVar

from gpusteward.fleet.gpu_users import Usage, usage_of
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import (
    REVISION_HASH,
    Obj,
    condition_of,
    dig,
    is_deleting,
    is_finished,
    is_workload,
    key_of,
    labels_of,
    pick,
)
from gpusteward.runtime.kube.packed import metadata_of, stamp_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks

# Past this many nodes, one list of all pods is cheaper than one for each node.
FEW_NODES = 20

T = TypeVar("T")


class Operand(NamedTuple):
    component: str
    # The name of its DaemonSet. Empty for an orphan.
    workload: str
    pool: str
    revision: str
    is_ready: bool


class Traits(NamedTuple):
    is_evictable: bool
    # `Kind/name` of its controller, if it has one.
    controller: str
    # One in memory holds nothing that outlives the pod's processes anyway.
    has_empty_dir: bool
    is_pending: bool
    is_ready: bool
    # The keys of its nodeSelector.
    selects: tuple[str, ...]


def _keep(pod: Obj) -> Obj:
    labels, owners = labels_of(pod), dig(pod, "metadata", "ownerReferences", default=())
    is_ready = not is_deleting(pod) and dig(condition_of(pod, "Ready"), "status") == "True"
    own = Traits(
        is_evictable=is_workload(pod),
        controller=next((f"{owner['kind']}/{owner['name']}" for owner in owners if owner.get("controller")), ""),
        has_empty_dir=any(
            "emptyDir" in volume and dig(volume, "emptyDir", "medium", default="") == ""
            for volume in pod["spec"].get("volumes") or ()
        ),
        is_pending=dig(pod, "status", "phase") == "Pending",
        is_ready=is_ready,
        selects=tuple(pod["spec"].get("nodeSelector") or ()),
    )
    operand = None
    if marks.OPERAND in labels and not is_deleting(pod):
        operand = Operand(
            component=intern(labels[marks.OPERAND]),
            workload=intern(owners[0]["name"] if owners else ""),
            pool=intern(labels.get(marks.DRIVER_POOL, "")),
            revision=intern(labels.get(REVISION_HASH, "")),
            is_ready=is_ready,
        )
    metadata = pick(pod["metadata"], "name", "uid", "resourceVersion", "deletionTimestamp")
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"namespace": intern(pod["metadata"].get("namespace", "")), "labels": labels},
        "node": "" if is_finished(pod) else intern(pod["spec"].get("nodeName") or ""),
        "usage": usage_of(pod),
        "traits": own,
        "operand": operand,
    }


class _Common(NamedTuple):
    """What the pods of one workload have in common, of which they share one copy."""

    label_keys: tuple[str, ...]
    usage: Usage | None
    traits: Traits
    operand: Operand | None
    deleted_at: str | None


class _Packed(NamedTuple):
    key: str
    stamp: str
    node: str
    label_values: tuple[str, ...]
    common: _Common

    def unpacked(self) -> Obj:
        common = self.common
        metadata = metadata_of(self, common.deleted_at)
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata | {"labels": dict(zip(common.label_keys, self.label_values, strict=True))},
            "node": self.node,
            "usage": common.usage,
            "traits": common.traits,
            "operand": common.operand,
        }


@lru_cache(512)
def _shared(value: T) -> T:
    return value


def _pack(pod: Obj) -> _Packed:
    labels, deleted_at = labels_of(pod), pod["metadata"].get("deletionTimestamp")
    keys, values = (_shared(tuple(map(intern, part))) for part in (labels, labels.values()))
    common = _shared(_Common(keys, _shared(pod["usage"]), pod["traits"], pod["operand"], deleted_at))
    return _Packed(key_of(pod), stamp_of(pod), pod["node"], values, common)


PODS = Source(POD, keep=_keep, pack=_pack)


def traits(pod: Obj) -> Traits:
    kept: Traits = pod["traits"]
    return kept


def pods_on(view: View, node: str) -> list[Obj]:
    """Those that have not finished."""
    return view.select(PODS, by_node, node)


def by_node(pod: Obj) -> list[str]:
    return [pod["node"]] if pod.get("node") else []


def _by_workload(pod: Obj) -> list[str]:
    return [f"{pod['metadata']['namespace']}/{pod['operand'].workload}"] if pod["operand"] and pod["node"] else []


def pods_of(view: View, daemonset: Obj) -> list[Obj]:
    """An operand's pods that have a node, and are not terminating."""
    return view.select(PODS, _by_workload, key_of(daemonset))


def workload_sources(operand_namespace: str) -> list[Source]:
    """For a reader that needs only the pods that can hold a GPU. On a GPU fleet, most pods are operands."""
    running = "status.phase!=Succeeded,status.phase!=Failed"
    return [
        replace(PODS, fields=f"{running},metadata.namespace!={operand_namespace}"),
        replace(PODS, fields=running, namespace=operand_namespace, labels=f"!{marks.OPERAND}"),
    ]


def fetch_even_if_ended(view: View, node: str) -> list[Obj]:
    return view.fetch(Source(POD, fields=f"spec.nodeName={node}", keep=_keep))


def fetch_by_node(view: View, nodes: list[str]) -> dict[str, list[Obj]]:
    """Asks the API server, as a cache may not yet show a pod that has just been placed."""
    sources = [Source(POD, fields=f"spec.nodeName={node}", keep=_keep) for node in nodes[: FEW_NODES + 1]]
    found: dict[str, list[Obj]] = {node: [] for node in nodes}
    for source in [PODS] if len(nodes) > FEW_NODES else sources:
        for pod in view.fetch(source):
            found.get(pod["node"], []).append(pod)
    return found
