"""A run's time limit. It is computed from the status alone, so a restart changes nothing."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gpusteward.runtime.kube.objects import Obj, dig, format_time, parse_time


def stored_time(run: Obj, field: str) -> datetime | None:
    moment = dig(run, "status", field)
    return parse_time(moment) if moment else None


@dataclass(frozen=True)
class RunClock:
    started: datetime
    paused_for: timedelta = timedelta()
    paused_since: datetime | None = None

    @classmethod
    def of(cls, run: Obj, job_created_at: datetime) -> "RunClock":
        paused_for = timedelta(seconds=dig(run, "status", "pausedSeconds", default=0))
        return cls(stored_time(run, "workloadStartTime") or job_created_at, paused_for, stored_time(run, "pausedSince"))

    def pause(self, since: datetime) -> "RunClock":
        return self if self.paused_since else replace(self, paused_since=max(since, self.started))

    def resume(self, now: datetime) -> "RunClock":
        if not self.paused_since:
            return self
        return RunClock(self.started, self.paused_for + max(now - self.paused_since, timedelta()))

    def deadline(self, limit: timedelta, unschedulable_since: datetime | None) -> datetime | None:
        """When the limit runs out. None while the Job is suspended and no pod is unschedulable."""
        spent_at = self.started + self.paused_for + limit
        if not self.paused_since or spent_at <= self.paused_since:
            return spent_at
        # Otherwise a pod that fits no node would wait forever.
        return unschedulable_since + limit if unschedulable_since else None

    def fields(self) -> Obj:
        return {
            "workloadStartTime": format_time(self.started),
            "pausedSeconds": round(self.paused_for.total_seconds()) or None,
            "pausedSince": self.paused_since and format_time(self.paused_since),
        }
