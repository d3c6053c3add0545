"""Orders another machine, by the user's Job or from a remediator. It ends with the Node, or with a new boot."""

from dataclasses import replace

from gpusteward.controllers.recovery.events import Stage
from gpusteward.controllers.recovery.remedies.attempt import WAIT_SECONDS, Attempt
from gpusteward.controllers.recovery.remedies.power_cycle import calling
from gpusteward.controllers.recovery.remedies.remediation import POLL, Remediation
from gpusteward.disruption.boot_steps import AwaitBoot
from gpusteward.disruption.steps import Advance, Failed, Outcome, Step, Visit, in_turn
from gpusteward_render.api.kinds.gpurecoveryplan import Replace


def steps(attempt: Attempt) -> list[Step]:
    ctx, remediation = attempt.ctx, Remediation(attempt)
    seconds = (ctx.spec.replace or Replace.model_construct()).timeout_seconds

    def await_machine(visit: Visit) -> Outcome:
        if isinstance(waiting := AwaitBoot(attempt.notes.boot, seconds)(visit), Advance):
            return waiting
        # This may take days, and nothing of ours is at work.
        if ctx.is_leaving:
            return Failed("its replacement is ordered, and the plan is going")
        if attempt.notes.by_template and (failure := remediation.failure()):
            return failure
        return replace(
            waiting,
            why="its replacement is ordered: waiting for the Node to go, or to boot anew",
            overdue=Failed(f"the node was not replaced in {seconds} s"),
            again_at=visit.now + POLL if attempt.notes.by_template else None,
        )

    replacing = Step(Stage.REPLACING, await_machine, seconds, attempt.work, waits=ctx.spec.quarantine.enable)
    if not attempt.notes.by_template:
        return [*calling(attempt), replacing]
    return [
        attempt.draining,
        Step(Stage.PREPARING, in_turn(attempt.drain, remediation.prepare), WAIT_SECONDS),
        Step(Stage.RUNNING, remediation.make, WAIT_SECONDS, attempt.work),
        replacing,
    ]
