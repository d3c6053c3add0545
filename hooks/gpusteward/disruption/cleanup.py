"""Releases the nodes of holders whose resource is gone, and of all holders in an uninstall."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from gpusteward.disruption.global_pause import mirror_fleet_pause
from gpusteward.disruption.jobs import Jobs
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.rollout.revisions import RolloutRecord
from gpusteward.disruption.rollout.storage import ROLLOUTS
from gpusteward.disruption.shared_limit import WANTED, Wanted
from gpusteward.disruption.slots import slots_of
from gpusteward.fleet.holds import holders_with_holds, kind_of
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import Snapshot, View
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.base import API_VERSION


@dataclass(frozen=True)
class Holders:
    """The resources of one controller that can hold nodes, and how to release those nodes."""

    kinds: tuple[str, ...]
    # Returns the holders that still manage their own nodes.
    active: Callable[[View], Collection[str]]
    # Releases a holder's nodes. The last argument is whether this is an uninstall. Warnings name what it waits for.
    release_nodes: Callable[[Settings, View, str, datetime, bool], Decision]
    # Returns the holders that have left records other than a hold, a slot or a Job.
    with_records: Callable[[View], Iterable[str]] = lambda view: ()
    # Removes the controller's own old entries from the ledger. Returns when the next one is due.
    expire: Callable[[View, Ledger, datetime], datetime | None] = lambda view, ledger, now: None

    def clean_up(self, settings: Settings, view: View, _key: str, now: datetime) -> Decision:
        gone = self._with_leftovers(settings, view)
        # Another process may already work for a resource that our cache does not show yet.
        for source in (view, Snapshot.uncached(view)):
            gone -= set(self.active(source)) if gone else set()
        decision = _combine(self.release_nodes(settings, view, holder, now, False) for holder in sorted(gone))
        # The command line of 0.2.0 pauses and resumes without the marker.
        mirror_fleet_pause(ledger := Ledger(view, settings.namespace))
        moments = (decision.again_at, self.expire(view, ledger, now), self._expire_rollouts(view, ledger, now))
        again_at = min(filter(None, moments), default=None)
        return replace(decision, actions=decision.actions or ledger.actions(), again_at=again_at)

    def _expire_rollouts(self, view: View, ledger: Ledger, now: datetime) -> datetime | None:
        def is_gone(_id: str, record: RolloutRecord) -> bool:
            kind, _, name = record.holder.partition("/")
            return kind in self.kinds and view.get(Source(Kind(API_VERSION, kind)), name) is None

        return ledger.expire(ROLLOUTS, RolloutRecord, is_gone, now)

    def uninstall(self, settings: Settings, view: View, now: datetime) -> Decision:
        holders = self._with_leftovers(settings, view) | set(self.active(view))
        return _combine(self.release_nodes(settings, view, holder, now, True) for holder in sorted(holders))

    def _with_leftovers(self, settings: Settings, view: View) -> set[str]:
        ledger = Ledger(view, settings.namespace)
        holders = {
            *holders_of_nodes(view, ledger),
            *Jobs(view, settings.operand_namespace).holders(),
            *(entry.holder for entry in ledger.entries(WANTED, Wanted).values()),
            *self.with_records(view),
        }
        return {holder for holder in holders if kind_of(holder) in self.kinds}


def holders_of_nodes(view: View, ledger: Ledger) -> set[str]:
    """The holders that have a hold or a slot."""
    return {*holders_with_holds(view), *(slot.holder for slot in slots_of(ledger).values())}


def _combine(decisions: Iterable[Decision]) -> Decision:
    """Merges the decisions. All have read the same state, so one that writes what another writes waits a round."""
    combined = Decision()
    for decision in decisions:
        is_independent = {action.lane for action in combined.actions}.isdisjoint(
            action.lane for action in decision.actions
        )
        combined = Decision(
            [*combined.actions, *(decision.actions if is_independent else ())],
            min(filter(None, (combined.again_at, decision.again_at)), default=None),
            warnings=[*combined.warnings, *decision.warnings],
            unread={**combined.unread, **decision.unread},
        )
    return combined
