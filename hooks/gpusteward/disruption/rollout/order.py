"""Which of a rollout's nodes start now, which are cordoned to wait, and why the others wait."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from gpusteward.disruption.rollout.canary import update_canary_phase
from gpusteward.disruption.rollout.model import NodeGroup, RolloutFleet, Verdict
from gpusteward.disruption.rollout.rules import RolloutRules
from gpusteward.runtime.kube.objects import format_time
from gpusteward.runtime.text import some_of
from gpusteward_render.api.rollout import RolloutStatus


def admit(rules: RolloutRules, fleet: RolloutFleet, status: RolloutStatus, now: datetime) -> Verdict:
    verdict = Verdict(status)
    verdict.enter("Rolling")
    if rules.policy.canary and not status.promoted:
        update_canary_phase(rules.policy.canary, fleet, verdict, now)
    if not rules.stopped:
        _Pass(rules, fleet, verdict, now).start_ungrouped(fleet.needing_stable)
    if not (fleet.needing_stable or fleet.newcomers or any(group.is_open for group in fleet.groups)):
        verdict.remember(group=None, group_since=None)
        is_undecided = rules.needs_verdict and not verdict.status.promoted and any(g.done for g in fleet.groups)
        if not (is_undecided or any(group.failed for group in fleet.groups)):
            verdict.enter("Finished")
    elif rules.paused or rules.stopped:
        verdict.remember(group_since=None)
        if verdict.status.phase != "Halted":
            verdict.enter("Paused", rules.paused or rules.stopped)
    else:
        _Pass(rules, fleet, verdict, now).run()
    verdict.again_at = min(filter(None, (verdict.again_at, rules.changes_at)), default=None)
    return verdict


@dataclass(frozen=True)
class _Pass:
    rules: RolloutRules
    fleet: RolloutFleet
    verdict: Verdict
    now: datetime

    def run(self) -> None:
        verdict, phase = self.verdict, self.verdict.status.phase
        if phase == "Rolling":
            self.start_ungrouped(self.fleet.newcomers)
        allowed = (g for g in self.fleet.groups if phase == "Rolling" or (phase == "Canary" and g.is_canary))
        if (group := self._current_group([group for group in allowed if group.is_open])) is None:
            verdict.remember(group=None, group_since=None)
            return
        if group.name != verdict.status.group:
            verdict.remember(group=group.name, group_since=None)
        if self.rules.closed:
            verdict.enter("OutsideWindow", self.rules.closed)
        elif others := some_of(other.name for other in self.fleet.groups if other.under_way and other is not group):
            verdict.full = f"nodes of {others} are in progress"
        else:
            since = verdict.status.group_since or format_time(self.now)
            verdict.remember(group_since=since if self.rules.policy.protect else None)
            self._work_on(group)

    def start_ungrouped(self, nodes: Sequence[str]) -> None:
        for node in nodes:
            if jobs := self.fleet.protected.get(node):
                self.verdict.waits[node] = f"waits for the job {some_of(jobs, limit=3)} (no time limit)"
        self._start_each([node for node in nodes if node not in self.verdict.waits])

    def _current_group(self, groups: Sequence[NodeGroup]) -> NodeGroup | None:
        """The group that has begun, or else the group with the smallest share of protected nodes."""

        def rank(group: NodeGroup) -> tuple[bool, bool, bool, float]:
            busy = sum(node in self.fleet.protected for node in group.due) / max(len(group.due), 1)
            return not group.under_way, not group.is_canary, not group.done, busy

        started_group = next((group for group in groups if group.name == self.verdict.status.group), None)
        return started_group or (min(groups, key=rank) if len(groups) > 1 else next(iter(groups), None))

    def _work_on(self, group: NodeGroup) -> None:
        verdict, protected = self.verdict, self.fleet.protected
        self._start_each([node for node in group.due if node not in protected])
        if not (protected or self.fleet.queued):
            return
        nodes_of: dict[str, list[str]] = defaultdict(list)
        end = self.rules.protection_ends_at(verdict.status)
        until = f"until {format_time(end)}" if end else "no time limit"
        for node in (node for node in group.due if node in protected):
            verdict.waits[node] = f"waits for the job {some_of(protected[node], limit=3)} ({until})"
            for job in protected[node]:
                nodes_of[job].append(node)
        if end and nodes_of:
            verdict.notes += self._repeated_interruptions(group, nodes_of)
            if self.now < end:
                verdict.again_at = end
            else:
                self._interrupt(nodes_of)
        self._queue(group, nodes_of)

    def _start_each(self, nodes: Sequence[str]) -> None:
        """Starts nodes while there is room. Cordoned nodes go first, because they cost no capacity."""
        fleet = self.fleet

        def in_order() -> Iterator[str]:
            yield from filter(fleet.is_out, nodes)
            rest = [node for node in nodes if not fleet.is_out(node)]
            # Sorting reads every pod of the cluster, so it is skipped when there is no choice or no room.
            yield from fleet.idle_first(rest) if len(rest) > 1 and not fleet.why_no_room(rest[:1]) else rest

        for node in in_order():
            if full := fleet.why_no_room([node]):
                self.verdict.full = full
                return
            self._start(node)

    def _start(self, node: str) -> None:
        if why_not := self.fleet.objection(node) or self.fleet.start(node):
            self.verdict.waits[node] = why_not
        else:
            self.verdict.waits.pop(node, None)
            self.verdict.started.append(node)

    def _interrupt(self, nodes_of: dict[str, list[str]]) -> None:
        fleet, verdict = self.fleet, self.verdict
        for jobs, nodes in self._waves(nodes_of):
            nodes = [node for node in nodes if node not in verdict.started]
            if not (full := verdict.full or fleet.why_no_room(nodes[:1])):
                objections = {node: why for node in nodes if (why := fleet.objection(node))}
                verdict.waits |= objections
                nodes = [node for node in nodes if node not in objections]
                full = fleet.why_no_room(nodes)
            if not full:
                for node in nodes:
                    self._start(node)
                continue
            # With no work in progress, a wait for more room might never end.
            if not verdict.full and (len(nodes) > fleet.max_at_once or not (verdict.started or fleet.is_making_room())):
                if len(nodes) <= fleet.max_at_once and not fleet.why_no_room(nodes[:1]):
                    verdict.notes.append(f"{jobs} is interrupted more than once, as {full}")
                self._start_each(nodes)
            left = [node for node in nodes if node not in verdict.started]
            verdict.waits |= dict.fromkeys(left, f"waits for room to go with the other nodes of {jobs}")

    def _waves(self, nodes_of: dict[str, list[str]]) -> list[tuple[str, list[str]]]:
        """The waves of jobs to interrupt. Jobs that share a node go together if they fit. Oversized jobs come last."""
        waves, seen = [], set[str]()
        for first in sorted(nodes_of):
            jobs = [] if first in seen else [first]
            seen.add(first)
            for job in jobs:
                sharing = {other for node in nodes_of[job] for other in self.fleet.protected[node]} - seen
                jobs += sorted(sharing)
                seen |= sharing
            nodes = sorted({node for job in jobs for node in nodes_of[job]})
            if len(nodes) > self.fleet.max_at_once:
                waves += [(job, nodes_of[job]) for job in sorted(jobs, key=lambda job: -len(nodes_of[job]))]
            elif nodes:
                waves.append((some_of(jobs, limit=3), nodes))
        return sorted(waves, key=lambda wave: len(wave[1]) > self.fleet.max_at_once)

    def _repeated_interruptions(self, group: NodeGroup, nodes_of: dict[str, list[str]]) -> list[str]:
        fleet = self.fleet
        elsewhere = (node for other in fleet.groups if other is not group for node in other.due)
        spread = {job for node in elsewhere for job in fleet.protected.get(node, ())} & nodes_of.keys()
        large = {job for job, nodes in nodes_of.items() if len(nodes) > fleet.max_at_once}
        causes = {
            f"it has more nodes than the {fleet.max_at_once} that may go at once": large,
            "it spans groups": spread - large,
        }
        return [
            f"{some_of(jobs, limit=3)} may be interrupted more than once, as {why}"
            for why, jobs in causes.items()
            if jobs
        ]

    def _queue(self, group: NodeGroup, nodes_of: dict[str, list[str]]) -> None:
        """Chooses the waiting nodes to cordon, a whole job at a time.

        Such a node stays cordoned until there is room.
        """
        fleet, verdict = self.fleet, self.verdict
        by_job = (node for job in sorted(nodes_of, key=lambda job: (len(nodes_of[job]), job)) for node in nodes_of[job])
        started = set(verdict.started)
        for node in dict.fromkeys((*(node for node in group.due if node in fleet.queued), *by_job)):
            if len(verdict.queue) >= fleet.max_queued:
                return
            if node in started or (fleet.is_out(node) and node not in fleet.queued):
                continue
            if not (any(map(fleet.has_pending_pods, fleet.protected.get(node, ()))) or fleet.objection(node)):
                verdict.queue.append(node)
