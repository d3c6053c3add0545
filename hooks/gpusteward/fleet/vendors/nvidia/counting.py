"""NVIDIA's physical GPUs, from the device plugin's replicas and MIG instances and from feature discovery's labels."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction

from gpusteward.fleet.vendors.counting import GpuCount, Units
from gpusteward.fleet.vendors.nvidia import keys

_MIG_RESOURCE = re.compile(r"nvidia\.com/mig-(?:[0-9]+c\.)?([0-9]+)g\.")
# Under the strategy `single`, the product names the profile, and the count is that of its instances.
_MIG_PRODUCT = re.compile(r"(.*)-MIG-(?:[0-9]+c\.)?([1-7])g\.([1-9][0-9]*)gb")
_MEMORY = re.compile(r"-([1-9][0-9]*)GB")


def is_gpu_resource(name: str) -> bool:
    """False for the memory and the cores that GPU-sharing schedulers offer, such as `nvidia.com/gpumem`."""
    return name in ("nvidia.com/gpu", "nvidia.com/gpu.shared") or bool(_MIG_RESOURCE.match(name))


def count_gpus(labels: Mapping[str, str], capacity: Units, allocatable: Units) -> GpuCount:
    slices = {name: int(found[1]) for name in capacity if (found := _MIG_RESOURCE.match(name))}
    instances = _instances_of_a_gpu(labels.get(keys.PRODUCT, ""))
    whole = Fraction(1, max(_number(labels, keys.REPLICAS), 1) * instances)
    shares = {name: whole for name in capacity if name not in slices}
    offered = sum(capacity[name] * share for name, share in shares.items())
    # Under DRA and for virtual machines no plugin offers what feature discovery has counted.
    has_plugin = labels.get(keys.MODE) != keys.DRA and not labels.get(keys.WORKLOAD, "").startswith("vm-")
    labeled = math.ceil(Fraction(_number(labels, keys.COUNT), instances)) if has_plugin else 0
    all_slices = sum(capacity[name] * size for name, size in slices.items())
    total = max(labeled, math.ceil(offered) + (not labeled and math.ceil(all_slices / 7)))
    shares |= {name: (total - offered) * Fraction(size, all_slices) for name, size in slices.items()}
    return GpuCount.of(total, shares, allocatable)


def _instances_of_a_gpu(product: str) -> int:
    if not (found := _MIG_PRODUCT.match(product)):
        return 1
    memory = _MEMORY.search(found[1])
    by_compute = (4 if "A30" in found[1] else 7) // int(found[2])
    return max(min(by_compute, int(memory[1]) // int(found[3]) if memory else by_compute), 1)


def _number(labels: Mapping[str, str], key: str) -> int:
    return int(labels[key]) if labels.get(key, "").isdecimal() else 0
