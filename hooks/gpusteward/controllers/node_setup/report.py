"""The status of a NodeSetup. Its size does not grow with the fleet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from gpusteward.controllers.node_setup.program import COMPLETE, FAILED, PENDING, SELECTED, UNNAMED
from gpusteward.disruption.node_status import RETRY, worst_first
from gpusteward.disruption.rollout.state import (
    COMPLETE_CONDITION,
    RolloutFacts,
    RolloutState,
    condition_reason,
    not_ready,
    rollout_state,
    stopped_reading,
)
from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.reconciler import Gauge, Reading
from gpusteward.runtime.engine.status import NewCondition, conditions_with, set_status
from gpusteward.runtime.kube.objects import Obj, is_deleting, name_of
from gpusteward.runtime.text import count_of, some_of
from gpusteward_render.api.kinds.nodesetup import NodeSetupStatus, NodeStatus
from gpusteward_render.api.rollout import RolloutStatus

NODES_BY_STATE = Gauge("gpusteward_nodesetup_nodes", "Nodes of each NodeSetup, by state.", ("setup", "state"))

_WHILE_DELETING = {"RollingOut": "Uninstalling", "Complete": "Removed"}


def taint_warning(nodes: Sequence[str], taint: str, limit: int = 5) -> str:
    if not nodes:
        return ""
    return f"The taint {taint} stays until you remove it, or another NodeSetup does, on: {some_of(nodes, limit)}"


def refusal(setup: Obj, facts: RolloutFacts, why: str, now: datetime) -> list[Action]:
    state = rollout_state(facts)
    conditions = [
        not_ready(state, why),
        NewCondition(COMPLETE_CONDITION, None, condition_reason(setup["kind"], state), why),
    ]
    generation = setup["metadata"]["generation"]
    status = NodeSetupStatus(observed_generation=generation, conditions=conditions_with(setup, conditions, now))
    return set_status(setup, status, "say why it cannot be followed")


@dataclass(frozen=True)
class SetupReport:
    setup: Obj
    counts: Mapping[str, int]
    states: Sequence[NodeStatus]
    facts: RolloutFacts
    # Why no more nodes start.
    paused: str
    left_tainted: Sequence[str]
    taint: str
    damage: str
    rollout: RolloutStatus

    def actions(self, now: datetime) -> list[Action]:
        complete = self._complete()
        ready = NewCondition(
            "Ready", True, "Accepted", f"The condition Complete follows the rollout. {self.damage}".strip()
        )
        status = NodeSetupStatus(
            observed_generation=self.setup["metadata"]["generation"],
            conditions=conditions_with(self.setup, [ready, complete], now),
            selected_nodes=self.counts[SELECTED],
            complete_nodes=self.counts[COMPLETE],
            failed_nodes=self.counts[FAILED],
            nodes=worst_first(self.states),
            rollout=self.rollout,
            tainted_nodes=list(self.left_tainted[:100]),
        )
        return set_status(self.setup, status, f"{complete.reason}: {complete.message}")

    def warnings(self) -> list[str]:
        is_bad = rollout_state(self.facts).needs_manual_action or self.left_tainted
        return [f"NodeSetup {name_of(self.setup)}: {self._complete().message}"] if is_bad else []

    def readings(self) -> list[Reading]:
        states = (COMPLETE, PENDING, FAILED)
        counts = (Reading(NODES_BY_STATE, self.counts[state], (name_of(self.setup), state)) for state in states)
        return [*counts, stopped_reading(self.setup, self.facts)]

    def _complete(self) -> NewCondition:
        state = rollout_state(self.facts)
        message = f"{self._message(state)} {taint_warning(self.left_tainted, self.taint)}".rstrip()
        reason = condition_reason(self.setup["kind"], state, is_busy=not self._is_blocked)
        if is_deleting(self.setup):
            return NewCondition(COMPLETE_CONDITION, False, _WHILE_DELETING.get(reason, reason), message)
        return NewCondition(COMPLETE_CONDITION, self.facts.is_finished, reason, message)

    @property
    def _is_blocked(self) -> bool:
        return bool(self.paused) and not self.states

    def _message(self, state: RolloutState) -> str:
        worst = next(iter(worst_first(self.states)), None)
        detail = f" Node {worst.name}: {worst.message}." if worst else ""
        if state == RolloutState.FAILED:
            return f"Stopped.{detail} To try again, change the package or the annotation {RETRY}."
        if is_deleting(self.setup):
            tally = f"Nodes left to uninstall from: {self.counts[PENDING]}."
        else:
            tally = f"{self.counts[COMPLETE]} of {self.counts[SELECTED]} nodes are set up."
            if unnamed := self.counts[UNNAMED]:
                nodes = count_of(unnamed, "control-plane node")
                tally += f" It leaves out {nodes} whose role or hostname is not in nodeSelector."
        if state == RolloutState.FINISHED:
            return "Its annotations are removed from the nodes." if is_deleting(self.setup) else tally
        if self._is_blocked or state in (RolloutState.HALTED, RolloutState.NO_CANARIES):
            return f"{tally} No more start for now: {self.paused}.{detail}"
        return tally + detail
