"""Follows a run's Job: reports why it is stuck, and ends it at the time limit."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from gpusteward.controllers.workload_run import report
from gpusteward.controllers.workload_run.causes import causes_of
from gpusteward.controllers.workload_run.missing_pods import lacking_pods_since, missing_pod_cause
from gpusteward.controllers.workload_run.runs import RUNNING, known_probe_failures
from gpusteward.controllers.workload_run.time_limit import RunClock, stored_time
from gpusteward.diagnosis.causes.model import Cause, Topic, blocked_by
from gpusteward.diagnosis.events import probe_failures
from gpusteward.diagnosis.findings import Blocked, Diagnosis, Episodes, diagnose
from gpusteward.diagnosis.jobs import ending_of, no_pod_since
from gpusteward.diagnosis.pods import PodProblem
from gpusteward.fleet.pods import Pod, by_owner_uid
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, format_time, name_of, parse_time
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.kinds.workloadrun import WorkloadRunSpec

TIMED_OUT = "TimedOut"
_PODS_LISTED = 10
_CAUSES_LISTED, _CAUSE_BYTES = 5, 512


def follow(view: View, run: Obj, job: Obj, pod_source: Source[Pod], now: datetime) -> Decision:
    """Raises Unreadable if the pods cannot be read. The status then stays as it is, and the Job is not stopped."""
    clock = RunClock.of(run, _time(job["metadata"].get("creationTimestamp"), now))
    try:
        pods = view.select(pod_source, by_owner_uid, job["metadata"]["uid"])
    except Unreadable:
        if not ending_of(job):
            raise
        pods = []
    if ending := ending_of(job, pods):
        causes = [] if ending.succeeded else causes_of(view, job, pods, diagnose((), now), now, timedelta())[0]
        fields = _final_fields(run, clock, ending.at or now) | _cause_fields(causes)
        return Decision(report.finished(run, ending.succeeded, ending.reason, ending.message, fields, now))

    spec = WorkloadRunSpec.from_stored(run["spec"])
    grace, limit = timedelta(seconds=spec.scheduling_stall_grace_seconds), spec.time_limit
    diagnosis = _diagnose(run, pods, now, grace)
    clock = _advance(clock, job, diagnosis.episodes, now)
    deadline = clock.deadline(limit, diagnosis.episodes.unschedulable) if limit else None
    if deadline and deadline <= now:
        # The limit may be shorter than the grace period, and the message must still name the cause.
        blocked, fields, _ = _explain(view, run, job, pods, _diagnose(run, pods, now, timedelta()), now, timedelta())
        message = f"the time limit of {spec.timeout_per_job} ran out"
        message += f" while stuck on {blocked.reason}: {blocked.message}" if blocked else ""
        fields |= _final_fields(run, clock, now)
        return Decision(report.finished(run, False, TIMED_OUT, message, fields, now))

    wanting_since = no_pod_since(job, pods) or lacking_pods_since(job, pods)
    pods_due = wanting_since + grace if wanting_since and wanting_since + grace > now else None
    blocked, fields, stale_at = _explain(view, run, job, pods, diagnosis, now, grace)
    reason, message = (blocked.reason, blocked.message) if blocked else (RUNNING, report.describe(run, job["spec"]))
    return Decision(
        report.in_progress(run, reason, message, clock.fields() | fields, now),
        again_at=min(filter(None, (deadline, diagnosis.again_at, pods_due, stale_at)), default=None),
        warnings=[f"WorkloadRun {run['metadata']['namespace']}/{name_of(run)} is stuck: {reason}"] if blocked else [],
    )


def _diagnose(run: Obj, pods: Sequence[Pod], now: datetime, grace: timedelta) -> Diagnosis:
    episodes = Episodes(stored_time(run, "schedulingBlockedSince"), stored_time(run, "workloadPodsNotReadySince"))
    return diagnose(pods, now, grace, episodes, [pod["uid"] for pod in dig(run, "status", "stuckPods", default=())])


def _advance(clock: RunClock, job: Obj, episodes: Episodes, now: datetime) -> RunClock:
    if job["spec"].get("suspend"):
        suspended = condition_of(job, "Suspended") or {}
        return clock.pause(_time(suspended.get("status") == "True" and suspended.get("lastTransitionTime"), now))
    return clock.pause(episodes.unschedulable) if episodes.unschedulable else clock.resume(now)


def _explain(
    view: View, run: Obj, job: Obj, pods: Sequence[Pod], diagnosis: Diagnosis, now: datetime, grace: timedelta
) -> tuple[Blocked | None, Obj, datetime | None]:
    """What blocks the run, the status fields for it, and when to look again.

    A missing pod counts only after the grace period, and only if no existing pod is stuck.
    """
    probes = probe_failures(view, diagnosis.stuck[:_PODS_LISTED], known_probe_failures(run))
    explained = diagnosis.with_probe_failures(probes)
    causes, stale_at = causes_of(view, job, pods, explained, now, grace)
    blocked = blocked_by(causes, explained)
    if not blocked and (missing := missing_pod_cause(view, run, job, pods, now - grace)):
        causes.insert(0, missing)
        blocked = blocked_by(causes, explained)
    return blocked, _pod_fields(explained, probes) | _cause_fields(causes), stale_at


def _cause_fields(causes: list[Cause]) -> Obj:
    return {"causes": list(map(_stored, causes[:_CAUSES_LISTED])) or None}


def _stored(cause: Cause) -> Obj:
    # The refusal of a pod is read back from the status, so it is stored at full length.
    fields = cause.to_obj() if cause.topic is Topic.NO_POD else cause.to_obj(_CAUSE_BYTES)
    return {field: value for field, value in fields.items() if value or field == "stuck"}


def _pod_fields(diagnosis: Diagnosis, probes: dict[str, str]) -> Obj:
    episodes = diagnosis.episodes
    return {
        "schedulingBlockedSince": episodes.unschedulable and format_time(episodes.unschedulable),
        "workloadPodsNotReadySince": episodes.not_ready and format_time(episodes.not_ready),
        "stuckPodCount": len(diagnosis.stuck) or None,
        "stuckPods": [_entry(problem, probes) for problem in diagnosis.stuck[:_PODS_LISTED]] or None,
    }


def _entry(problem: PodProblem, probes: dict[str, str]) -> Obj:
    uid = problem.pod.uid
    return problem.to_obj() | {"uid": uid} | ({"probeFailure": probes[uid]} if uid in probes else {})


def _final_fields(run: Obj, clock: RunClock, end: datetime) -> Obj:
    return clock.resume(end).fields() | {"jobName": name_of(run), "completionTime": format_time(end)}


def _time(moment: str | bool | None, default: datetime) -> datetime:
    return parse_time(moment) if isinstance(moment, str) else default
