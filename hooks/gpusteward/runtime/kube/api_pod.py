"""The fields of Kubernetes' Pod that gpusteward reads, in the API's own shape. `fleet.pods.Pod` is made from them."""

from collections import Counter
from datetime import datetime
from functools import lru_cache
from typing import Any

from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.typed import Condition, ObjectMeta, Struct
from gpusteward_render.quantities import thousandths

Quantity = str | int | float


class ResourceRequirements(Struct, frozen=True):
    limits: dict[str, Quantity] = {}
    requests: dict[str, Quantity] = {}


class EnvVar(Struct, frozen=True):
    name: str = ""
    value: str = ""
    value_from: Any = None


class Port(Struct, frozen=True):
    host_port: int = 0


class Container(Struct, frozen=True):
    name: str = ""
    image: str = ""
    env: tuple[EnvVar, ...] = ()
    ports: tuple[Port, ...] = ()
    resources: ResourceRequirements = ResourceRequirements()
    restart_policy: str = ""


class _Present(Struct, frozen=True):
    """A field of which only the presence matters."""


class EmptyDir(Struct, frozen=True):
    medium: str = ""


class Volume(Struct, frozen=True):
    empty_dir: EmptyDir | None = None
    persistent_volume_claim: _Present | None = None
    ephemeral: _Present | None = None


class ClaimReference(Struct, frozen=True):
    resource_claim_name: str = ""


class ApiPodSpec(Struct, frozen=True):
    node_name: str = ""
    node_selector: dict[str, str] = {}
    affinity: Obj = {}
    tolerations: tuple[Obj, ...] = ()
    topology_spread_constraints: tuple[_Present, ...] = ()
    scheduler_name: str = "default-scheduler"
    runtime_class_name: str = ""
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    volumes: tuple[Volume, ...] = ()
    resource_claims: tuple[ClaimReference, ...] = ()
    resources: ResourceRequirements = ResourceRequirements()
    overhead: dict[str, Quantity] = {}

    @property
    def all_containers(self) -> tuple[Container, ...]:
        return self.containers + self.init_containers

    def requests(self) -> dict[str, int]:
        """What the pod requests of each resource, in thousandths, as the scheduler adds it up."""
        running: dict[str, int] = {}
        peak = Counter[str]()
        for container in self.init_containers:
            if container.restart_policy == "Always":
                _add(running, container.resources)
            elif container.resources.limits or container.resources.requests:
                peak |= Counter(_add(dict(running), container.resources))
        for container in self.containers:
            _add(running, container.resources)
        total = running | {name: amount for name, amount in peak.items() if amount > running.get(name, 0)}
        # Pod-level requests replace the sum of the containers.
        total |= {name: amount_of(quantity) for name, quantity in self.resources.requests.items()}
        return _add(total, ResourceRequirements(requests=self.overhead)) if self.overhead else total


class WaitingState(Struct, frozen=True):
    reason: str = ""
    message: str = ""


class Running(Struct, frozen=True):
    started_at: datetime | None = None


class Terminated(Struct, frozen=True):
    exit_code: int = 0
    finished_at: datetime | None = None
    reason: str = ""
    message: str = ""


class ContainerState(Struct, frozen=True):
    waiting: WaitingState | None = None
    running: Running | None = None
    terminated: Terminated | None = None


class ContainerStatus(Struct, frozen=True):
    name: str = ""
    ready: bool = False
    restart_count: int = 0
    state: ContainerState = ContainerState()
    last_state: ContainerState = ContainerState()

    @property
    def waiting_reason(self) -> str:
        """Why the container is waiting, such as ImagePullBackOff, or "" if it is not."""
        return self.state.waiting.reason if self.state.waiting else ""


class PodStatus(Struct, frozen=True):
    phase: str = ""
    reason: str = ""
    message: str = ""
    conditions: tuple[Condition, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    resource_claim_statuses: tuple[ClaimReference, ...] = ()

    @property
    def is_finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def all_containers(self) -> tuple[ContainerStatus, ...]:
        """The statuses of the init containers, and then of the others."""
        return self.init_container_statuses + self.container_statuses


class ApiPod(Struct, frozen=True):
    metadata: ObjectMeta
    spec: ApiPodSpec = ApiPodSpec()
    status: PodStatus = PodStatus()

    @property
    def claim_names(self) -> tuple[str, ...]:
        """The names of the pod's ResourceClaims. A claim from a template has no name until it is created."""
        claims = self.spec.resource_claims + self.status.resource_claim_statuses
        return tuple(claim.resource_claim_name for claim in claims if claim.resource_claim_name) if claims else ()


@lru_cache(1024)
def amount_of(quantity: Quantity) -> int:
    """A quantity in thousandths, or 0 if it cannot be parsed."""
    return int(thousandths(quantity) or 0)


def _add(total: dict[str, int], resources: ResourceRequirements) -> dict[str, int]:
    for name, quantity in (resources.limits | resources.requests).items():
        total[name] = total.get(name, 0) + amount_of(quantity)
    return total
