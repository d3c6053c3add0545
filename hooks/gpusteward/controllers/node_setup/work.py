"""The setup of one node: the steps of a package, and what happens when they end."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from gpusteward.controllers.node_setup import records
from gpusteward.controllers.node_setup.program import HOLDER_PREFIX, SETUPS, SetupProgram
from gpusteward.controllers.node_setup.records import (
    AFTER_THE_JOB,
    LAYOUT,
    PackageFailure,
    PackageRun,
    after_success,
    record_of,
    storing,
)
from gpusteward.controllers.node_setup.tasks import Task
from gpusteward.disruption.job_steps import FollowJob, MakeJob
from gpusteward.disruption.jobs import is_unstarted, job_name
from gpusteward.disruption.mig_steps import PARTITIONING, await_layout, await_operands, partitioning_step
from gpusteward.disruption.node_status import state_of
from gpusteward.disruption.node_update import NodeUpdate
from gpusteward.disruption.reboot_steps import (
    CREATION_SECONDS,
    DRAINING,
    PREPARING,
    REBOOTING,
    RESTORING,
    RUNNING,
    finish_current_step,
    reboot_node_job,
    reboot_steps,
)
from gpusteward.disruption.runner import Operation, Runner
from gpusteward.disruption.stack_ready import await_stacks, working_stacks
from gpusteward.disruption.steps import Advance, Check, Done, Failed, Step, Wait, nothing
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.records import digest
from gpusteward.runtime.engine.actions import Announce
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import cut, some_of
from gpusteward_render.api.kinds.nodesetup import NodeStatus
from gpusteward_render.api.kinds.plannedmaintenance import Timeouts
from gpusteward_render.node_jobs import NodeJob
from gpusteward_render.setup_jobs import reboot_job, setup_job

SETUP = Operation(records.STEPS, records.migrate)
REBOOT_JOB_SUFFIX = "-boot"
_STACK_SECONDS = 900
# For a MIG layout, as in a PlannedMaintenance.
_TIMEOUTS = Timeouts()


@dataclass(frozen=True)
class PackageWork:
    setup: Obj
    program: SetupProgram
    # Whether the failures elsewhere let this node have this task.
    may_continue: Callable[[Node, Task], bool]
    why_not_its_turn: Callable[[Node], str]

    def __call__(self, update: NodeUpdate) -> NodeStatus | None:
        task = self.program.next_task(update.node)
        if task and (self.program.failure_on(update.node) or not self.may_continue(update.node, task)):
            task = None
        if update.hold and update.hold.step:
            run = PackageRun.parse(update.hold.notes)
            current = task if task and task.is_attempt(run.attempt) else None
            if current or _may_have_run(update, run):
                return self._continue_package(update, run, current)
            update.end_operation(f"{run.title} is cancelled")
        if task is None or self._must_await_its_turn(update, task):
            self._leave(update)
            return None
        # The node's version is in the name, so a return to an earlier package version never meets that version's old
        # Job.
        suffix = digest(self.program.name, task.attempt, update.node.uid, str(update.node.resource_version))
        run = PackageRun(
            job=job_name("undo" if task.uninstall else "setup", self.program.name, task.name, suffix)
            if task.package
            else "",
            package=task.name,
            version=task.version,
            content=task.content,
            earlier_layout=self.program.earlier_layout(update.node, task),
            revision="" if task.is_stable else self.program.revision,
            uninstall=task.uninstall,
            attempt=task.attempt,
            title=str(task),
        )
        if task.package and task.package.reboot:
            stacks = working_stacks(update.view, update.node)
            run = run.but(reboot_seconds=self.program.spec.reboot_with.timeout_seconds, stacks=stacks)
        first = self._steps(update, run, task)[0 if task.drains else 1]
        why = f"{'cordon' if first.cordon else 'hold'} it for {task}"
        begun = update.begin(first, why, run.as_notes(), {"kind": "setup", "reason": run.title})
        return state_of(update.node.name, "Waiting", f"{task}: {begun.why}")

    def _must_await_its_turn(self, update: NodeUpdate, task: Task) -> bool:
        """Whether the node was taken for another revision than this task's. A node that has failed need not wait."""
        hold = update.hold
        if not hold or hold.queued or hold.isolated or hold.unfit or task.is_stable:
            return False
        has_had_stable = self.program.stable_tasks and not hold.notes.get("revision")
        return bool(has_had_stable or self.why_not_its_turn(update.node))

    def _steps(self, update: NodeUpdate, run: PackageRun, task: Task | None) -> list[Step]:
        if run.package == LAYOUT:
            return _layout_steps(run, self.program.drain)
        namespace, name = update.settings.operand_namespace, update.node.name
        drains = bool(task and task.drains)
        drain = self.program.drain if drains else nothing
        # A job that landed during an earlier package would be in the way of a later one.
        cordon = drains or bool(self.program.spec.rollout.protect and self.program.drains(update.node))
        make = MakeJob(run.job, partial(self._job, update, run, task), f"run {run.title} on {name}", drain)
        steps = [
            Step(DRAINING, drain, task.package.timeout_seconds if task and task.package else 0, cordon=cordon),
            Step(PREPARING, make, CREATION_SECONDS, cordon=cordon),
            _running(run, namespace, "" if task else "its package is no longer due", drain, cordon),
        ]
        if run.reboot_seconds:
            job = reboot_node_job(run.job + REBOOT_JOB_SUFFIX, namespace, update.node)
            render = partial(reboot_job, job, self.program.name, self.program.spec)
            why = f"reboot {name} after {run.title}"
            steps += reboot_steps(job.name, render, why, run.reboot_seconds, self.program.drain)
            steps.append(Step(RESTORING, await_stacks(run.stacks), _STACK_SECONDS, "it is coming back from its reboot"))
        return steps

    def _job(self, update: NodeUpdate, run: PackageRun, task: Task | None) -> Obj:
        assert task and task.package, "a Job that is no longer due is not created"
        package = task.package
        if task.uninstall:
            installed = record_of(update.node, self.program.name).packages[package.name]
            package = package.model_copy(update={"version": installed})
        job = NodeJob(run.job, update.settings.operand_namespace, update.node.name, update.node.uid)
        return setup_job(job, self.program.name, self.program.spec, package, uninstall=task.uninstall)

    def _continue_package(self, update: NodeUpdate, run: PackageRun, task: Task | None) -> NodeStatus:
        name, step, record = update.node.name, update.step, record_of(update.node, self.program.name)
        match outcome := update.run_step(self._steps(update, run, task)):
            case Done():
                update.mark(storing(self.program.name, after_success(record, run)), f"{run.title} has run")
            case Failed(is_cancelled=False):
                message = cut(f"{run.title}: {outcome.why}", 1024)
                failure = PackageFailure(
                    attempt=run.attempt, message=message, job=run.job, at=update.now.replace(microsecond=0)
                )
                unfinished = tuple(
                    sorted({*record.unfinished, *([run.package] if step in (RUNNING, *AFTER_THE_JOB) else [])})
                )
                update.mark(
                    storing(
                        self.program.name,
                        record.but(
                            failure=failure,
                            unfinished=unfinished,
                            revision=run.revision,
                            earlier_layout=run.earlier_layout,
                        ),
                    ),
                    message,
                )
                self._leave(update)
                update.add_actions(Announce(self.setup, f"node {name}: {message}", "PackageFailed", warning=True))
                return state_of(name, "Failed", message)
            case Wait(is_stuck=True):
                return state_of(name, "Stuck", f"{run.title}: {outcome.why}")
        return state_of(name, "Draining" if update.step == DRAINING else "Running", f"{run.title}: {outcome.why}")

    def _leave(self, update: NodeUpdate) -> None:
        """Returns the node to service, unless it was drained for a package and is now half changed."""
        program, node, hold = self.program, update.node, update.hold
        unfinished = {
            LAYOUT if program.spec.mig_config or program.added_layouts else "",
            *(package.name for package in program.spec.packages),
        }
        unfinished &= {*record_of(node, program.name).unfinished}
        if not (hold and hold.cordoned and unfinished):
            update.return_to_service()
            return
        failure = program.failure_on(node)
        why = failure.message if failure else f"package {some_of(unfinished)} has not succeeded yet"
        is_abandoned = not program.next_task(node) and (program.is_removing or not program.selects(node))
        (update.leave_for_manual_action if is_abandoned else update.isolate)(f"{program.holder}: {why}")


def _layout_steps(run: PackageRun, drain: Check) -> list[Step]:
    return [
        Step(DRAINING, drain, _TIMEOUTS.drain_seconds),
        partitioning_step(run.version, _TIMEOUTS.mig_seconds),
        Step(RESTORING, await_operands, _STACK_SECONDS, "its operands are coming back"),
    ]


def _running(run: PackageRun, namespace: str, objection: str, needs: Check, cordon: bool) -> Step:
    follow = FollowJob(lambda inputs: objection, needs, gives_up=False)
    return Step(RUNNING, follow, disruptive=f"Job {namespace}/{run.job} runs {run.title}", cordon=cordon)


def _may_have_run(update: NodeUpdate, run: PackageRun) -> bool:
    job = update.jobs.cached(run.job) if run.job else None
    return update.step in (RUNNING, *AFTER_THE_JOB) or bool(job and not is_unstarted(job))


def release_nodes(settings: Settings, view: View, holder: str, now: datetime, _is_uninstall: bool) -> Decision:
    """Releases the nodes without running the uninstall steps.

    A node that was drained for a package that failed stays cordoned.
    """
    runner, name = Runner(settings, view, holder, now, SETUP), holder.removeprefix(HOLDER_PREFIX)

    def release(update: NodeUpdate) -> bool:
        if update.hold and update.hold.step and _may_have_run(update, run := PackageRun.parse(update.hold.notes)):
            running = _running(run, settings.operand_namespace, f"{holder} is being removed", nothing, cordon=False)
            recording = Step(PREPARING, MakeJob(run.job, dict, ""), cordon=False)
            if run.package == LAYOUT:
                outcome = finish_current_step(
                    update, f"{holder} is being removed", _TIMEOUTS.mig_seconds, {PARTITIONING: await_layout}, True
                )
            elif update.step in AFTER_THE_JOB or (run.reboot_seconds and update.step == RUNNING):
                checks, is_last = {RUNNING: running.check}, update.step in (REBOOTING, RESTORING)
                outcome = finish_current_step(update, f"{holder} is being removed", run.reboot_seconds, checks, is_last)
            else:
                outcome = update.run_step([Step(DRAINING, nothing, cordon=False), recording, running])
            if isinstance(outcome, Wait | Advance):
                return False
            if isinstance(outcome, Done):
                if view.get(SETUPS, name):
                    update.mark(storing(name, after_success(record_of(update.node, name), run)), f"{run.title} has run")
                return update.return_to_service()
            if not outcome.is_cancelled and update.hold.cordoned:
                update.leave_for_manual_action(f"{holder}: {run.title}: {outcome.why}")
        return update.withdraw()

    return runner.release_nodes(release)
