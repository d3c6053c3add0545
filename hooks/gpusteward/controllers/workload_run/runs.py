"""Reads WorkloadRuns, their Jobs and their pods. Only Jobs and pods with our label are cached."""

from gpusteward.controllers.workload_run.missing_pods import WANTED_PODS
from gpusteward.diagnosis.jobs import TTL, keep_job
from gpusteward.diagnosis.pods import PODS_NOT_READY, SCHEDULING_BLOCKED
from gpusteward.fleet.pods import Pod, pods_in
from gpusteward.fleet.records import digest
from gpusteward.runtime.kube.kinds import JOB, WORKLOAD_RUN
from gpusteward.runtime.kube.objects import Obj, annotations_of, condition_of, dig, name_of, pick
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.base import GROUP

RUN_LABEL = f"{GROUP}/workload-run"
# An annotation of a run.
PROGRESS = f"{GROUP}/progress"
RUNNING = "WorkloadRunning"
STUCK_REASONS = (SCHEDULING_BLOCKED, PODS_NOT_READY)

_METADATA = ("name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp")


def keep_run(run: Obj) -> Obj:
    """Drops the Job template of a run that has started, to save memory: finished runs accumulate."""
    kept = run | {"metadata": pick(run["metadata"], *_METADATA) | {"annotations": pick(annotations_of(run), PROGRESS)}}
    # A copy with another name or template is another run.
    kept["identity"] = digest(name_of(run), dig(run, "spec", "jobTemplate"))
    if not has_started(run):
        return kept
    return kept | {"spec": run["spec"] | {"jobTemplate": {"spec": pick(template_of(run), TTL)}}}


RUNS = Source(WORKLOAD_RUN, keep=keep_run)


def _keep_job(job: Obj) -> Obj:
    kept = keep_job(job)
    return kept | {"spec": kept["spec"] | pick(job.get("spec"), *WANTED_PODS)}


def jobs_in(namespace: str | None) -> Source:
    return Source(JOB, namespace, labels=RUN_LABEL, keep=_keep_job)


def run_pods_in(namespace: str | None) -> Source[Pod]:
    return pods_in(namespace, RUN_LABEL)


def template_of(run: Obj) -> Obj:
    spec: Obj = dig(run, "spec", "jobTemplate", "spec", default={})
    return spec


def has_started(run: Obj) -> bool:
    return bool(dig(run, "status", "jobName"))


def outcome_of(run: Obj) -> Obj | None:
    """The condition Succeeded or Failed, whichever is true."""
    conditions = (condition_of(run, name) for name in ("Succeeded", "Failed"))
    return next((condition for condition in conditions if condition and condition["status"] == "True"), None)


def state_of(run: Obj) -> str:
    return str(dig(condition_of(run, "InProgress"), "reason", default=""))


def known_probe_failures(run: Obj) -> dict[str, str]:
    pods = dig(run, "status", "stuckPods", default=())
    return {pod["uid"]: pod["probeFailure"] for pod in pods if "probeFailure" in pod}


def is_blocked(run: Obj) -> bool:
    """Whether the run's status says that it is stuck or cannot start."""
    return not outcome_of(run) and state_of(run) not in ("", RUNNING)


def blocked_line(run: Obj) -> str | None:
    """`Blocked: reason: message` for a run that is blocked, and otherwise None."""
    if not is_blocked(run):
        return None
    return f"Blocked: {state_of(run)}: {dig(condition_of(run, 'InProgress'), 'message', default='')}"
