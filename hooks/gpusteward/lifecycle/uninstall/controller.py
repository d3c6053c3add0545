"""Stops the controller, which is a Deployment or a CronJob, and starts it again.

Stopping applies one field. Starting applies none, which resets that field to its default and leaves it without a field
manager. If we wrote the old value back, we would still own the field, and Helm 4's next change to it would conflict.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from gpusteward.fleet.pods import Pod, pods_in
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.runtime.engine.actions import Action, Apply, Delete
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.client import FIELD_MANAGER
from gpusteward.runtime.kube.kinds import CRON_JOB, DEPLOYMENT, JOB
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, is_deleting, pick
from gpusteward.runtime.kube.source import Source

_STOPPED: dict[str, Obj] = {DEPLOYMENT.name: {"replicas": 0}, CRON_JOB.name: {"suspend": True}}
# A pod on a dead node is never reported gone. We assume that it has stopped this long after its grace period.
_OVERDUE = timedelta(seconds=10)


def stop(release: UninstallTarget, view: View, now: datetime) -> Decision:
    actions: list[Action] = [
        Apply(_bare(workload) | {"spec": stopped}, "stop the controller")
        for workload in workloads_of(release, view)
        if not (stopped := _STOPPED[workload["kind"]]).items() <= workload["spec"].items()
    ]
    namespace = release.settings.namespace
    selector = f"{release.selector},app.kubernetes.io/component=controller"
    for job in view.all(Source(JOB, namespace, selector)):
        if not (condition_of(job, "Complete") or condition_of(job, "Failed") or is_deleting(job)):
            actions.append(Delete(job, "stop the controller"))
    running = [pod for pod in view.all(pods_in(namespace, selector)) if may_be_running(pod, now)]
    return Decision(actions, warnings=[f"the controller's pod {pod.name} has not stopped" for pod in running])


def restart(release: UninstallTarget, view: View, _now: datetime) -> Decision:
    """Starts the controller if we stopped it. One that someone else has stopped stays stopped."""
    ours = filter(_was_stopped_by_us, workloads_of(release, view))
    return Decision([Apply(_bare(workload), "start the controller again") for workload in ours])


def workloads_of(release: UninstallTarget, view: View) -> Iterator[Obj]:
    by_name = f"metadata.name={release.controller}"
    for kind in (DEPLOYMENT, CRON_JOB):
        # Whole, with its managedFields.
        yield from view.all(Source(kind, release.settings.namespace, fields=by_name, keep=dict))


def _bare(workload: Obj) -> Obj:
    return pick(workload, "apiVersion", "kind") | {"metadata": pick(workload["metadata"], "name", "namespace", "uid")}


def _was_stopped_by_us(workload: Obj) -> bool:
    entries = dig(workload, "metadata", "managedFields", default=())
    return any((entry["manager"], entry["operation"]) == (FIELD_MANAGER, "Apply") for entry in entries)


def may_be_running(pod: Pod, now: datetime) -> bool:
    is_overdue = pod.deletion_deadline is not None and now > pod.deletion_deadline + _OVERDUE
    return not pod.is_finished and not is_overdue
