"""How a Job ended."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from gpusteward.diagnosis.pods import MAX_MESSAGE_BYTES, containers_of, failure_of, kubelet_reason
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, name_of, parse_time, pick
from gpusteward.runtime.text import cut

TTL = "ttlSecondsAfterFinished"


def keep_job(job: Obj) -> Obj:
    """Drops the pod template, which is most of a Job."""
    return pick(job, "apiVersion", "kind", "status") | {
        "metadata": {key: value for key, value in job["metadata"].items() if key != "managedFields"},
        "spec": pick(job.get("spec"), "suspend", "parallelism", "activeDeadlineSeconds", TTL),
    }


@dataclass(frozen=True)
class JobEnding:
    succeeded: bool
    # `Completed`, or Kubernetes' reason for the failure, such as BackoffLimitExceeded or DeadlineExceeded.
    reason: str
    message: str
    at: datetime | None


def ending_of(job: Obj, pods: Iterable[Pod] = (), *, include_failure_target: bool = False) -> JobEnding | None:
    """How the Job ended, or None while it may still run. With `pods`, a failure says how the last pod failed.

    Kubernetes sets FailureTarget as soon as a Job is sure to fail, and Failed only once its pods have stopped.
    """
    for condition_type in ("Complete", "Failed", *(["FailureTarget"] if include_failure_target else [])):
        condition = condition_of(job, condition_type)
        if not condition or condition.get("status") != "True":
            continue
        at = parse_time(moment) if (moment := condition.get("lastTransitionTime")) else None
        if condition_type == "Complete":
            return JobEnding(True, "Completed", f"Job {name_of(job)} completed", at)
        reason = condition.get("reason") or "Failed"
        message = f"Job {name_of(job)} failed: {condition.get('message') or reason}"
        return JobEnding(
            False, reason, cut("; ".join(filter(None, (message, last_failure(pods)))), MAX_MESSAGE_BYTES), at
        )
    return None


def last_failure(pods: Iterable[Pod]) -> str:
    """How the newest failed pod failed. Empty if no pod has failed."""
    for pod in sorted(pods, key=lambda p: (p.created_at.timestamp() if p.created_at else 0, p.name), reverse=True):
        if pod.status.phase == "Failed" and pod.status.reason:
            return f"pod {pod.name}: {kubelet_reason(pod)}"
        for name, container in containers_of(pod):
            if failure := failure_of(container.state) or failure_of(container.last_state):
                return f"pod {pod.name}: {name} {failure}"
    return ""


def no_pod_since(job: Obj, pods: Sequence[Pod]) -> datetime | None:
    """When the Job started, if it should have a pod and has never had any. Otherwise None."""
    status = job.get("status") or {}
    if pods or dig(job, "spec", "suspend") or any(status.get(count) for count in ("active", "succeeded", "failed")):
        return None
    moment = status.get("startTime") or job["metadata"].get("creationTimestamp")
    return parse_time(moment) if moment else None
