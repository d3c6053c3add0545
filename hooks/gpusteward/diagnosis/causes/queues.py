"""What Kueue's Workload and the PodGroups of Volcano and KAI say of a job that waits."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from gpusteward.diagnosis.causes.model import Cause, Topic
from gpusteward.fleet.placement import GANGS
from gpusteward.runtime.kube.api_pod import amount_of
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, name_of, parse_time

WORKLOAD = Kind("kueue.x-k8s.io/v1beta2", "Workload")
OLDER_WORKLOADS = ("kueue.x-k8s.io/v1beta1",)
VOLCANO_GROUP, VOLCANO_QUEUE = (Kind("scheduling.volcano.sh/v1beta1", name) for name in ("PodGroup", "Queue"))
KAI_GROUP = Kind("scheduling.run.ai/v2alpha2", "PodGroup")
GROUP_NAMED_BY = dict(zip(GANGS, (VOLCANO_GROUP, KAI_GROUP), strict=True))

_NEVER_ADMITTED = ("Inadmissible", "Misconfigured", "Suspended", "ExceedsMaxQuota", "NoMatchingFlavor")
# Before Kueue 0.19 the reason is `Pending` either way. The message has a part for each flavor.
_NEVER_WORDS = (
    "> maximum capacity",
    "unavailable in ClusterQueue",
    "untolerated taint",
    "doesn't match",
    "is inactive",
)
_TURN_WORDS = ("insufficient unused quota", "Pending the preemption", "allow to fit", "allows to fit")


class Outlook(Enum):
    NEVER = auto()
    ITS_TURN = auto()
    # A person holds it back.
    HELD = auto()
    # The queue has let it through, and its pods do not all fit.
    NO_ROOM = auto()


@dataclass(frozen=True)
class Wait:
    outlook: Outlook
    message: str
    since: str | None = None
    next_step: str = ""

    def as_cause(self, now: datetime) -> Cause:
        since, is_stuck = (
            parse_time(self.since) if self.since else now,
            self.outlook in (Outlook.NEVER, Outlook.NO_ROOM),
        )
        return Cause(Topic.QUEUE, self.message, since, is_stuck, next_step=self.next_step)


# Given its name: a Volcano queue, an empty one if there is none, and None if that cannot be known.
Queues = Callable[[str], Obj | None]


def wait_of(obj: Obj, queues: Queues = lambda name: None) -> Wait | None:
    """None if it holds nothing up."""
    group = Kind.of(obj).group
    return (
        _of_kueue(obj)
        if group == WORKLOAD.group
        else _of_kai(obj)
        if group == KAI_GROUP.group
        else _of_volcano(obj, queues)
    )


def _holds(obj: Obj, condition: str) -> Obj:
    found = condition_of(obj, condition) or {}
    return found if found.get("status") == "True" else {}


def _of_kueue(workload: Obj) -> Wait | None:
    evicted, quota = _holds(workload, "Evicted"), condition_of(workload, "QuotaReserved") or {}
    is_active = dig(workload, "spec", "active", default=True)
    if _holds(workload, "Finished") or (_holds(workload, "Admitted") and is_active and not evicted):
        return None
    queue, namespace = dig(workload, "spec", "queueName", default=""), workload["metadata"]["namespace"]
    checks = [
        check for check in dig(workload, "status", "admissionChecks", default=()) if check.get("state") != "Ready"
    ]
    of_checks = "; ".join(
        f"the admission check {c.get('name')} is {c.get('state')}: {c.get('message', '')}".removesuffix(": ")
        for c in checks
    )
    back_at = dig(workload, "status", "requeueState", "requeueAt")
    past = f"it was evicted ({evicted.get('reason')}: {evicted.get('message', '')})" * bool(evicted)
    past += f", and backs off until {back_at}" * bool(evicted and back_at and is_active)
    since = (evicted or quota).get("lastTransitionTime") or workload["metadata"].get("creationTimestamp")

    def wait(outlook: Outlook, why: str, next_step: str = "") -> Wait:
        told = "; ".join(dict.fromkeys(filter(None, (why, past))))
        return Wait(
            outlook, f"Kueue's Workload {name_of(workload)}, in the queue {queue or '(none)'}: {told}", since, next_step
        )

    revive = f"Mend that, then set spec.active to true: kubectl edit workload {name_of(workload)} -n {namespace}"
    if any(check.get("state") == "Rejected" for check in checks):
        return wait(Outlook.NEVER, of_checks, revive)
    if not is_active:
        is_kueues_doing = "DueTo" in evicted.get("reason", "") or "due to" in evicted.get("message", "")
        return (
            wait(Outlook.NEVER, "it is deactivated", revive)
            if is_kueues_doing
            else wait(Outlook.HELD, "it is deactivated")
        )
    if quota.get("status") == "True":
        return wait(
            Outlook.ITS_TURN, of_checks or dig(condition_of(workload, "Admitted"), "message") or "it has its quota"
        )
    reason, message = quota.get("reason", ""), quota.get("message") or "Kueue has not looked at it yet"
    is_hopeless = any(words in message for words in _NEVER_WORDS) and not any(words in message for words in _TURN_WORDS)
    if reason in _NEVER_ADMITTED or (reason == "Pending" and is_hopeless and not evicted):
        return wait(
            Outlook.NEVER,
            message,
            f"Name another queue, or have this one mended: kubectl get localqueues -n {namespace} -o wide",
        )
    return wait(Outlook.HELD if reason == "OnHold" else Outlook.ITS_TURN, message)


def _of_volcano(group: Obj, queues: Queues) -> Wait | None:
    """Its condition Unschedulable stays long after it has been placed."""
    phase, refusal = dig(group, "status", "phase") or "Pending", _holds(group, "Unschedulable")
    name = dig(group, "spec", "queue") or "default"
    if phase not in ("Pending", "Inqueue", "Unknown") or (phase != "Pending" and not refusal):
        return None
    since = refusal.get("lastTransitionTime") or group["metadata"].get("creationTimestamp")
    about, said = f"Volcano's PodGroup {name_of(group)}, in the queue {name}", refusal.get("message", "")
    if (queue := queues(name)) is not None and (never := _why_never_in(queue, group)):
        told = "; ".join(filter(None, (never, said)))
        return Wait(Outlook.NEVER, f"{about}: {told}", since, "Name another queue, or have this one mended")
    outlook = Outlook.ITS_TURN if phase == "Pending" else Outlook.NO_ROOM
    return Wait(outlook, f"{about}: {said or 'the queue has not let it in yet'}", since)


def _why_never_in(queue: Obj, group: Obj) -> str:
    if not queue:
        return "there is no such queue"
    if (state := dig(queue, "status", "state")) in ("Closed", "Closing") and dig(group, "status", "phase") != "Inqueue":
        return f"the queue is {state}"
    return _excess(dig(group, "spec", "minResources", default={}), dig(queue, "spec", "capability", default={}))


def _of_kai(group: Obj) -> Wait | None:
    conditions = dig(group, "status", "schedulingConditions", default=())
    refusal = next((c for c in reversed(conditions) if c.get("type") == "UnschedulableOnNodePool"), None)
    if not refusal or refusal.get("status") == "False":
        return None
    reasons = refusal.get("reasons") or [refusal]
    message = (
        f"KAI's PodGroup {name_of(group)}: {'; '.join(one.get('message') or one.get('reason', '') for one in reasons)}"
    )
    since, words = refusal.get("lastTransitionTime"), {one.get("reason") for one in reasons}
    if "QueueDoesNotExist" in words or any(map(_is_past_any_quota, reasons)):
        return Wait(
            Outlook.NEVER,
            message,
            since,
            "Name another queue in the label kai.scheduler/queue, or have this one mended",
        )
    return Wait(
        Outlook.ITS_TURN if words & {"OverLimit", "NonPreemptibleOverQuota"} else Outlook.NO_ROOM, message, since
    )


def _is_past_any_quota(reason: Obj) -> bool:
    parts = {
        "OverLimit": ("podGroupRequestedResources", "queueResourceLimits"),
        "NonPreemptibleOverQuota": ("podGroupRequestedNonPreemptibleResources", "queueDeservedResources"),
    }.get(reason.get("reason", ""), ("", ""))
    asked, most = (dig(reason, "details", "queueDetails", part, default={}) for part in parts)
    return bool(_excess(asked, most))


def _excess(asked: Obj, most: Obj) -> str:
    """A negative amount is no limit."""
    over = (name for name in asked.keys() & most.keys() if 0 <= amount_of(most[name]) < amount_of(asked[name]))
    return "; ".join(f"it needs {asked[name]} of {name}, and the queue allows {most[name]}" for name in sorted(over))
