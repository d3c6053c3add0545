"""The two ways to read Nodes. Both keep every label, since a selector may name any, and little else."""

from functools import lru_cache
from sys import intern

from gpusteward.fleet.vendors.model import Vendor
from gpusteward.fleet.vendors.table import GPU_RESOURCES
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import NODE
from gpusteward.runtime.kube.objects import (
    Obj,
    annotations_of,
    condition_of,
    dig,
    identity,
    is_deleting,
    labels_of,
    pick,
    uid_of,
)
from gpusteward.runtime.kube.source import Source
from gpusteward_render.quantities import thousandths

# Annotations. With the value "true", an autoscaler leaves the node alone.
SCALE_DOWN_MARKS = ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt")
# An annotation: why a new node keeps its taint.
WAITS_FOR = "gpusteward.dev/waits-for"
_OUR_ANNOTATIONS = ("nvidia.com/", "gpusteward.dev/", *SCALE_DOWN_MARKS)


@lru_cache(128)
def _shared(*items: tuple[str, str]) -> dict[str, str]:
    """One copy of a small map that most nodes have."""
    return dict(items)


def _metadata(node: Obj) -> Obj:
    # Nodes have nearly the same labels, so shared strings cut the memory to a third.
    metadata = pick(node["metadata"], "name", "uid", "resourceVersion", "deletionTimestamp")
    metadata["labels"] = {intern(key): intern(value) for key, value in labels_of(node).items()}
    metadata["annotations"] = _shared(
        *(item for item in annotations_of(node).items() if item[0].startswith(_OUR_ANNOTATIONS))
    )
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata}


def _state(node: Obj) -> Obj:
    # Without lastHeartbeatTime, a heartbeat changes nothing that we keep and wakes nobody.
    conditions = [
        {key: intern(value) for key, value in pick(c, *_CONDITION_FIELDS).items() if value is not None}
        for c in dig(node, "status", "conditions", default=())
    ]
    info = dig(node, "status", "nodeInfo", default={})
    runtime = intern(info.get("containerRuntimeVersion") or "")
    gpus = {part: found for part in ("capacity", "allocatable") if (found := _gpus_in(dig(node, "status", part)))}
    kept = _metadata(node)
    return kept | {
        "metadata": kept["metadata"] | pick(node["metadata"], "creationTimestamp"),
        "spec": pick(node.get("spec"), "unschedulable", "taints", "providerID"),
        "status": {
            "conditions": conditions,
            "nodeInfo": {"containerRuntimeVersion": runtime, **pick(info, "bootID", "systemUUID")},
            **gpus,
        },
    }


def _gpus_in(resources: Obj | None) -> Obj:
    return _shared(*(item for item in (resources or {}).items() if item[0].startswith(GPU_RESOURCES)))


_CONDITION_FIELDS = ("type", "status", "reason", "message", "lastTransitionTime")

# Labels, the annotations under NVIDIA's prefix and ours, the cordon, taints, conditions, container runtime, GPU
# resources, and the machine's and boot's IDs.
NODES = Source(NODE, keep=_state)
# Only the first two. This is much cheaper to list and watch.
NODE_METADATA = Source(NODE, metadata_only=True, keep=_metadata, fuller=NODES)


def live_node(view: View, name: str, uid: str | None) -> Obj | None:
    """Asks the API server. None if the node is gone, or another machine has its name."""
    found = view.fetch(Source(NODE, fields=f"metadata.name={name}", keep=_state))
    return next((node for node in found if uid in (None, uid_of(node))), None)


def keep_runtime(node: Obj) -> Obj:
    """For a Source of full Nodes that changes only with a node's container runtime."""
    version = dig(node, "status", "nodeInfo", "containerRuntimeVersion")
    return identity(node) | {"status": {"nodeInfo": {"containerRuntimeVersion": version}}}


def runtime_name(node: Obj | None) -> str:
    """As the container toolkit spells it. Empty for one that it does not know."""
    scheme = dig(node, "status", "nodeInfo", "containerRuntimeVersion", default="").partition("://")[0]
    return {"containerd": "containerd", "cri-o": "crio", "docker": "docker"}.get(scheme, "")


def boot_of(node: Obj) -> str:
    return str(dig(node, "status", "nodeInfo", "bootID", default=""))


def machine_of(node: Obj) -> str:
    """What stays the same when a machine joins again, and differs when another gets its name."""
    return str(dig(node, "status", "nodeInfo", "systemUUID") or dig(node, "spec", "providerID") or uid_of(node))


def gpus_of(node: Obj, vendor: Vendor, part: str = "allocatable") -> dict[str, int]:
    """By resource name. `capacity` also counts those that the device plugin calls unhealthy."""
    found = dig(node, "status", part, default={}).items()
    counts = {name: (thousandths(count) or 0) // 1000 for name, count in found if name.startswith(vendor.resources)}
    return {name: int(count) for name, count in counts.items() if count}


def is_tainted(node: Obj, key: str) -> bool:
    return any((t.get("key"), t.get("effect")) == (key, "NoSchedule") for t in dig(node, "spec", "taints", default=()))


def why_unready(node: Obj, subject: str = "") -> str:
    """The one rule. A node that has no Ready condition has no kubelet either."""
    if is_deleting(node):
        return f"{subject}is being deleted"
    return "" if dig(condition_of(node, "Ready"), "status") == "True" else f"{subject}is not Ready"
