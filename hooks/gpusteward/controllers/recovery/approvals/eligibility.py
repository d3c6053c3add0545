"""Whether an event may have a try now, and if not, why not. It is asked again on every pass until the Job starts."""

from dataclasses import dataclass

from gpusteward.controllers.recovery.approvals.limits import Limits
from gpusteward.controllers.recovery.approvals.matching import Grant
from gpusteward.controllers.recovery.context import Context, is_past_the_last_rung
from gpusteward.controllers.recovery.detection.health import NodeHealth
from gpusteward.controllers.recovery.detection.tracking import has_changed
from gpusteward.controllers.recovery.escalation.current_step import has_just_climbed, patience_ends
from gpusteward.controllers.recovery.events import Event, Isolation
from gpusteward.controllers.recovery.records import record_of
from gpusteward.disruption.boot_steps import has_booted
from gpusteward.disruption.node_update import Turn
from gpusteward.fleet.holds import restored
from gpusteward.fleet.nodes import Node, why_unready
from gpusteward.fleet.vendors.table import REMEDIES, fences, is_whole_node, may_replace
from gpusteward.runtime.kube.objects import format_time
from gpusteward_render.api.kinds.gpurecoveryplan import EventState

_GONE = "its fault no longer shows"


@dataclass(frozen=True)
class EventReport:
    """An event as it is to be stored, and what to tell people about it."""

    event: Event
    state: EventState
    message: str
    # For an event that is approved and has not started.
    approval_id: str = ""
    # Why its node is still in service, though the plan has a quarantine.
    not_quarantined: str = ""
    # Its Job cannot start until someone removes the cause.
    is_stuck: bool = False


def eligible(ctx: Context, limits: Limits, turn: Turn, event: Event, health: NodeHealth) -> Grant | EventReport:
    """The approval to go ahead on, or where the event rests."""
    resting = event.but(step="") if event.step else event
    if event.waits_for_a_person and not event.doubt and health.is_clear(event) and not health.is_masked(event):
        why = f"{_exhaustion(ctx, event)}: uncordon it once you trust it"
        return EventReport(resting, "failed", f"{event.reason} on {event.gpu} has cleared. {why}")
    if event.type not in REMEDIES:
        fault = f"{event.reason} on {event.gpu}" + (f" ({event.note})" if event.note else "")
        return EventReport(resting, "failed", f"No remedy can mend {fault}: it needs a person")
    grants = ctx.approvals.covering(event, health.node)
    if ctx.is_exhausted(event):
        grants = [grant for grant in grants if grant.terms.event_id and grant.key not in event.barred]
    elif is_whole_node(event.type):
        grants = [grant for grant in grants if not (grant.terms.event_id and grant.key in event.barred)]
    if not grants:
        return _unapproved(ctx, resting)
    grant = grants[0]
    run = grant.recovery_for(event)

    def blocked(why: str, state: EventState = "blocked") -> EventReport:
        return EventReport(resting, state, f"Its {run} is approved by {grant.id}, but {why}", grant.id)

    if not may_replace(event.type, run):
        return blocked(f"an override cannot put {run} in the place of {event.type}")
    if lack := REMEDIES[run].lacks(ctx.spec):
        return blocked(*lack)
    if why := _why_held(limits, grant, run, turn.node):
        return blocked(why)
    if turn.hold and turn.step and not event.step:
        return blocked(f"the node is busy with {turn.hold.notes.get('event')}")
    if objection := ctx.runner.admission.objection(turn.node, fences=fences(run)):
        return blocked(f"the node {objection}")
    if why := _why_unfit(ctx, event, health, run):
        return blocked(why)
    attempts = sum(until > ctx.now for until in record_of(turn.node).attempts)
    is_a_climb = has_just_climbed(event)
    if not (grant.terms.event_id or is_a_climb) and attempts >= ctx.spec.attempt_cap.attempts:
        if not _is_still_broken(event, ctx.detector.confirm(health.node)):
            return blocked(_GONE)
        return _unapproved(ctx, ctx.barring(resting).but(capped=True, isolation=event.isolation or Isolation.WANTED))
    is_fresh_decision = grant.terms.event_id and grant.key != event.approval
    if not (is_fresh_decision or is_a_climb) and event.until and ctx.now < event.until:
        ctx.runner.wake_at(event.until)
        message = f"{event.failure}. The next try is at {format_time(event.until)}"
        return EventReport(resting, "failed" if event.failures else "blocked", message, grant.id)
    if why := ctx.runner.admission.why_no_room(turn.node):
        return blocked(why)
    # This costs requests, so it comes last.
    return grant if _is_still_broken(event, ctx.detector.confirm(health.node)) else blocked(_GONE)


def last_objection(ctx: Context, limits: Limits, event: Event, health: NodeHealth, boot: str) -> str:
    """For a Job that is recorded and has yet to start. Its one-shot approval is spent by now."""
    grant = next((grant for grant in ctx.approvals.live if grant.key == event.approval), None)
    if why := _why_held(limits, grant, event.run, health.node) or ("" if grant else "its approval was withdrawn"):
        return why
    live = ctx.detector.confirm(health.node)
    if live and is_whole_node(event.run) and has_booted(live.node, boot):
        return "the node has booted anew by itself"
    return _why_unfit(ctx, event, live, event.run) if live and _is_still_broken(event, live) else _GONE


def _why_held(limits: Limits, grant: Grant | None, run: str, node: Node) -> str:
    if limits.halt:
        return limits.halt.message
    if limits.breaker and fences(run) and why_unready(node):
        return f"{limits.breaker}, and every {run} of a node that is not Ready"
    return limits.breaker if grant and grant.terms.persistent else ""


def _is_still_broken(event: Event, health: NodeHealth | None) -> bool:
    return health is not None and bool(event.doubt or health.faults_of(event) or health.is_masked(event))


def _why_unfit(ctx: Context, event: Event, health: NodeHealth, run: str) -> str:
    if not ctx.covers(event, health.node):
        return "the plan no longer covers this GPU"
    if has_changed(event, health):
        return f"its fault is now {health.faults_of(event)[0].reason}"
    if not _is_still_broken(event, health):
        return f"nothing reports on {event.gpu} now, so its state is unknown"
    if is_whole_node(run) and not health.node.boot_id:
        return "the node reports no boot ID, so nothing could show that it has booted anew"
    if fences(run) and why_unready(health.node) and (end := patience_ends(ctx, event, health.node)):
        return f"the node is not Ready, and may come back by itself until {format_time(end)}"
    gates = REMEDIES[run].gates
    return gates.foreign_work(restored(health.node).labels) if gates else ""


def _exhaustion(ctx: Context, event: Event) -> str:
    if event.taken_over:
        return "The node was handed over to a person"
    if event.repeats:
        return f"The machine has had {event.repeats} faults of late and needs a person"
    if event.capped:
        return f"The node has had its {ctx.spec.attempt_cap.attempts} attempts and needs a person"
    if event.is_unconfirmed:
        return f"Its {event.type} may not have run, and it needs manual action"
    if is_past_the_last_rung(event):
        return "Its ladder has no further rung and it needs a person"
    return "Its retries are used up and it needs a person"


def _unapproved(ctx: Context, event: Event) -> EventReport:
    if ctx.is_exhausted(event):
        fault = event.failure or f"{event.reason} on {event.gpu}"
        return EventReport(
            event, "failed", f"{fault}. {_exhaustion(ctx, event)}: only a new eventId approval reopens it"
        )
    if event.failure and event.failures == event.forgiven:
        return EventReport(event, "waiting-approval", f"{event.failure}. Its {event.type} needs approval")
    if event.failures:
        return EventReport(event, "failed", f"{event.failure}. Another try needs a new approval")
    doubt = f" ({event.doubt})" if event.doubt else ""
    message = f"{event.reason} on {event.gpu}{doubt}: its {event.type} needs approval"
    return EventReport(event, "waiting-approval", message)
