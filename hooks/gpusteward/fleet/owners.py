"""The job that a pod belongs to: its top-level owner, as far as the controller's rights let it be found."""

from gpusteward.fleet.pods import traits
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import JOB
from gpusteward.runtime.kube.objects import Obj, dig, labels_of, name_of, pick
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings

# These name an owner that is further up than the pod's own, or a gang that has none.
_JOB_LABELS = (
    "jobset.sigs.k8s.io/jobset-name",
    "leaderworkerset.sigs.k8s.io/name",
    "training.kubeflow.org/job-name",
    "ray.io/cluster",
    "volcano.sh/job-name",
    "kueue.x-k8s.io/pod-group-name",
)


def job_of(view: View, settings: Settings, pod: Obj) -> str:
    """As `namespace/name`."""
    namespace, (kind, _, name) = pod["metadata"]["namespace"], traits(pod).controller.partition("/")
    is_in_reach = namespace in (settings.workload_namespaces or [namespace])
    if kind == JOB.name and is_in_reach and labels_of(pod).keys().isdisjoint(_JOB_LABELS):
        jobs = Source(JOB, namespace if settings.workload_namespaces else None, metadata_only=True, keep=_keep_owner)
        name = dig(view.get(jobs, f"{namespace}/{name}"), "owner", default=name)
    return job_named_in(pod, name)


def job_named_in(pod: Obj, controller: str) -> str:
    """The same from the pod alone, given its controller's name."""
    labels = labels_of(pod)
    named = next((labels[key] for key in _JOB_LABELS if key in labels), "")
    name = named or controller.removesuffix(f"-{labels.get('pod-template-hash', '?')}") or name_of(pod)
    return f"{pod['metadata']['namespace']}/{name}"


def _keep_owner(job: Obj) -> Obj:
    owners = dig(job, "metadata", "ownerReferences", default=())
    # Each run of a CronJob is a job of its own.
    owner = next((owner["name"] for owner in owners if owner.get("controller") and owner["kind"] != "CronJob"), None)
    metadata = pick(job["metadata"], "name", "namespace", "uid", "resourceVersion")
    return {"apiVersion": JOB.api_version, "kind": JOB.name, "metadata": metadata, "owner": owner}
