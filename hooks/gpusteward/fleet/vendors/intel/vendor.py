from typing import TYPE_CHECKING

from gpusteward.fleet.vendors.model import Fault, Lack, Need, Remedy, Vendor

if TYPE_CHECKING:
    from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec


def _lacks_tool(spec: "GPURecoveryPlanSpec") -> Lack | None:
    return None if spec.xpu_smi.image else Lack("spec.xpuSmi.image is not set")


def _lacks_firmware(spec: "GPURecoveryPlanSpec") -> Lack | None:
    if spec.firmware and (spec.firmware.source.container_source or spec.firmware.source.volume_source):
        return _lacks_tool(spec)
    return Lack("spec.firmware names no image or volume", "missing-firmware")


INTEL = Vendor(
    name="intel",
    resources=("gpu.intel.com/",),
    dra_drivers=("gpu.intel.com",),
    taints={
        "health-xpumd-gpu.wedged": lambda _: Fault(Need.RESET, "gpu-wedged"),
        "health-Survivability": lambda _: Fault(Need.REFLASH, "survivability-mode"),
        "health-xpumd-gpu.survivability": lambda _: Fault(Need.REFLASH, "survivability-mode"),
    },
    remedies=(
        *(
            Remedy(name, Need.RESET, template, lacks=_lacks_tool, needs_address=True)
            for name, template in (("sbr", "reset"), ("slot", "reset"), ("amc", "amc"))
        ),
        # It leaves the PCI bus alone, so the other GPUs go on working.
        Remedy(
            "reflash",
            Need.REFLASH,
            "reflash",
            lambda s: s.timeouts.reflash_seconds,
            _lacks_firmware,
            needs_address=True,
            evicts=False,
        ),
    ),
    # Intel's plugin and its extender offer these beside the GPUs.
    is_gpu_resource=lambda name: not name.endswith(("monitoring", "/millicores", "/memory.max", "/tiles")),
)
