"""The status of a WorkloadRun in each of its states. Each state is one write, and a change of state one Event."""

from dataclasses import replace
from datetime import datetime

from gpusteward.controllers.workload_run.runs import RUNNING, has_started, state_of
from gpusteward.runtime.engine.actions import Action, Announce
from gpusteward.runtime.engine.status import NewCondition, conditions_with, set_status
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward_render.api.kinds.workloadrun import WorkloadRunStatus

_OF_A_RUN_UNDER_WAY = ("schedulingBlockedSince", "workloadPodsNotReadySince", "stuckPods", "stuckPodCount", "causes")


def describe(run: Obj, job_spec: Obj) -> str:
    return f"Job {name_of(run)} is {'suspended' if job_spec.get('suspend') else 'under way'}."


def held_back(run: Obj, reason: str, message: str, now: datetime, *, announce: bool = True) -> list[Action]:
    """The Job cannot be made, or cannot be seen. Whatever was stored about it stays."""
    conditions = [
        NewCondition("Ready", False, reason, message),
        NewCondition("InProgress", None if has_started(run) else False, reason, message),
    ]
    actions = _write(run, conditions, {}, now)
    return [*actions, *_news(run, reason, message, warning=True)] if announce else actions


def in_progress(run: Obj, reason: str, message: str, fields: Obj, now: datetime) -> list[Action]:
    conditions = [
        _job_made(run),
        NewCondition("InProgress", True, reason, message),
        *(NewCondition(name, False, "InProgress", "The run is not over.") for name in ("Succeeded", "Failed")),
    ]
    actions = _write(run, conditions, {"jobName": name_of(run)} | fields, now)
    return actions if reason == RUNNING else [*actions, *_news(run, reason, message, warning=True)]


def finished(run: Obj, succeeded: bool, reason: str, message: str, fields: Obj, now: datetime) -> list[Action]:
    has_job = has_started(run) or "jobName" in fields
    conditions = [
        _job_made(run) if has_job else NewCondition("Ready", False, reason, message),
        NewCondition("InProgress", False, reason, message),
        NewCondition("Succeeded", succeeded, reason, message),
        NewCondition("Failed", not succeeded, reason, message),
    ]
    cleared = dict.fromkeys((*_OF_A_RUN_UNDER_WAY, "pausedSince"))
    return [*_write(run, conditions, cleared | fields, now), *_news(run, reason, message, warning=not succeeded)]


def _job_made(run: Obj) -> NewCondition:
    return NewCondition("Ready", True, "JobCreated", f"Job {name_of(run)} was made.")


def _write(run: Obj, conditions: list[NewCondition], fields: Obj, now: datetime) -> list[Action]:
    state = next(condition for condition in conditions if condition.type == "InProgress")
    generation = run["metadata"]["generation"]
    status = WorkloadRunStatus(
        observed_generation=generation, conditions=conditions_with(run, conditions, now), **fields
    )
    # The message may quote a pod's output. `plan` shows details, and no log does.
    return [replace(patch, details=state.message) for patch in set_status(run, status, state.reason)]


def _news(run: Obj, reason: str, message: str, warning: bool) -> list[Action]:
    return [Announce(run, message, reason, warning)] if state_of(run) != reason else []
