"""Describes one NodeSetup to the rollout code, and decides which nodes may continue after a failure."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from gpusteward.controllers.node_setup.program import FAILED, SELECTED, SETUPS, SetupProgram, Task, ran_key
from gpusteward.controllers.node_setup.work import SETUP
from gpusteward.disruption.admission import Limit, allowed
from gpusteward.disruption.drain import DrainVerdict
from gpusteward.disruption.node_status import state_of
from gpusteward.disruption.rollout.coordinator import RolloutCoordinator
from gpusteward.disruption.rollout.definition import NodeProgress, RolloutDefinition
from gpusteward.disruption.rollout.rules import RolloutRules
from gpusteward.disruption.rollout.state import is_refused
from gpusteward.disruption.runner import Runner
from gpusteward.fleet.holds import nodes_awaiting_repair
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings


@dataclass(frozen=True)
class _ProgressOf:
    program: SetupProgram
    taint: str

    def __call__(self, node: Node) -> NodeProgress | None:
        if self.program.failure_on(node):
            return NodeProgress.FAILED
        if self.program.next_task(node):
            return NodeProgress.NEW if node.is_tainted(self.taint) else NodeProgress.DUE
        return NodeProgress.DONE if self.program.selects(node) else None


def rollout_rules(setup: Obj, program: SetupProgram, now: datetime) -> RolloutRules:
    """Raises InputError for a `rollout` that cannot be followed."""
    policy = program.spec.rollout.model_copy(update={"canary": None} if program.is_removing else {})
    return RolloutRules.of(setup, policy, "spec.rollout", now, program.spec.drain.notice_seconds)


class SetupRollout:
    def __init__(self, settings: Settings, view: View, setup: Obj, program: SetupProgram, now: datetime) -> None:
        self._settings, self._view, self._program, self._now = settings, view, program, now
        self._taint = settings.runtime_required_taint
        # A paused NodeSetup can still be deleted.
        self.most = max(
            allowed(program.spec.max_unavailable, view.count(NODES, program, SELECTED)), program.is_removing
        )
        failures = {n.name: f for n in view.select(NODES, program, FAILED) if (f := program.failure_on(n))}
        self._first_failure = min((failure.at or now for failure in failures.values()), default=now)
        # The caller adds the failures that it finds during the decision.
        self.failed = {name: state_of(name, "Failed", failure.message) for name, failure in failures.items()}
        definition = RolloutDefinition(
            setup,
            program.holder,
            rollout_rules(setup, program, now),
            program.version,
            _ProgressOf(program, self._taint),
            max_at_once=self.most,
            max_unavailable=self.most,
            objection=self._objection,
            drain_verdict=self._drain_verdict,
            drains=any(task.package.drains for task in program.tasks),
        )
        self.coordinator = RolloutCoordinator(
            Runner(settings, view, program.holder, now, SETUP, self._limits), definition
        )

    @cached_property
    def quarantined(self) -> frozenset[str]:
        return frozenset(node.name for node in nodes_awaiting_repair(self._view) if self._program.selects(node))

    def may_continue(self, node: Node, task: Task) -> bool:
        if not self.failed:
            return True
        is_proven = not task.uninstall and self._view.count(NODES, self._program, ran_key(task.package))
        return bool(is_proven) and self._is_new(node) and len(self.failed) < self._program.spec.max_failed_nodes

    def _objection(self, node: Node) -> str:
        is_stopped = (task := self._program.next_task(node)) and not self.may_continue(node, task)
        return "waits, as a failure has stopped the rollout" if is_stopped else ""

    def _drain_verdict(self, node: Node) -> DrainVerdict:
        if not self._program.drains(node):
            return DrainVerdict()
        return self._program.drain.verdict(self._view, self._settings, node.name, self._now)

    def _limits(self, node: Node) -> list[Limit]:
        # A tainted node is not in service, so its setup costs no capacity.
        also_counted = frozenset() if node.is_tainted(self._taint) else self.quarantined
        # After a failure only new nodes start, and `maxFailedNodes` limits how many are isolated.
        return [Limit(self.most, also_counted=also_counted, counts_isolated=not self.failed)]

    def _is_new(self, node: Node) -> bool:
        return node.is_tainted(self._taint) or bool(node.created_at and node.created_at > self._first_failure)


def coordinators(settings: Settings, view: View, now: datetime) -> Iterator[RolloutCoordinator]:
    setups = (setup for setup in view.all(SETUPS) if not is_refused(setup))
    return (SetupRollout(settings, view, setup, SetupProgram.of(setup), now).coordinator for setup in setups)
