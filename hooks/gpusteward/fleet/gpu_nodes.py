"""The one definition of a GPU node, for limits, the breaker, `status` and `capacity` alike.

A GPU node has a vendor's label for its hardware, offers its GPUs through a device plugin, or publishes them in a
ResourceSlice.
"""

from dataclasses import dataclass

from gpusteward.fleet.gpu_counts import count_gpus
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.fleet.resource_slices import NodesWithDevice, slices_of
from gpusteward.fleet.vendors.model import Vendor
from gpusteward.fleet.vendors.table import VENDORS
from gpusteward.runtime.engine.view import View


def gpu_nodes(view: View) -> set[str]:
    """The names of the nodes with a GPU of any vendor."""
    return {name for vendor in VENDORS.values() for name in gpu_nodes_of(view, vendor)}


def gpu_nodes_of(view: View, vendor: Vendor, pci_id: str = "") -> set[str]:
    """The names of the nodes with a GPU of this vendor, and of this model if `pci_id` is set.

    Only a ResourceSlice names a GPU's model.
    """
    published = set(view.groups(slices_of(vendor), NodesWithDevice(pci_id)))
    # A slice can outlive its node.
    existing = published.intersection(view.groups(NODES, _by_name)) if published else ()
    return {*existing, *(() if pci_id else view.groups(NODES, _ShowingGpus(vendor.name)))}


def has_gpus(view: View, node: Node) -> bool:
    """Whether the node is among `gpu_nodes`. A reader is woken only for this node's slices."""
    return shows_gpus(node) or any(view.count(slices_of(v), NodesWithDevice(), node.name) for v in VENDORS.values())


def shows_gpus(node: Node, vendor: Vendor | None = None) -> bool:
    """Whether the Node object itself shows a GPU, by a label or a resource."""
    vendors = [vendor] if vendor else VENDORS.values()
    return any(each.labels_show_gpu(node.labels) or count_gpus(node, each).total for each in vendors)


@dataclass(frozen=True)
class _ShowingGpus:
    vendor: str

    def __call__(self, node: Node) -> list[str]:
        return [node.name] if shows_gpus(node, VENDORS[self.vendor]) else []


def _by_name(node: Node) -> list[str]:
    return [node.name]
