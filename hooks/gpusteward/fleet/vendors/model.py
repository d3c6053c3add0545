"""What the rest of the code may know of a vendor: what uses its GPUs, how they fail, and what mends them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

from gpusteward.fleet.nodes import Node
from gpusteward.fleet.vendors.counting import GpuCount, Units, one_gpu_a_unit
from gpusteward.runtime.kube.api_pod import ApiPod
from gpusteward.runtime.kube.typed import Condition

# Labeling needs the vendors too, and should not pay for loading this model.
if TYPE_CHECKING:
    from gpusteward_render.api.kinds.gpurecoveryplan import EventState, GPURecoveryPlanSpec

# Where a fault was reported, if not in a Node condition, whose type is then its source.
DEVICE_TAINT = "device taint"
REPORT = "report"
ALLOCATABLE = "allocatable"
# Our node agent's Node condition, the `app` of its pods, and the node label that keeps them off.
AGENT_CONDITION = "GPUStewardFault"
AGENT_APP = "gpusteward-agent"
AGENT_PAUSED = "gpusteward.dev/agent-paused"


class Need(IntEnum):
    """From mild to grave."""

    NOTHING = 0
    RESET = 1
    REFLASH = 2
    REBOOT = 3
    POWER_CYCLE = 4
    REPLACEMENT = 5
    PERSON = 6


@dataclass(frozen=True)
class Fault:
    """With neither address, it is the whole node's."""

    need: Need
    reason: str
    # What it means, as a phrase.
    note: str = ""
    source: str = DEVICE_TAINT
    bdf: str = ""
    uuid: str = ""
    serial: str = ""
    # The remedies that a plan has for it, in order.
    ladder: tuple[str, ...] = ()


class Lack(NamedTuple):
    """What a plan must have before a remedy can run."""

    why: str
    state: "EventState" = "blocked"


@dataclass(frozen=True)
class Gates:
    """The node labels that keep operands on a node, which must be closed while nothing may have the GPU open."""

    # Each with the `app` of the pods behind it. Pods that select a gate are behind it too.
    apps: Mapping[str, str]
    closed: str
    # Given a node's labels, a phrase while another controller is at work on its operands.
    foreign_work: Callable[[Mapping[str, str]], str]
    # The gate of the DRA plugin. It closes after the others, whose pods need the plugin to end.
    plugin: str
    # Given a node's labels and the operands that it had, the labels that a reset has made untrue.
    outdated: Callable[[Mapping[str, str], Collection[str]], Mapping[str, str]]

    def closing(self, labels: Mapping[str, str]) -> dict[str, str]:
        """Only a gate that is open is closed, so `false` and other controllers' values are never touched."""
        return {gate: self.closed for gate in self.apps if labels.get(gate) == "true"} | {AGENT_PAUSED: "true"}

    def closing_before_the_plugin(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {gate: value for gate, value in self.closing(labels).items() if gate != self.plugin}

    def reopening(self, labels: Mapping[str, str]) -> dict[str, str]:
        """For gates into which another controller has written our word back, with or without one of its own."""
        stuck = (gate for gate in self.apps if labels.get(gate, "").startswith(self.closed))
        return {gate: labels[gate].removeprefix(self.closed).lstrip("_") or "true" for gate in stuck}


@dataclass(frozen=True)
class Remedy:
    # Its `recoveryType`.
    name: str
    need: Need
    # Of its Job, under templates/recovery.
    template: str
    seconds: "Callable[[GPURecoveryPlanSpec], int]" = lambda spec: spec.timeouts.reset_seconds
    lacks: "Callable[[GPURecoveryPlanSpec], Lack | None]" = lambda spec: None
    # One that is not configured is skipped.
    is_configured: "Callable[[GPURecoveryPlanSpec], bool]" = lambda spec: True
    needs_address: bool = False
    evicts: bool = True
    gates: Gates | None = None
    # Picks out, by its labels, a DRA plugin that keeps its taints in memory: only its restart clears one, and so all.
    forgetful_plugin: Callable[[Mapping[str, str]], bool] | None = None

    @property
    def is_whole_node(self) -> bool:
        return self.need >= Need.REBOOT

    @property
    def fences(self) -> bool:
        """Whether it acts from outside the machine, and so needs no kubelet and ends whatever runs there."""
        return self.need >= Need.POWER_CYCLE


@dataclass(frozen=True)
class Vendor:
    name: str
    # Prefixes of the names of its GPUs as extended resources.
    resources: tuple[str, ...]
    # The first is that of its GPUs.
    dra_drivers: tuple[str, ...]
    # For each key of a device taint: from its value to a fault with no address.
    taints: Mapping[str, Callable[[str], Fault]]
    # For a Node condition that reports faults: which they are, and whether a GPU that it does not name is free of it.
    faults_in: Callable[[Condition], Iterable[Fault]]
    lists_every_gpu: Callable[[Condition], bool]
    # One may take the place of another for the same need.
    remedies: Sequence[Remedy]
    # The remedy that a plan prefers, where there are several.
    preferred: "Callable[[GPURecoveryPlanSpec], str]" = lambda spec: ""
    # Whether one of its extended resources counts GPUs, and not their memory or cores.
    is_gpu_resource: Callable[[str], bool] = lambda name: True
    # The physical GPUs, from a node's labels and the capacity and allocatable of those resources.
    count_gpus: Callable[[Mapping[str, str], Units, Units], GpuCount] = one_gpu_a_unit
    # Whether a node's labels say that it has such a GPU, even before any plugin offers it.
    labels_show_gpu: Callable[[Mapping[str, str]], bool] = lambda labels: False
    # The node label that names the GPUs' model.
    product_label: str = ""
    # Whether a pod gets a GPU past the scheduler.
    is_given_gpus: Callable[[ApiPod], bool] = lambda pod: False
    # The prefix of its runtime handlers, which give a pod every GPU.
    runtime: str = ""
    # The gate and the `app` of its device plugin.
    device_plugin: tuple[str, str] | None = None
    # Given the labels of a DaemonSet's pod and the keys that it selects, whether the GPUs take no work without it.
    is_essential: Callable[[Mapping[str, str], Collection[str]], bool] = lambda labels, selects: False
    # Given a node's labels and the operands that it had, what its stack is still busy with, as a noun phrase.
    unsettled: Callable[[Mapping[str, str], Collection[str]], str] = lambda labels, operands: ""
    # Whether this node's driver pod uncordons it when it starts, and the key that such a pod selects.
    uncordons_at_start: Callable[[Node], bool] = lambda node: False
    driver_gate: str = ""
    # The types of the Node conditions that each of its plans reads without being told.
    conditions: tuple[str, ...] = ()
    # Node labels that say which GPUs and driver it has.
    model_labels: tuple[str, ...] = ()
