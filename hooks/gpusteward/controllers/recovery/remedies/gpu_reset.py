"""Resets an NVIDIA GPU with nvidia-smi. The operands that keep a GPU open are paused meanwhile."""

from gpusteward.controllers.recovery.remedies.attempt import Attempt
from gpusteward.controllers.recovery.remedies.model import Remedy
from gpusteward.fleet.vendors.model import Need
from gpusteward.fleet.vendors.table import VENDORS

_VENDOR = VENDORS["nvidia"]


GPU_RESET = Remedy(
    name="gpu-reset",
    need=Need.RESET,
    vendors=(_VENDOR.name,),
    template="gpu-reset",
    steps=Attempt.drain_and_run_job,
    gates=_VENDOR.gates,
    plugin_to_restart=_VENDOR.keeps_taints_in_memory,
)
