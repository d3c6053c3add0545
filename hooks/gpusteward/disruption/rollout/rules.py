"""The rules of a rollout: the field `rollout` of its resource, and the annotations that pause and promote it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from gpusteward.disruption.global_pause import PAUSED
from gpusteward.disruption.windows import check_notice_fits, window_at
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, format_time, parse_time, pick
from gpusteward.runtime.kube.selectors import parse_selector
from gpusteward.runtime.text import cut
from gpusteward_render.api.rollout import Rollout, RolloutStatus

# An annotation, with the version that may go past its canaries.
PROMOTED = "gpusteward.dev/promoted"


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

    @classmethod
    def of(cls, resource: Obj, policy: Rollout, where: str, now: datetime, notice_seconds: int = 0) -> "RolloutRules":
        """Raises InputError for a mistake that the API server cannot detect."""
        parse_selector(policy.protect.pod_selector if policy.protect else "", f"{where}.protect.podSelector")
        is_open, change = window_at(policy.maintenance_windows, now, where)
        check_notice_fits(policy.maintenance_windows, notice_seconds, now, where)
        note = annotations_of(resource).get(PAUSED)
        paused = "" if note is None else f"the rollout is paused ({cut(note or 'no reason given', 120)})"
        return cls(
            policy,
            f"the rollout is paused by {where}.paused" if policy.paused else paused,
            "" if is_open else f"the next maintenance window opens at {format_time(change or now)}",
            change,
        )

    def protection_ends_at(self, status: RolloutStatus) -> datetime | None:
        seconds = self.policy.protect.max_wait_seconds if self.policy.protect else 0
        return parse_time(status.group_since) + timedelta(seconds=seconds) if seconds and status.group_since else None


def stored_status(resource: Obj, version: str, now: datetime) -> RolloutStatus:
    """The stored status of this version. The status of another version is ignored."""
    stored = dig(resource, "status", "rollout", default={})
    fresh = {"version": version, "phase": "Rolling", "startedAt": format_time(now)}
    status = RolloutStatus.from_stored(fresh | stored if stored.get("version") == version else fresh, "status.rollout")
    is_promoted = annotations_of(resource).get(PROMOTED) == version
    return status.model_copy(update={"promoted": True, "halted_by": None}) if is_promoted else status


def final_status(resource: Obj) -> RolloutStatus | None:
    """The status of a finished rollout. It keeps only the canaries' result, for a node that becomes due later."""
    kept = pick(dig(resource, "status", "rollout"), "version", "promoted", "haltedBy")
    return RolloutStatus.from_stored(kept | {"phase": "Finished"}, "status.rollout") if len(kept) > 1 else None
