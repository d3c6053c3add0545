"""How the node agent checks NVIDIA GPUs, and which of NVML's answers are faults."""

from collections.abc import Iterator

from gpusteward.fleet.vendors.model import Fault, Need
from gpusteward.fleet.vendors.nvidia.kernel_log import PREFIXES, KernelLog
from gpusteward.fleet.vendors.nvidia.xids import RECOVERY_ACTIONS
from gpusteward.fleet.vendors.probe import HostProbe
from gpusteward.runtime.kube.objects import Obj


def _faults_of(gpu: Obj, links_before: int) -> Iterator[Fault]:
    is_pending, has_failed = gpu.get("remap", (False, False))
    need, note = RECOVERY_ACTIONS.get(
        gpu.get("action", 0), (Need.MANUAL_ACTION, "the driver asks for an unknown recovery")
    )
    # MIG turns a GPU's links off.
    lacks_links = "error" not in gpu and not gpu.get("mig") and gpu.get("links", 0) < links_before
    findings = (
        (gpu.get("error") == "lost", Need.REBOOT, "gpu-lost", "a GPU does not answer"),
        (gpu.get("error") == "needs-reset", Need.RESET, "reset-required", "the driver asks for a reset"),
        (need != Need.NOTHING, need, "recovery-action", note),
        (has_failed, Need.REPLACEMENT, "row-remap-failed", "its memory has no spare row left"),
        (is_pending or gpu.get("retiring"), Need.RESET, "row-remap-pending", "a bad row of its memory is still in use"),
        (lacks_links, Need.REBOOT, "nvlink-down", f"{gpu.get('links', 0)} of its {links_before} NVLinks are up"),
        (
            gpu.get("fabric"),
            Need.MANUAL_ACTION,
            "fabric-failed",
            "it has not joined its NVLink fabric, so see the fabric manager",
        ),
    )
    return (Fault(need, reason, note) for applies, need, reason, note in findings if applies)


NVIDIA_PROBE = HostProbe(
    pci_vendor="0x10de",
    kernel_module="nvidia",
    log_prefixes=PREFIXES,
    # RE2 skips to a pattern's first letter very quickly, so each begins with a rare letter.
    log_patterns=(b"VRM: ", rb"Xid \("),
    log_reader=KernelLog,
    library="NVML",
    query_module="gpusteward.fleet.vendors.nvidia.nvml",
    faults_of=_faults_of,
    transient_reasons=("nvlink-down", "fabric-failed"),
)
