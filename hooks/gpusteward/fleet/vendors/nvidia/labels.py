"""What a node's labels say of its NVIDIA GPUs."""

import re
from collections.abc import Mapping

from gpusteward.fleet.vendors.nvidia import keys

# Node feature discovery joins its configured ids, in the order class, vendor, device, subsystem vendor and device.
# Only a display class may come first: 8086_10de is a network card of Intel's.
_DISCOVERY = re.compile(r"feature\.node\.kubernetes\.io/pci-(03[0-9a-f]{2}_)?10de(_[0-9a-f]{4}){0,3}\.present")


def has_hardware(labels: Mapping[str, str]) -> bool:
    """Whether node feature discovery has found an NVIDIA GPU on the PCI bus."""
    return any("10de" in key and value == "true" and _DISCOVERY.fullmatch(key) for key, value in labels.items())


def has_present_label(labels: Mapping[str, str]) -> bool:
    """Whether the node has `nvidia.com/gpu.present=true`. `fleet.gpu_nodes` defines what counts as a GPU node."""
    return labels.get(keys.PRESENT) == "true"


def labels_show_gpu(labels: Mapping[str, str]) -> bool:
    return has_present_label(labels) or has_hardware(labels)
