"""The status of a ClusterPolicy, a GPUCluster or an NVIDIADriver. Other reconcilers add conditions of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from gpusteward.controllers.operands.removal import CLAIMS_HELD
from gpusteward.controllers.operands.rollout import PodCounts
from gpusteward.fleet.retention import GPUS_IN_USE
from gpusteward.runtime.engine.actions import Action, Announce
from gpusteward.runtime.engine.reconciler import Gauge, Reading
from gpusteward.runtime.engine.status import NewCondition, conditions_with, set_status
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, name_of
from gpusteward_render.api.components import ComponentStatus
from gpusteward_render.api.kinds.clusterpolicy import ClusterPolicyStatus

State = Literal["ready", "notReady", "ignored"]

READY = "Ready"
ROLLED_OUT = "RolledOut"
PREREQUISITES = "Prerequisites"
SUPPORTED = "Supported"
# Present only while it is false.
CURRENT = "Current"
APPLIED = NewCondition(READY, True, "Applied", "The spec is applied.")

PODS = Gauge("gpusteward_operand_pods", "Operand pods, by state.", ("kind", "name", "component", "state"))
IS_READY = Gauge("gpusteward_operands_ready", "1 while an active resource's state is ready.", ("kind", "name"))
GAUGES = (PODS, IS_READY)


@dataclass(frozen=True)
class OperandReport:
    state: State
    conditions: Sequence[NewCondition]
    counts: Sequence[PodCounts] | None = None
    # Other fields of the status. A ClusterPolicy's has all those of the other two kinds.
    more: Obj = field(default_factory=dict)

    @classmethod
    def halted(cls, state: State, reason: str, message: str, is_ready: bool = False) -> "OperandReport":
        """For a resource whose spec is not being acted on."""
        return cls(
            state, [NewCondition(READY, is_ready, reason, message), NewCondition(ROLLED_OUT, False, reason, message)]
        )

    @property
    def _is_halted(self) -> bool:
        return self.counts is None

    def write(self, owner: Obj, now: datetime) -> list[Action]:
        counts = self.counts or ()
        absent = {PREREQUISITES, SUPPORTED, CURRENT} - {condition.type for condition in self.conditions}
        status = ClusterPolicyStatus(
            state=self.state,
            observed_generation=owner["metadata"].get("generation", 1),
            pods=None if self.counts is None else f"{sum(c.ready for c in counts)}/{sum(c.desired for c in counts)}",
            components=[ComponentStatus(name=c.name, **_by_state(c)) for c in counts],
            conditions=conditions_with(owner, self.conditions, now, without=absent),
            **self.more,
        )
        actions = set_status(owner, status, f"its state is {self.state}")
        for condition in self.conditions:
            # Rollouts come and go with every node that joins, which deserves no Event.
            before = dig(condition_of(owner, condition.type), "reason")
            deserves_event = condition.type != ROLLED_OUT or (
                condition.reason in (GPUS_IN_USE, CLAIMS_HELD) and not self._is_halted
            )
            if deserves_event and before != condition.reason and (before or not condition.is_true):
                actions.append(Announce(owner, condition.message, condition.reason, warning=not condition.is_true))
        return actions

    def readings(self, owner: Obj) -> list[Reading]:
        subject = owner["kind"], name_of(owner)
        pods = [Reading(PODS, n, (*subject, c.name, s)) for c in self.counts or () for s, n in _by_state(c).items()]
        return [] if self.state == "ignored" else [Reading(IS_READY, int(self.state == "ready"), subject), *pods]


def _by_state(count: PodCounts) -> dict[str, int]:
    return {"desired": count.desired, "ready": count.ready, "updated": count.updated}
