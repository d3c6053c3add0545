"""Resets an NVIDIA GPU with nvidia-smi. The operands that keep a GPU open are paused meanwhile."""

from dataclasses import replace

from gpusteward.controllers.recovery.events import Stage
from gpusteward.controllers.recovery.remedies.attempt import WAIT_SECONDS, Attempt
from gpusteward.controllers.recovery.remedies.model import Remedy
from gpusteward.disruption.operand_pause import Pause
from gpusteward.disruption.steps import Step, in_turn
from gpusteward.fleet.holds import restored
from gpusteward.fleet.vendors.model import Need
from gpusteward.fleet.vendors.table import VENDORS

_VENDOR = VENDORS["nvidia"]


def _steps(attempt: Attempt) -> list[Step]:
    if not (gates := attempt.remedy.gates):
        return attempt.drain_and_run_job()
    is_idle = in_turn(attempt.drain, Pause(gates))
    pausing = Step(Stage.PAUSING, is_idle, WAIT_SECONDS, labels=gates.closing_before_the_plugin)
    with_all_paused = [attempt.preparing(is_idle), attempt.running(is_idle)]
    has_dra_plugin = gates.plugin in gates.closing(restored(attempt.node).labels)
    if has_dra_plugin or attempt.event.step == Stage.PAUSING_PLUGIN:
        with_all_paused.insert(0, Step(Stage.PAUSING_PLUGIN, is_idle, WAIT_SECONDS))
    return [attempt.draining(), pausing, *(replace(step, labels=gates.closing) for step in with_all_paused)]


GPU_RESET = Remedy(
    name="gpu-reset",
    need=Need.RESET,
    vendors=(_VENDOR.name,),
    template="gpu-reset",
    steps=_steps,
    gates=_VENDOR.gates,
    plugin_to_restart=_VENDOR.keeps_taints_in_memory,
)
