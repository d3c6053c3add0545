"""What the end of a try does to its event, and to the node's others."""

from dataclasses import dataclass

from gpusteward.controllers.recovery.context import Context
from gpusteward.controllers.recovery.detection.health import NodeHealth
from gpusteward.controllers.recovery.detection.unverified import after_failure, unverified
from gpusteward.controllers.recovery.escalation.current_step import climbed, next_rung, placed
from gpusteward.controllers.recovery.events import Event, Isolation, Stage
from gpusteward.controllers.recovery.records import Notes
from gpusteward.disruption.drain import is_hung
from gpusteward.disruption.steps import Failed
from gpusteward.fleet.pods import pods_on
from gpusteward.fleet.vendors.table import is_whole_node
from gpusteward.runtime.text import cut, sentence
from gpusteward_render.recovery import VERIFY

_FIRST_BACK_OFF = 60
_LONGEST_BACK_OFF = 1800
_MENDED_KEPT_SECONDS = 86400


@dataclass(frozen=True)
class Outcomes:
    ctx: Context
    health: NodeHealth
    notes: Notes

    def spending(self, event: Event) -> Event:
        """If two people approved, they still meant one reset."""
        covering = self.ctx.approvals.covering(event, self.health.node)
        return event.but(spent=(*event.spent, *(grant.key for grant in covering if not grant.terms.persistent)))

    def done(self, event: Event) -> Event:
        """After a proof alone, the event closes as one whose fault has cleared."""
        event = event.but(doubt="", doubted_in="", failure="", isolation=Isolation.NONE, quarantined=False)
        return event if event.run == VERIFY else event.but(mended=True, until=self.ctx.after(_MENDED_KEPT_SECONDS))

    def failed(self, event: Event, step: str, failed: Failed) -> Event:
        """After a Job, the node stays out of service."""
        has_run = Stage(step).is_committed and not failed.is_cancelled
        if event.run == VERIFY and not has_run:
            return event
        if failed.never_started:
            return self._postponed(event, step, failed)
        nothing = (
            ""
            if has_run
            else ". Nothing was done to the machine"
            if is_whole_node(event.run)
            else ". Nothing was reset"
        )
        back_off = _back_off(event.failures - event.forgiven)
        failure = cut(sentence(failed.why)[:-1], 370) + nothing
        after = event.but(until=self.ctx.after(back_off), failures=event.failures + 1, failure=failure)
        is_unsure = failed.is_inconclusive and step == Stage.RUNNING and is_whole_node(event.run)
        after = after.but(unconfirmed=event.run if is_unsure else "")
        if has_run:
            after = after_failure(after, step, self.notes.boot, self.health.node).but(isolation=Isolation.WANTED)
        if event.run == VERIFY:
            after = after.but(forgiven=event.forgiven + 1)
        elif not failed.is_inconclusive and (has_run or (self._hangs(event, step) and next_rung(event))):
            after = climbed(after, event.type)
        return self._placed(after)

    def sharing(self, other: Event, ended: Event) -> Event:
        """A try on the whole machine was one for each of its faults, or eight lost GPUs would get eight reboots."""
        if other.mended or other.id not in self.notes.others:
            return other
        live = self.ctx.detector.confirm(self.health.node)
        shared = self.spending(other).but(
            run=ended.run, job=ended.job, past_jobs=other.jobs, approval_id=ended.approval_id
        )
        if ended.mended and live and live.is_clear(other) and not other.waits_for_a_person:
            return self.done(shared)
        if ended.run not in other.ladder:
            return other
        if ended.unconfirmed:
            return self._placed(shared.but(unconfirmed=ended.unconfirmed, failure=ended.failure))
        failure = ended.failure or f"It is still there after the {ended.run} for {ended.id}"
        shared = shared.but(failures=other.failures + 1, failure=failure, until=ended.until if ended.failure else None)
        isolation = other.isolation or (Isolation.NONE if other.taken_over else Isolation.WANTED)
        return self._placed(climbed(shared.but(isolation=isolation), ended.run))

    def _postponed(self, event: Event, step: str, failed: Failed) -> Event:
        """A Job that never started is no failure. If it was the verify Job, the node stays out until one has passed."""
        after = event.but(until=self.ctx.after(_back_off(event.tries - 1)), failure=cut(sentence(failed.why)[:-1], 400))
        if step == Stage.VERIFYING:
            after = unverified(after, self.health.node).but(isolation=Isolation.WANTED)
        return self._placed(after)

    def _placed(self, event: Event) -> Event:
        event = placed(self.ctx, event, self.health)
        return self.ctx.barring(event) if self.ctx.is_exhausted(event) else event

    def _hangs(self, event: Event, step: str) -> bool:
        """Whether a process will not die, so that only a rung on the whole machine can get further."""
        if is_whole_node(event.run) or step not in (Stage.DRAINING, Stage.PAUSING, Stage.PAUSING_PLUGIN):
            return False
        pods = pods_on(self.ctx.view, self.health.node.name)
        return step != Stage.DRAINING or any(is_hung(pod, self.ctx.now) for pod in pods)


def _back_off(earlier: int) -> int:
    return int(min(_FIRST_BACK_OFF * 2 ** min(earlier, 10), _LONGEST_BACK_OFF))
