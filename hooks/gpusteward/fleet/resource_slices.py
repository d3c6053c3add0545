"""GPUs and their taints, as the DRA drivers publish them in ResourceSlices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from sys import intern
from typing import NamedTuple

from gpusteward.fleet.nodes import Node
from gpusteward.fleet.vendors.model import Fault, Vendor
from gpusteward.fleet.vendors.table import VENDORS
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import OLDER_DRA_VERSIONS, RESOURCE_SLICE
from gpusteward.runtime.kube.objects import Obj, dig, pick
from gpusteward.runtime.kube.source import Source
from gpusteward_render.node_jobs import GPU_UUID, PCI_ADDRESS

_TAINTS = {key: fault_of for vendor in VENDORS.values() for key, fault_of in vendor.taints.items()}


class Device(NamedTuple):
    """A device in a slice, as a tuple to save memory. A malformed PCI address or UUID is left empty."""

    name: str
    pci_id: str
    bdf: str
    uuid: str
    taints: tuple[tuple[str, str], ...]

    def faults(self) -> Iterator[Fault]:
        """The faults that the device's taints report, including harmless ones."""
        for key, value in self.taints if self.bdf or self.uuid else ():
            yield replace(_TAINTS[key](value), bdf=self.bdf, uuid=self.uuid)


def _device(driver: str, device: Obj) -> Device:
    # v1beta1 nests everything but the name.
    details = device.get("basic", device)
    attributes = {name.removeprefix(f"{driver}/"): value for name, value in (details.get("attributes") or {}).items()}

    def text(*names: str) -> str:
        return next(filter(None, (dig(attributes, name, "string") for name in names)), "")

    bdf = text("resource.kubernetes.io/pciBusID", "pciAddress").lower()
    uuid = text("parentUUID", "uuid")
    taints = details.get("taints") or ()
    return Device(
        intern(device["name"]),
        intern(text("pciId").lower()),
        intern(bdf) if PCI_ADDRESS.fullmatch(bdf) else "",
        uuid if GPU_UUID.fullmatch(uuid) else "",
        tuple((taint["key"], taint.get("value", "")) for taint in taints if taint["key"] in _TAINTS),
    )


def _keep(resource_slice: Obj) -> Obj:
    spec, owners = resource_slice["spec"], dig(resource_slice, "metadata", "ownerReferences", default=())
    pool = spec["pool"]
    return pick(resource_slice, "apiVersion", "kind") | {
        "metadata": pick(resource_slice["metadata"], "name", "uid", "resourceVersion"),
        "node": spec.get("nodeName"),
        "nodeUid": next((owner["uid"] for owner in owners if owner["kind"] == "Node"), None),
        "pool": (pool["name"], pool.get("generation", 0), pool["resourceSliceCount"]),
        "devices": tuple(_device(spec["driver"], device) for device in spec.get("devices") or ()),
    }


def slices_of(vendor: Vendor, node: str = "") -> Source:
    fields = f"spec.driver={vendor.dra_drivers[0]}" + (f",spec.nodeName={node}" if node else "")
    return Source(RESOURCE_SLICE, fields=fields, keep=_keep, older_versions=OLDER_DRA_VERSIONS)


@dataclass(frozen=True)
class NodesWithDevice:
    """An index, by node, of the slices that have a matching device. An empty `pci_id` stands for any."""

    pci_id: str = ""
    only_tainted: bool = False

    def __call__(self, resource_slice: Obj) -> list[str]:
        devices = (device for device in resource_slice["devices"] if self.pci_id in ("", device.pci_id))
        fits = any(not self.only_tainted or device.taints for device in devices)
        return [resource_slice["node"]] if fits and resource_slice["node"] else []


def by_node(resource_slice: Obj) -> list[str]:
    return [resource_slice["node"]] if resource_slice["node"] else []


def devices_on(view: View, node: Node) -> list[Device]:
    """The node's published devices, of every vendor. Each partition of a GPU is a device too."""
    slices = (each for vendor in VENDORS.values() for each in view.select(slices_of(vendor), by_node, node.name))
    return [device for device, _ in published(slices, node.uid) if device.uuid or device.bdf]


def published(slices: Iterable[Obj], node_uid: str) -> Iterator[tuple[Device, bool]]:
    """The devices of each pool's newest complete generation, each with whether that is the newest of all."""
    pools: dict[str, dict[int, list[Obj]]] = defaultdict(lambda: defaultdict(list))
    for resource_slice in slices:
        if resource_slice["nodeUid"] in (None, node_uid):
            name, generation, _ = resource_slice["pool"]
            pools[name][generation].append(resource_slice)
    for generations in pools.values():
        complete = [number for number, parts in generations.items() if len(parts) >= parts[0]["pool"][2]]
        for part in generations[max(complete)] if complete else ():
            yield from ((device, max(complete) == max(generations)) for device in part["devices"])
