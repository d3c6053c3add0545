"""One node's turn: each of its events gets a try if it may, and the try that is under way goes on."""

from dataclasses import dataclass, replace
from functools import partial

from gpusteward.controllers.recovery.approvals.eligibility import EventReport, eligible, last_objection
from gpusteward.controllers.recovery.approvals.limits import Limits
from gpusteward.controllers.recovery.context import Context
from gpusteward.controllers.recovery.detection.health import NodeHealth
from gpusteward.controllers.recovery.detection.manual_faults import reporting
from gpusteward.controllers.recovery.detection.tracking import handed_over
from gpusteward.controllers.recovery.detection.unverified import doubting_wiped_taints, is_ripe_for_proof
from gpusteward.controllers.recovery.escalation.outcomes import Outcomes
from gpusteward.controllers.recovery.escalation.quarantine import Keeping, why_isolated
from gpusteward.controllers.recovery.events import Event, Stage
from gpusteward.controllers.recovery.records import Notes, events_on, record_of, storing
from gpusteward.controllers.recovery.remedies.attempt import Attempt
from gpusteward.controllers.recovery.remedies.remediation import template_of
from gpusteward.controllers.recovery.remedies.steps import steps_of
from gpusteward.disruption.node_update import Turn
from gpusteward.disruption.stack_ready import Stack, operands_on
from gpusteward.disruption.steps import Done, Failed, Step, Wait
from gpusteward.fleet.agents import repaired
from gpusteward.fleet.gpu_counts import gpus_of
from gpusteward.fleet.gpu_users import gpu_users
from gpusteward.fleet.pods import pods_on
from gpusteward.fleet.vendors.machine import REPLACE
from gpusteward.fleet.vendors.model import AGENT_CONDITION, REPORT
from gpusteward.fleet.vendors.table import REMEDIES, is_whole_node
from gpusteward.runtime.kube.objects import key_of
from gpusteward.runtime.text import sentence, some_of
from gpusteward_render.api.kinds.gpurecoveryplan import EventState
from gpusteward_render.recovery import VERIFY

_KEPT_JOBS = 10
_JOB_STEPS = (Stage.RUNNING, Stage.VERIFYING)


def state_at(step: str) -> EventState:
    if step in (Stage.RUNNING, Stage.BOOTING, Stage.REPLACING):
        return "in-progress"
    return "verifying" if Stage(step).is_committed else "draining"


def as_mended(event: Event) -> EventReport:
    done = f"The node is back from its {event.run}" if is_whole_node(event.run) else f"Job {event.job} completed"
    return EventReport(event, "succeeded", f"{done}, and {event.reason} has cleared")


def _has_begun(turn: Turn) -> bool:
    """Whether the node is at a step that waits for something other than the start of a Job."""
    if turn.step in (Stage.PREPARING, Stage.PREPARING_VERIFY):
        return False
    return turn.step not in _JOB_STEPS or turn.visit.hold.began


@dataclass(frozen=True)
class Work:
    ctx: Context
    limits: Limits
    health: NodeHealth
    events: list[Event]
    is_uninstall: bool = False

    def __call__(self, turn: Turn) -> list[EventReport]:
        ctx, stored, refusal = self.ctx, events_on(turn.node), ""
        events = self._settle_the_past(turn, [event for event in stored if event.plan == ctx.name])
        pending, reports = sorted(events, key=lambda e: (not e.step, e.opened, e.id)), []
        while pending:
            report, pending = self._advance(turn, pending[0], pending[1:])
            reports.append(report)
        events = doubting_wiped_taints([report.event for report in reports], self.health)
        if turn.hold is None or not (turn.step or turn.hold.disruptive):
            events, refusal = Keeping(ctx, self.limits, self.health)(turn, events)
        kept = [*(e for e in stored if e.plan != ctx.name), *(e for e in events if not e.is_untried_on(turn.node))]
        if kept or stored:
            is_new_job = {event.job for event in events} - {event.job for event in self.events} - {""}
            attempt = [ctx.after(ctx.spec.attempt_cap.period_seconds)] if is_new_job else []
            turn.mark(storing(kept, [*record_of(turn.node).attempts, *attempt], ctx.now), "record its events")
        return [
            replace(report, event=event, not_quarantined="" if event.mended else refusal)
            for report, event in zip(reports, events, strict=True)
        ]

    def _settle_the_past(self, turn: Turn, stored: list[Event]) -> list[Event]:
        """For a hold whose event is over, or whose record was lost."""
        hold, active = turn.hold, next((event for event in stored if event.step), None)
        if not hold or any(event.step for event in self.events):
            return self.events
        if active and self.is_uninstall:
            turn.hand_over(why_isolated(active.but(failure=f"gpusteward was uninstalled before its {active.run}")))
        elif hold.disruptive and not turn.jobs.at_work_on(turn.node, confirm=True):
            turn.hand_over(f"The record of {hold.disruptive} was lost, so its outcome is unknown")
        elif not hold.disruptive and not hold.is_interruptible and not any(event.isolation for event in stored):
            turn.withdraw()
        elif not hold.disruptive:
            turn.rest("its event is over")
        return self.events if turn.hold or self.is_uninstall else handed_over(self.ctx, self.events)

    def _advance(self, turn: Turn, event: Event, others: list[Event]) -> tuple[EventReport, list[Event]]:
        """Also gives the events whose turn is still to come, as this one has left them."""
        if event.mended:
            return as_mended(event), others
        notes = Notes.parse(turn.hold.notes) if turn.hold and event.step else Notes()
        if not event.is_committed and (report := self._consider(turn, event, notes)):
            return report, others
        outcome, outcomes = turn.carry_on(self._steps(event, notes)), Outcomes(self.ctx, self.health, notes)
        after = self._with_job(event, turn.hold.job) if turn.hold and turn.step in _JOB_STEPS else event
        # Whenever it came, an approval that finds a try under way is spent by that try.
        if event.run != VERIFY and (event.is_committed or turn.step == Stage.RUNNING):
            after = outcomes.spending(after)
        after = after.but(step=turn.step)
        has_run = (
            event.is_committed and event.run != VERIFY and not (isinstance(outcome, Failed) and outcome.is_cancelled)
        )
        if has_run and turn.step != event.step:
            self._note_effects(turn, event, notes)
        if isinstance(outcome, Wait) and outcome.is_stuck and not _has_begun(turn):
            return EventReport(after, "blocked", sentence(outcome.why), is_stuck=True), others
        if not isinstance(outcome, Done | Failed):
            return EventReport(after, state_at(turn.step), sentence(outcome.why)), others
        if isinstance(outcome, Failed) and outcome.never_started and event.step == Stage.RUNNING:
            record = record_of(turn.node)
            turn.mark(storing(record.events, record.attempts[:-1], self.ctx.now), "its Job was no attempt")
        if isinstance(outcome, Done):
            after = outcomes.done(after)
            report = as_mended(after) if after.mended else EventReport(after, "verifying", sentence(outcome.why))
        else:
            # A failure is shown before any next try, even one that is approved already.
            after = outcomes.failed(after, event.step, outcome)
            state: EventState = "blocked" if outcome.never_started else "failed"
            report = EventReport(after, state, after.failure or sentence(outcome.why))
        return report, [outcomes.sharing(e, after) for e in others] if has_run and is_whole_node(event.run) else others

    def _consider(self, turn: Turn, event: Event, notes: Notes) -> EventReport | None:
        """For an event whose try, if it has one, can still be withdrawn. None if that try is to go on."""
        is_ripe = is_ripe_for_proof(self.ctx, event, self.health)
        grant = None if is_ripe else eligible(self.ctx, self.limits, turn, event, self.health)
        if grant is None or isinstance(grant, EventReport):
            if event.step:
                turn.rest(f"the try of {event.id} is withdrawn")
            return grant or self._prove(turn, event.but(step=""))
        run = grant.recovery_for(event)
        is_another_boot = is_whole_node(run) and notes.boot != turn.node.boot_id
        if event.step and (event.approval, event.run) == (grant.key, run) and not is_another_boot:
            return None
        event = event.but(run=run, approval=grant.key, approval_id=grant.id, until=None)
        event = Keeping(self.ctx, self.limits, self.health).before_a_try(turn, event)
        return self._begin(turn, event, f"cordon it for the {run} of {event.gpu}", "Cordoning the node")

    def _prove(self, turn: Turn, event: Event) -> EventReport:
        ctx, name = self.ctx, turn.node.name
        pods = pods_on(ctx.view, name) if ctx.spec.verify else []
        users = some_of(map(key_of, gpu_users(ctx.view, name, pods, ctx.settings.operand_namespace, ctx.vendor)))
        why = (
            self.limits.stop
            or (turn.step and "the node is busy with another event")
            or (self.health.faults and f"the node has {self.health.faults[0].reason} too")
            or (users and f"these pods still use its GPUs: {users}")
            or ctx.runner.admission.why_not(turn.node, waits=ctx.spec.quarantine.enable)
            or (not ((live := ctx.detector.confirm(turn.node)) and live.is_clear(event)) and "its fault may be back")
        )
        if why:
            return EventReport(event, "verifying", f"{event.reason} has cleared. The node's check waits, as {why}")
        event = event.but(run=VERIFY, verifies=ctx.spec.verify is not None)
        return self._begin(turn, event, f"check it, as {event.reason} has cleared", f"{event.reason} has cleared")

    def _begin(self, turn: Turn, event: Event, why: str, message: str) -> EventReport:
        ctx, node = self.ctx, turn.node
        event = event.but(tries=event.tries + 1, gpus=event.gpus or gpus_of(node.capacity, ctx.vendor))
        # A reset cannot bring back another GPU than its own.
        gpus = event.gpus if event.run == VERIFY or is_whole_node(event.run) else gpus_of(node.allocatable, ctx.vendor)
        notes = Notes(
            event=event.id,
            boot=node.boot_id,
            stack=Stack(operands=operands_on(ctx.view, node.name, ctx.vendor), gpus=gpus),
            others=tuple(e.id for e in self.events if is_whole_node(event.run) and e.id != event.id and not e.mended),
            by_template=event.run == REPLACE.name and template_of(ctx.spec) is not None,
        )
        told = {"event": event.id, "gpu_bdf": event.bdf, "gpu_uuid": event.uuid, "gpu_serial": event.serial}
        told |= {} if event.run == VERIFY else {"approval_id": event.approval_id}
        entry = {"kind": "repair", "reason": event.run} | {key: value for key, value in told.items() if value}
        if isinstance(begun := turn.begin(self._steps(event, notes)[0], why, notes.as_notes(), entry), Wait):
            return EventReport(event.but(step="", tries=event.tries - 1), "blocked", sentence(begun.why))
        return EventReport(event.but(step=turn.step), state_at(turn.step), message)

    def _steps(self, event: Event, notes: Notes) -> list[Step]:
        objection = partial(last_objection, self.ctx, self.limits, event, self.health, notes.boot)
        return steps_of(Attempt(self.ctx, event, self.health, notes, objection))

    def _with_job(self, event: Event, job: str) -> Event:
        if job == event.job or (job in event.jobs and "/" not in job):
            return event
        if job == event.job_name(VERIFY):
            return event.but(past_jobs=(*event.past_jobs[-_KEPT_JOBS:], job))
        return event.but(job=job, past_jobs=event.jobs[-_KEPT_JOBS:], verifies=self.ctx.spec.verify is not None)

    def _note_effects(self, turn: Turn, event: Event, notes: Notes) -> None:
        """In the write that ends a step of a remedy that has run."""
        gates = REMEDIES[event.run].gates
        if event.step == Stage.RUNNING and gates and (labels := gates.outdated(turn.node.labels, notes.stack.operands)):
            turn.mark({"metadata": {"labels": labels}}, "the reset has undone what its labels say")
        # The agent sees a new boot by itself.
        if turn.step == Stage.RESTORING and not is_whole_node(event.run) and turn.node.condition(AGENT_CONDITION):
            turn.mark(repaired(event.job_name(), event.bdf), "tell its agent of the repair")
        # No monitor clears a person's report.
        if turn.step == Stage.RESTORING and REPORT in event.sources:
            turn.mark(reporting(None), "the remedy for its report is done")
