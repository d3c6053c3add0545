from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from gpusteward.diagnosis.findings import Blocked, Diagnosis
from gpusteward.diagnosis.pods import MAX_MESSAGE_BYTES, PODS_NOT_READY, SCHEDULING_BLOCKED
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.text import cut

_EXAMPLES = 3


class Topic(StrEnum):
    """The kinds of cause, in the order of a pod's life. An earlier one is more likely the root cause."""

    QUEUE = "Queue"
    NO_POD = "NoPod"
    REFUSED = "RefusedByKubelet"
    UNSCHEDULABLE = "Unschedulable"
    CANNOT_START = "CannotStart"
    NOT_READY = "NotReady"
    GPU_FAULT = "GPUFault"


@dataclass(frozen=True)
class Cause:
    topic: Topic
    message: str
    since: datetime
    is_stuck: bool = True
    # What we have found out in addition to the message.
    detail: str = ""
    next_step: str = ""
    pods: Sequence[Pod] = ()
    # The same cause in another workload has the same key.
    key: str = ""

    @property
    def reason(self) -> str:
        return SCHEDULING_BLOCKED if self.topic in (Topic.QUEUE, Topic.UNSCHEDULABLE) else PODS_NOT_READY

    @property
    def nodes(self) -> list[str]:
        return sorted({node for pod in self.pods if (node := pod.node)})

    def adding(self, detail: str, next_step: str = "") -> "Cause":
        return replace(
            self, detail="; ".join(filter(None, (self.detail, detail))), next_step=next_step or self.next_step
        )

    def to_obj(self, max_bytes: int = MAX_MESSAGE_BYTES) -> Obj:
        texts = {"message": self.message, "detail": self.detail, "nextStep": self.next_step}
        examples = {"pods": [pod.name for pod in self.pods[:_EXAMPLES]], "nodes": self.nodes[:_EXAMPLES]}
        shortened = {field: cut(text, max_bytes) for field, text in texts.items()}
        return {"topic": self.topic.value, "stuck": self.is_stuck, **shortened, "podCount": len(self.pods), **examples}


def root_first(causes: Sequence[Cause]) -> list[Cause]:
    return sorted(causes, key=lambda cause: (not cause.is_stuck, list(Topic).index(cause.topic)))


def blocked_by(causes: Sequence[Cause], diagnosis: Diagnosis) -> Blocked | None:
    """The root cause, or None if nothing is stuck. For unschedulable or unready pods, its count covers all of them."""
    root = next((cause for cause in causes if cause.is_stuck), None)
    if root and root.topic in (Topic.UNSCHEDULABLE, Topic.NOT_READY):
        return replace(diagnosis, stuck=[one for one in diagnosis.stuck if one.reason == root.reason]).blocked
    return Blocked(root.reason, cut(root.message, MAX_MESSAGE_BYTES), root.since) if root else None
