"""Whether a Job has started a container, and why it has not."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from gpusteward.diagnosis.events import creation_refusal, newest_warning
from gpusteward.diagnosis.findings import diagnose
from gpusteward.diagnosis.jobs import ending_of, last_failure
from gpusteward.diagnosis.queueing import MANAGED_LABEL, QUEUE_LABEL, exclusion, has_workload, who_suspended
from gpusteward.diagnosis.refusal_advice import with_advice
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, dig, labels_of

# A stuck pod changes only a message, so the grace period can be short.
GRACE = timedelta(seconds=3)
# For a pod that shows no error, and may only be pulling a large image.
_SLOW = timedelta(seconds=60)
_NO_POD = "it has no pod"
# Values of `StartObstacle.lookup`, which callers store.
_OF_THE_QUEUE, _OF_THE_JOB = "queue", "job"


def has_started(pod: Pod) -> bool:
    """Whether a container of the pod has ever run.

    When a pod is deleted, the kubelet gives a container that never started the reason ContainerStatusUnknown.
    """
    states = (state for c in pod.status.all_containers for state in (c.state, c.last_state))
    return pod.status.phase in ("Running", "Succeeded") or any(
        state.running or (state.terminated and state.terminated.reason != "ContainerStatusUnknown") for state in states
    )


def has_certainly_not_started(job: Obj, pods: Sequence[Pod]) -> bool:
    """False if a pod of the Job has started, or if a pod is gone and may have started."""
    status, ending = job.get("status") or {}, ending_of(job, include_failure_target=True)
    refused = [pod for pod in pods if _failed_before_any_container(pod)]
    failed = status.get("failed", 0) + len(dig(status, "uncountedTerminatedPods", "failed", default=()))
    if any(map(has_started, pods)) or status.get("succeeded") or status.get("ready") or failed > len(refused):
        return False
    if not ending:
        return True
    had_no_pod = ending.reason == "DeadlineExceeded" and not (status.get("active") or status.get("terminating"))
    return len(refused) == len(pods) and (bool(refused) or had_no_pod)


class StartObstacle(NamedTuple):
    # Empty if no cause is known yet.
    cause: str = ""
    again_at: datetime | None = None
    # Which list of Events gave the cause, if any. The caller passes both back, to save that list the next time.
    lookup: str = ""


def obstacle_of(
    view: View, job: Obj, pods: Sequence[Pod], since: datetime, now: datetime, known: str = "", known_lookup: str = ""
) -> StartObstacle:
    """Why a Job that was allowed to start at `since` is not running.

    `known` and `known_lookup` are the `cause` and `lookup` of the last answer.
    """
    namespace = job["metadata"]["namespace"]
    if any(map(_failed_before_any_container, pods)):
        return StartObstacle(f"the kubelet refused {last_failure(pods)}")
    if now < since + GRACE:
        return StartObstacle(again_at=since + GRACE)
    if dig(job, "spec", "suspend"):
        if known and known_lookup == _OF_THE_QUEUE:
            return StartObstacle(known, lookup=_OF_THE_QUEUE)
        is_kueues = QUEUE_LABEL in labels_of(job) or has_workload(view, job)
        cause = f"{who_suspended(job, is_kueues=is_kueues)}. {exclusion(namespace)}"
        # Kueue's Event may still come, so only its presence is final.
        return StartObstacle(cause, lookup=_OF_THE_QUEUE if is_kueues else "")
    if not pods and dig(job, "status", "active"):
        # The cache of pods is behind.
        return StartObstacle()
    if not pods:
        # Only an Event says why a pod was refused, and Events are not watched.
        if known and known_lookup == _OF_THE_JOB:
            return StartObstacle(known, lookup=_OF_THE_JOB)
        refusal = with_advice(creation_refusal(view, job), namespace)
        return (
            StartObstacle(f"{_NO_POD}: {refusal}", lookup=_OF_THE_JOB)
            if refusal
            else StartObstacle(_NO_POD, now + GRACE)
        )
    pod = pods[-1]
    if pod.is_gated:
        if MANAGED_LABEL in pod.labels:
            return StartObstacle(f"Kueue has put a scheduling gate on pod {pod.name}. {exclusion(namespace)}")
        return StartObstacle(f"another controller has put a scheduling gate on pod {pod.name}")
    if (diagnosis := diagnose(pods, now, GRACE)).blocked:
        return StartObstacle(diagnosis.blocked.message)
    if diagnosis.again_at or now < since + _SLOW:
        return StartObstacle(again_at=diagnosis.again_at or since + _SLOW)
    if not pod.node:
        return StartObstacle(f"no scheduler has looked at pod {pod.name}")
    lookup = f"pod/{pod.name}"
    if known and known_lookup == lookup:
        return StartObstacle(known, lookup=lookup)
    if warning := newest_warning(view, pod.identity()):
        return StartObstacle(f"pod {pod.name}: {warning}", lookup=lookup)
    return StartObstacle(again_at=now + _SLOW)


def _failed_before_any_container(pod: Pod) -> bool:
    """Whether the kubelet refused the pod. It then gives the pod a reason, and no container has run."""
    is_failed = pod.status.phase == "Failed" and bool(pod.status.reason)
    return is_failed and not any(c.state.running or c.state.terminated for c in pod.status.all_containers)
