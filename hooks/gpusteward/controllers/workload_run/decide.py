"""The next step for one WorkloadRun."""

from dataclasses import replace
from datetime import datetime

from gpusteward.controllers.workload_run import report
from gpusteward.controllers.workload_run.follow import TIMED_OUT, follow
from gpusteward.controllers.workload_run.progress import after_a_restore, remember_progress
from gpusteward.controllers.workload_run.runs import (
    RUNS,
    has_started,
    jobs_in,
    outcome_of,
    run_pods_in,
    state_of,
    template_of,
)
from gpusteward.controllers.workload_run.start import RETRY, start
from gpusteward.diagnosis.jobs import TTL, ending_of
from gpusteward.runtime.engine.actions import Action, Delete, Patch
from gpusteward.runtime.engine.reconciler import Decision, Gauge, Reading
from gpusteward.runtime.engine.status import set_status
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.objects import Obj, dig, format_time, is_deleting, key_of, name_of
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.common import Status

UNFINISHED = Gauge("gpusteward_workload_runs", "Unfinished WorkloadRuns, by their InProgress reason.", ("reason",))


def decide_run(settings: Settings, view: View, key: str, now: datetime) -> Decision:
    run = view.get(RUNS, key)
    if not run or is_deleting(run):
        return Decision()
    namespace = run["metadata"]["namespace"]
    has_access = settings.workload_namespaces is None or namespace in settings.workload_namespaces
    # One cache serves every namespace, where we may read them all.
    scope = None if settings.workload_namespaces is None else namespace
    remembering = remember_progress(run) if has_access else []
    if outcome_of(run):
        seen = set_status(run, Status(observed_generation=run["metadata"]["generation"]), "the run is over")
        return Decision([*(_clean_up_job(view, run, scope) if has_access else ()), *seen, *remembering])
    try:
        decision = (
            _advance(settings, view, run, scope, now)
            if has_access
            else _no_access(run, "NamespaceNotAllowed", f"gpusteward may not create Jobs in {namespace}", now)
        )
    except Unreadable as error:
        if not error.is_forbidden:
            raise
        decision = _no_access(run, "Forbidden", str(error), now)
    readings = [Reading(UNFINISHED, 1, (state_of(run),))] if state_of(run) else []
    return replace(decision, actions=[*decision.actions, *remembering], readings=readings)


def _advance(settings: Settings, view: View, run: Obj, scope: str | None, now: datetime) -> Decision:
    job = view.get(jobs_in(scope), key_of(run))
    if job and _is_owned_by(job, run):
        return _follow(view, run, job, scope, now)
    # The cache may lag, and contains no Job without our label, so the API server is asked.
    by_name = replace(jobs_in(run["metadata"]["namespace"]), labels="", fields=f"metadata.name={name_of(run)}")
    job = next(iter(view.fetch(by_name)), None)
    if job and _is_owned_by(job, run):
        decision = _follow(view, run, job, scope, now)
        return replace(decision, again_at=min(decision.again_at or now + RETRY, now + RETRY))
    if has_started(run):
        return _job_deleted(run, now)
    if restoring := after_a_restore(run, job, now):
        return Decision(restoring)
    if job:
        message = f"a Job named {name_of(run)} exists and is not this run's: delete it, or give the run another name"
        return Decision(report.cannot_proceed(run, "JobNameTaken", message, now), again_at=now + RETRY)
    return start(settings, view, run, now)


def _follow(view: View, run: Obj, job: Obj, scope: str | None, now: datetime) -> Decision:
    return (
        _job_deleted(run, now)
        if is_deleting(job) and not ending_of(job)
        else follow(view, run, job, run_pods_in(scope), now)
    )


def _job_deleted(run: Obj, now: datetime) -> Decision:
    message = f"Job {name_of(run)} was deleted before it was seen to end"
    fields = {"jobName": name_of(run), "completionTime": format_time(now)}
    return Decision(report.finished(run, False, "JobDeleted", message, fields, now))


def _clean_up_job(view: View, run: Obj, scope: str | None) -> list[Action]:
    """Deletes a Job that has timed out, or lets a Job expire. Both must wait until the run's outcome is stored."""
    ttl, has_timed_out = template_of(run).get(TTL), state_of(run) == TIMED_OUT
    job = view.get(jobs_in(scope), key_of(run)) if has_timed_out or ttl is not None else None
    if not job or not _is_owned_by(job, run) or is_deleting(job):
        return []
    if has_timed_out and not ending_of(job):
        return [Delete(job, "its run's time limit ran out")]
    if ttl is not None and dig(job, "spec", TTL) is None:
        return [Patch(job, "its outcome is recorded, so it may expire", {"spec": {TTL: ttl}})]
    return []


def _no_access(run: Obj, reason: str, problem: str, now: datetime) -> Decision:
    remedy = f"add {run['metadata']['namespace']} to the chart value rbac.namespaces, or set rbac.scope=cluster"
    message = f"{problem}: {remedy}"
    # We may not write Events there either.
    actions = report.cannot_proceed(run, reason, message, now, announce=False)
    return Decision(actions, warnings=[f"WorkloadRun {key_of(run)}: {message}"])


def _is_owned_by(job: Obj, run: Obj) -> bool:
    return any(owner["uid"] == run["metadata"]["uid"] for owner in job["metadata"].get("ownerReferences", ()))
