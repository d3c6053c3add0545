"""Pods that have a node and cannot start."""

from datetime import datetime, timedelta

from gpusteward.diagnosis.events import EventSummary, WarningEvents
from gpusteward.diagnosis.pods import STARTING_REASONS, is_live
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.kube.typed import Condition

# How long a pod must have been creating, for its repeated warnings to count.
SLOW_CREATION = timedelta(minutes=5)
_REFUSALS = ("UnexpectedAdmissionError", "OutOf", "TopologyAffinityError", "SMTAlignmentError", "NodeAffinity")
_VOLUMES = "Look at the volume, Secret or ConfigMap that it names"
_NEXT_STEPS = {
    "FailedPrepareDynamicResources": "Read the log of the DRA driver's pod on that node",
    "FailedCreatePodSandBox": "Look at that node's container runtime and network plugin",
    "NetworkNotReady": "Look at that node's network plugin",
    "FailedCreatePodContainer": "Read the kubelet's log on that node",
    **dict.fromkeys(("FailedMount", "FailedAttachVolume", "FailedMapVolume"), _VOLUMES),
}


def is_refused(pod: Pod) -> bool:
    """Whether the kubelet has refused the pod, which is final."""
    return pod.status.phase == "Failed" and pod.status.reason.startswith(_REFUSALS) and not pod.is_deleting


def placed_at(pod: Pod, now: datetime) -> datetime:
    scheduled, ready = (pod.condition(name) or Condition() for name in ("PodScheduled", "ContainersReady"))
    return scheduled.last_transition_time or pod.created_at or ready.last_transition_time or now


def is_creating(pod: Pod) -> bool:
    reasons = {container.waiting_reason for container in pod.status.all_containers}
    is_placed = is_live(pod) and pod.status.phase == "Pending" and pod.node
    return bool(is_placed) and reasons.issubset(STARTING_REASONS)


def persistent_warning(pod: Pod, events: WarningEvents) -> EventSummary | None:
    """The newest warning that has been repeated and that the kubelet has not got past, or None."""
    repeated = [one for one in events.warnings(pod.uid) if one.reason in _NEXT_STEPS and one.times > 1]
    return repeated[-1] if repeated and not events.has_pulled_image_since(pod.uid, repeated[-1].last_seen) else None


def next_step_after(warning: EventSummary) -> str:
    if "no runtime for" in warning.message or "runtime handler" in warning.message:
        return "That node's container runtime lacks the handler of the pod's RuntimeClass. Look at its toolkit's pod"
    return _NEXT_STEPS[warning.reason]
