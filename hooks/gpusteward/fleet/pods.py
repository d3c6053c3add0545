"""The one shape of a Pod, and the sources that it is read from.

A large cluster has tens of thousands of pods. So a Pod keeps what our decisions ask about, and the pods of one
workload share one copy of their labels, owners, spec and status.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from sys import intern
from typing import ClassVar, Self

import msgspec

from gpusteward.fleet.gpu_usage import Usage, usage_of
from gpusteward.fleet.placement import Placement, placement_of
from gpusteward.fleet.vendors.nvidia.operands import driver_digest
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.api_pod import ApiPod, ContainerState, ContainerStatus, PodStatus, Running, Terminated
from gpusteward.runtime.kube.kinds import DAEMON_SET, POD
from gpusteward.runtime.kube.objects import MIRROR, REVISION_HASH, Obj, key_of
from gpusteward.runtime.kube.selectors import tolerates
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.kube.typed import Condition, OwnerReference, Struct, shared, shared_map, to_struct
from gpusteward_render.operands import marks

# Past this many nodes, one list of all pods is cheaper than one for each node.
FEW_NODES = 20

_KEPT_CONDITIONS = ("PodScheduled", "ContainersReady", "Ready")
_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
# Annotations by which a pod asks autoscalers not to evict it, and the one by which Kueue may name its pod group.
DO_NOT_DISRUPT, SAFE_TO_EVICT = "karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/safe-to-evict"
POD_GROUP = "kueue.x-k8s.io/pod-group-name"
_KEPT_ANNOTATIONS = ("gpusteward.dev/", DO_NOT_DISRUPT, SAFE_TO_EVICT, POD_GROUP)
_RUNNING = ContainerState(running=Running())


class PodSpec(Struct, frozen=True):
    node_selector: tuple[tuple[str, str], ...] = ()
    # The name and the image of each container.
    containers: tuple[tuple[str, str], ...] = ()
    # In thousandths of each resource.
    requests: tuple[tuple[str, int], ...] = ()
    # None for a pod that is no GPU user, whatever it asks for.
    usage: Usage | None = None
    has_claims: bool = False
    # Only an emptyDir on disk counts. An emptyDir in memory has no data that would outlive the pod's processes.
    has_empty_dir: bool = False
    is_static: bool = False
    tolerates_cordon: bool = False
    # For a driver pod, the hash of the configuration that the driver was installed with.
    driver_digest: str = ""

    @property
    def selector_keys(self) -> list[str]:
        return [key for key, _ in self.node_selector]


class Pod(Struct, frozen=True):
    api_type: ClassVar = ApiPod

    # `namespace/name`
    key: str
    uid: str
    resource_version: int
    created_at: datetime | None
    # The end of its grace period, once it is being deleted.
    deletion_deadline: datetime | None
    labels: Mapping[str, str]
    # Only our own annotations, and the three that are named above.
    annotations: Mapping[str, str]
    owners: tuple[OwnerReference, ...]
    # Empty until it is scheduled.
    node: str
    # None once it is scheduled.
    placement: Placement | None
    spec: PodSpec
    # Healthy conditions and containers have no timestamps, so that healthy pods can share one status.
    status: PodStatus
    ready_since: datetime | None

    @classmethod
    def from_api(cls, decoded: ApiPod) -> Self:
        metadata, spec, requests = decoded.metadata, decoded.spec, decoded.spec.requests()
        kept_spec = PodSpec(
            node_selector=tuple(spec.node_selector.items()),
            containers=tuple([(container.name, container.image) for container in spec.all_containers]),
            requests=tuple(requests.items()),
            usage=usage_of(decoded, requests),
            has_claims=bool(spec.resource_claims),
            has_empty_dir=any(volume.empty_dir and not volume.empty_dir.medium for volume in spec.volumes),
            is_static=MIRROR in metadata.annotations,
            tolerates_cordon=tolerates(spec.tolerations, _CORDON),
            driver_digest=driver_digest(spec),
        )
        ready = _condition(decoded.status.conditions, "Ready")
        is_ready = bool(ready and ready.is_true)
        return cls(
            key=f"{metadata.namespace}/{metadata.name}",
            uid=metadata.uid,
            resource_version=int(metadata.resource_version),
            created_at=shared(metadata.creation_timestamp),
            deletion_deadline=metadata.deletion_timestamp,
            labels=shared_map(metadata.labels),
            annotations=shared_map({k: v for k, v in metadata.annotations.items() if k.startswith(_KEPT_ANNOTATIONS)}),
            owners=shared(metadata.owner_references),
            node=intern(spec.node_name),
            placement=None if spec.node_name else placement_of(decoded, requests),
            spec=shared(kept_spec),
            status=shared(_without_times(decoded.status, is_ready)),
            ready_since=shared(ready.last_transition_time) if ready and is_ready else None,
        )

    @classmethod
    def of(cls, obj: Obj) -> Self:
        return cls.from_api(to_struct(obj, ApiPod))

    @property
    def name(self) -> str:
        return self.key.partition("/")[2]

    @property
    def namespace(self) -> str:
        return self.key.partition("/")[0]

    def identity(self) -> Obj:
        metadata = {"name": self.name, "namespace": self.namespace, "uid": self.uid}
        version = {"resourceVersion": str(self.resource_version)}
        return {"apiVersion": POD.api_version, "kind": POD.name, "metadata": metadata | version}

    def condition(self, condition_type: str) -> Condition | None:
        """The condition of this type, or None. Only PodScheduled, ContainersReady and Ready are kept."""
        return _condition(self.status.conditions, condition_type)

    def is_true(self, condition_type: str) -> bool:
        return bool((condition := self.condition(condition_type)) and condition.is_true)

    @property
    def is_deleting(self) -> bool:
        return self.deletion_deadline is not None

    @property
    def is_finished(self) -> bool:
        return self.status.is_finished

    @property
    def is_ready(self) -> bool:
        """Whether the pod is Ready and is not being deleted."""
        return not self.is_deleting and self.is_true("Ready")

    @property
    def is_gated(self) -> bool:
        """Whether a scheduling gate keeps the pod from being scheduled."""
        return bool((scheduled := self.condition("PodScheduled")) and scheduled.reason == "SchedulingGated")

    @property
    def controller(self) -> OwnerReference | None:
        return next((owner for owner in self.owners if owner.controller), None)

    @property
    def is_daemon_set_pod(self) -> bool:
        return bool((controller := self.controller) and controller.kind == DAEMON_SET.name)

    @property
    def is_evictable(self) -> bool:
        """Whether evicting the pod would achieve anything. A DaemonSet's pod or a static pod comes straight back."""
        return not (self.is_finished or self.is_daemon_set_pod or self.spec.is_static)

    @property
    def asks_not_to_be_evicted(self) -> bool:
        """False for a pod that no drain evicts anyway."""
        annotations = self.annotations
        asks = annotations.get(DO_NOT_DISRUPT, "false") != "false" or annotations.get(SAFE_TO_EVICT) == "false"
        return asks and self.is_evictable

    @property
    def destination(self) -> str:
        """The pod's node, or the node that a DaemonSet's pod is waiting for."""
        return self.placement.pinned_to if self.placement else self.node

    @property
    def component(self) -> str:
        """The operand that the pod belongs to, or "" if it is no operand or is being deleted."""
        return "" if self.is_deleting else self.labels.get(marks.OPERAND, "")

    @property
    def revision(self) -> str:
        """The hash of the DaemonSet template that the pod was made from."""
        return self.labels.get(REVISION_HASH, "")


def _condition(conditions: Iterable[Condition], condition_type: str) -> Condition | None:
    return next((condition for condition in conditions if condition.type == condition_type), None)


def _without_times(status: PodStatus, is_ready: bool) -> PodStatus:
    conditions = [condition for condition in status.conditions if condition.type in _KEPT_CONDITIONS]
    if is_ready:
        conditions = [Condition(condition.type, condition.status) for condition in conditions]
    return PodStatus(
        status.phase,
        status.reason,
        status.message,
        tuple(conditions),
        tuple(map(_without_time, status.init_container_statuses)),
        tuple(map(_without_time, status.container_statuses)),
    )


def _without_time(container: ContainerStatus) -> ContainerStatus:
    if container.ready and container.state.running:
        return msgspec.structs.replace(container, state=_RUNNING)
    if (ended := container.state.terminated) and not ended.exit_code:
        return msgspec.structs.replace(container, state=ContainerState(terminated=Terminated(reason=ended.reason)))
    return container


# Every pod of the cluster. It is cached only while some node's pods matter, as in a rollout.
PODS = Source(POD, model=Pod)


def pods_in(namespace: str | None, labels: str = "", fields: str = "") -> Source[Pod]:
    """A source of a few pods, for a reader that would otherwise keep every pod in memory permanently."""
    return replace(PODS, namespace=namespace, labels=labels, fields=fields)


def scheduled_to(node: str) -> Source[Pod]:
    """A source of one node's pods, for `fetch`. It includes finished pods."""
    return pods_in(None, fields=f"spec.nodeName={node}")


def driver_pods_in(namespace: str) -> Source[Pod]:
    """A source of the driver pods. It selects by NVIDIA's label, so it includes pods from NVIDIA's operator."""
    return pods_in(namespace, "app.kubernetes.io/component=nvidia-driver")


def pods_on(view: View, node: str) -> list[Pod]:
    """The node's pods that have not finished."""
    return view.select(PODS, by_node, node)


def by_node(pod: Pod) -> list[str]:
    """An index of the pods that have not finished."""
    return [pod.node] if pod.node and not pod.is_finished else []


def by_owner_uid(pod: Pod) -> list[str]:
    return [owner.uid for owner in pod.owners]


def _by_daemon_set(pod: Pod) -> list[str]:
    return [f"{pod.namespace}/{pod.owners[0].name}"] if pod.component and pod.owners and by_node(pod) else []


def pods_of(view: View, daemonset: Obj) -> list[Pod]:
    """An operand's pods that have a node, and are not terminating."""
    return view.select(PODS, _by_daemon_set, key_of(daemonset))


def workload_sources(operand_namespace: str) -> list[Source[Pod]]:
    """Sources of the unfinished pods without the operands, which are most of the pods of a GPU fleet."""
    running = "status.phase!=Succeeded,status.phase!=Failed"
    return [
        pods_in(None, fields=f"{running},metadata.namespace!={operand_namespace}"),
        pods_in(operand_namespace, f"!{marks.OPERAND}", running),
    ]


def fetch_by_node(view: View, nodes: list[str]) -> dict[str, list[Pod]]:
    """Each node's unfinished pods, from the API server, since a cache may lack a pod that was just scheduled."""
    found: dict[str, list[Pod]] = {node: [] for node in nodes}
    for source in [PODS] if len(nodes) > FEW_NODES else map(scheduled_to, nodes):
        for pod in filter(by_node, view.fetch(source)):
            found.get(pod.node, []).append(pod)
    return found
