"""Follows a run's Job: says what it is stuck on, and ends it at the time limit."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from gpusteward.controllers.workload_run import report
from gpusteward.controllers.workload_run.causes import causes_of
from gpusteward.controllers.workload_run.missing_pods import short_since, why_short
from gpusteward.controllers.workload_run.runs import RUNNING, known_probe_failures
from gpusteward.controllers.workload_run.time_limit import Clock, stored_time
from gpusteward.diagnosis.causes.model import Cause, Topic, blocked_by
from gpusteward.diagnosis.events import probe_failures, why_podless
from gpusteward.diagnosis.findings import Blocked, Diagnosis, Episodes, diagnose
from gpusteward.diagnosis.jobs import ending_of, podless_since
from gpusteward.diagnosis.pods import PODS_NOT_READY, Trouble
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
    """Raises Unreadable if the pods cannot be read: what is stored about them then stays, and nothing is stopped."""
    clock = Clock.of(run, _time(job["metadata"].get("creationTimestamp"), now))
    try:
        pods = view.select(pod_source, by_owner_uid, job["metadata"]["uid"])
    except Unreadable:
        if not ending_of(job):
            raise
        pods = []
    if ending := ending_of(job, pods):
        causes = [] if ending.succeeded else causes_of(view, job, pods, diagnose((), now), now, timedelta())[0]
        fields = _final_fields(run, clock, ending.at or now) | _told(causes)
        return Decision(report.finished(run, ending.succeeded, ending.reason, ending.message, fields, now))

    spec = WorkloadRunSpec.from_stored(run["spec"])
    grace, limit = timedelta(seconds=spec.scheduling_stall_grace_seconds), spec.time_limit
    diagnosis = _diagnose(run, pods, now, grace)
    clock = _advance(clock, job, diagnosis.episodes, now)
    deadline = clock.deadline(limit, diagnosis.episodes.unschedulable) if limit else None
    if deadline and deadline <= now:
        # The limit may be shorter than the grace time, and must still say what it was spent on.
        blocked, fields, _ = _explain(view, run, job, pods, _diagnose(run, pods, now, timedelta()), now, timedelta())
        message = f"the time limit of {spec.timeout_per_job} ran out"
        message += f" while stuck on {blocked.reason}: {blocked.message}" if blocked else ""
        fields |= _final_fields(run, clock, now)
        return Decision(report.finished(run, False, TIMED_OUT, message, fields, now))

    wanting_since = podless_since(job, pods) or short_since(job, pods)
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


def _advance(clock: Clock, job: Obj, episodes: Episodes, now: datetime) -> Clock:
    if job["spec"].get("suspend"):
        suspended = condition_of(job, "Suspended") or {}
        return clock.pause(_time(suspended.get("status") == "True" and suspended.get("lastTransitionTime"), now))
    return clock.pause(episodes.unschedulable) if episodes.unschedulable else clock.resume(now)


def _explain(
    view: View, run: Obj, job: Obj, pods: Sequence[Pod], diagnosis: Diagnosis, now: datetime, grace: timedelta
) -> tuple[Blocked | None, Obj, datetime | None]:
    """A missing pod counts only after the grace time, and if no pod that is there is stuck."""
    probes = probe_failures(view, diagnosis.stuck[:_PODS_LISTED], known_probe_failures(run))
    explained = diagnosis.with_probe_failures(probes)
    causes, stale_at = causes_of(view, job, pods, explained, now, grace)
    blocked = blocked_by(causes, explained)
    if not blocked and (blocked := _missing_pod(view, run, job, pods, now - grace)):
        causes.insert(0, Cause(Topic.NO_POD, blocked.message, blocked.since))
    return blocked, _pod_fields(explained, probes) | _told(causes), stale_at


def _told(causes: list[Cause]) -> Obj:
    told = (cause.to_obj(_CAUSE_BYTES) for cause in causes[:_CAUSES_LISTED])
    return {
        "causes": [{field: value for field, value in one.items() if value or field == "stuck"} for one in told] or None
    }


def _missing_pod(view: View, run: Obj, job: Obj, pods: Sequence[Pod], by: datetime) -> Blocked | None:
    known = dig(condition_of(run, "InProgress"), "message", default="")
    if since := podless_since(job, pods):
        return Blocked(PODS_NOT_READY, why_podless(view, job, known), since) if since <= by else None
    since = short_since(job, pods)
    if since and since <= by and (why := why_short(view, job, since, known)):
        return Blocked(PODS_NOT_READY, why, since)
    return None


def _pod_fields(diagnosis: Diagnosis, probes: dict[str, str]) -> Obj:
    episodes = diagnosis.episodes
    return {
        "schedulingBlockedSince": episodes.unschedulable and format_time(episodes.unschedulable),
        "workloadPodsNotReadySince": episodes.not_ready and format_time(episodes.not_ready),
        "stuckPodCount": len(diagnosis.stuck) or None,
        "stuckPods": [_entry(trouble, probes) for trouble in diagnosis.stuck[:_PODS_LISTED]] or None,
    }


def _entry(trouble: Trouble, probes: dict[str, str]) -> Obj:
    uid = trouble.pod.uid
    return trouble.to_obj() | {"uid": uid} | ({"probeFailure": probes[uid]} if uid in probes else {})


def _final_fields(run: Obj, clock: Clock, end: datetime) -> Obj:
    return clock.resume(end).fields() | {"jobName": name_of(run), "completionTime": format_time(end)}


def _time(moment: str | bool | None, default: datetime) -> datetime:
    return parse_time(moment) if isinstance(moment, str) else default
