"""Pods that were placed and cannot start."""

from datetime import datetime, timedelta

from gpusteward.diagnosis.events import Heard, Said
from gpusteward.diagnosis.pods import containers_of, is_live
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, is_deleting, parse_time, uid_of

# How long a pod must have been creating, for its repeated warnings to count.
LONG = timedelta(minutes=5)
_REFUSALS = ("UnexpectedAdmissionError", "OutOf", "TopologyAffinityError", "SMTAlignmentError", "NodeAffinity")
_VOLUMES = "Look at the volume, Secret or ConfigMap that it names"
_NEXT_STEPS = {
    "FailedPrepareDynamicResources": "Read the log of the DRA driver's pod on that node",
    "FailedCreatePodSandBox": "Look at that node's container runtime and network plugin",
    "NetworkNotReady": "Look at that node's network plugin",
    "FailedCreatePodContainer": "Read that node's kubelet's log",
    **dict.fromkeys(("FailedMount", "FailedAttachVolume", "FailedMapVolume"), _VOLUMES),
}


def is_refused(pod: Obj) -> bool:
    """By the kubelet, and so for good."""
    status = pod.get("status") or {}
    return status.get("phase") == "Failed" and status.get("reason", "").startswith(_REFUSALS) and not is_deleting(pod)


def placed_at(pod: Obj, now: datetime) -> datetime:
    moment = dig(condition_of(pod, "PodScheduled"), "lastTransitionTime") or pod["metadata"].get("creationTimestamp")
    moment = moment or dig(condition_of(pod, "ContainersReady"), "lastTransitionTime")
    return parse_time(moment) if moment else now


def is_creating(pod: Obj) -> bool:
    reasons = {dig(container, "state", "waiting", "reason") for _, container in containers_of(pod)}
    is_placed = is_live(pod) and dig(pod, "status", "phase") == "Pending" and dig(pod, "spec", "nodeName")
    return bool(is_placed) and reasons <= {"ContainerCreating", "PodInitializing"}


def lasting_warning(pod: Obj, heard: Heard) -> Said | None:
    repeated = [said for said in heard.warnings(uid_of(pod)) if said.reason in _NEXT_STEPS and said.times > 1]
    return repeated[-1] if repeated and not heard.has_moved_on(uid_of(pod), repeated[-1].last) else None


def next_step_after(warning: Said) -> str:
    if "no runtime for" in warning.message or "runtime handler" in warning.message:
        return "That node's container runtime lacks the handler of the pod's RuntimeClass. Look at its toolkit's pod"
    return _NEXT_STEPS[warning.reason]
