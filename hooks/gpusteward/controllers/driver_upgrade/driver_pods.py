"""The driver's pods, of which there is one on every node."""

from sys import intern
from typing import NamedTuple

from gpusteward.controllers.operands.misplaced_pods import destination_of
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import (
    REVISION_HASH,
    Obj,
    condition_of,
    dig,
    identity,
    key_of,
    labels_of,
)
from gpusteward.runtime.kube.packed import Packed, metadata_of, stamp_of
from gpusteward.runtime.kube.source import Source

_DIGEST = "DRIVER_CONFIG_DIGEST"
# NVIDIA's label, which the pods that its operator left behind have too.
_DRIVER_PODS = "app.kubernetes.io/component=nvidia-driver"
MOST_RESTARTS = 10


class DriverPod(NamedTuple):
    """All that is kept of a pod besides its identity."""

    node: str
    is_scheduled: bool
    # The UID of its owner. Empty for an orphan.
    owner: str
    revision: str
    digest: str
    is_ready: bool
    is_crashing: bool
    # Why a container does not start, such as ImagePullBackOff.
    waiting: str


def facts(pod: Obj) -> DriverPod:
    kept: DriverPod = pod["facts"]
    return kept


def driver_pods(view: View, namespace: str, node: str) -> list[Obj]:
    return view.select(Source(POD, namespace, _DRIVER_PODS, keep=_keep, pack=_pack), _by_node, node)


def owner_of(obj: Obj) -> str:
    return intern(next((owner["uid"] for owner in dig(obj, "metadata", "ownerReferences", default=())), ""))


def digest_in(pod_spec: Obj) -> str:
    variables = (v for container in pod_spec.get("containers", ()) for v in container.get("env", ()))
    return intern(next((v.get("value", "") for v in variables if v["name"] == _DIGEST), ""))


def _keep(pod: Obj) -> Obj:
    statuses = (
        s for part in ("initContainerStatuses", "containerStatuses") for s in dig(pod, "status", part, default=())
    )
    unready = [status for status in statuses if not status.get("ready")]
    kept = DriverPod(
        node=intern(dig(pod, "spec", "nodeName") or destination_of(pod)),
        is_scheduled=bool(dig(pod, "spec", "nodeName")),
        owner=owner_of(pod),
        revision=intern(labels_of(pod).get(REVISION_HASH, "")),
        digest=digest_in(pod.get("spec", {})),
        is_ready=dig(condition_of(pod, "Ready"), "status") == "True",
        is_crashing=any(status.get("restartCount", 0) > MOST_RESTARTS for status in unready),
        waiting=intern(dig(next(iter(unready), None), "state", "waiting", "reason", default="")),
    )
    return identity(pod) | {"facts": kept}


def _pack(pod: Obj) -> Packed:
    return _Packed(key_of(pod), stamp_of(pod), pod["metadata"].get("deletionTimestamp"), facts(pod))


class _Packed(NamedTuple):
    key: str
    stamp: str
    deleted_at: str | None
    facts: DriverPod

    def unpacked(self) -> Obj:
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata_of(self, self.deleted_at), "facts": self.facts}


def _by_node(pod: Obj) -> list[str]:
    return [facts(pod).node]
