"""The status of a NodeSetup. Its size does not grow with the fleet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from gpusteward.controllers.node_setup.program import COMPLETE, FAILED, PENDING, SELECTED
from gpusteward.disruption.states import RETRY, worst_first
from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.reconciler import Gauge, Reading
from gpusteward.runtime.engine.status import NewCondition, conditions_with, set_status
from gpusteward.runtime.kube.objects import Obj, is_deleting, name_of
from gpusteward.runtime.text import some_of
from gpusteward_render.api.kinds.nodesetup import NodeSetupStatus, NodeState
from gpusteward_render.api.rollout import RolloutStatus

NODES_BY_STATE = Gauge("gpusteward_nodesetup_nodes", "Nodes of each NodeSetup, by state.", ("setup", "state"))

_OF_THE_CANARIES = ("Soaking", "AwaitingPromotion", "Halted")


def taint_warning(nodes: Sequence[str], taint: str, limit: int = 5) -> str:
    if not nodes:
        return ""
    return f"The taint {taint} stays until you remove it, or another NodeSetup does, on: {some_of(nodes, limit)}"


def unreadable(setup: Obj, why: str, now: datetime) -> list[Action]:
    news = [NewCondition("Ready", False, "Unreadable", why), NewCondition("Complete", None, "Unreadable", why)]
    generation = setup["metadata"]["generation"]
    status = NodeSetupStatus(observed_generation=generation, conditions=conditions_with(setup, news, now))
    return set_status(setup, status, "say what cannot be read")


@dataclass(frozen=True)
class Report:
    setup: Obj
    counts: Mapping[str, int]
    states: Sequence[NodeState]
    is_over: bool
    # Why no more nodes start.
    paused: str
    stranded: Sequence[str]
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
            tainted_nodes=list(self.stranded[:100]),
        )
        return set_status(self.setup, status, f"{complete.reason}: {complete.message}")

    @property
    def is_stopped(self) -> bool:
        """A failure has an alert of its own."""
        return self.rollout.phase == "Halted" or any(node.state == "Stuck" for node in self.states)

    def warnings(self) -> list[str]:
        complete = self._complete()
        is_news = complete.reason in ("PackageFailed", "PackageStuck", "Halted") or self.stranded
        return [f"NodeSetup {name_of(self.setup)}: {complete.message}"] if is_news else []

    def readings(self) -> list[Reading]:
        states = (COMPLETE, PENDING, FAILED)
        return [Reading(NODES_BY_STATE, self.counts[state], (name_of(self.setup), state)) for state in states]

    def _complete(self) -> NewCondition:
        reason, message = self._situation()
        holds = self.is_over and not is_deleting(self.setup)
        return NewCondition("Complete", holds, reason, f"{message} {taint_warning(self.stranded, self.taint)}".rstrip())

    def _situation(self) -> tuple[str, str]:
        first = next(iter(worst_first(self.states)), None)
        news = f" Node {first.name}: {first.message}." if first else ""
        if first and first.state == "Failed":
            return "PackageFailed", f"Stopped.{news} To try again, change the package or the annotation {RETRY}."
        if is_deleting(self.setup):
            tally, reason = f"Nodes left to uninstall from: {self.counts[PENDING]}.", "Uninstalling"
        else:
            tally, reason = f"{self.counts[COMPLETE]} of {self.counts[SELECTED]} nodes are set up.", "RollingOut"
        if self.is_over:
            return ("Removed", "Its marks are off the nodes.") if is_deleting(self.setup) else ("Complete", tally)
        if self.paused and not news:
            reason = self.rollout.phase if self.rollout.phase in _OF_THE_CANARIES else "Paused"
            return reason, f"{tally} No more start for now: {self.paused}."
        return "PackageStuck" if first and first.state == "Stuck" else reason, tally + news
