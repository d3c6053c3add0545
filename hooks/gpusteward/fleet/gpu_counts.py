"""A node's physical GPUs, from the resources of a device plugin, which may be slices or replicas of them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from gpusteward.fleet.nodes import NODES, Node
from gpusteward.fleet.vendors.intel.vendor import INTEL
from gpusteward.fleet.vendors.model import Vendor
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.vendor import NVIDIA
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.api_pod import amount_of

_MIG_RESOURCE = re.compile(r"nvidia\.com/mig-(?:[0-9]+c\.)?([0-9]+)g\.")
# Under the strategy `single`, the product names the profile, and the count is that of its instances.
_MIG_PRODUCT = re.compile(r"(.*)-MIG-(?:[0-9]+c\.)?([1-7])g\.([1-9][0-9]*)gb")
_MEMORY = re.compile(r"-([1-9][0-9]*)GB")


@dataclass(frozen=True)
class Count:
    total: int
    # Those of which everything is allocatable.
    working: int
    # How much of a GPU one unit of each resource is.
    shares: Mapping[str, Fraction]


def gpus_of(resources: Mapping[str, str], vendor: Vendor) -> dict[str, int]:
    """By resource name, in a node's allocatable or in its capacity, which also counts unhealthy GPUs."""
    counts = {name: amount_of(count) // 1000 for name, count in resources.items() if name.startswith(vendor.resources)}
    return {name: count for name, count in counts.items() if count}


def counted(node: Node) -> Count:
    labels = node.labels
    capacity, allocatable = (
        {**gpus_of(part, NVIDIA), **gpus_of(part, INTEL)} for part in (node.capacity, node.allocatable)
    )
    capacity = {name: units for name, units in (allocatable | capacity).items() if not name.endswith(_NO_GPUS)}
    slices = {name: int(found[1]) for name in capacity if (found := _MIG_RESOURCE.match(name))}
    instances = _instances_of_a_gpu(labels.get(keys.PRODUCT, ""))
    whole = Fraction(1, max(_number(labels, keys.REPLICAS), 1) * instances)
    shares = {
        name: whole if name.startswith(NVIDIA.resources) else Fraction(1) for name in capacity if name not in slices
    }
    offered = sum(capacity[name] * share for name, share in shares.items())
    # Under DRA and for virtual machines no plugin offers what feature discovery has counted.
    is_a_plugins = labels.get(keys.MODE) != keys.DRA and not labels.get(keys.WORKLOAD, "").startswith("vm-")
    labeled = math.ceil(Fraction(_number(labels, keys.COUNT), instances)) if is_a_plugins else 0
    all_slices = sum(capacity[name] * size for name, size in slices.items())
    total = max(labeled, math.ceil(offered) + (not labeled and math.ceil(all_slices / 7)))
    shares |= {name: (total - offered) * Fraction(size, all_slices) for name, size in slices.items()}
    return Count(total, math.floor(sum(allocatable.get(name, 0) * share for name, share in shares.items())), shares)


# Intel's plugin and its extender offer these beside the GPUs.
_NO_GPUS = ("monitoring", "/millicores", "/memory.max", "/tiles")


def _instances_of_a_gpu(product: str) -> int:
    if not (found := _MIG_PRODUCT.match(product)):
        return 1
    memory = _MEMORY.search(found[1])
    by_compute = (4 if "A30" in found[1] else 7) // int(found[2])
    return max(min(by_compute, int(memory[1]) // int(found[3]) if memory else by_compute), 1)


def _number(labels: Mapping[str, str], key: str) -> int:
    return int(labels[key]) if labels.get(key, "").isdecimal() else 0


def count_gpu_nodes(view: View) -> int:
    return view.count(NODES, _with_gpus, "")


def _with_gpus(node: Node) -> list[str]:
    return [""] if node.labels.get(keys.PRESENT) == "true" or counted(node).total else []
