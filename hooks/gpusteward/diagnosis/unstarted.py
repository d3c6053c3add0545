"""Whether a Job has started a container, and what keeps it from doing so."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from gpusteward.diagnosis.admission import with_advice
from gpusteward.diagnosis.events import creation_refusal, newest_warning
from gpusteward.diagnosis.findings import diagnose
from gpusteward.diagnosis.jobs import ending_of, last_failure
from gpusteward.diagnosis.queueing import MANAGED_LABEL, exclusion, why_suspended
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, dig

# A stuck pod changes only a message, so there is no cause to wait long.
GRACE = timedelta(seconds=3)
# For a pod that shows no error, and may only be pulling a large image.
_SLOW = timedelta(seconds=60)
_NO_POD = "it has no pod"


def has_started(pod: Pod) -> bool:
    """When a pod is deleted, the kubelet gives a container that it never started the reason ContainerStatusUnknown."""
    states = (state for c in pod.status.all_containers for state in (c.state, c.last_state))
    return pod.status.phase in ("Running", "Succeeded") or any(
        state.running or (state.terminated and state.terminated.reason != "ContainerStatusUnknown") for state in states
    )


def is_sure_not_to_have_started(job: Obj, pods: Sequence[Pod]) -> bool:
    """False if a pod has started, or has gone and so cannot tell."""
    status, ending = job.get("status") or {}, ending_of(job, is_doom_enough=True)
    refused = [pod for pod in pods if _was_refused(pod)]
    failed = status.get("failed", 0) + len(dig(status, "uncountedTerminatedPods", "failed", default=()))
    if any(map(has_started, pods)) or status.get("succeeded") or status.get("ready") or failed > len(refused):
        return False
    if not ending:
        return True
    had_no_pod = ending.reason == "DeadlineExceeded" and not (status.get("active") or status.get("terminating"))
    return len(refused) == len(pods) and (bool(refused) or had_no_pod)


class Obstacle(NamedTuple):
    # Empty if none is known yet.
    cause: str = ""
    again_at: datetime | None = None


def obstacle_of(view: View, job: Obj, pods: Sequence[Pod], since: datetime, now: datetime, known: str = "") -> Obstacle:
    """For a Job that should have been running `since` then. `known` is the last answer, and saves a list of Events."""
    namespace = job["metadata"]["namespace"]
    if any(map(_was_refused, pods)):
        return Obstacle(f"the kubelet refused {last_failure(pods)}")
    if now < since + GRACE:
        return Obstacle(again_at=since + GRACE)
    if dig(job, "spec", "suspend"):
        return Obstacle(known if known.startswith("Kueue") else why_suspended(view, job))
    if not pods and dig(job, "status", "active"):
        # The cache of pods is behind.
        return Obstacle()
    if not pods:
        # Only an Event says why a pod was refused, and Events are not watched.
        if known.startswith(f"{_NO_POD}: "):
            return Obstacle(known)
        refusal = with_advice(creation_refusal(view, job), namespace)
        return Obstacle(f"{_NO_POD}: {refusal}") if refusal else Obstacle(_NO_POD, now + GRACE)
    pod = pods[-1]
    if pod.is_gated:
        if MANAGED_LABEL in pod.labels:
            return Obstacle(f"Kueue has put a scheduling gate on pod {pod.name}. {exclusion(namespace)}")
        return Obstacle(f"another controller has put a scheduling gate on pod {pod.name}")
    if (diagnosis := diagnose(pods, now, GRACE)).blocked:
        return Obstacle(diagnosis.blocked.message)
    if diagnosis.again_at or now < since + _SLOW:
        return Obstacle(again_at=diagnosis.again_at or since + _SLOW)
    if not pod.node:
        return Obstacle(f"no scheduler has looked at pod {pod.name}")
    opening = f"pod {pod.name}: "
    warning = known.removeprefix(opening) if known.startswith(opening) else newest_warning(view, pod.identity())
    return Obstacle(opening + warning) if warning else Obstacle(again_at=now + _SLOW)


def _was_refused(pod: Pod) -> bool:
    """The kubelet fails a pod that it does not admit, and gives a reason and no container's state."""
    is_failed = pod.status.phase == "Failed" and bool(pod.status.reason)
    return is_failed and not any(c.state.running or c.state.terminated for c in pod.status.all_containers)
