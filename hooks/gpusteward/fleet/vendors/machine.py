"""The remedies that act on the whole machine, whoever made its GPUs."""

from gpusteward.fleet.vendors.model import Need, Remedy

REBOOT = Remedy(
    "reboot", Need.REBOOT, "reboot", lambda s: s.reboot.timeout_seconds, is_configured=lambda s: s.reboot.enable
)
POWER_CYCLE = Remedy(
    "power-cycle",
    Need.POWER_CYCLE,
    "action",
    lambda spec: spec.timeouts.action_seconds,
    is_configured=lambda spec: spec.power_cycle is not None,
)
REPLACE = Remedy(
    "replace",
    Need.REPLACEMENT,
    "action",
    lambda spec: spec.timeouts.action_seconds,
    is_configured=lambda spec: spec.replace is not None,
)
MACHINE_REMEDIES = (REBOOT, POWER_CYCLE, REPLACE)
