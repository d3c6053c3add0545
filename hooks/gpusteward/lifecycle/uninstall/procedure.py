"""Runs the stages of an uninstall."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from gpusteward.fleet.namespaces import namespace_exists
from gpusteward.fleet.retention import GPUS_IN_USE
from gpusteward.lifecycle.uninstall import controller
from gpusteward.lifecycle.uninstall.agents import remove_agents
from gpusteward.lifecycle.uninstall.blockers import blockers, running_jobs
from gpusteward.lifecycle.uninstall.holds import end_work_on_nodes, left_cordoned
from gpusteward.lifecycle.uninstall.leftovers import end_ownership, remove_leftovers
from gpusteward.lifecycle.uninstall.marks import remove_marks, why_marks_stay
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.lifecycle.uninstall.resources import (
    foreign_finalizers,
    removals,
    remove_finalizers,
    remove_operands,
    unclaimed,
)
from gpusteward.runtime.engine.actions import Action, Announce
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import Snapshot, Unreadable, View, load_live
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, GPU_CLUSTER, NVIDIA_DRIVER
from gpusteward.runtime.text import some_of
from gpusteward_render.errors import InputError

Stage = Callable[[UninstallTarget, View, datetime], Decision]

# The labels are removed after the operands, since removing them would also stop the DRA plugin's pods.
_CLEAN_UP: tuple[Stage, ...] = (
    end_work_on_nodes,
    remove_agents,
    remove_operands,
    remove_marks,
    remove_leftovers,
    end_ownership,
)
_POLL_SECONDS = 0.5
_RESTART_SECONDS = 10
_WRITERS = 8


class Procedure:
    """One uninstall. `by_hand` is for `gpusteward uninstall`, which has more rights than the hook to end work."""

    def __init__(
        self, client: Client, release: UninstallTarget, on_done: Callable[[Action], None], *, by_hand: bool = False
    ) -> None:
        self._client = client
        self._release = release
        self._executor = Executor(client, on_done=on_done)
        self._by_hand = by_hand
        self.warnings: list[str] = []
        # What has to stay on the nodes whose GPUs are in use, in sentences.
        self.in_use: list[str] = []

    def run(self, budget_seconds: float, *, awaits_blockers: bool = False) -> None:
        """Raises Problem, whose message says what state the cluster is left in and how to continue."""
        deadline = time.monotonic() + budget_seconds
        try:
            if awaits_blockers:
                self.finish(deadline, self._blockers)
            # Check again, since the controller may start a reset until it has stopped.
            self.finish(deadline, self._check, controller.stop, self._check)
        except (Problem, InputError) as problem:
            raise Problem(f"{problem}. {self._restart_controller()}") from problem
        try:
            # Once our finalizers are off, Argo CD may delete the hook itself.
            self.finish(deadline, *_CLEAN_UP, self._report_what_stays, remove_finalizers)
        except (Problem, InputError) as problem:
            raise Problem(
                f"{problem}. The controller is stopped and the clean-up has begun. To finish it, run `{self._again}`."
            ) from problem

    def view(self) -> View:
        """A fresh view. A deleted operand namespace reads as empty, since our rights there were deleted with it."""
        namespace = self._release.settings.operand_namespace
        is_gone = not namespace_exists(Snapshot.of_cluster(self._client), namespace)
        return Snapshot(lambda s: (s.kind, []) if is_gone and s.namespace == namespace else load_live(self._client, s))

    def _blockers(self, release: UninstallTarget, view: View, _now: datetime) -> Decision:
        return Decision(warnings=(running_jobs if self._by_hand else blockers)(release.settings, view))

    def _check(self, release: UninstallTarget, view: View, now: datetime) -> Decision:
        if found := self._blockers(release, view, now).warnings:
            raise Problem(f"the uninstall is blocked: {some_of(found)}")
        return Decision()

    def _restart_controller(self) -> str:
        """Restarts the controller, which alone can end the work that blocks us. Returns advice for the user."""
        try:
            self.finish(time.monotonic() + _RESTART_SECONDS, controller.restart)
        except Problem as problem:
            return f"The controller may be left stopped, until `{self._again}` is run: {problem}."
        if self._by_hand:
            return "This run removed nothing. Run it again once that is over."
        # What works next depends on the installer, whose objects the hook may not read.
        check = f"gpusteward release check {self._release.name} -n {self._release.settings.namespace}"
        return (
            "This run removed nothing. The uninstall can go on once that is over. To see how to finish it or to keep "
            f"the release, also if the controller is down, run `{check}`."
        )

    @property
    def _again(self) -> str:
        return f"gpusteward uninstall -n {self._release.settings.namespace}"

    def _report_what_stays(self, release: UninstallTarget, view: View, _now: datetime) -> Decision:
        events = foreign_finalizers(release, view)
        self.warnings = [announcement.why for announcement in events]
        if why := why_marks_stay(release, view):
            self.warnings.append(f"our labels and annotations stay on the nodes, because {why}")
        self.warnings += filter(None, [left_cordoned(view)])
        if unknown := unclaimed(release, view):
            listed = some_of(unknown, limit=len(unknown))
            self.warnings.append(f"these have our labels but may be someone's copies, so they stay: {listed}")
        advice = f"Once that has ended, run `{self._again}`"
        self.in_use = [f"{removal.waiting}. {advice}" for removal in removals(release, view) if removal.waiting]
        # Helm deletes the hook's Job, and its log with it.
        for owner in release.leaving(view, CLUSTER_POLICY, GPU_CLUSTER, NVIDIA_DRIVER)[:1]:
            events += [Announce(owner, sentence, GPUS_IN_USE, warning=True) for sentence in self.in_use]
        self._executor.perform(events)
        return Decision()

    def finish(self, deadline: float, *stages: Stage) -> None:
        for stage in stages:
            self._repeat(stage, deadline)

    def _repeat(self, stage: Stage, deadline: float) -> None:
        while True:
            try:
                decision = stage(self._release, self.view(), datetime.now(UTC))
                for error in decision.unread.values():
                    raise error
                if not decision.actions and not decision.warnings:
                    return
                self._perform(decision.actions, deadline)
                waiting = some_of(decision.warnings)
            except (KubeError, Unreadable) as failure:
                if not failure.is_transient:
                    raise
                waiting = str(failure)
            if time.monotonic() > deadline:
                raise Problem(f"the time ran out: {waiting or 'there is more to do'}")
            time.sleep(_POLL_SECONDS if waiting else 0)

    def _perform(self, actions: Sequence[Action], deadline: float) -> None:
        if not all(action.independent for action in actions):
            self._executor.perform(actions)
            return
        with ThreadPoolExecutor(_WRITERS) as pool:
            futures = [pool.submit(self._perform_before, action, deadline) for action in actions]
        for future in futures:
            future.result()

    def _perform_before(self, action: Action, deadline: float) -> None:
        if time.monotonic() < deadline:
            self._executor.perform([action])
