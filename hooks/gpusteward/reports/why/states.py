"""Where each project's kind of job keeps its state. Any other kind is known by its conditions alone."""

from dataclasses import dataclass

from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, condition_of, dig

FAILED, SUCCEEDED, SUSPENDED, TROUBLED = "Failed", "Succeeded", "Suspended", "Troubled"
# From a condition that holds, or a phase, to a state.
_MEANINGS = {
    **dict.fromkeys(("Failed", "ValidationFailed", "Terminated"), FAILED),
    **dict.fromkeys(("Succeeded", "Complete", "Completed"), SUCCEEDED),
    **dict.fromkeys(("Suspended", "Aborted"), SUSPENDED),
}


@dataclass(frozen=True)
class _Place:
    suspend: str = "spec.suspend"
    # Where it has a phase in place of conditions, with `reason` and `message` beside it.
    phase: str = ""
    # A condition that holds while it cannot make its pods.
    trouble: str = ""


_KUBEFLOW = ("PyTorchJob", "MPIJob", "TFJob", "JAXJob", "XGBoostJob", "PaddleJob")
PLACES = {
    ("jobset.x-k8s.io", "JobSet"): _Place(),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): _Place(),
    **{("kubeflow.org", kind): _Place("spec.runPolicy.suspend") for kind in _KUBEFLOW},
    ("trainer.kubeflow.org", "TrainJob"): _Place(),
    ("ray.io", "RayJob"): _Place(phase="status.jobDeploymentStatus"),
    ("ray.io", "RayCluster"): _Place(trouble="ReplicaFailure"),
    ("batch.volcano.sh", "Job"): _Place(phase="status.state.phase"),
}


def state_of(obj: Obj) -> tuple[str, str]:
    """With what it says of that. Both are empty while it is simply under way."""
    place = PLACES.get((Kind.of(obj).group, obj["kind"]), _Place())
    if place.phase:
        *path, field = place.phase.split(".")
        beside: Obj = dig(obj, *path, default={})
        found = [(_MEANINGS.get(str(beside.get(field)), ""), beside)]
    else:
        meanings = _MEANINGS | {place.trouble: TROUBLED}
        conditions = (
            ((state, condition_of(obj, name)) for name, state in meanings.items()) if _has_conditions(obj) else ()
        )
        found = [(state, one) for state, one in conditions if one and one.get("status") == "True"]
    state, told = next(
        (each for each in found if each[0]), (SUSPENDED * (dig(obj, *place.suspend.split(".")) is True), {})
    )
    return state, ": ".join(str(part) for part in (told.get("reason"), told.get("message")) if part)


def _has_conditions(obj: Obj) -> bool:
    conditions = dig(obj, "status", "conditions")
    return isinstance(conditions, list) and all(isinstance(condition, dict) for condition in conditions)
