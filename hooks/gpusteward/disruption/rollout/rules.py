"""The rules of a rollout: the field `rollout` of its resource, and the annotation that pauses it."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gpusteward.disruption.windows import check_notice_fits, window_at
from gpusteward.runtime.kube.objects import format_time, parse_time
from gpusteward.runtime.kube.selectors import parse_selector
from gpusteward.runtime.text import cut
from gpusteward_render.api.rollout import Rollout, RolloutStatus


@dataclass(frozen=True)
class RolloutRules:
    policy: Rollout
    # Why nothing may start, even on a node that is not in service.
    paused: str = ""
    # Why no node that is in service may start.
    closed: str = ""
    changes_at: datetime | None = None
    # Why nothing may start, for a cause outside the rollout.
    stopped: str = ""
    # Whether new nodes await the canaries' verdict, so that the rollout is not finished without it.
    needs_verdict: bool = False

    @classmethod
    def of(cls, policy: Rollout, where: str, now: datetime, notice_seconds: int = 0) -> "RolloutRules":
        """Raises InputError for a mistake that the API server cannot detect."""
        parse_selector(policy.protect.pod_selector if policy.protect else "", f"{where}.protect.podSelector")
        is_open, change = window_at(policy.maintenance_windows, now, where)
        check_notice_fits(policy.maintenance_windows, notice_seconds, now, where)
        return cls(
            policy,
            f"the rollout is paused by {where}.paused" if policy.paused else "",
            "" if is_open else f"the next maintenance window opens at {format_time(change or now)}",
            change,
        )

    def with_pause(self, note: str | None) -> "RolloutRules":
        """The rules under the annotation that pauses a rollout, if `note` is its value."""
        is_unchanged = note is None or self.paused
        return (
            self
            if is_unchanged
            else replace(self, paused=f"the rollout is paused ({cut(note or 'no reason given', 120)})")
        )

    def protection_ends_at(self, status: RolloutStatus) -> datetime | None:
        seconds = self.policy.protect.max_wait_seconds if self.policy.protect else 0
        return parse_time(status.group_since) + timedelta(seconds=seconds) if seconds and status.group_since else None
