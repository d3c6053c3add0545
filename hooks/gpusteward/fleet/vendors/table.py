from gpusteward.fleet.vendors.intel.vendor import INTEL
from gpusteward.fleet.vendors.nvidia.probe import NVIDIA_PROBE
from gpusteward.fleet.vendors.nvidia.vendor import NVIDIA

VENDORS = {vendor.name: vendor for vendor in (INTEL, NVIDIA)}
# The vendor whose GPUs the node agent and `scan` watch, and how they check them.
AGENT_VENDOR, AGENT_PROBE = NVIDIA, NVIDIA_PROBE
# The prefixes of every vendor's extended resources.
GPU_RESOURCES = tuple(prefix for vendor in VENDORS.values() for prefix in vendor.resources)
