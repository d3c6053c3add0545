"""Follows a recorded Job until its first container starts.

A Job that has not started has done nothing, so it never fails and has no time limit. Kubernetes would end the Job at
its deadline and delete the evidence. So the Job is cancelled before that, and recreated from the current spec.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gpusteward.diagnosis.events import has_started_a_container
from gpusteward.diagnosis.jobs import ending_of
from gpusteward.diagnosis.queueing import ADMISSION_GATE, QUEUE_LABEL, has_workload
from gpusteward.diagnosis.unstarted import GRACE, has_certainly_not_started, has_started, obstacle_of
from gpusteward.disruption.jobs import CANCELLED, QUEUED, RECREATE, STARTED, cancelling, is_unstarted, started_at
from gpusteward.disruption.steps import Advance, Check, Failed, Outcome, StepInputs, Wait
from gpusteward.fleet.nodes import why_unready
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.actions import Delete, Patch
from gpusteward.runtime.kube.objects import (
    Obj,
    annotations_of,
    condition_of,
    dig,
    format_time,
    is_deleting,
    labels_of,
    name_of,
    parse_time,
    uid_of,
)
from gpusteward.runtime.text import cut

# A Job that is stuck is recreated this often, which also picks up a fix that does not reach the old Job.
_RECREATE_SECONDS = 120
# A Job that is only slow is left until this long before its deadline. A CronJob looks only once a minute.
_MARGIN_SECONDS = 90
# Half of Kubernetes' default lifetime of an Event.
_EVENT_LIFETIME = timedelta(minutes=30)
_MAX_CAUSE_BYTES = 700
_RESUMED: Obj = {"suspend": False}


def why_no_kubelet(inputs: StepInputs) -> str:
    return "" if inputs.hold.remote else why_unready(inputs.node, "the node ")


def may_have_started(inputs: StepInputs, job: Obj | None, pods: list[Pod]) -> bool:
    """Whether the Job may have started. A pod can take its node down before the kubelet has reported on the pod."""
    hold = inputs.hold
    has_been_down = why_no_kubelet(inputs) or (hold.ends_boot and inputs.node.boot_id != hold.ends_boot)
    is_bound = any(pod.node for pod in pods) if pods else dig(job, "status", "active")
    return hold.began or any(map(has_started, pods)) or bool(has_been_down and is_bound)


@dataclass(frozen=True)
class StartJob:
    objection: Callable[[StepInputs], str]
    needs: Check

    def __call__(self, inputs: StepInputs, job: Obj | None, pods: list[Pod]) -> Outcome | None:
        """The outcome while the Job has not started. None once it has started, or may have."""
        if inputs.hold.replacing:
            return self._recreate(inputs)
        if not job or may_have_started(inputs, job, pods):
            return None
        if CANCELLED in annotations_of(job):
            return self._finish_cancelling(inputs, job)
        if is_deleting(job) or not has_certainly_not_started(job, pods):
            return None
        if is_unstarted(job) and not ending_of(job, include_failure_target=True):
            return self._start(inputs, job)
        if not pods and _may_have_run_unseen(job, inputs.now):
            return Wait(f"Job {name_of(job)} was suspended too long ago to tell if it ran", record={"began": True})
        return self._await(inputs, job, pods)

    def _why_unwanted(self, inputs: StepInputs) -> str:
        return self.objection(inputs) or inputs.why_cancelled or why_no_kubelet(inputs)

    def _start(self, inputs: StepInputs, job: Obj) -> Wait:
        why = self._why_unwanted(inputs)
        if not why and not isinstance(unmet := self.needs(inputs), Advance):
            why = f"the node is no longer ready for it: {unmet.why}"
        if why:
            return Wait(f"Job {name_of(job)} is being cancelled", None, [cancelling(job, why)])
        # Kueue kills the pod of a Job that is resumed before its admission, so Kueue must be the one to resume it.
        is_queued = QUEUE_LABEL in labels_of(job) or inputs.hold.replaced_for or has_workload(inputs.view, job)
        marks = {STARTED: format_time(inputs.now), ADMISSION_GATE: None} | ({QUEUED: "true"} if is_queued else {})
        changes = {"metadata": {"annotations": marks}, "spec": {"parallelism": 1} | ({} if is_queued else _RESUMED)}
        return replace(_waiting(inputs, inputs.hold.replaced_for), actions=[Patch(job, "start it", changes)])

    def _await(self, inputs: StepInputs, job: Obj, pods: list[Pod]) -> Wait:
        hold, since = inputs.hold, started_at(job)
        is_for_kueue = QUEUED in annotations_of(job) and dig(job, "spec", "suspend") and not hold.stuck
        if is_for_kueue and inputs.now >= since + GRACE and not has_workload(inputs.view, job):
            return self._resume(inputs, job)
        obstacle = obstacle_of(inputs.view, job, pods, since, inputs.now, hold.stuck, hold.stuck_lookup)
        cause, again_at = obstacle.cause, obstacle.again_at
        seconds = dig(job, "spec", "activeDeadlineSeconds", default=0)
        wait_seconds = min(seconds / 2, _RECREATE_SECONDS) if cause else max(seconds / 2, seconds - _MARGIN_SECONDS)
        due = since + timedelta(seconds=wait_seconds)
        why = self._why_unwanted(inputs) if cause or inputs.now >= due else ""
        is_blocked = cause and (inputs.why_paused() or not isinstance(self.needs(inputs), Advance))
        if not (why or is_blocked or inputs.now >= due):
            waiting = _waiting(inputs, cause or (hold.replaced_for if inputs.now < since + GRACE else ""))
            return replace(waiting, record=_stuck_on(cause, obstacle.lookup), again_at=min(again_at or due, due))
        # The cache may be behind, and a container that runs must not be killed.
        if any(map(has_started, inputs.jobs.live_pods_of(job))):
            return _waiting(inputs, "")
        cause = cause or f"its pod took more than {int(wait_seconds)} s to start"
        cancel = cancelling(job, why or cause, recreate=not why)
        return replace(_waiting(inputs, cause), actions=[cancel], record=_stuck_on(cause, obstacle.lookup))

    def _resume(self, inputs: StepInputs, job: Obj) -> Wait:
        """Resumes a Job that was left to Kueue, but that Kueue does not manage."""
        if why := self._why_unwanted(inputs):
            return Wait(f"Job {name_of(job)} is being cancelled", None, [cancelling(job, why)])
        marks = {QUEUED: None, STARTED: format_time(inputs.now)}
        resume = Patch(job, "start it, as no queue has it", {"metadata": {"annotations": marks}, "spec": _RESUMED})
        return replace(_waiting(inputs, inputs.hold.replaced_for), actions=[resume])

    def _finish_cancelling(self, inputs: StepInputs, job: Obj) -> Outcome:
        why = annotations_of(job)[CANCELLED]
        if STARTED in annotations_of(job):
            pods = inputs.jobs.live_pods_of(job)
            if any(map(has_started, pods)) or has_started_a_container(inputs.view, job):
                return Wait(f"Job {name_of(job)} started just as it was cancelled", record={"began": True})
            if not (_has_stopped(job) and all(pod.is_finished for pod in pods)):
                return _waiting(inputs, inputs.hold.stuck or why)
        if RECREATE not in annotations_of(job):
            return _never_started(inputs, why)
        record = {"replacing": True, "replaced_for": cut(why, _MAX_CAUSE_BYTES), **_stuck_on("")}
        return replace(_waiting(inputs, why), record=record)

    def _recreate(self, inputs: StepInputs) -> Outcome:
        hold, waiting = inputs.hold, _waiting(inputs, inputs.hold.replaced_for)
        if why := self._why_unwanted(inputs):
            return _never_started(inputs, why)
        if paused := inputs.why_paused():
            return replace(waiting, why=f"Job {hold.job} has not started, and waits: {paused}")
        if (old := inputs.jobs.cached(hold.job)) and uid_of(old) == hold.job_uid:
            return replace(
                waiting, actions=[] if is_deleting(old) else [Delete(old, "recreate it, as it never started")]
            )
        match creation := inputs.previous_check(inputs):
            case Advance():
                fresh = {"replaced_for": hold.replaced_for, "step_since": inputs.now.replace(microsecond=0)}
                return replace(waiting, record=creation.record | fresh)
            case Wait():
                return replace(creation, why=f"{waiting.why}; {creation.why}", overdue=None, is_stuck=True)
            case Failed():
                return _never_started(inputs, creation.why)
        return creation


def _waiting(inputs: StepInputs, cause: str) -> Wait:
    why = f"has not started: {cause}" if cause else "is starting"
    return Wait(f"Job {inputs.hold.job} {why}", is_stuck=bool(cause))


def _stuck_on(cause: str, lookup: str = "") -> Obj:
    return {"stuck": cut(cause, _MAX_CAUSE_BYTES), "stuck_lookup": lookup}


def _never_started(inputs: StepInputs, why: str) -> Failed:
    return Failed(f"Job {inputs.hold.job} was never started, as {why}", is_cancelled=True, never_started=True)


def _may_have_run_unseen(job: Obj, now: datetime) -> bool:
    """Whether the Job was resumed for a while and then suspended, so long ago that its pod's Events may be gone."""
    suspended, since = condition_of(job, "Suspended") or {}, started_at(job)
    at = parse_time(moment) if (moment := suspended.get("lastTransitionTime")) else since
    return suspended.get("status") == "True" and at > since + GRACE and now > since + _EVENT_LIFETIME


def _has_stopped(job: Obj) -> bool:
    """Whether the Job controller has seen that it must create no pod. Any resume of the Job came after that."""
    is_suspended = dig(condition_of(job, "Suspended"), "status") == "True"
    has_seen_it = is_suspended or not dig(job, "spec", "suspend") or ending_of(job, include_failure_target=True)
    return bool(has_seen_it) and not dig(job, "status", "active")
