"""What is wrong with one pod, and since when."""

import re
from dataclasses import dataclass
from datetime import datetime

from gpusteward.diagnosis.demand import placement_of
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, format_time, is_deleting, name_of, parse_time, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.text import cut

SCHEDULING_BLOCKED = "WorkloadSchedulingBlocked"
PODS_NOT_READY = "WorkloadPodsNotReady"
MAX_MESSAGE_BYTES = 1024

# A termination message that begins so is meant for everyone.
_FOR_THE_STATUS = re.compile(r"gpusteward: ([ -~]{1,200})")
_STARTING = ("ContainerCreating", "PodInitializing")
_METADATA = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp", "deletionTimestamp", "labels")


def keep_pod(pod: Obj) -> Obj:
    """Leaves what diagnosis reads, and the labels and owners by which a pod is found."""
    status = pod.get("status") or {}
    conditions = [
        pick(condition, "type", "status", "reason", "message", "lastTransitionTime")
        for condition in status.get("conditions") or ()
        if condition.get("type") in ("PodScheduled", "ContainersReady", "Ready")
    ]
    containers = {
        field: [pick(container, "name", "ready", "state", "lastState", "restartCount") for container in status[field]]
        for field in ("initContainerStatuses", "containerStatuses")
        if status.get(field)
    }
    placement = {} if dig(pod, "spec", "nodeName") or "spec" not in pod else placement_of(pod)
    return (
        pick(pod, "apiVersion", "kind")
        | placement
        | {
            "metadata": pick(pod["metadata"], *_METADATA, "ownerReferences"),
            "spec": pick(pod.get("spec"), "nodeName"),
            "status": pick(status, "phase", "reason", "message") | {"conditions": conditions} | containers,
        }
    )


def keep_pod_without_output(pod: Obj) -> Obj:
    """For our own pods, whose troubles are told outside their namespace. Their last words may hold a secret."""

    def silent(state: Obj) -> Obj:
        told = _FOR_THE_STATUS.match(state["terminated"].get("message") or "")
        return dict(merged(state, {"terminated": {"message": told and told[1]}}))

    kept = keep_pod(pod)
    for field in kept["status"].keys() & {"initContainerStatuses", "containerStatuses"}:
        kept["status"][field] = [
            status | {s: silent(status[s]) for s in ("state", "lastState") if dig(status, s, "terminated")}
            for status in kept["status"][field]
        ]
    return kept


def owner_uids(obj: Obj) -> list[str]:
    """An index, of pods by their Job or DaemonSet."""
    return [owner["uid"] for owner in dig(obj, "metadata", "ownerReferences", default=())]


@dataclass(frozen=True)
class Trouble:
    pod: Obj
    reason: str
    # When the pod became unschedulable, or stopped being Ready.
    since: datetime
    # When its grace time began.
    counts_from: datetime
    cause: str

    @property
    def is_running(self) -> bool:
        return bool(dig(self.pod, "status", "phase") == "Running")

    def to_obj(self) -> Obj:
        node = {"node": name} if (name := dig(self.pod, "spec", "nodeName")) else {}
        cause = {"reason": self.reason, "message": cut(self.cause, MAX_MESSAGE_BYTES), "since": format_time(self.since)}
        return {"name": name_of(self.pod)} | node | cause


def is_live(pod: Obj) -> bool:
    return not is_deleting(pod) and dig(pod, "status", "phase") in ("Pending", "Running")


def unschedulable(pod: Obj, now: datetime, episode: datetime | None = None) -> Trouble | None:
    """`episode` is when the pod's workload became unschedulable, if that was earlier."""
    condition = condition_of(pod, "PodScheduled") or {}
    if not is_live(pod) or dig(pod, "spec", "nodeName"):
        return None
    if (condition.get("status"), condition.get("reason")) != ("False", "Unschedulable"):
        return None
    since = _since(pod, condition, now)
    return Trouble(pod, SCHEDULING_BLOCKED, since, min(since, episode or since), condition.get("message") or "no room")


def not_ready(pod: Obj, now: datetime, episode: datetime | None = None, was_stuck: bool = False) -> Trouble | None:
    """None for a pod that is only starting. With `was_stuck`, a restart does not begin a new grace time."""
    condition = condition_of(pod, "ContainersReady") or {}
    if not is_live(pod) or not dig(pod, "spec", "nodeName") or condition.get("status") != "False":
        return None
    since = _since(pod, condition, now)
    starts = []
    for _, container in containers_of(pod):
        if _is_held_up(container) or failure_of(container):
            starts.append(min(since, episode or since))
        elif _is_running_unready(container):
            started = dig(container, "state", "running", "startedAt")
            is_looping = was_stuck and container.get("restartCount")
            # A container that ran well for hours gets its grace time too.
            starts.append(max(parse_time(started), since) if started and not is_looping else since)
    return Trouble(pod, PODS_NOT_READY, since, min(starts), _cause(pod, condition)) if starts else None


def containers_of(pod: Obj) -> list[tuple[str, Obj]]:
    """Each container's status, with what to call it. Init containers come first."""
    return [
        (f"{noun} {container['name']}", container)
        for noun, field in (("init container", "initContainerStatuses"), ("container", "containerStatuses"))
        for container in dig(pod, "status", field, default=())
    ]


def failure_of(container: Obj, state: str = "state") -> str:
    """`exited with code 3 (Error): its last words`, or nothing."""
    ended = dig(container, state, "terminated", default={})
    if not ended.get("exitCode"):
        return ""
    reason = f" ({ended['reason']})" if ended.get("reason") else ""
    return _joined(f"exited with code {ended['exitCode']}{reason}", ended.get("message"))


def _cause(pod: Obj, condition: Obj) -> str:
    containers = containers_of(pod)
    for name, container in containers:
        if _is_held_up(container):
            waiting = container["state"]["waiting"]
            cause = _joined(f"{name} is waiting", waiting["reason"], waiting.get("message"))
            last_failure = failure_of(container, "lastState")
            return f"{cause}; it last {last_failure}" if last_failure else cause
    for name, container in containers:
        if failure := failure_of(container):
            return f"{name} {failure}"
    if dig(pod, "status", "phase") == "Pending":
        running = next(name for name, container in containers if _is_running_unready(container))
        for name, container in containers:
            if reason := dig(container, "state", "waiting", "reason"):
                return f"{name} is waiting: {reason}; {running} is running and not ready"
    return _joined(condition.get("reason"), condition.get("message")) or "its containers are not ready"


def _is_held_up(container: Obj) -> bool:
    return dig(container, "state", "waiting", "reason", default="") not in ("", *_STARTING)


def _is_running_unready(container: Obj) -> bool:
    return dig(container, "state", "running") is not None and not container.get("ready")


def _since(pod: Obj, condition: Obj, now: datetime) -> datetime:
    moment = condition.get("lastTransitionTime") or pod["metadata"].get("creationTimestamp")
    return parse_time(moment) if moment else now


def _joined(*parts: str | None) -> str:
    return ": ".join(part.strip() for part in parts if part)
