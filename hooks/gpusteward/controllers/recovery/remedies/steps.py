"""The steps of one try: those of its remedy, and then those that show that it has helped."""

from collections.abc import Callable
from dataclasses import replace

from gpusteward.controllers.recovery.events import Stage
from gpusteward.controllers.recovery.remedies import power_cycle, reboot, reset
from gpusteward.controllers.recovery.remedies import replace as replacement
from gpusteward.controllers.recovery.remedies.attempt import Attempt
from gpusteward.controllers.recovery.remedies.verification import Proof
from gpusteward.disruption.job_steps import SLACK_SECONDS, FollowJob
from gpusteward.disruption.steps import Step, in_turn
from gpusteward.fleet.vendors.model import Need
from gpusteward.fleet.vendors.table import REMEDIES
from gpusteward_render.errors import InputError
from gpusteward_render.recovery import VERIFY

_STEPS: dict[Need, Callable[[Attempt], list[Step]]] = {
    Need.RESET: reset.steps,
    Need.REFLASH: reset.steps,
    Need.REBOOT: reboot.steps,
    Need.POWER_CYCLE: power_cycle.steps,
    Need.REPLACEMENT: replacement.steps,
}


def steps_of(attempt: Attempt) -> list[Step]:
    """A try whose `run` is VERIFY has no remedy: someone else has mended the node."""
    event, spec = attempt.event, attempt.ctx.spec
    proof = Proof(attempt.ctx, event, attempt.health, attempt.notes)
    seconds = spec.timeouts.verify_seconds + SLACK_SECONDS
    restoring = Step(Stage.RESTORING, proof.restore, spec.timeouts.stack_seconds)
    preparing = Step(Stage.PREPARING_VERIFY, proof.prepare_verify, seconds)
    verifying = Step(Stage.VERIFYING, in_turn(FollowJob(), proof.is_still_clear), seconds)
    if event.run == VERIFY:
        before = (replace(step, check=in_turn(proof.stays_clear, step.check)) for step in (restoring, preparing))
        verifying = replace(verifying, disruptive=event.but(job=event.job_name(VERIFY)).work)
        return [replace(step, waits=spec.quarantine.enable) for step in (*before, verifying)]
    if event.run not in REMEDIES:
        raise InputError(f"its event {event.id} runs {event.run!r}, which this release does not know")
    own = _STEPS[attempt.remedy.need](attempt)
    proving = (restoring, Step(Stage.CLEARING, proof.clear, spec.timeouts.clear_seconds), preparing, verifying)
    return [*own, *(replace(step, disruptive=attempt.work, waits=own[-1].waits) for step in proving)]
