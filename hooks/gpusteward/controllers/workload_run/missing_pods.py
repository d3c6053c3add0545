"""A Job that has fewer pods than it wants. That is normal during a back-off, so it takes a refused pod to be stuck."""

from collections.abc import Sequence
from datetime import datetime

from gpusteward.diagnosis.causes.model import Cause, Topic
from gpusteward.diagnosis.events import creation_refusal
from gpusteward.diagnosis.jobs import ending_of, no_pod_since
from gpusteward.diagnosis.pods import MAX_MESSAGE_BYTES, colon_joined, is_live
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, dig, name_of, parse_time
from gpusteward.runtime.text import cut

# The fields of a Job's spec that this module reads.
WANTED_PODS = ("parallelism", "completions")


def lacks_pods(job: Obj) -> bool:
    spec, status = job["spec"], job.get("status") or {}
    wanted, succeeded = spec.get("parallelism", 1), status.get("succeeded", 0)
    if "completions" in spec:
        wanted = min(wanted, spec["completions"] - succeeded)
    elif succeeded:
        # A work queue: once one pod has succeeded, no more are created.
        return False
    return not ending_of(job) and not spec.get("suspend") and status.get("active", 0) < wanted


def lacking_pods_since(job: Obj, pods: Sequence[Pod]) -> datetime | None:
    """When the Job started, or a pod of it was last created or ended. None unless the Job lacks pods."""
    if not lacks_pods(job):
        return None
    of_job = filter(None, (dig(job, "status", "startTime"), job["metadata"].get("creationTimestamp")))
    ends = (pod.condition("ContainersReady") for pod in pods if not is_live(pod))
    moments = (
        *map(parse_time, of_job),
        *(pod.created_at for pod in pods),
        *(end.last_transition_time for end in ends if end),
    )
    return max(filter(None, moments), default=None)


def missing_pod_cause(view: View, run: Obj, job: Obj, pods: Sequence[Pod], due_by: datetime) -> Cause | None:
    """The cause, if the Job has lacked a pod since `due_by` or earlier. Its detail is the API server's refusal."""
    never_had_one = no_pod_since(job, pods)
    since = never_had_one or lacking_pods_since(job, pods)
    if not since or since > due_by:
        return None
    # The stored refusal saves a list of Events, and is still there when its Event has expired.
    stored = (cause for cause in dig(run, "status", "causes", default=()) if cause["topic"] == Topic.NO_POD)
    refusal = dig(next(stored, None), "detail") or (
        creation_refusal(view, job) if never_had_one else creation_refusal(view, job, since)
    )
    if not (refusal or never_had_one):
        return None
    message = colon_joined(f"Job {name_of(job)} {'has no pod' if never_had_one else 'cannot create a pod'}", refusal)
    return Cause(Topic.NO_POD, cut(message, MAX_MESSAGE_BYTES), since, detail=refusal)
