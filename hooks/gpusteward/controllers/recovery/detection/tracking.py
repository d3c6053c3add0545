"""Keeps one node's events in step with its faults, and with what a person has done to it."""

from datetime import timedelta

from gpusteward.controllers.recovery.context import Context
from gpusteward.controllers.recovery.detection.health import NodeHealth, is_same_gpu
from gpusteward.controllers.recovery.detection.unverified import lifted_by_a_boot, owes_proof
from gpusteward.controllers.recovery.escalation.current_step import placed
from gpusteward.controllers.recovery.events import Event, Isolation
from gpusteward.controllers.recovery.status.closed import Ending
from gpusteward.fleet.history.repeats import earlier_faults
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import pods_on
from gpusteward.fleet.records import digest
from gpusteward.fleet.vendors.model import Fault, Need
from gpusteward.fleet.vendors.table import REMEDIES
from gpusteward.runtime.kube.objects import dig, format_time

# We may be down, or behind, while a driver pod starts after a boot.
_AFTER_A_BOOT = timedelta(minutes=10)
_INHERITED = ("doubt", "doubted_in", "disproved_in", "isolation", "quarantined", "gpus", "climbed")


def follow(ctx: Context, event: Event, health: NodeHealth) -> tuple[Event | None, Ending | None]:
    """The event or its successor, and why if it has ended. A try that has a Job is judged by its outcome instead."""
    if event.is_committed or event.mended:
        return event, None
    event = lifted_by_a_boot(ctx, event, health.node)
    if (_is_over(ctx, event, health) or has_changed(event, health)) and (live := ctx.detector.confirm(health.node)):
        if _is_over(ctx, event, live):
            return None, Ending("cleared", "its fault has cleared")
        if has_changed(event, live):
            new = open_event(ctx, live, live.faults_of(event)[0], [event])
            new = new.but(
                past_jobs=event.jobs, **{field: getattr(event, field) for field in _INHERITED if getattr(event, field)}
            )
            why = f"its fault is now {new.reason}, which is the event {new.id}"
            return placed(ctx, new, live), Ending("superseded", why)
    sources = {*event.sources, *(fault.source for fault in health.faults_of(event))}
    event = event if len(sources) == len(event.sources) else event.but(sources=tuple(sorted(sources)))
    return placed(ctx, event, health), None


def _is_over(ctx: Context, event: Event, health: NodeHealth) -> bool:
    if event.doubt or event.waits_for_a_person or not health.is_clear(event) or health.is_masked(event):
        return False
    # A monitor forgets its faults in a boot, so the end of that try judges them all.
    hold = hold_of(health.node)
    if owes_proof(ctx, event, health.node) or (hold and hold.disruptive and event.id in hold.notes.get("others", ())):
        return False
    # A Job that has failed may still be at work on the GPU.
    return not event.jobs or ctx.runner.jobs.at_work_on(health.node, confirm=True) not in event.jobs


def has_changed(event: Event, health: NodeHealth) -> bool:
    """A milder fault only hides the one before it, but a GPU that has left survivability mode needs no reflash."""
    first = next(iter(event.ladder), event.type)
    had, faults = REMEDIES[first].need if first in REMEDIES else Need.PERSON, health.faults_of(event)
    return bool(faults) and (faults[0].need > had or (had == Need.REFLASH and faults[0].need == Need.RESET))


def untracked(health: NodeHealth, events: list[Event]) -> list[Fault]:
    """The gravest fault of each GPU that has no open event."""
    found: list[Fault] = []
    for fault in sorted(health.faults, key=lambda fault: -fault.need):
        known: list[Event | Fault] = [*found, *(event for event in events if not event.mended)]
        if not any(is_same_gpu(fault, other) for other in known):
            found.append(fault)
    return found


def open_event(ctx: Context, health: NodeHealth, fault: Fault, before: list[Event]) -> Event:
    """If a person has the node for one of its events from `before`, they have it for this one too."""
    repeats = _repeats(ctx, health.node, before)
    is_taken_over = any(event.taken_over and not event.mended for event in before)
    event = Event(
        id="",
        plan=ctx.name,
        scope=ctx.scope,
        reason=fault.reason,
        opened=format_time(ctx.now),
        sources=tuple(sorted({other.source for other in health.faults_of(fault)})),
        bdf=fault.bdf,
        uuid=fault.uuid,
        serial=fault.serial,
        note=fault.note,
        ladder=fault.ladder,
        taken_over=is_taken_over,
        repeats=repeats,
        isolation=Isolation.WANTED if repeats and not is_taken_over else Isolation.NONE,
    )
    event = placed(ctx, event, health)
    # A fault that returns within the same second meets another version of the plan.
    return event.but(id=event.id_on(health.node, digest(dig(ctx.plan, "metadata", "resourceVersion"), length=4)))


def _repeats(ctx: Context, node: Node, events: list[Event]) -> int:
    if not (rule := ctx.spec.repeats):
        return 0
    since, still_open = ctx.now - timedelta(seconds=rule.within_seconds), {e.id for e in events if not e.mended}
    count = 1 + earlier_faults(ctx.view, node.machine_id, format_time(since), still_open)
    return count if count >= rule.faults else 0


def note_take_over(ctx: Context, events: list[Event], node: Node) -> list[Event]:
    """A person who uncordons an isolated node, or removes our hold, has taken it over."""
    hold = hold_of(node)
    if any(event.step for event in events):
        return [event.but(isolation=Isolation.WANTED) if event.isolation else event for event in events]
    if hold and hold.holder == ctx.runner.holder:
        # While a Job may be at work, the runner cordons the node again.
        is_taken = bool(hold.isolated) and not node.is_cordoned and not ctx.runner.jobs.at_work_on(node)
        is_taken = is_taken and not _may_be_its_drivers_doing(ctx, node)
    else:
        is_taken = any(event.isolation == Isolation.DONE for event in events)
    events = handed_over(ctx, events) if is_taken else events
    # Its GPUs stay in doubt until the person uncordons it.
    is_vouched_for = not node.is_cordoned and not any(event.isolation for event in events)
    return [event.but(doubt="") if event.doubt and is_vouched_for else event for event in events]


def _may_be_its_drivers_doing(ctx: Context, node: Node) -> bool:
    if not ctx.vendor.uncordons_at_start(node):
        return False
    drivers = [pod for pod in pods_on(ctx.view, node.name) if ctx.vendor.driver_gate in pod.spec.selector_keys]
    since = node.ready_changed_at
    has_just_booted = since is not None and ctx.now < since + _AFTER_A_BOOT
    return bool(drivers) and (has_just_booted or not all(pod.is_ready for pod in drivers))


def handed_over(ctx: Context, events: list[Event]) -> list[Event]:
    return [e if e.mended else ctx.barring(e).but(isolation=Isolation.NONE, taken_over=True) for e in events]
