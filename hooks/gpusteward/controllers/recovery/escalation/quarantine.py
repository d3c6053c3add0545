"""A node with no try under way: quarantined for a fault, isolated while a GPU is known to be broken, or free."""

from dataclasses import dataclass

from gpusteward.controllers.recovery.approvals.limits import Limits
from gpusteward.controllers.recovery.context import Context
from gpusteward.controllers.recovery.detection.health import NodeHealth
from gpusteward.controllers.recovery.detection.tracking import handed_over
from gpusteward.controllers.recovery.events import Event, Isolation
from gpusteward.disruption.node_update import Turn
from gpusteward.fleet.gpu_counts import gpus_of


@dataclass(frozen=True)
class Keeping:
    ctx: Context
    limits: Limits
    health: NodeHealth

    def __call__(self, turn: Turn, events: list[Event]) -> tuple[list[Event], str]:
        """Also says why a node that should be quarantined is not."""
        ctx, refusal = self.ctx, ""
        covered = {event.id for event in events if not event.mended and ctx.covers(event, turn.node)}
        if covered and ctx.spec.quarantine.enable:
            quarantined, refusal = self._quarantine(turn, events, covered)
            if quarantined:
                return quarantined, ""
        else:
            events = [_released(event) if event.id in covered else event for event in events]
        if not (broken := [event for event in events if event.isolation]):
            turn.give_back()
        elif covered.isdisjoint(event.id for event in broken):
            if turn.hold:
                turn.hand_over(_reason(broken))
                return handed_over(ctx, events), ""
        elif (turn.hold or not (self.limits.halt or refusal)) and turn.isolate(_reason(broken)):
            return _with_isolation(events, Isolation.DONE), ""
        return events, refusal

    def before_a_try(self, turn: Turn, event: Event) -> Event:
        """So that a fault that clears during the drain still owes its proof."""
        ctx = self.ctx
        if event.isolation or event.taken_over or not ctx.spec.quarantine.enable:
            return event
        is_full = ctx.runner.admission.why_no_room(turn.node, limits=[ctx.quarantine_limit])
        return event if is_full else event.but(isolation=Isolation.WANTED, quarantined=True)

    def _quarantine(self, turn: Turn, events: list[Event], covered: set[str]) -> tuple[list[Event], str]:
        """No events if the node is not quarantined."""
        ctx = self.ctx
        fresh = [
            e for e in events if e.id in covered and not (e.isolation or e.taken_over) and self.health.faults_of(e)
        ]
        is_broken = any(event.isolation and event.id in covered for event in events)
        if not (fresh or is_broken):
            return [], ""
        limit = None if is_broken and (turn.hold or turn.is_promised) else ctx.quarantine_limit
        if limit:
            breaker = self.limits.breaker and "the breaker has tripped"
            if why := self.limits.stop or breaker or ctx.runner.admission.why_no_room(turn.node, limits=[limit]):
                return [], why
            # This costs requests, so it comes last.
            live = ctx.detector.confirm(self.health.node)
            if not (is_broken or (live and any(map(live.faults_of, fresh)))):
                return [], ""
        gpus = gpus_of(turn.node.capacity, ctx.vendor)
        events = [
            e.but(isolation=Isolation.WANTED, quarantined=True, gpus=e.gpus or gpus) if e in fresh else e
            for e in events
        ]
        if why := turn.quarantine(_reason([event for event in events if event.isolation]), limit):
            return [], why
        return _with_isolation(events, Isolation.DONE if turn.hold else Isolation.WANTED), ""


def why_isolated(event: Event) -> str:
    capped = "the node has used up its attempts and needs a person" if event.capped else ""
    repeats = f"the machine has had {event.repeats} faults of late and needs a person" if event.repeats else ""
    why = ", and ".join(filter(None, (event.failure or event.doubt or event.note, repeats or capped)))
    return f"{event.reason} on {event.gpu} (event {event.id})" + (f": {why}" if why else "")


def _reason(broken: list[Event]) -> str:
    return "; ".join(map(why_isolated, broken))


def _released(event: Event) -> Event:
    """For a plan whose quarantine is off."""
    is_only_quarantined = event.quarantined and not (event.doubt or event.waits_for_a_person or event.climbed)
    return event.but(isolation=Isolation.NONE, quarantined=False) if is_only_quarantined else event


def _with_isolation(events: list[Event], isolation: Isolation) -> list[Event]:
    return [event.but(isolation=isolation) if event.isolation else event for event in events]
