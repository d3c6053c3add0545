"""A Job that has fewer pods than it wants. That is ordinary in a back-off, so only a refusal makes it stuck."""

from collections.abc import Sequence
from datetime import datetime

from gpusteward.diagnosis.jobs import ending_of
from gpusteward.diagnosis.pods import MAX_MESSAGE_BYTES, is_live
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.kinds import EVENT
from gpusteward.runtime.kube.objects import Obj, dig, name_of, parse_time
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import cut

# What a Job's spec must keep for this.
WANTED_PODS = ("parallelism", "completions")


def lacks_pods(job: Obj) -> bool:
    spec, status = job["spec"], job.get("status") or {}
    wanted, succeeded = spec.get("parallelism", 1), status.get("succeeded", 0)
    if "completions" in spec:
        wanted = min(wanted, spec["completions"] - succeeded)
    elif succeeded:
        # The workers of a queue: once one has succeeded, no more are made.
        return False
    return not ending_of(job) and not spec.get("suspend") and status.get("active", 0) < wanted


def short_since(job: Obj, pods: Sequence[Pod]) -> datetime | None:
    """When a Job that lacks pods last started, made one or saw one end."""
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


def why_short(view: View, job: Obj, since: datetime, known: str) -> str:
    """Empty if no pod has been refused since then. If the stored message `known` is an answer, no Event is listed."""
    opening = f"Job {name_of(job)} cannot make a pod: "
    if known.startswith(opening):
        return known
    fields = f"reason=FailedCreate,involvedObject.uid={job['metadata']['uid']}"
    try:
        events = view.fetch(Source(EVENT, job["metadata"]["namespace"], fields=fields))
    except Unreadable:
        return ""
    seen = ((parse_time(e["lastTimestamp"]), e.get("message", "")) for e in events if e.get("lastTimestamp"))
    moment, refusal = max(seen, default=(since, ""))
    return cut(opening + refusal, MAX_MESSAGE_BYTES) if refusal and moment >= since else ""
