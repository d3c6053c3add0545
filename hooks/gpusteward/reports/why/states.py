"""Where each project's kind of job keeps its state. Any other kind is known by its conditions alone."""

from dataclasses import dataclass
from typing import NamedTuple

from gpusteward.diagnosis.pods import colon_joined
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, condition_of, dig

FAILED, SUCCEEDED, SUSPENDED, POD_CREATION_FAILING = "Failed", "Succeeded", "Suspended", "PodCreationFailing"
# The state that a true condition or a phase stands for.
_MEANINGS = {
    **dict.fromkeys(("Failed", "ValidationFailed", "Terminated"), FAILED),
    **dict.fromkeys(("Succeeded", "Complete", "Completed"), SUCCEEDED),
    **dict.fromkeys(("Suspended", "Aborted"), SUSPENDED),
}


@dataclass(frozen=True)
class _StateFields:
    suspend: str = "spec.suspend"
    # The path of its phase, if it has one in place of conditions. `reason` and `message` are next to the phase.
    phase: str = ""
    # A condition that is true while it cannot create its pods.
    failure_condition: str = ""


_KUBEFLOW = ("PyTorchJob", "MPIJob", "TFJob", "JAXJob", "XGBoostJob", "PaddleJob")
STATE_FIELDS = {
    ("jobset.x-k8s.io", "JobSet"): _StateFields(),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): _StateFields(),
    **{("kubeflow.org", kind): _StateFields("spec.runPolicy.suspend") for kind in _KUBEFLOW},
    ("trainer.kubeflow.org", "TrainJob"): _StateFields(),
    ("ray.io", "RayJob"): _StateFields(phase="status.jobDeploymentStatus"),
    ("ray.io", "RayCluster"): _StateFields(failure_condition="ReplicaFailure"),
    ("batch.volcano.sh", "Job"): _StateFields(phase="status.state.phase"),
}


class OwnerState(NamedTuple):
    """Both fields are empty while the owner is simply running."""

    name: str = ""
    # The reason and message that the owner's status gives.
    details: str = ""


def owner_state(obj: Obj) -> OwnerState:
    fields = STATE_FIELDS.get((Kind.of(obj).group, obj["kind"]), _StateFields())
    if fields.phase:
        *path, field = fields.phase.split(".")
        status: Obj = dig(obj, *path, default={})
        found = [(_MEANINGS.get(str(status.get(field)), ""), status)]
    else:
        meanings = _MEANINGS | {fields.failure_condition: POD_CREATION_FAILING} if _has_conditions(obj) else {}
        conditions = ((state, condition_of(obj, name)) for name, state in meanings.items())
        found = [(state, one) for state, one in conditions if one and one.get("status") == "True"]
    for state, status in found:
        if state:
            return OwnerState(state, colon_joined(*(str(status.get(key) or "") for key in ("reason", "message"))))
    return OwnerState(SUSPENDED if dig(obj, *fields.suspend.split(".")) is True else "")


def _has_conditions(obj: Obj) -> bool:
    conditions = dig(obj, "status", "conditions")
    return isinstance(conditions, list) and all(isinstance(condition, dict) for condition in conditions)
