"""Which rung of its ladder an event stands on."""

from datetime import datetime, timedelta

from gpusteward.controllers.recovery.context import Context
from gpusteward.controllers.recovery.detection.health import NodeHealth
from gpusteward.controllers.recovery.detection.unverified import DOWN
from gpusteward.controllers.recovery.events import Event
from gpusteward.fleet.nodes import Node, why_unready
from gpusteward.fleet.vendors.table import REMEDIES
from gpusteward.runtime.kube.objects import parse_time


def placed(ctx: Context, event: Event, health: NodeHealth) -> Event:
    """With the ladder that the plan has for it now, and on the lowest rung that is left and can run."""
    if fault := next((fault for fault in health.faults_of(event) if fault.reason == event.reason), None):
        event = event.but(ladder=fault.ladder, note=fault.note, serial=fault.serial or event.serial)
    else:
        known = (name for name in event.ladder or (event.type,) if name in REMEDIES)
        event = event.but(ladder=tuple(name for name in known if REMEDIES[name].is_configured(ctx.spec)))
    left = _rungs_left(event)
    fencing = [name for name in left if REMEDIES[name].fences]
    if fencing and _is_beyond_its_kubelet(ctx, event, health.node):
        left = fencing
    return event.but(type=next(iter(left or event.ladder[-1:]), ""))


def climbed(event: Event, rung: str) -> Event:
    """After that rung has not helped. The next has retries of its own."""
    event = event.but(climbed=tuple(dict.fromkeys((*event.climbed, rung))))
    return event.but(forgiven=event.failures) if _rungs_left(event) else event


def next_rung(event: Event) -> str:
    return next(iter(_rungs_left(event.but(climbed=(*event.climbed, event.type)))), "")


def has_just_climbed(event: Event) -> bool:
    return bool(event.climbed) and event.type not in event.climbed and event.failures == event.forgiven


def patience_ends(ctx: Context, event: Event, node: Node) -> datetime | None:
    """Until when a node that is not Ready may still come back by itself. None once that is over."""
    since = node.ready_changed_at or parse_time(event.opened)
    end = since + timedelta(seconds=ctx.spec.not_ready_seconds)
    if event.doubt == DOWN or ctx.now >= end:
        return None
    ctx.runner.wake_at(end)
    return end


def _rungs_left(event: Event) -> list[str]:
    passed = (position + 1 for position, name in enumerate(event.ladder) if name in event.climbed)
    return list(event.ladder[max(passed, default=0) :])


def _is_beyond_its_kubelet(ctx: Context, event: Event, node: Node) -> bool:
    if why_unready(node):
        return patience_ends(ctx, event, node) is None
    if not (event.jobs and ctx.runner.jobs.at_work_on(node) in event.jobs):
        return False
    # Its failed Job has had the back-off in which to stop.
    ctx.runner.wake_at(event.until)
    return ctx.now >= (event.until or ctx.now)
