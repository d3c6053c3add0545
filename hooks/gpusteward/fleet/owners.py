"""The job that a pod belongs to: its top-level owner, as far as the controller's permissions let it be found."""

from gpusteward.fleet.pods import POD_GROUP, Pod
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import JOB
from gpusteward.runtime.kube.objects import Obj, dig, pick
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings

_LEADER_WORKER_SET, _GROUP_INDEX = (f"leaderworkerset.sigs.k8s.io/{name}" for name in ("name", "group-index"))
# These name an owner that is further up than the pod's own, or a gang that has none.
_JOB_LABELS = (
    "jobset.sigs.k8s.io/jobset-name",
    _LEADER_WORKER_SET,
    "training.kubeflow.org/job-name",
    "ray.io/cluster",
    "volcano.sh/job-name",
    POD_GROUP,
)


def job_of(view: View, settings: Settings, pod: Pod) -> str:
    """The pod's job, as `namespace/name`."""
    namespace, controller, name = pod.namespace, pod.controller, ""
    is_in_reach = namespace in (settings.workload_namespaces or [namespace])
    if controller and controller.kind == JOB.name and is_in_reach and pod.labels.keys().isdisjoint(_JOB_LABELS):
        jobs = Source(JOB, namespace if settings.workload_namespaces else None, metadata_only=True, keep=_keep_owner)
        name = dig(view.get(jobs, f"{namespace}/{controller.name}"), "owner", default="")
    return job_named_in(pod, name)


def job_named_in(pod: Pod, top_owner: str = "") -> str:
    """The pod's job, from the pod alone. `top_owner` is the name of its controller's owner, if that is known."""
    labels, controller = pod.labels, top_owner or (pod.controller.name if pod.controller else "")
    named = next((labels[key] for key in _JOB_LABELS if key in labels), pod.annotations.get(POD_GROUP, ""))
    # Each group of a LeaderWorkerSet is one replica, which works without the others.
    if _LEADER_WORKER_SET in labels and _GROUP_INDEX in labels:
        named = f"{labels[_LEADER_WORKER_SET]}-{labels[_GROUP_INDEX]}"
    name = named or controller.removesuffix(f"-{labels.get('pod-template-hash', '?')}") or pod.name
    return f"{pod.namespace}/{name}"


def _keep_owner(job: Obj) -> Obj:
    owners = dig(job, "metadata", "ownerReferences", default=())
    # Each run of a CronJob is a job of its own.
    owner = next((owner["name"] for owner in owners if owner.get("controller") and owner["kind"] != "CronJob"), None)
    metadata = pick(job["metadata"], "name", "namespace", "uid", "resourceVersion")
    return {"apiVersion": JOB.api_version, "kind": JOB.name, "metadata": metadata, "owner": owner}
