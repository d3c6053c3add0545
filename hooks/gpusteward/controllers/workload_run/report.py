"""The status of a WorkloadRun in each of its states. Each state is one write, and a change of state one Event."""

from dataclasses import replace
from datetime import datetime

from gpusteward.controllers.workload_run.runs import RUNNING, has_started, state_of
from gpusteward.runtime.engine.actions import Action, Announce
from gpusteward.runtime.engine.status import NewCondition, conditions_with, set_status
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward_render.api.kinds.workloadrun import WorkloadRunStatus

_ONLY_WHILE_RUNNING = ("schedulingBlockedSince", "workloadPodsNotReadySince", "stuckPods", "stuckPodCount", "causes")


def describe(run: Obj, job_spec: Obj) -> str:
    return f"Job {name_of(run)} is {'suspended' if job_spec.get('suspend') else 'under way'}."


def cannot_proceed(run: Obj, reason: str, message: str, now: datetime, *, announce: bool = True) -> list[Action]:
    """For a Job that cannot be created or read. The status fields about the Job stay as they are."""
    conditions = [
        NewCondition("Ready", False, reason, message),
        NewCondition("InProgress", None if has_started(run) else False, reason, message),
    ]
    actions = _write(run, conditions, {}, now)
    return [*actions, *_event_if_changed(run, reason, message, warning=True)] if announce else actions


def in_progress(run: Obj, reason: str, message: str, fields: Obj, now: datetime) -> list[Action]:
    conditions = [
        _job_created(run),
        NewCondition("InProgress", True, reason, message),
        *(NewCondition(name, False, "InProgress", "The run is not over.") for name in ("Succeeded", "Failed")),
    ]
    actions = _write(run, conditions, {"jobName": name_of(run)} | fields, now)
    return actions if reason == RUNNING else [*actions, *_event_if_changed(run, reason, message, warning=True)]


def finished(run: Obj, succeeded: bool, reason: str, message: str, fields: Obj, now: datetime) -> list[Action]:
    has_job = has_started(run) or "jobName" in fields
    conditions = [
        _job_created(run) if has_job else NewCondition("Ready", False, reason, message),
        NewCondition("InProgress", False, reason, message),
        NewCondition("Succeeded", succeeded, reason, message),
        NewCondition("Failed", not succeeded, reason, message),
    ]
    cleared = dict.fromkeys((*_ONLY_WHILE_RUNNING, "pausedSince"))
    return [
        *_write(run, conditions, cleared | fields, now),
        *_event_if_changed(run, reason, message, warning=not succeeded),
    ]


def _job_created(run: Obj) -> NewCondition:
    return NewCondition("Ready", True, "JobCreated", f"Job {name_of(run)} was created.")


def _write(run: Obj, conditions: list[NewCondition], fields: Obj, now: datetime) -> list[Action]:
    state = next(condition for condition in conditions if condition.type == "InProgress")
    generation = run["metadata"]["generation"]
    status = WorkloadRunStatus(
        observed_generation=generation, conditions=conditions_with(run, conditions, now), **fields
    )
    # The message may quote a pod's output, so it goes in `details`, which `plan` shows and logs do not.
    return [replace(patch, details=state.message) for patch in set_status(run, status, state.reason)]


def _event_if_changed(run: Obj, reason: str, message: str, warning: bool) -> list[Action]:
    return [Announce(run, message, reason, warning)] if state_of(run) != reason else []
