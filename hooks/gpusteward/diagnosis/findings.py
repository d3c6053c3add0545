"""The verdict on a workload's pods."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gpusteward.diagnosis.pods import MAX_MESSAGE_BYTES, SCHEDULING_BLOCKED, Trouble, is_live, not_ready, unschedulable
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
    # The pods past their grace time: the unschedulable first, then by name.
    stuck: Sequence[Trouble]
    live_pods: int
    episodes: Episodes
    # When the next pod's grace time runs out.
    again_at: datetime | None

    @property
    def blocked(self) -> Blocked | None:
        return Blocked(self.stuck[0].reason, self.message, self.stuck[0].since) if self.stuck else None

    @property
    def message(self) -> str:
        first = self.stuck[0]
        alike = sum(trouble.reason == first.reason for trouble in self.stuck)
        state = "unschedulable" if first.reason == SCHEDULING_BLOCKED else "not Ready"
        node = first.pod.node
        subject = f"pod {first.pod.name}{f' on {node}' if node else ''}"
        # The count stands before the cause, so that cutting a long cause never loses it.
        message = f"{subject} ({alike} of {self.live_pods} pods {state}): {first.cause}"
        return cut(message, MAX_MESSAGE_BYTES)

    def with_probe_failures(self, by_uid: Mapping[str, str]) -> "Diagnosis":
        """For a Running pod, what its probe last said takes the place of the cause."""
        stuck = [
            replace(trouble, cause=by_uid.get(trouble.pod.uid) or trouble.cause) if trouble.is_running else trouble
            for trouble in self.stuck
        ]
        return replace(self, stuck=stuck)


def diagnose(
    pods: Iterable[Pod],
    now: datetime,
    grace: timedelta = DEFAULT_GRACE,
    episodes: Episodes | None = None,
    stuck_uids: Collection[str] = (),
) -> Diagnosis:
    """`episodes` and `stuck_uids` are from the last diagnosis, for a caller that stores it."""
    before = episodes or Episodes()
    live = sorted(filter(is_live, pods), key=lambda pod: pod.name)
    unplaced = [trouble for pod in live if (trouble := unschedulable(pod, now, before.unschedulable))]
    unready = [trouble for pod in live if (trouble := not_ready(pod, now, before.not_ready, pod.uid in stuck_uids))]
    # A node's clock may be ahead of ours.
    due = [(trouble, trouble.counts_from + grace if grace else now) for trouble in (*unplaced, *unready)]
    return Diagnosis(
        stuck=[trouble for trouble, moment in due if moment <= now],
        live_pods=len(live),
        episodes=Episodes(_start(unplaced, before.unschedulable), _start(unready, before.not_ready)),
        again_at=min((moment for _, moment in due if moment > now), default=None),
    )


def _start(troubles: Sequence[Trouble], known: datetime | None) -> datetime | None:
    return (known or min(trouble.since for trouble in troubles)) if troubles else None
