"""In which order, and when, a change reaches the nodes."""

from typing import Annotated, Literal

from pydantic import Field

from gpusteward_render.api.base import Model
from gpusteward_render.api.common import CountOrPercent, Labels, Seconds, Status, Timestamp

MAX_GROUPS = 100
MAX_WAITS = 30
MAX_NAMED = 20

Day = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
TimeOfDay = Annotated[str, Field(pattern=r"^([01][0-9]|2[0-3]):[0-5][0-9]$")]
_LABEL_KEY = r"^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$"
LabelKey = Annotated[str, Field(max_length=317, pattern=_LABEL_KEY)]
WaitSeconds = Annotated[int, Field(ge=0, le=366 * 86400)]
Phase = Literal["Rolling", "Canary", "Soaking", "AwaitingPromotion", "Halted", "Paused", "OutsideWindow", "Finished"]


class Window(Model):
    days: list[Day] = Field(
        [], max_length=7, description="The days on which the maintenance window opens. Empty means every day."
    )
    start: TimeOfDay = Field(description="When the maintenance window opens, as HH:MM.")
    end: TimeOfDay = Field(
        description="When the maintenance window closes, as HH:MM. A time that is not after `start` is on the next day."
    )
    time_zone: str = Field(
        "UTC", max_length=64, description="Time zone of `start` and `end`, as an IANA name such as Europe/Berlin."
    )


class Protect(Model):
    pod_selector: str = Field(
        min_length=1,
        max_length=1024,
        description="Label selector of the protected pods, in the form that `kubectl -l` takes.",
    )
    max_wait_seconds: WaitSeconds = Field(
        0,
        description="How long a group of nodes waits for its protected pods before they are evicted. 0 means no limit.",
    )
    max_waiting: CountOrPercent | None = Field(
        None,
        description="How many of the nodes that wait for protected pods are cordoned, so that no new pods land on "
        "them: a count or a percentage. If unset, maxUnavailable is used.",
    )


class Canary(Model):
    node_selector: Labels = Field(min_length=1, description="Labels of the canary nodes, which get each change first.")
    soak_seconds: Seconds = Field(
        3600, description="How long the canary nodes must stay healthy after the change, before the other nodes get it."
    )
    promote: Literal["Automatic", "Manual"] = Field(
        "Automatic",
        description="With Automatic, the rollout continues after the soak time. With Manual, it also waits for "
        "`gpusteward rollout promote`.",
    )


class Rollout(Model):
    group_by: LabelKey | None = Field(
        None,
        description="Key of a node label, such as a rack label. Nodes with the same value form a group, and one "
        "group finishes before the next starts.",
    )
    protect: Protect | None = Field(
        None,
        description="Workloads that the rollout waits for instead of evicting them. A node that waits for them does "
        "not count against maxUnavailable.",
    )
    canary: Canary | None = Field(
        None,
        description="Canary nodes, which get each change first and must stay healthy before the other nodes get it.",
    )
    maintenance_windows: list[Window] = Field(
        [],
        max_length=32,
        description="Work on a node starts only inside one of these time windows. Empty means at any time.",
    )
    paused: bool = Field(
        False,
        description="Pause the rollout: no further node starts, and nodes that have not been changed yet return to "
        "service.",
    )


class GroupProgress(Model):
    name: str = Field(description="The groupBy label and the value that identify this group of nodes.")
    canary: bool = Field(description="Whether the group's nodes are canaries.")
    done: int = Field(description="How many of the group's nodes have the change.")
    under_way: int = Field(description="How many of the group's nodes are being changed now.")
    waiting: int = Field(description="How many of the group's nodes have not started yet.")
    set_aside: int = Field(description="How many of the group's nodes have failed or are quarantined.")


class Waiting(Model):
    reason: str = Field(description="What these nodes are waiting for.")
    count: int = Field(description="How many nodes are waiting for this reason.")
    nodes: list[str] = Field(description=f"Names of up to {MAX_NAMED} of the nodes that are waiting for this reason.")


class NodesOnVersion(Model):
    name: str = Field(description="The driver's version.")
    count: int = Field(description="How many nodes run it.")
    nodes: list[str] = Field([], description=f"Names of those nodes, if there are at most {MAX_NAMED}.")


class RolloutStatus(Model):
    version: str = Field(
        description="Identifies the change that is being rolled out. A promotion applies to one version."
    )
    version_name: str | None = Field(None, description="That version in words, such as the driver's version.")
    revision: str | None = Field(
        None, description="A digest of what a node gets. Reasons, limits and spelled-out defaults do not change it."
    )
    stable_revision: str | None = Field(
        None,
        description="The last revision that the whole fleet ran. New nodes get it while a later one is on trial, and "
        "a return to it needs no canary.",
    )
    stable_version_name: str | None = Field(None, description="The stable revision in words.")
    drivers: list[NodesOnVersion] | None = Field(
        None, description="While a driver is rolled out: which version the nodes run."
    )
    phase: Phase = Field(description="The current phase of the rollout.")
    message: str | None = Field(
        None,
        description="Why the rollout is in this phase. Also names protected jobs that will have to be interrupted "
        "more than once.",
    )
    started_at: Timestamp | None = Field(
        None, description="When gpusteward first saw the version that is being rolled out."
    )
    soaking_since: Timestamp | None = Field(
        None, description="When the soak time began: all canary nodes had the change and were healthy."
    )
    halted_by: str | None = Field(
        None,
        description="The failure on a canary node that halted the rollout. The halt lasts until the version changes "
        "or a promotion is forced.",
    )
    promoted: bool | None = Field(None, description="Whether this version has passed the canary stage.")
    group: str | None = Field(None, description="The group of nodes that the rollout is working on.")
    group_since: Timestamp | None = Field(
        None, description="When the current group's turn began. protect.maxWaitSeconds counts from this time."
    )
    groups: list[GroupProgress] | None = Field(
        None, description=f"Progress of up to {MAX_GROUPS} groups of nodes, with the finished groups last."
    )
    waits: list[Waiting] | None = Field(
        None, description=f"The nodes that are waiting, grouped by up to {MAX_WAITS} reasons."
    )


class RollingStatus(Status):
    rollout: RolloutStatus | None = Field(None, description="Progress of the rollout across the nodes.")
