"""Reads the faults of a plan's nodes. The absence of a report is not a report of a healthy GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gpusteward.controllers.recovery.detection.manual_faults import UNKNOWN_PLAN, by_reported_plan, report_on
from gpusteward.controllers.recovery.detection.missing_gpus import shortfall_on, with_a_shortfall
from gpusteward.controllers.recovery.escalation.sequence import with_escalation
from gpusteward.controllers.recovery.events import Event
from gpusteward.fleet.gpu_nodes import gpu_nodes_of
from gpusteward.fleet.nodes import NODE_METADATA, NODES, Node, live_node, why_unready
from gpusteward.fleet.resource_slices import Device, NodesWithDevice, by_node, published, slices_of
from gpusteward.fleet.vendors.conditions import faults_in, lists_every_gpu
from gpusteward.fleet.vendors.model import ALLOCATABLE, DEVICE_TAINT, REPORT, Fault
from gpusteward.fleet.vendors.table import VENDORS
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, has_labels
from gpusteward.runtime.kube.typed import Condition
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec, NodeCondition


def is_same_gpu(one: Event | Fault, other: Event | Fault) -> bool:
    if one.uuid and other.uuid:
        return one.uuid == other.uuid
    return one.bdf == other.bdf and bool(one.bdf or not (one.uuid or other.uuid))


@dataclass(frozen=True)
class NodeHealth:
    node: Node
    faults: Sequence[Fault]
    # Its DRA devices, each with whether its pool is up to date.
    devices: Sequence[tuple[Device, bool]]
    # The plan's condition types that cannot show a GPU to be healthy: absent, Unknown, or faulty without a full list.
    silent: frozenset[str]
    # Every source that the plan reads.
    watched: frozenset[str]

    def faults_of(self, gpu: Event | Fault) -> list[Fault]:
        """The GPU's faults, most severe first."""
        own = (fault for fault in self.faults if is_same_gpu(fault, gpu))
        return sorted(own, key=lambda fault: -fault.need)

    def devices_of(self, event: Event) -> list[tuple[Device, bool]]:
        """The devices with the event's PCI address or UUID, so that a replacement card in the slot counts."""
        return [(d, is_current) for d, is_current in self.devices if {d.bdf, d.uuid} & {event.bdf, event.uuid} - {""}]

    def reporting(self, event: Event) -> list[str]:
        """The sources that report the fault or, if none does, those that could."""
        could = (
            self.watched - self.silent - {REPORT, ALLOCATABLE} - (set() if self.devices_of(event) else {DEVICE_TAINT})
        )
        return sorted({fault.source for fault in self.faults_of(event)} or could or self.watched)

    def is_masked(self, event: Event) -> bool:
        """Whether another error may hide the event's fault. A device has only one taint for each key."""
        others = (f for device, _ in self.devices_of(event) for f in device.faults() if f.reason != event.reason)
        return DEVICE_TAINT in event.sources and any(others)

    def is_clear(self, event: Event) -> bool:
        """Whether every source that reported the fault now reports on the GPU without it."""
        is_published = any(is_current for _, is_current in self.devices_of(event))
        is_silent = bool(self.silent & set(event.sources)) or (DEVICE_TAINT in event.sources and not is_published)
        return not self.watched.isdisjoint(event.sources) and not is_silent and not self.faults_of(event)


@dataclass(frozen=True)
class _Selected:
    labels: frozenset[tuple[str, str]]

    def __call__(self, node: Node) -> list[str]:
        return [node.name] if has_labels(node, dict(self.labels)) else []


@dataclass(frozen=True)
class _Reporting:
    """An index, by name, of the nodes that have one of these (type, status). A status of None stands for any."""

    wanted: frozenset[tuple[str, str | None]]

    def __call__(self, node: Node) -> list[str]:
        present = {(c.type, status) for c in node.conditions for status in (c.status, None)}
        return [node.name] if present & self.wanted else []


def _unready(node: Node) -> list[str]:
    return [node.name] if why_unready(node) else []


class Detector:
    def __init__(self, view: View, plan: str, spec: GPURecoveryPlanSpec) -> None:
        self._view = view
        self._plan = plan
        self._spec = spec
        self._pci_id = (spec.device_id or "").lower()
        self._vendor = VENDORS[spec.vendor]
        self._slices = slices_of(self._vendor)
        own = (NodeCondition(type=type) for type in self._vendor.conditions)
        self._conditions = list({each.type: each for each in (*spec.node_conditions, *own)}.values())
        counting = [ALLOCATABLE] if spec.missing_gpus.enable else []
        self.watched = frozenset([DEVICE_TAINT, REPORT, *counting, *(each.type for each in self._conditions)])
        self._confirmed: dict[str, NodeHealth | None] = {}

    def suspects(self) -> set[str]:
        """The selected nodes that may have a fault."""
        return self._selected(self._nodes(only_faulty=True))

    @cached_property
    def gpu_nodes(self) -> set[str]:
        """The selected nodes that have one of the plan's GPUs or one of its conditions."""
        return self._selected(self._nodes(only_faulty=False) | gpu_nodes_of(self._view, self._vendor, self._pci_id))

    def unready_nodes(self) -> set[str]:
        return self.gpu_nodes.intersection(self._view.groups(NODES, _unready))

    def look(self, node: Node) -> NodeHealth:
        return self._health(node, self._view.select(self._slices, by_node, node.name))

    def confirm(self, node: Node) -> NodeHealth | None:
        """The health according to the API server, which may be ahead of our caches. None if the node is gone."""
        name, uid = node.name, node.uid
        if uid not in self._confirmed:
            live, slices = live_node(self._view, name, uid), self._view.fetch(slices_of(self._vendor, name))
            self._confirmed[uid] = self._health(live, slices) if live else None
        return self._confirmed[uid]

    def _selected(self, nodes: set[str]) -> set[str]:
        selector = self._spec.node_selector if nodes else {}
        return (
            nodes.intersection(self._view.groups(NODES, _Selected(frozenset(selector.items())))) if selector else nodes
        )

    def _nodes(self, only_faulty: bool) -> set[str]:
        tainted = NodesWithDevice(self._pci_id, only_tainted=True)
        nodes = set(self._view.groups(self._slices, tainted) if only_faulty else ())
        for plan in (self._plan, UNKNOWN_PLAN):
            nodes |= {node.name for node in self._view.select(NODE_METADATA, by_reported_plan, plan)}
        if only_faulty and ALLOCATABLE in self.watched:
            nodes |= set(self._view.groups(NODE_METADATA, with_a_shortfall))
        if wanted := frozenset((c.type, c.status if only_faulty else None) for c in self._conditions):
            nodes |= set(self._view.groups(NODES, _Reporting(wanted)))
        return nodes

    def _health(self, node: Node, slices: list[Obj]) -> NodeHealth:
        devices = list(published(slices, node.uid))
        faults = [fault for device, _ in devices if self._pci_id in ("", device.pci_id) for fault in device.faults()]
        silent = set()
        for named in self._conditions:
            condition = node.condition(named.type) or Condition(named.type)
            is_faulty = condition.status == named.status
            faults += faults_in(condition, self._vendor) if is_faulty else ()
            if condition.status not in ("True", "False") or (is_faulty and not lists_every_gpu(condition)):
                silent.add(named.type)
        faults += shortfall_on(node) if ALLOCATABLE in self.watched else ()
        if (report := report_on(node)) and report.plan == self._plan:
            faults.append(report.fault)
        faults = [found for fault in faults if (found := with_escalation(fault, self._spec))]
        return NodeHealth(node, faults, devices, frozenset(silent), self.watched)
