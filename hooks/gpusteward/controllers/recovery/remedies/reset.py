"""A Job that works on one GPU of a running node: a reset or a reflash."""

from dataclasses import replace

from gpusteward.controllers.recovery.events import Stage
from gpusteward.controllers.recovery.remedies.attempt import WAIT_SECONDS, Attempt
from gpusteward.disruption.job_steps import SLACK_SECONDS
from gpusteward.disruption.operand_pause import Pause
from gpusteward.disruption.steps import Check, Step, in_turn
from gpusteward.fleet.holds import restored


def steps(attempt: Attempt) -> list[Step]:
    gates, seconds = attempt.remedy.gates, attempt.remedy.seconds(attempt.ctx.spec) + SLACK_SECONDS
    ready: Check = in_turn(attempt.drain, Pause(gates)) if gates else attempt.drain
    job = [attempt.preparing(ready), Step(Stage.RUNNING, attempt.following(ready), seconds, attempt.work)]
    if not gates:
        return [attempt.draining, *job]
    is_gated = gates.plugin in gates.closing(restored(attempt.health.node).labels)
    plugin = [Step(Stage.PAUSING_PLUGIN, ready, WAIT_SECONDS)] * (
        is_gated or attempt.event.step == Stage.PAUSING_PLUGIN
    )
    return [
        attempt.draining,
        Step(Stage.PAUSING, ready, WAIT_SECONDS, labels=gates.closing_before_the_plugin),
        *(replace(step, labels=gates.closing) for step in (*plugin, *job)),
    ]
