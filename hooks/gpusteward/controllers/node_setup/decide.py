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
    SetupProgram,
)
from gpusteward.controllers.node_setup.records import storing
from gpusteward.controllers.node_setup.report import SetupReport, refusal, taint_warning
from gpusteward.controllers.node_setup.taints import staying_tainted
from gpusteward.controllers.node_setup.work import REBOOT_JOB_SUFFIX, NodeWork
from gpusteward.disruption.node_status import state_of
from gpusteward.disruption.node_update import NodeUpdate
from gpusteward.disruption.rollout.model import Verdict
from gpusteward.disruption.rollout.state import (
    RolloutFacts,
)
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.runtime.engine.actions import Action, Announce, Delete, Patch
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import add_finalizer, has_finalizer, remove_finalizer
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, is_deleting, name_of
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.kinds.nodesetup import NodeStatus
from gpusteward_render.api.rollout import MAX_NAMED, RolloutStatus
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
        program = SetupProgram.of(setup)
        rollout_rules(setup, program, now)
    except InputError as error:
        return _refused(setup, RolloutFacts(is_spec_invalid=True), error, now)
    try:
        return _Reconciliation(settings, view, setup, program, now).decide()
    except InputError as error:
        return _refused(setup, RolloutFacts(is_unreadable=True), error, now)


def _refused(setup: Obj, facts: RolloutFacts, error: InputError, now: datetime) -> Decision:
    return Decision(refusal(setup, facts, str(error), now), errors=[f"NodeSetup {name_of(setup)}: {error}"])


class _Reconciliation:
    def __init__(self, settings: Settings, view: View, setup: Obj, program: SetupProgram, now: datetime) -> None:
        self._view, self._setup, self._program, self._now = view, setup, program, now
        self._taint = settings.runtime_required_taint
        groups = (SELECTED, COMPLETE, PENDING, FAILED, RECORDED, UNNAMED)
        self._counts = {group: view.count(NODES, program, group) for group in groups}
        self._rollout = SetupRollout(settings, view, setup, program, now)
        self._runner, self._failed = self._rollout.coordinator.runner, self._rollout.failed
        self._states: dict[str, NodeStatus] = {}

    def decide(self) -> Decision:
        runner, program, counts = self._runner, self._program, self._counts
        held = runner.held_nodes()
        # Jobs are looked at first, so that nothing starts in the decision that finds a failure.
        for node in sorted(
            self._rollout.coordinator.nodes_to_continue(), key=lambda node: not getattr(hold_of(node), "disruptive", "")
        ):
            self._update_node(node)
        verdict = self._rollout.coordinator.admit(self._update_node)
        self._report_waits(verdict)

        left_tainted = staying_tainted(self._view, self._taint, program) if program.is_removing else []
        stuck = {name: state_of(name, "Stuck", why) for name, why in runner.node_errors.items()}
        is_over = not held and not any(counts[group] for group in (PENDING, FAILED, RECORDED))
        states = list((self._states | self._failed | stuck).values())
        paused, rollout = self._why_blocked(verdict), self._with_implied_promotion(verdict.status)
        facts = RolloutFacts(
            verdict.status.phase,
            is_finished=is_over,
            has_failed_nodes=any(node.state == "Failed" for node in states),
            has_stuck_nodes=any(node.state == "Stuck" for node in states),
            has_no_canaries=verdict.has_no_canaries,
        )
        report = SetupReport(
            self._setup, counts, states, facts, paused, left_tainted, self._taint, runner.ledger_warning, rollout
        )
        if program.is_removing and is_over:
            return replace(runner.decision(last=self._finish(report)), warnings=report.warnings())
        runner.reap(self._needs_job, _JOB_KEPT_SECONDS)
        last = [*self._unmark({node.name for node in held}), *report.actions(self._now)]
        decision = runner.decision(first=add_finalizer(self._setup), last=last)
        decision = self._rollout.coordinator.require_current_spec(decision)
        return replace(decision, warnings=report.warnings(), readings=report.readings())

    def _update_node(self, node: Node) -> str:
        """Starts or continues the node's work. Returns why the node is at no step afterwards, or an empty string."""

        def work(update: NodeUpdate) -> str:
            if state := NodeWork(self._setup, self._program, self._rollout.may_continue)(update):
                (self._failed if state.state == "Failed" else self._states)[state.name] = state
            return "" if update.step else "cannot start now"

        return self._runner.take(node, work)

    def _report_waits(self, verdict: Verdict) -> None:
        for name, why in islice(verdict.waits.items(), 0 if self._failed else MAX_NAMED):
            if (node := self._view.get(NODES, name)) and (task := self._program.next_task(node)):
                self._states.setdefault(name, state_of(name, "Waiting", f"{task}: the node {why}"))

    def _why_blocked(self, verdict: Verdict) -> str:
        """Why no more nodes start, unless the cause is only the NodeSetup's own limit."""
        has_outside_limits = self._rollout.quarantined or self._runner.admission.shared.max_nodes is not None
        return verdict.why or (verdict.full if has_outside_limits else "")

    def _with_implied_promotion(self, status: RolloutStatus) -> RolloutStatus:
        """A version that the whole fleet runs counts as promoted, so a new node need not wait for a canary."""
        is_proven = status.phase == "Finished" and any(group.done and not group.canary for group in status.groups or ())
        return status.model_copy(update={"promoted": True} if is_proven and self._program.spec.rollout.canary else {})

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
