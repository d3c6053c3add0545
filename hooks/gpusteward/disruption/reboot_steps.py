"""The steps of a reboot, and how to end an operation that is no longer wanted."""

from collections.abc import Callable, Mapping

from gpusteward.disruption.boot_steps import follow_reboot
from gpusteward.disruption.drain import Drain
from gpusteward.disruption.job_steps import FollowJob, MakeJob
from gpusteward.disruption.node_update import NodeUpdate
from gpusteward.disruption.steps import Advance, Check, Failed, Outcome, Step, StepInputs, nothing
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.operating_systems import talos_version
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.node_jobs import NodeJob

# The stored names of the steps that a setup and a maintenance share. ARMING creates the Job of a reboot.
DRAINING, PREPARING, RUNNING = "draining", "preparing", "running"
ARMING, REBOOTING, RESTORING = "arming", "rebooting", "restoring"
# How long the creation of a Job may take. A webhook that is down answers 500, which is retried.
CREATION_SECONDS = 300


def kind_of_step(step: str) -> str:
    """The step's name without its number. An operation that repeats a step numbers its steps, as in `running-3`."""
    return step.partition("-")[0]


def reboot_node_job(name: str, namespace: str, node: Node) -> NodeJob:
    """Identifies a Job that ends the node's present boot, and no later one."""
    return NodeJob(name, namespace, node.name, node.uid, boot=node.boot_id, talos=talos_version(node))


def reboot_steps(job: str, render: Callable[[], Obj], why: str, seconds: int, drain: Drain) -> list[Step]:
    making = MakeJob(job, render, why, drain)
    return [
        Step(ARMING, making, CREATION_SECONDS, "its reboot is due", may_pause_here=True),
        Step(REBOOTING, follow_reboot(seconds, FollowJob(needs=drain)), seconds, "it is rebooting"),
    ]


def finish_current_step(
    update: NodeUpdate, why: str, seconds: int, others: Mapping[str, Check], is_last: bool = False
) -> Outcome:
    """Cancels the operation once its current step is over.

    `others` has the checks for steps other than a reboot, by kind of step. If the step `is_last`, the operation
    succeeds.
    """
    hold = update.step_inputs.hold
    if not hold.disruptive:
        update.end_operation(why)
        return Failed(why, is_cancelled=True)
    checks = {REBOOTING: follow_reboot(seconds, FollowJob(lambda _: why)), **others}

    def check(inputs: StepInputs) -> Outcome:
        outcome = checks.get(kind_of_step(hold.step), nothing)(inputs)
        return Failed(why, is_cancelled=True) if isinstance(outcome, Advance) and not is_last else outcome

    return update.run_step([Step(hold.step, check, seconds, hold.disruptive)])
