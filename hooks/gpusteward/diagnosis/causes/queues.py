"""Why a job waits in a queue, according to Kueue's Workload or the PodGroup of Volcano or KAI."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from gpusteward.diagnosis.causes.model import Cause, Topic
from gpusteward.diagnosis.pods import colon_joined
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
_NEVER_PHRASES = (
    "> maximum capacity",
    "unavailable in ClusterQueue",
    "untolerated taint",
    "doesn't match",
    "is inactive",
)
_QUEUED_PHRASES = ("insufficient unused quota", "Pending the preemption", "allow to fit", "allows to fit")


class Outlook(Enum):
    # The queue will not let the job run until someone changes the queue or the job.
    NEVER = auto()
    # The job waits for its turn.
    QUEUED = auto()
    # A user has suspended or deactivated the job.
    SUSPENDED = auto()
    # The queue has admitted the job, and its pods do not all fit.
    NO_ROOM = auto()


@dataclass(frozen=True)
class QueueWait:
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


# Given a name, returns that Volcano queue: an empty dict if there is none, and None if queues cannot be read.
Queues = Callable[[str], Obj | None]


def wait_of(obj: Obj, queues: Queues = lambda name: None) -> QueueWait | None:
    """What a Workload or PodGroup waits for, or None if it is not waiting."""
    group = Kind.of(obj).group
    if group == WORKLOAD.group:
        return _of_kueue(obj)
    return _of_kai(obj) if group == KAI_GROUP.group else _of_volcano(obj, queues)


def _true_condition(obj: Obj, condition: str) -> Obj:
    found = condition_of(obj, condition) or {}
    return found if found.get("status") == "True" else {}


def _of_kueue(workload: Obj) -> QueueWait | None:
    evicted, quota = _true_condition(workload, "Evicted"), condition_of(workload, "QuotaReserved") or {}
    is_active = dig(workload, "spec", "active", default=True)
    if _true_condition(workload, "Finished") or (_true_condition(workload, "Admitted") and is_active and not evicted):
        return None
    queue, namespace = dig(workload, "spec", "queueName", default=""), workload["metadata"]["namespace"]
    checks = [
        check for check in dig(workload, "status", "admissionChecks", default=()) if check.get("state") != "Ready"
    ]
    of_checks = "; ".join(
        colon_joined(f"the admission check {c.get('name')} is {c.get('state')}", c.get("message", "")) for c in checks
    )
    back_at = dig(workload, "status", "requeueState", "requeueAt")
    eviction = f"it was evicted ({evicted.get('reason')}: {evicted.get('message', '')})" if evicted else ""
    if evicted and back_at and is_active:
        eviction += f", and backs off until {back_at}"
    since = (evicted or quota).get("lastTransitionTime") or workload["metadata"].get("creationTimestamp")

    def wait(outlook: Outlook, why: str, next_step: str = "") -> QueueWait:
        text = "; ".join(dict.fromkeys(filter(None, (why, eviction))))
        return QueueWait(
            outlook, f"Kueue's Workload {name_of(workload)}, in the queue {queue or '(none)'}: {text}", since, next_step
        )

    reactivate = f"Fix that, then set spec.active to true: kubectl edit workload {name_of(workload)} -n {namespace}"
    if any(check.get("state") == "Rejected" for check in checks):
        return wait(Outlook.NEVER, of_checks, reactivate)
    if not is_active:
        was_by_kueue = "DueTo" in evicted.get("reason", "") or "due to" in evicted.get("message", "")
        return (
            wait(Outlook.NEVER, "it is deactivated", reactivate)
            if was_by_kueue
            else wait(Outlook.SUSPENDED, "it is deactivated")
        )
    if quota.get("status") == "True":
        return wait(
            Outlook.QUEUED, of_checks or dig(condition_of(workload, "Admitted"), "message") or "it has its quota"
        )
    reason, message = quota.get("reason", ""), quota.get("message") or "Kueue has not looked at it yet"
    is_permanent = any(phrase in message for phrase in _NEVER_PHRASES) and not any(
        phrase in message for phrase in _QUEUED_PHRASES
    )
    if reason in _NEVER_ADMITTED or (reason == "Pending" and is_permanent and not evicted):
        return wait(
            Outlook.NEVER,
            message,
            f"Name another queue, or have this one fixed: kubectl get localqueues -n {namespace} -o wide",
        )
    return wait(Outlook.SUSPENDED if reason == "OnHold" else Outlook.QUEUED, message)


def _of_volcano(group: Obj, queues: Queues) -> QueueWait | None:
    """The phase decides, because the condition Unschedulable stays long after the group has been scheduled."""
    phase, refusal = dig(group, "status", "phase") or "Pending", _true_condition(group, "Unschedulable")
    name = dig(group, "spec", "queue") or "default"
    if phase not in ("Pending", "Inqueue", "Unknown") or (phase != "Pending" and not refusal):
        return None
    since = refusal.get("lastTransitionTime") or group["metadata"].get("creationTimestamp")
    about, refusal_message = f"Volcano's PodGroup {name_of(group)}, in the queue {name}", refusal.get("message", "")
    if (queue := queues(name)) is not None and (never := _why_never_in(queue, group)):
        text = "; ".join(filter(None, (never, refusal_message)))
        return QueueWait(Outlook.NEVER, f"{about}: {text}", since, "Name another queue, or have this one fixed")
    outlook = Outlook.QUEUED if phase == "Pending" else Outlook.NO_ROOM
    return QueueWait(outlook, f"{about}: {refusal_message or 'the queue has not let it in yet'}", since)


def _why_never_in(queue: Obj, group: Obj) -> str:
    if not queue:
        return "there is no such queue"
    if (state := dig(queue, "status", "state")) in ("Closed", "Closing") and dig(group, "status", "phase") != "Inqueue":
        return f"the queue is {state}"
    return _excess(dig(group, "spec", "minResources", default={}), dig(queue, "spec", "capability", default={}))


def _of_kai(group: Obj) -> QueueWait | None:
    conditions = dig(group, "status", "schedulingConditions", default=())
    refusal = next((c for c in reversed(conditions) if c.get("type") == "UnschedulableOnNodePool"), None)
    if not refusal or refusal.get("status") == "False":
        return None
    reasons = refusal.get("reasons") or [refusal]
    message = (
        f"KAI's PodGroup {name_of(group)}: {'; '.join(one.get('message') or one.get('reason', '') for one in reasons)}"
    )
    since, reason_names = refusal.get("lastTransitionTime"), {one.get("reason") for one in reasons}
    if "QueueDoesNotExist" in reason_names or any(map(_exceeds_the_whole_quota, reasons)):
        return QueueWait(
            Outlook.NEVER,
            message,
            since,
            "Name another queue in the label kai.scheduler/queue, or have this one fixed",
        )
    return QueueWait(
        Outlook.QUEUED if reason_names & {"OverLimit", "NonPreemptibleOverQuota"} else Outlook.NO_ROOM, message, since
    )


def _exceeds_the_whole_quota(reason: Obj) -> bool:
    parts = {
        "OverLimit": ("podGroupRequestedResources", "queueResourceLimits"),
        "NonPreemptibleOverQuota": ("podGroupRequestedNonPreemptibleResources", "queueDeservedResources"),
    }.get(reason.get("reason", ""), ("", ""))
    asked, most = (dig(reason, "details", "queueDetails", part, default={}) for part in parts)
    return bool(_excess(asked, most))


def _excess(asked: Obj, most: Obj) -> str:
    """A phrase for each request that is over its limit. A negative limit means none."""
    over = (name for name in asked.keys() & most.keys() if 0 <= amount_of(most[name]) < amount_of(asked[name]))
    return "; ".join(f"it needs {asked[name]} of {name}, and the queue allows {most[name]}" for name in sorted(over))
