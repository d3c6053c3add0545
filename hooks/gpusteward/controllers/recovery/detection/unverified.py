"""Why a GPU may be broken though no fault shows, and what proves that it is not."""

from gpusteward.controllers.recovery.context import Context
from gpusteward.controllers.recovery.detection.health import NodeHealth
from gpusteward.controllers.recovery.events import Event, Isolation, Stage
from gpusteward.disruption.boot_steps import has_booted
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import Node, why_unready
from gpusteward.fleet.vendors.model import DEVICE_TAINT
from gpusteward.fleet.vendors.table import REMEDIES, is_whole_node

# A verify Job lifts this one. The others need a repair, or a new boot first.
_UNVERIFIED = "it has not passed a verify Job"
DOWN = "the node has not been Ready in a new boot"
_INCOMPLETE = "its GPU stack has not come back"
_WIPED = "a restart of the DRA plugin wiped its taint"
_WIPEABLE = "any restart of the DRA plugin wipes its taint"


def after_failure(event: Event, step: str, boot_before: str, node: Node) -> Event:
    """For a try that has changed the node, or a proof."""
    if step in (Stage.PREPARING_VERIFY, Stage.VERIFYING):
        event = event.but(disproved_in=_boot(node))
    if is_whole_node(event.run) and step in (Stage.RUNNING, Stage.BOOTING, Stage.REPLACING):
        return event.but(doubt=DOWN, doubted_in=boot_before)
    if step == Stage.RESTORING:
        return event.but(doubt=_INCOMPLETE, doubted_in=_boot(node))
    return unverified(event, node)


def unverified(event: Event, node: Node) -> Event:
    """For a repair that has run, and that nothing has shown to have helped."""
    if _wipes_taints(event) and DEVICE_TAINT in event.sources:
        return _doubted(event, _WIPEABLE, node)
    return event.but(doubt=event.doubt or (_UNVERIFIED if event.verifies else ""))


def doubting_wiped_taints(events: list[Event], health: NodeHealth) -> list[Event]:
    """The plugin forgets every taint when we pause or restart it, or a reset makes it crash."""
    active = next((event for event in events if event.step and _wipes_taints(event)), None)
    if not active:
        return events
    gates, hold = REMEDIES[active.run].gates, hold_of(health.node)
    is_paused = active.step == Stage.PAUSING_PLUGIN or bool(gates and hold and gates.plugin in hold.labels)

    def is_wiped(event: Event) -> bool:
        is_forgotten = active.is_committed and (restarts_plugin(active) or health.is_clear(event))
        return not event.mended and DEVICE_TAINT in event.sources and (is_paused or (is_forgotten and not event.step))

    return [_doubted(e, _WIPED, health.node).but(isolation=Isolation.WANTED) if is_wiped(e) else e for e in events]


def restarts_plugin(event: Event) -> bool:
    return event.step == Stage.CLEARING and _wipes_taints(event) and DEVICE_TAINT in event.sources


def lifted_by_a_boot(ctx: Context, event: Event, node: Node) -> Event:
    is_new = event.doubted_in and has_booted(node, event.doubted_in) and not why_unready(node)
    if not (event.doubt and is_new and owes_proof(ctx, event, node)):
        return event
    return event.but(doubt=_UNVERIFIED if ctx.spec.verify else "", doubted_in="")


def owes_proof(ctx: Context, event: Event, node: Node) -> bool:
    """Whether its node is ours to check before it returns, whoever has mended it."""
    hold = hold_of(node)
    is_ours = hold is not None and ctx.runner.holder in (hold.holder, hold.heir and hold.heir.holder)
    is_asked = ctx.spec.quarantine.enable or any(map(is_whole_node, event.climbed))
    return is_ours and is_asked and bool(event.isolation) and ctx.covers(event, node)


def is_ripe_for_proof(ctx: Context, event: Event, health: NodeHealth) -> bool:
    is_provable = event.doubt in ("", _UNVERIFIED) and event.disproved_in != _boot(health.node)
    is_gone = health.is_clear(event) and not health.is_masked(event)
    return is_provable and is_gone and not event.waits_for_a_person and owes_proof(ctx, event, health.node)


def _doubted(event: Event, doubt: str, node: Node) -> Event:
    return event.but(doubt=doubt if event.doubt in ("", _UNVERIFIED) else event.doubt, doubted_in=_boot(node))


def _wipes_taints(event: Event) -> bool:
    return event.run in REMEDIES and REMEDIES[event.run].forgetful_plugin is not None


def _boot(node: Node) -> str:
    return node.boot_id or "unknown"
