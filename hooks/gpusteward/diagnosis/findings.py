"""Which of a workload's pods are stuck, and since when."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gpusteward.diagnosis.pods import (
    MAX_MESSAGE_BYTES,
    SCHEDULING_BLOCKED,
    PodProblem,
    is_live,
    not_ready,
    pod_and_node,
    unschedulable,
)
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.text import cut

DEFAULT_GRACE = timedelta(seconds=300)


@dataclass(frozen=True)
class Episodes:
    """Since when, without a break, some pod of the workload has been unschedulable, or not Ready."""

    unschedulable: datetime | None = None
    not_ready: datetime | None = None


@dataclass(frozen=True)
class Blocked:
    reason: str
    message: str
    since: datetime


@dataclass(frozen=True)
class Diagnosis:
    # The pods past their grace period: the unschedulable first, then by name.
    stuck: Sequence[PodProblem]
    live_pods: int
    episodes: Episodes
    # When the next pod's grace period runs out.
    again_at: datetime | None

    @property
    def blocked(self) -> Blocked | None:
        return Blocked(self.stuck[0].reason, self.message, self.stuck[0].since) if self.stuck else None

    @property
    def message(self) -> str:
        first = self.stuck[0]
        alike = sum(problem.reason == first.reason for problem in self.stuck)
        state = "unschedulable" if first.reason == SCHEDULING_BLOCKED else "not Ready"
        # The count comes before the cause, so that cutting a long cause never loses it.
        message = f"{pod_and_node(first.pod)} ({alike} of {self.live_pods} pods {state}): {first.cause}"
        return cut(message, MAX_MESSAGE_BYTES)

    def with_probe_failures(self, by_uid: Mapping[str, str]) -> "Diagnosis":
        """A copy in which the last probe failure of each Running pod replaces its cause."""
        stuck = [
            replace(problem, cause=text, container=None)
            if problem.is_running and (text := by_uid.get(problem.pod.uid))
            else problem
            for problem in self.stuck
        ]
        return replace(self, stuck=stuck)


def diagnose(
    pods: Iterable[Pod],
    now: datetime,
    grace: timedelta = DEFAULT_GRACE,
    episodes: Episodes | None = None,
    stuck_uids: Collection[str] = (),
) -> Diagnosis:
    """Finds the stuck pods. `episodes` and `stuck_uids` come from the last diagnosis, if the caller stores it."""
    before = episodes or Episodes()
    live = sorted(filter(is_live, pods), key=lambda pod: pod.name)
    unscheduled = [problem for pod in live if (problem := unschedulable(pod, now, before.unschedulable))]
    unready = [problem for pod in live if (problem := not_ready(pod, now, before.not_ready, pod.uid in stuck_uids))]
    # A node's clock may be ahead of ours.
    due = [(problem, problem.counts_from + grace if grace else now) for problem in (*unscheduled, *unready)]
    return Diagnosis(
        stuck=[problem for problem, moment in due if moment <= now],
        live_pods=len(live),
        episodes=Episodes(_start(unscheduled, before.unschedulable), _start(unready, before.not_ready)),
        again_at=min((moment for _, moment in due if moment > now), default=None),
    )


def _start(problems: Sequence[PodProblem], known: datetime | None) -> datetime | None:
    return (known or min(problem.since for problem in problems)) if problems else None
