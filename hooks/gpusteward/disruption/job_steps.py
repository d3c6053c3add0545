"""The two steps of running a Job on a node.

The Job is created suspended, with a parallelism of 0. One write to the Node then records the Job, and only after that
is it started. So no Job runs twice or unrecorded, wherever a process dies and whoever resumes the Job.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta

from gpusteward.diagnosis.findings import diagnose
from gpusteward.diagnosis.jobs import JobEnding, ending_of
from gpusteward.diagnosis.refusal_advice import advice_on, with_advice
from gpusteward.diagnosis.unstarted import GRACE
from gpusteward.disruption.job_start import StartJob, may_have_started, why_no_kubelet
from gpusteward.disruption.jobs import CANCELLED, STARTED, cancelling, is_running, is_unstarted, started_at
from gpusteward.disruption.steps import Advance, Check, Failed, Outcome, StepInputs, Wait, nothing
from gpusteward.fleet.conventions import conventions_in
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.actions import Action, Create, Patch
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, name_of, uid_of
from gpusteward.runtime.text import cut
from gpusteward_render.conventions import conform
from gpusteward_render.node_jobs import BOOT

# How long Kubernetes may take to report that a Job is past its deadline.
SLACK_SECONDS = 60
# For this long, a busy or failing API server does not make the step stuck.
_TRANSIENT_ERROR_GRACE = timedelta(seconds=60)


def is_job_start(action: Action) -> bool:
    return isinstance(action, Patch) and bool(dig(action.changes, "metadata", "annotations", STARTED))


@dataclass(frozen=True)
class MakeJob:
    name: str
    render: Callable[[], Obj]
    why: str
    needs: Check = nothing
    # The Job runs on another node and acts on this one from outside, so it waits for none of our Jobs here.
    is_remote: bool = False

    def __call__(self, inputs: StepInputs) -> Outcome:
        job = inputs.jobs.cached(self.name)
        outlived = tuple(name for name in inputs.hold.ended_by_reboot(inputs.node) if name != self.name)
        record = {
            "job": self.name,
            "job_uid": uid_of(job) if job else "",
            "boot": inputs.node.boot_id,
            "ends_boot": annotations_of(job).get(BOOT, "") if job else "",
            "began": False,
            "replacing": False,
            "replaced_for": "",
            "outlived": outlived,
            "remote": self.is_remote,
            "fenced": tuple(sorted({*inputs.jobs.active_jobs_on(inputs.node)} - {self.name})) if self.is_remote else (),
        }
        recorded = Advance(f"Job {self.name} is created", record=record)
        # Release 0.1.0 created some Jobs that started at once.
        if job and not is_unstarted(job):
            return recorded
        if not isinstance(unmet := self.needs(inputs), Advance):
            return unmet
        if not self.is_remote and (other := inputs.jobs.active_job_on(inputs.node)):
            return Wait(
                f"Job {other} or its pod has not ended", Failed(f"Job {self.name} could not be created in time")
            )
        if job:
            return replace(recorded, record=unmet.record | record)
        create = Create(
            conform(self.render(), conventions_in(inputs.view, inputs.settings.operand_namespace)), self.why
        )
        if not ((lane_failure := inputs.lane_failure) and lane_failure.is_for_action(create)):
            return Wait(f"the node is ready for Job {self.name}", None, [create])
        # A quota or a webhook is waited for. So is a fix of the spec, once the node cannot simply be uncordoned.
        namespace = inputs.settings.operand_namespace
        if not (lane_failure.is_transient or advice_on(lane_failure.message, namespace) or inputs.hold.changed):
            return Failed(f"Job {self.name} was rejected: {lane_failure.message}")
        why = f"Job {self.name} has not started: it was rejected: {with_advice(lane_failure.message, namespace)}"
        is_within_grace = (
            lane_failure.is_transient and inputs.now < (inputs.hold.step_since or inputs.now) + _TRANSIENT_ERROR_GRACE
        )
        return Wait(why, None, [create], is_stuck=not is_within_grace)


@dataclass(frozen=True)
class FollowJob:
    """Starts the recorded Job and waits for its end. This step must come right after the `MakeJob` step."""

    # The controller may have been down since the Job was recorded, so these two are checked again before the start.
    objection: Callable[[StepInputs], str] = lambda inputs: ""
    needs: Check = nothing
    # Whether the step fails once the Job is past its deadline. Even then the node waits for the Job to be over.
    gives_up: bool = True

    def __call__(self, inputs: StepInputs) -> Outcome:
        return self.before_start(inputs) or self.after_start(inputs)

    def before_start(self, inputs: StepInputs) -> Outcome | None:
        return StartJob(self.objection, self.needs)(inputs, *_job_and_pods(inputs))

    def after_start(self, inputs: StepInputs) -> Outcome:
        job, pods = _job_and_pods(inputs)
        began = may_have_started(inputs, job, pods)
        outcome = (
            self._watch(inputs, job, pods, began) if job and is_running(job) else self._end(inputs, job, pods, began)
        )
        if isinstance(outcome, Wait) and began and not inputs.hold.began:
            # The pod may be gone by the next decision.
            return replace(outcome, record=outcome.record | {"began": True, "replaced_for": ""})
        return outcome

    def _end(self, inputs: StepInputs, job: Obj | None, pods: list[Pod], began: bool) -> Outcome:
        name, ending = inputs.hold.job, ending_of(job, pods, include_failure_target=True) if job else None
        stopped = annotations_of(job).get(CANCELLED) if job else ""
        if ending and (ending.succeeded or not stopped):
            cause = ending.message
        else:
            cause = (
                f"Job {name} was stopped, as {stopped}"
                if stopped
                else f"Job {name} was deleted before it was seen to end"
            )
        # Kubernetes deletes the pod of a Job that runs out of time, and with it the reason.
        stuck = f"; it was stuck: {inputs.hold.stuck}" if inputs.hold.stuck and not stopped else ""
        failure = Failed(cause + stuck, is_inconclusive=bool(stopped) or not began or _was_blocked(inputs, ending))
        active = inputs.jobs.active_jobs_on(inputs.node, confirm=True)
        if lingering := next((other for other in active if other == name or not inputs.hold.remote), ""):
            return Wait(f"{cause}, and a pod of Job {lingering} has not stopped", failure if self.gives_up else None)
        return Advance(cause) if ending and ending.succeeded else failure

    def _watch(self, inputs: StepInputs, job: Obj, pods: list[Pod], began: bool) -> Wait:
        name, again_at = name_of(job), None
        if dig(job, "spec", "suspend"):
            # If the Job were resumed, it would run a second time.
            cancel = cancelling(job, "Kueue or another controller suspended it in mid-run")
            return Wait(f"Job {name} was suspended in mid-run", None, [cancel])
        # With no kubelet to stop its pod, the Job outlasts even its time limit.
        if unready := why_no_kubelet(inputs):
            stuck = unready
        elif all(pod.is_deleting for pod in pods):
            stuck = inputs.hold.stuck
        else:
            diagnosis = diagnose(pods, inputs.now, GRACE)
            stuck, again_at = diagnosis.blocked.message if diagnosis.blocked else "", diagnosis.again_at
        is_inconclusive = not began or bool(stuck and not unready)
        late = Failed(f"Job {name} is past its deadline and has not ended", is_inconclusive=is_inconclusive)
        return Wait(
            f"Job {name} cannot run: {stuck}" if stuck else f"Job {name} is {'running' if began else 'ending'}",
            late if self.gives_up else None,
            record={"stuck": cut(stuck, 512), "stuck_lookup": ""},
            until=started_at(job)
            + timedelta(seconds=dig(job, "spec", "activeDeadlineSeconds", default=0) + SLACK_SECONDS),
            again_at=again_at,
            is_stuck=bool(stuck),
        )


def _job_and_pods(inputs: StepInputs) -> tuple[Obj | None, list[Pod]]:
    if inputs.hold.replacing:
        return None, []
    job = inputs.jobs.get(inputs.hold.job, inputs.hold.job_uid)
    return job, inputs.jobs.own_pods(job) if job else inputs.jobs.pods_of(inputs.hold.job)


def _was_blocked(inputs: StepInputs, ending: JobEnding | None) -> bool:
    """Whether the Job ran out of time while a later container could not start, as when only its first image exists."""
    is_late = ending is not None and ending.reason == "DeadlineExceeded"
    return is_late and bool(inputs.hold.stuck) and not why_no_kubelet(inputs)
