from gpusteward.fleet.vendors.model import Fault, Need, Vendor

INTEL = Vendor(
    name="intel",
    resources=("gpu.intel.com/",),
    dra_drivers=("gpu.intel.com",),
    taints={
        "health-xpumd-gpu.wedged": lambda _: Fault(Need.RESET, "gpu-wedged"),
        "health-Survivability": lambda _: Fault(Need.REFLASH, "survivability-mode"),
        "health-xpumd-gpu.survivability": lambda _: Fault(Need.REFLASH, "survivability-mode"),
    },
    # Intel's plugin and its extender offer these beside the GPUs.
    is_gpu_resource=lambda name: not name.endswith(("monitoring", "/millicores", "/memory.max", "/tiles")),
)
