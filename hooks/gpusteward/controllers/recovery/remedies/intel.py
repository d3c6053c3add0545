"""Resets or reflashes an Intel GPU with xpu-smi."""

from gpusteward.controllers.recovery.remedies.attempt import Attempt
from gpusteward.controllers.recovery.remedies.model import MissingSetting, Remedy
from gpusteward.fleet.vendors.model import Need
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec


def _missing_tool(spec: GPURecoveryPlanSpec) -> MissingSetting | None:
    return None if spec.xpu_smi.image else MissingSetting("spec.xpuSmi.image is not set")


def _missing_firmware(spec: GPURecoveryPlanSpec) -> MissingSetting | None:
    if spec.firmware and (spec.firmware.source.container_source or spec.firmware.source.volume_source):
        return _missing_tool(spec)
    return MissingSetting("spec.firmware names no image or volume", "missing-firmware")


def _reset(name: str, template: str) -> Remedy:
    return Remedy(
        name=name,
        need=Need.RESET,
        vendors=("intel",),
        template=template,
        steps=Attempt.drain_and_run_job,
        missing_setting=_missing_tool,
        is_preferred=lambda spec: spec.default_reset_type == name,
        needs_address=True,
    )


SBR = _reset("sbr", "reset")
SLOT = _reset("slot", "reset")
AMC = _reset("amc", "amc")
REFLASH = Remedy(
    name="reflash",
    need=Need.REFLASH,
    vendors=("intel",),
    template="reflash",
    job_seconds=lambda spec: spec.timeouts.reflash_seconds,
    steps=Attempt.drain_and_run_job,
    missing_setting=_missing_firmware,
    # A reboot cannot fix bad firmware.
    skips=("reboot",),
    needs_address=True,
    # A reflash leaves the PCI bus alone, so the other GPUs go on working.
    evicts=False,
)
