"""Whether the pre-delete hook was started by an uninstall. A plain `kubectl apply` of the chart also starts it."""

from enum import Enum, auto

from gpusteward.lifecycle.helm.records import HelmRecord
from gpusteward.lifecycle.uninstall.gitops import application_of, is_cascading
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.kinds import JOB
from gpusteward.runtime.kube.objects import Obj, is_spec_written_by, name_of
from gpusteward.runtime.kube.source import Source


class Evidence(Enum):
    NONE = auto()
    HELM = auto()
    # Argo CD deletes the Application with all its objects.
    CASCADE = auto()
    # Argo CD deletes the Application, but from another cluster, so we cannot see whether the deletion cascades.
    REMOTE = auto()


def evidence_of(release: UninstallTarget, view: View, records: list[HelmRecord], pod: str) -> tuple[Evidence, str]:
    """The evidence, and a phrase for what was seen. `pod` is the name of the hook's own pod."""
    latest = max(records, key=lambda record: record.revision, default=None)
    if latest and latest.status == "uninstalling":
        return Evidence.HELM, f"Helm is uninstalling release {release.name}"
    job = _own_job(release, view, pod)
    # Flux and Argo CD create a pre-delete hook's Job only during a deletion.
    if job and is_spec_written_by(job, "helm-controller"):
        return Evidence.HELM, f"Flux is uninstalling release {release.name}"
    if job and is_spec_written_by(job, "argocd"):
        return _under_argo_cd(view, job)
    return Evidence.NONE, f"release {release.name} is {latest.status}" if latest else "no uninstall is under way"


def _under_argo_cd(view: View, job: Obj) -> tuple[Evidence, str]:
    try:
        application = application_of(view, job)
    except Unreadable as error:
        if not error.is_forbidden:
            raise
        application = None
    if application is None:
        return Evidence.REMOTE, "Argo CD is deleting an Application that cannot be seen from here"
    if is_cascading(application):
        return Evidence.CASCADE, f"Argo CD is deleting the Application {name_of(application)} with all that it made"
    return Evidence.NONE, f"the Application {name_of(application)} leaves its objects in place"


def _own_job(release: UninstallTarget, view: View, pod: str) -> Obj | None:
    selector = f"{release.selector},app.kubernetes.io/component=pre-delete"
    jobs = view.all(Source(JOB, release.settings.namespace, selector, metadata_only=True, keep=dict))
    return next((job for job in jobs if pod.rpartition("-")[0] == name_of(job)), None)
