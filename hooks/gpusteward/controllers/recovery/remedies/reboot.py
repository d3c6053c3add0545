"""A Job that reboots the node that it runs on."""

from gpusteward.controllers.recovery.events import Stage
from gpusteward.controllers.recovery.remedies.attempt import Attempt
from gpusteward.disruption.boot_steps import AwaitBoot, FollowReboot
from gpusteward.disruption.steps import Step


def steps(attempt: Attempt) -> list[Step]:
    seconds = attempt.ctx.spec.reboot.timeout_seconds
    rebooting = FollowReboot(attempt.following(attempt.drain), AwaitBoot(attempt.notes.boot, seconds))
    return [attempt.draining, attempt.preparing(attempt.drain), Step(Stage.RUNNING, rebooting, seconds, attempt.work)]
