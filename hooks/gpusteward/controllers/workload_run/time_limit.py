"""A run's time limit. It is worked out from the status alone, so a restart changes nothing."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gpusteward.runtime.kube.objects import Obj, dig, format_time, parse_time


def stored_time(run: Obj, field: str) -> datetime | None:
    moment = dig(run, "status", field)
    return parse_time(moment) if moment else None


@dataclass(frozen=True)
class Clock:
    started: datetime
    paused_for: timedelta = timedelta()
    paused_since: datetime | None = None

    @classmethod
    def of(cls, run: Obj, job_made: datetime) -> "Clock":
        paused_for = timedelta(seconds=dig(run, "status", "pausedSeconds", default=0))
        return cls(stored_time(run, "workloadStartTime") or job_made, paused_for, stored_time(run, "pausedSince"))

    def pause(self, since: datetime) -> "Clock":
        return self if self.paused_since else replace(self, paused_since=max(since, self.started))

    def resume(self, now: datetime) -> "Clock":
        if not self.paused_since:
            return self
        return Clock(self.started, self.paused_for + max(now - self.paused_since, timedelta()))

    def deadline(self, limit: timedelta, unschedulable_since: datetime | None) -> datetime | None:
        """None while only a change can bring the end nearer."""
        spent_at = self.started + self.paused_for + limit
        if not self.paused_since or spent_at <= self.paused_since:
            return spent_at
        # Or a pod that fits no node would wait for ever.
        return unschedulable_since + limit if unschedulable_since else None

    def fields(self) -> Obj:
        return {
            "workloadStartTime": format_time(self.started),
            "pausedSeconds": round(self.paused_for.total_seconds()) or None,
            "pausedSince": self.paused_since and format_time(self.paused_since),
        }
