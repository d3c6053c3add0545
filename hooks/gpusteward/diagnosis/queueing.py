"""Kueue, or another controller that keeps the Jobs and pods of a namespace from starting."""

from gpusteward.diagnosis.events import newest_event
from gpusteward.diagnosis.refusal_advice import QUOTAS, Advice
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, labels_of

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
# On a pod that Kueue gates by itself, and not through the pod's Job.
MANAGED_LABEL = "kueue.x-k8s.io/managed"
# Kueue 0.19 admits no Job while it has this annotation.
ADMISSION_GATE = "kueue.x-k8s.io/admission-gated-by"


def has_workload(view: View, job: Obj) -> bool:
    """Whether Kueue manages the Job. This reads Kueue's Event, and so needs no permission for Kueue's objects."""
    return bool(newest_event(view, job, "CreatedWorkload"))


def exclusion(*namespaces: str) -> Advice:
    """How to exclude namespaces from Kueue, which has no label by which a Job opts out.

    A selector replaces Kueue's default one, so the advice includes the two namespaces of the default.
    """
    names = ", ".join(dict.fromkeys(("kube-system", "kueue-system", *namespaces)))
    return Advice(
        QUOTAS,
        f"Add {{key: kubernetes.io/metadata.name, operator: NotIn, values: [{names}]}} to Kueue's "
        "managedJobsNamespaceSelector.matchExpressions, and restart Kueue",
        "kubectl -n kueue-system edit configmap kueue-manager-config && "
        "kubectl -n kueue-system rollout restart deployment kueue-controller-manager",
    )


def who_suspended(job: Obj, *, is_kueues: bool) -> str:
    if queue := labels_of(job).get(QUEUE_LABEL):
        return f"Kueue keeps it suspended in the queue {queue}"
    if is_kueues:
        return "Kueue keeps it suspended, and it has no queue"
    return "another controller keeps it suspended, such as Kueue with manageJobsWithoutQueueName"
