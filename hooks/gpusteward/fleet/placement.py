"""What decides where a pod can go. It is kept only until the pod has a node."""

from collections.abc import Mapping

import msgspec

from gpusteward.runtime.kube.api_pod import ApiPod, ApiPodSpec
from gpusteward.runtime.kube.objects import Obj, dig, pick
from gpusteward.runtime.kube.typed import Struct, shared

# The annotations by which Volcano and KAI find a pod's PodGroup.
GANGS = ("scheduling.k8s.io/group-name", "pod-group-name")


class Demand(Struct, frozen=True):
    """What a pod asks of a node. Pods that the scheduler treats alike have equal demands."""

    # The nodeSelector, node affinity and tolerations, as a pod's spec has them.
    constraints: Obj
    # In thousandths.
    requests: Mapping[str, int]
    # Whether it has constraints that we do not evaluate, such as a volume or a host port.
    has_other_constraints: bool
    is_gang_scheduled: bool

    @property
    def key(self) -> str:
        """Equal for equal demands, whatever the order of the keys in their maps."""
        return msgspec.json.encode(self, order="sorted").decode()

    def __hash__(self) -> int:
        return hash(self.key)


class Placement(Struct, frozen=True):
    demand: Demand
    claims: tuple[str, ...]
    # The name of its PodGroup, by annotation.
    gangs: Mapping[str, str]
    # The node that the DaemonSet controller has chosen for it, if any.
    pinned_to: str


def placement_of(pod: ApiPod, requests: Mapping[str, int]) -> Placement:
    spec = pod.spec
    constraints = {
        "nodeSelector": spec.node_selector,
        "affinity": pick(spec.affinity, "nodeAffinity"),
        "tolerations": spec.tolerations,
    }
    demand = Demand(
        constraints,
        {name: amount for name, amount in requests.items() if amount > 0},
        _has_other_constraints(spec),
        spec.scheduler_name != "default-scheduler",
    )
    return Placement(shared(demand), pod.claim_names, pick(pod.metadata.annotations, *GANGS), _pinned_to(spec))


def _has_other_constraints(spec: ApiPodSpec) -> bool:
    return bool(
        spec.affinity.keys() - {"nodeAffinity"}
        or spec.topology_spread_constraints
        or spec.resource_claims
        or any(port.host_port for container in spec.all_containers for port in container.ports)
        or any(volume.persistent_volume_claim or volume.ephemeral for volume in spec.volumes)
    )


def _pinned_to(spec: ApiPodSpec) -> str:
    required = dig(spec.affinity, "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    fields = (field for term in dig(required, "nodeSelectorTerms", default=()) for field in term.get("matchFields", ()))
    return next((name for field in fields for name in field.get("values", ())), "")
