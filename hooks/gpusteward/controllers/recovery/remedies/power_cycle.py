"""Switches the machine off and on with the user's Job, which runs on another node."""

from gpusteward.controllers.recovery.remedies.attempt import Attempt
from gpusteward.controllers.recovery.remedies.model import Remedy
from gpusteward.disruption.boot_steps import AwaitBoot
from gpusteward.disruption.steps import Step
from gpusteward.fleet.vendors.model import Need
from gpusteward_render.api.kinds.gpurecoveryplan import PowerCycle

_BOOTING = "booting"


def _steps(attempt: Attempt) -> list[Step]:
    # The field may have been removed from the plan since the Job started.
    seconds = (attempt.spec.power_cycle or PowerCycle.model_construct(image="")).timeout_seconds
    return [*attempt.drain_and_run_job(), Step(_BOOTING, AwaitBoot(attempt.notes.boot, seconds), seconds, attempt.work)]


POWER_CYCLE = Remedy(
    name="power-cycle",
    need=Need.POWER_CYCLE,
    template="action",
    job_seconds=lambda spec: spec.timeouts.action_seconds,
    steps=_steps,
    own_stages=(_BOOTING,),
    is_configured=lambda spec: spec.power_cycle is not None,
    configured_by="powerCycle",
    is_whole_node=True,
    fences=True,
)
