"""The steps that wait for a node to boot. Only a new boot ID proves that the node has rebooted."""

from dataclasses import dataclass, replace
from datetime import timedelta

from gpusteward.diagnosis.jobs import last_failure
from gpusteward.disruption.job_steps import FollowJob
from gpusteward.disruption.jobs import started_at
from gpusteward.disruption.steps import Advance, Check, Failed, Outcome, StepInputs, Wait
from gpusteward.fleet.nodes import Node, why_unready
from gpusteward.runtime.kube.objects import pick
from gpusteward_render.node_jobs import is_reboot_refusal


def has_booted(node: Node, before: str) -> bool:
    return node.boot_id not in ("", before)


@dataclass(frozen=True)
class AwaitBoot:
    before: str
    seconds: int

    def __call__(self, inputs: StepInputs) -> Advance | Wait:
        is_new = has_booted(inputs.node, self.before)
        if is_new and not why_unready(inputs.node):
            return Advance("it is Ready in a new boot")
        awaited = "become Ready after its boot" if is_new else "boot again"
        return Wait(f"waiting for the node to {awaited}", Failed(f"the node did not {awaited} in {self.seconds} s"))


@dataclass(frozen=True)
class FollowReboot:
    """Follows a reboot Job. Its pod dies with the node or never ends, so only the boot ID shows success."""

    follow: FollowJob
    boot: AwaitBoot

    def __call__(self, inputs: StepInputs) -> Outcome:
        if unstarted := self.follow.before_start(inputs):
            return unstarted
        job_outcome = self.follow.after_start(inputs)
        if isinstance(waiting := self.boot(inputs), Advance):
            return waiting
        name = inputs.hold.job
        job, pods = inputs.jobs.get(name, inputs.hold.job_uid), inputs.jobs.pods_of(name)
        containers = (container for pod in pods for container in pod.status.all_containers)
        is_refused = any(is_reboot_refusal(c.name, end.exit_code) for c in containers if (end := c.state.terminated))
        if is_refused and not has_booted(inputs.node, self.boot.before):
            return Failed(f"Job {name} could not reboot the node: {last_failure(pods)}")
        waiting = replace(waiting, until=started_at(job) + timedelta(seconds=self.boot.seconds)) if job else waiting
        if isinstance(job_outcome, Wait):
            # This Job is meant to take the node down, so an unready node does not make the Job stuck.
            record = pick(job_outcome.record, "began") if why_unready(inputs.node) else job_outcome.record
            waiting = replace(waiting, actions=job_outcome.actions, record=record)
        if why_unready(inputs.node):
            return waiting
        ending = job_outcome.overdue if isinstance(job_outcome, Wait) else job_outcome
        if isinstance(ending, Failed) and ending.is_inconclusive:
            waiting = replace(waiting, overdue=ending)
        if isinstance(job_outcome, Wait):
            why = f"{waiting.why}; {job_outcome.why}"
            return replace(waiting, why=why, again_at=job_outcome.again_at, is_stuck=job_outcome.is_stuck)
        return waiting


def follow_reboot(seconds: int, follow: FollowJob) -> Check:
    """A check that waits for the end of the boot that the latest Job was created to end."""
    return lambda inputs: FollowReboot(follow, AwaitBoot(inputs.hold.ends_boot, seconds))(inputs)
