"""One decision for one NodeSetup: its rollout or, once it is deleted, its removal."""

from dataclasses import replace
from datetime import datetime
from itertools import islice

from gpusteward.controllers.node_setup.definition import SetupRollout, rollout_rules
from gpusteward.controllers.node_setup.program import (
    COMPLETE,
    FAILED,
    PENDING,
    RECORDED,
    SELECTED,
    SETUPS,
    UNNAMED,
)
from gpusteward.controllers.node_setup.records import storing
from gpusteward.controllers.node_setup.report import SetupReport, refusal, taint_warning
from gpusteward.controllers.node_setup.taints import staying_tainted
from gpusteward.controllers.node_setup.work import REBOOT_JOB_SUFFIX
from gpusteward.disruption.node_status import state_of
from gpusteward.disruption.rollout.model import Verdict
from gpusteward.disruption.rollout.state import (
    RolloutFacts,
)
from gpusteward.disruption.rollout.storage import StoredRollout
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.runtime.engine.actions import Action, Announce, Delete, Patch
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import add_finalizer, has_finalizer, remove_finalizer
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, is_deleting, name_of
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.rollout import MAX_NAMED
from gpusteward_render.errors import InputError

# Each write triggers the next decision, so this only keeps one decision short.
_MAX_CLEANED_PER_DECISION = 200
# Long enough to read a log, and short enough that a large rollout does not fill the caches.
_JOB_KEPT_SECONDS = 600


def decide_setup(settings: Settings, view: View, key: str, now: datetime) -> Decision:
    setup = view.get(SETUPS, key)
    if not setup or (is_deleting(setup) and not has_finalizer(setup)):
        return Decision()
    try:
        rollout_rules(setup, now)
    except InputError as error:
        return _refused(setup, RolloutFacts(is_spec_invalid=True), error, now)
    try:
        return _Reconciliation(settings, view, setup, now).decide()
    except InputError as error:
        return _refused(setup, RolloutFacts(is_unreadable=True), error, now)


def _refused(setup: Obj, facts: RolloutFacts, error: InputError, now: datetime) -> Decision:
    return Decision(refusal(setup, facts, str(error), now), errors=[f"NodeSetup {name_of(setup)}: {error}"])


class _Reconciliation:
    def __init__(self, settings: Settings, view: View, setup: Obj, now: datetime) -> None:
        self._rollout = SetupRollout(settings, view, setup, now)
        program, self._settings = self._rollout.program, settings
        self._view, self._setup, self._program, self._now = view, setup, program, now
        self._taint = settings.runtime_required_taint
        groups = (SELECTED, COMPLETE, PENDING, FAILED, RECORDED, UNNAMED)
        self._counts = {group: view.count(NODES, program, group) for group in groups}
        self._runner, self._failed = self._rollout.coordinator.runner, self._rollout.failed
        self._states = self._rollout.states

    def decide(self) -> Decision:
        runner, program, counts = self._runner, self._program, self._counts
        held = runner.held_nodes()
        result = self._rollout.coordinator.run(self._rollout)
        verdict = result.verdict
        self._report_waits(verdict)

        left_tainted = staying_tainted(self._settings, self._view, program, self._now) if program.is_removing else []
        is_over = not (held or self._failed) and not any(counts[group] for group in (PENDING, FAILED, RECORDED))
        is_over &= not (self._rollout.coordinator.rules.needs_verdict and verdict.status.phase != "Finished")
        result = replace(result, states=self._states | self._failed | result.states)
        report = SetupReport(
            self._setup,
            counts | {FAILED: counts[FAILED] + len(self._rollout.coordinator.lost)},
            list(result.states.values()),
            result.facts(is_finished=is_over),
            self._why_blocked(verdict),
            left_tainted,
            self._taint,
            runner.ledger_warning,
            verdict.status,
        )
        if program.is_removing and is_over:
            self._forget_stable_revision()
            return replace(runner.decision(last=self._finish(report)), warnings=report.warnings())
        runner.reap(self._needs_job, _JOB_KEPT_SECONDS)
        last = [*self._unmark({node.name for node in held}), *report.actions(self._now)]
        decision = self._rollout.coordinator.decision(first=add_finalizer(self._setup), last=last)
        return replace(decision, warnings=report.warnings(), readings=report.readings())

    def _forget_stable_revision(self) -> None:
        """No node has it any more. A rollout that is on trial stays whole, in case Git brings the NodeSetup back."""
        stored = StoredRollout(self._runner.ledger, self._setup)
        stored.record = stored.record.but(stable=stored.record.candidate and stored.record.stable, is_returning=False)
        if not stored.is_new:
            stored.save()

    def _report_waits(self, verdict: Verdict) -> None:
        for name, why in islice(verdict.waits.items(), 0 if self._failed else MAX_NAMED):
            if (node := self._view.get(NODES, name)) and (task := self._program.next_task(node)):
                self._states.setdefault(name, state_of(name, "Waiting", f"{task}: the node {why}"))

    def _why_blocked(self, verdict: Verdict) -> str:
        """Why no more nodes start, unless the cause is only the NodeSetup's own limit."""
        has_outside_limits = self._rollout.quarantined or self._runner.admission.shared.max_nodes is not None
        return verdict.why or (verdict.full if has_outside_limits else "")

    def _needs_job(self, job: Obj, node: Node) -> bool:
        """Whether the Job is still needed. A failed Job is kept for its log."""
        hold, failure = hold_of(node), self._program.failure_on(node)
        noted = hold.notes.get("job") if hold and hold.step else None
        return name_of(job).removesuffix(REBOOT_JOB_SUFFIX) in (noted, failure and failure.job)

    def _unmark(self, held: set[str]) -> list[Action]:
        nodes = [node for node in self._view.select(NODES, self._program, RECORDED) if node.name not in held]
        why, removal = f"{self._program.holder} is being deleted", storing(self._program.name, None)
        return [Patch(node.identity(), why, removal, lane=node.name) for node in nodes[:_MAX_CLEANED_PER_DECISION]]

    def _finish(self, report: SetupReport) -> list[Action]:
        holder = self._program.holder
        # The status is deleted with the object, but an Event stays a while longer.
        warning, last_status = taint_warning(report.left_tainted, report.taint, limit=50), report.actions(self._now)
        return [
            *(Delete(job, f"{holder} is being deleted") for job in self._runner.jobs.of_holder(holder)),
            *last_status,
            *([Announce(self._setup, warning, "NodesStayTainted", warning=True)] if warning and last_status else []),
            *remove_finalizer(self._setup),
        ]
