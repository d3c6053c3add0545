"""The user's Job, on another node, which switches the machine off and on."""

from gpusteward.controllers.recovery.events import Stage
from gpusteward.controllers.recovery.remedies.attempt import Attempt
from gpusteward.disruption.boot_steps import AwaitBoot
from gpusteward.disruption.job_steps import SLACK_SECONDS
from gpusteward.disruption.steps import Step
from gpusteward_render.api.kinds.gpurecoveryplan import PowerCycle


def steps(attempt: Attempt) -> list[Step]:
    # The plan may have lost the field since the Job started.
    seconds = (attempt.ctx.spec.power_cycle or PowerCycle.model_construct(image="")).timeout_seconds
    return [*calling(attempt), Step(Stage.BOOTING, AwaitBoot(attempt.notes.boot, seconds), seconds, attempt.work)]


def calling(attempt: Attempt) -> list[Step]:
    seconds = attempt.remedy.seconds(attempt.ctx.spec) + SLACK_SECONDS
    running = Step(Stage.RUNNING, attempt.following(attempt.drain), seconds, attempt.work)
    return [attempt.draining, attempt.preparing(attempt.drain), running]
