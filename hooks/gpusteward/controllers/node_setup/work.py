"""One node's turn: the steps of a package, and what follows from their end."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from gpusteward.controllers.node_setup import records
from gpusteward.controllers.node_setup.program import HOLDER_PREFIX, SETUPS, Program, Task
from gpusteward.controllers.node_setup.records import (
    AFTER_THE_JOB,
    Failure,
    Run,
    after_success,
    history_of,
    storing,
)
from gpusteward.disruption.drain import Drain
from gpusteward.disruption.job_steps import FollowJob, MakeJob
from gpusteward.disruption.jobs import is_unstarted, job_name
from gpusteward.disruption.node_update import Turn
from gpusteward.disruption.reboot_steps import (
    CREATION_SECONDS,
    DRAINING,
    PREPARING,
    REBOOTING,
    RESTORING,
    RUNNING,
    reboot_node_job,
    reboot_steps,
    see_through,
)
from gpusteward.disruption.runner import Operation, Runner
from gpusteward.disruption.stack_ready import await_stacks, working_stacks
from gpusteward.disruption.states import state_of
from gpusteward.disruption.steps import Advance, Check, Done, Failed, Step, Wait, nothing
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.records import digest
from gpusteward.runtime.engine.actions import Announce
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import cut, some_of
from gpusteward_render.api.kinds.nodesetup import NodeState
from gpusteward_render.node_jobs import NodeJob
from gpusteward_render.setup_jobs import reboot_job, setup_job

SET_UP = Operation(records.STEPS, records.migrate)
OF_THE_REBOOT = "-boot"
_STACK_SECONDS = 900


@dataclass(frozen=True)
class Work:
    setup: Obj
    program: Program
    # Whether the failures elsewhere let this node have this task.
    may_go_on: Callable[[Node, Task], bool]

    def __call__(self, turn: Turn) -> NodeState | None:
        task = self.program.next_task(turn.node)
        if task and (self.program.failure_on(turn.node) or not self.may_go_on(turn.node, task)):
            task = None
        if turn.hold and turn.hold.step:
            run = Run.parse(turn.hold.notes)
            current = task if task and task.attempt == run.attempt else None
            if current or _may_have_run(turn, run):
                return self._carry_on(turn, run, current)
            turn.rest(f"{run.title} is called off")
        if task is None:
            self._leave(turn)
            return None
        # With the node's version in it, going back to an earlier package version never meets that one's Job.
        suffix = digest(self.program.name, task.attempt, turn.node.uid, str(turn.node.resource_version))
        run = Run(
            job=job_name("undo" if task.uninstall else "setup", self.program.name, task.package.name, suffix),
            package=task.package.name,
            version=task.package.version,
            uninstall=task.uninstall,
            attempt=task.attempt,
            title=str(task),
        )
        if task.package.reboot:
            stacks = working_stacks(turn.view, turn.node)
            run = run.but(reboot_seconds=self.program.spec.reboot_with.timeout_seconds, stacks=stacks)
        first = self._steps(turn, run, task)[0 if task.package.drains else 1]
        why = f"{'cordon' if first.cordon else 'hold'} it for {task}"
        begun = turn.begin(first, why, run.as_notes(), {"kind": "setup", "reason": run.title})
        return state_of(turn.node.name, "Waiting", f"{task}: {begun.why}")

    def _steps(self, turn: Turn, run: Run, task: Task | None) -> list[Step]:
        namespace, name = turn.settings.operand_namespace, turn.node.name
        drains = bool(task and task.package.drains)
        emptied = Drain() if drains else nothing
        # A job that landed during an earlier package would be in the way of a later one.
        cordon = drains or bool(self.program.spec.rollout.protect and self.program.drains(turn.node))
        make = MakeJob(run.job, partial(self._job, turn, run, task), f"run {run.title} on {name}", emptied)
        steps = [
            Step(DRAINING, emptied, task.package.timeout_seconds if task else 0, cordon=cordon),
            Step(PREPARING, make, CREATION_SECONDS, cordon=cordon),
            _running(run, namespace, "" if task else "its package is no longer due", emptied, cordon),
        ]
        if run.reboot_seconds:
            job = reboot_node_job(run.job + OF_THE_REBOOT, namespace, turn.node)
            render = partial(reboot_job, job, self.program.name, self.program.spec)
            steps += reboot_steps(job.name, render, f"reboot {name} after {run.title}", run.reboot_seconds)
            steps.append(Step(RESTORING, await_stacks(run.stacks), _STACK_SECONDS, "it is coming back from its reboot"))
        return steps

    def _job(self, turn: Turn, run: Run, task: Task | None) -> Obj:
        assert task, "a Job that is no longer due is not made"
        package = task.package
        if task.uninstall:
            installed = history_of(turn.node, self.program.name).packages[package.name]
            package = package.model_copy(update={"version": installed})
        job = NodeJob(run.job, turn.settings.operand_namespace, turn.node.name, turn.node.uid)
        return setup_job(job, self.program.name, self.program.spec, package, uninstall=task.uninstall)

    def _carry_on(self, turn: Turn, run: Run, task: Task | None) -> NodeState:
        name, step, history = turn.node.name, turn.step, history_of(turn.node, self.program.name)
        match outcome := turn.carry_on(self._steps(turn, run, task)):
            case Done():
                turn.mark(storing(self.program.name, after_success(history, run)), f"{run.title} has run")
            case Failed(is_cancelled=False):
                message = cut(f"{run.title}: {outcome.why}", 1024)
                failure = Failure(attempt=run.attempt, message=message, job=run.job, at=turn.now.replace(microsecond=0))
                unfinished = tuple(sorted({*history.unfinished, *[run.package] * (step in (RUNNING, *AFTER_THE_JOB))}))
                turn.mark(storing(self.program.name, history.but(failure=failure, unfinished=unfinished)), message)
                self._leave(turn)
                turn.then(Announce(self.setup, f"node {name}: {message}", "PackageFailed", warning=True))
                return state_of(name, "Failed", message)
            case Wait(is_stuck=True):
                return state_of(name, "Stuck", f"{run.title}: {outcome.why}")
        return state_of(name, "Draining" if turn.step == DRAINING else "Running", f"{run.title}: {outcome.why}")

    def _leave(self, turn: Turn) -> None:
        """A node that was emptied for a change, and is now half changed, must not fill up again."""
        program, node, hold = self.program, turn.node, turn.hold
        unfinished = {package.name for package in program.spec.packages} & {*history_of(node, program.name).unfinished}
        if not (hold and hold.cordoned and unfinished):
            turn.give_back()
            return
        failure = program.failure_on(node)
        why = failure.message if failure else f"package {some_of(unfinished)} has yet to succeed"
        is_lost = not program.next_task(node) and (program.is_removing or not program.selects(node))
        (turn.hand_over if is_lost else turn.isolate)(f"{program.holder}: {why}")


def _running(run: Run, namespace: str, objection: str, needs: Check, cordon: bool) -> Step:
    follow = FollowJob(lambda visit: objection, needs, gives_up=False)
    return Step(RUNNING, follow, disruptive=f"Job {namespace}/{run.job} runs {run.title}", cordon=cordon)


def _may_have_run(turn: Turn, run: Run) -> bool:
    job = turn.jobs.cached(run.job)
    return turn.step in (RUNNING, *AFTER_THE_JOB) or bool(job and not is_unstarted(job))


def wind_up(settings: Settings, view: View, holder: str, now: datetime, _is_uninstall: bool) -> Decision:
    """Lets go without the uninstall steps. A node that was emptied for a package that failed stays cordoned."""
    runner, name = Runner(settings, view, holder, now, SET_UP), holder.removeprefix(HOLDER_PREFIX)

    def let_go(turn: Turn) -> bool:
        if turn.hold and turn.hold.step and _may_have_run(turn, run := Run.parse(turn.hold.notes)):
            running = _running(run, settings.operand_namespace, f"{holder} is going", nothing, cordon=False)
            recording = Step(PREPARING, MakeJob(run.job, dict, ""), cordon=False)
            if turn.step in AFTER_THE_JOB or (run.reboot_seconds and turn.step == RUNNING):
                checks, is_last = {RUNNING: running.check}, turn.step in (REBOOTING, RESTORING)
                outcome = see_through(turn, f"{holder} is going", run.reboot_seconds, checks, is_last)
            else:
                outcome = turn.carry_on([Step(DRAINING, nothing, cordon=False), recording, running])
            if isinstance(outcome, Wait | Advance):
                return False
            if isinstance(outcome, Done):
                if view.get(SETUPS, name):
                    turn.mark(storing(name, after_success(history_of(turn.node, name), run)), f"{run.title} has run")
                return turn.give_back()
            if not outcome.is_cancelled and turn.hold.cordoned:
                turn.hand_over(f"{holder}: {run.title}: {outcome.why}")
        return turn.withdraw()

    return runner.wind_up(let_go)
