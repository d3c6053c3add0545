"""Why one of our Helm hook Jobs has failed or does not start. Helm reports no cause."""

from datetime import datetime

from gpusteward.diagnosis.events import creation_refusal, newest_warning_about_pods_of
from gpusteward.diagnosis.findings import diagnose
from gpusteward.diagnosis.jobs import ending_of
from gpusteward.diagnosis.refusal_advice import with_advice
from gpusteward.diagnosis.unstarted import GRACE, has_started, obstacle_of
from gpusteward.fleet.pods import pods_in
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import JOB
from gpusteward.runtime.kube.objects import Obj, dig, name_of, parse_time, uid_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import cut

_HOOKS = "app.kubernetes.io/name=gpusteward,app.kubernetes.io/component in (pre-upgrade, post-upgrade, pre-delete)"


def hook_jobs(view: View, namespace: str, release: str = "") -> list[Obj]:
    labels = f"{_HOOKS},app.kubernetes.io/instance={release}" if release else _HOOKS
    return view.all(Source(JOB, namespace, labels))


def hook_failures(view: View, jobs: list[Obj], now: datetime) -> list[str]:
    """A message for each hook Job that has failed or is stuck, unless a later hook Job has succeeded."""
    passed = [_created_at(job) for job in jobs if (ending := ending_of(job)) and ending.succeeded]
    current = (job for job in jobs if not passed or _created_at(job) >= max(passed))
    return [f"{name_of(job)} says: {cut(cause, 2000)}" for job in current if (cause := _cause(view, job, now))]


def _created_at(job: Obj) -> datetime:
    return parse_time(job["metadata"]["creationTimestamp"])


def _cause(view: View, job: Obj, now: datetime) -> str:
    ending, namespace = ending_of(job, include_failure_target=True), job["metadata"]["namespace"]
    if ending and ending.succeeded:
        return ""
    pods = view.fetch(pods_in(namespace, f"batch.kubernetes.io/controller-uid={uid_of(job)}"))
    ends = (container.state.terminated for pod in pods for container in pod.status.all_containers)
    if output := next((end.message.strip() for end in ends if end and end.exit_code and end.message), ""):
        return output
    if not ending and (pods or dig(job, "spec", "suspend")):
        if any(map(has_started, pods)):
            return blocked.message if (blocked := diagnose(pods, now, GRACE).blocked) else ""
        cause = obstacle_of(view, job, pods, _created_at(job), now).cause
        return cause and f"it has not started: {cause}"
    # Kubernetes deletes the pod of a Job that runs out of time, and only Events are left.
    refusal = "" if pods else with_advice(creation_refusal(view, job), namespace)
    if not (failure := ending_of(job, pods, include_failure_target=True)):
        return refusal
    return "; ".join(filter(None, (failure.message, refusal or newest_warning_about_pods_of(view, job))))
