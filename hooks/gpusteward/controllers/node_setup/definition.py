"""Describes one NodeSetup to the rollout code, and decides which nodes may continue after a failure."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from gpusteward.controllers.node_setup.program import FAILED, SELECTED, SETUPS, SetupProgram, ran_key, read_setup
from gpusteward.controllers.node_setup.tasks import Task
from gpusteward.controllers.node_setup.work import SETUP, PackageWork
from gpusteward.disruption.admission import Limit
from gpusteward.disruption.drain import DrainVerdict
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.node_status import state_of
from gpusteward.disruption.node_update import NodeUpdate
from gpusteward.disruption.rollout.coordinator import RolloutCoordinator
from gpusteward.disruption.rollout.definition import NodeProgress, RolloutDefinition
from gpusteward.disruption.rollout.rules import RolloutRules
from gpusteward.disruption.rollout.state import is_refused
from gpusteward.disruption.runner import Runner
from gpusteward.disruption.shared_limit import allowed
from gpusteward.fleet.holds import hold_of, nodes_awaiting_repair
from gpusteward.fleet.mig_layouts import why_layout_is_refused, why_layout_is_unknown
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, is_deleting
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.kinds.nodesetup import NodeSetupSpec, NodeStatus


@dataclass(frozen=True)
class _ProgressOf:
    program: SetupProgram
    taint: str

    def __call__(self, node: Node) -> NodeProgress | None:
        if self.program.failure_on(node):
            return NodeProgress.FAILED
        if (task := self.program.next_task(node)) and task.is_stable:
            return NodeProgress.NEW_NEEDS_STABLE if node.is_tainted(self.taint) else NodeProgress.NEEDS_STABLE
        if task:
            return NodeProgress.NEW if node.is_tainted(self.taint) else NodeProgress.DUE
        return NodeProgress.DONE if self.program.selects(node) else None


def rollout_rules(setup: Obj, now: datetime) -> RolloutRules:
    """Raises InputError for a spec that cannot be followed."""
    spec = NodeSetupSpec.from_stored(setup.get("spec"))
    policy = spec.rollout.model_copy(update={"canary": None} if is_deleting(setup) else {})
    return RolloutRules.of(policy, "spec.rollout", now, spec.drain.notice_seconds)


class SetupRollout:
    def __init__(self, settings: Settings, view: View, setup: Obj, now: datetime) -> None:
        program, stored = read_setup(Ledger(view, settings.namespace), setup, now)
        self._settings, self._view, self.program, self._now = settings, view, program, now
        self._taint = settings.runtime_required_taint
        # A paused NodeSetup can still be deleted.
        self.most = max(
            allowed(program.spec.max_unavailable, view.count(NODES, program, SELECTED)), program.is_removing
        )
        failures = {n.name: f for n in view.select(NODES, program, FAILED) if (f := program.failure_on(n))}
        times = (*(failure.at for failure in failures.values()), *(node.lost_at for node in stored.record.lost))
        self._first_failure = min((at or now for at in times), default=now)
        # Failures that are found during the decision are added.
        self.failed = {name: state_of(name, "Failed", failure.message) for name, failure in failures.items()}
        definition = RolloutDefinition(
            setup,
            program.holder,
            rollout_rules(setup, now),
            stored,
            _ProgressOf(program, self._taint),
            max_at_once=self.most,
            max_unavailable=self.most,
            objection=self._objection,
            drain_verdict=self._drain_verdict,
            drains=bool(program.added_layouts) or any(task.drains for task in (*program.stable_tasks, *program.tasks)),
            mistake=self._mistake,
            proves_version=program.has_run_all,
            may_be_proven=all(view.count(NODES, program, ran_key(task)) for task in program.tasks),
        )
        self.coordinator = RolloutCoordinator(
            Runner(settings, view, program.holder, now, SETUP, self._limits, stored.ledger), definition
        )
        self.failed |= self.coordinator.lost
        # Of the nodes that are in progress or have just started.
        self.states: dict[str, NodeStatus] = {}
        self._work = PackageWork(setup, program, self.may_continue, self.coordinator.why_not_its_turn)

    def start(self, update: NodeUpdate) -> str:
        self.proceed(update)
        return "" if update.step else "cannot start now"

    def proceed(self, update: NodeUpdate) -> NodeStatus | None:
        if state := self._work(update):
            (self.failed if state.state == "Failed" else self.states)[state.name] = state
        return state

    def why_stopped(self) -> str:
        """A failure stops the nodes one by one, in `may_continue`."""
        return ""

    @cached_property
    def quarantined(self) -> frozenset[str]:
        return frozenset(node.name for node in nodes_awaiting_repair(self._view) if self.program.selects(node))

    def may_continue(self, node: Node, task: Task) -> bool:
        is_changing = (hold := hold_of(node)) and hold.step and hold.disruptive
        if not (task.package or is_changing) and self._why_no_layout(node, task):
            return False
        return self._is_allowed_by_failures(node, task)

    def _is_allowed_by_failures(self, node: Node, task: Task) -> bool:
        if not self.failed:
            return True
        is_proven = task.is_stable or (not task.uninstall and self._view.count(NODES, self.program, ran_key(task)))
        return (
            bool(is_proven)
            and (task.is_stable or self._is_new(node))
            and len(self.failed) < self.program.spec.max_failed_nodes
        )

    def _objection(self, node: Node) -> str:
        is_stopped = (task := self.program.next_task(node)) and not self._is_allowed_by_failures(node, task)
        if is_stopped:
            return "waits, as a failure has stopped the rollout"
        return self._why_no_layout(node, task) if task and not task.package else ""

    def _mistake(self, node: Node) -> str:
        task = self.program.next_task(node)
        namespace = self._settings.operand_namespace
        return why_layout_is_unknown(self._view, namespace, node, task.version) if task and not task.package else ""

    def _why_no_layout(self, node: Node, task: Task) -> str:
        return why_layout_is_refused(self._view, self._settings.operand_namespace, node, task.version)

    def _drain_verdict(self, node: Node) -> DrainVerdict:
        if not self.program.drains(node):
            return DrainVerdict()
        return self.program.drain.verdict(self._view, self._settings, node.name, self._now)

    def _limits(self, node: Node) -> list[Limit]:
        # A tainted node is not in service, so its setup costs no capacity.
        also_counted = frozenset() if node.is_tainted(self._taint) else self.quarantined
        # After a failure only new nodes start, and `maxFailedNodes` limits how many are isolated.
        return [Limit(self.most, also_counted=also_counted, counts_isolated=not self.failed)]

    def _is_new(self, node: Node) -> bool:
        return node.is_tainted(self._taint) or bool(node.created_at and node.created_at > self._first_failure)


def coordinators(settings: Settings, view: View, now: datetime) -> Iterator[RolloutCoordinator]:
    return (rollout.coordinator for rollout in rollouts(settings, view, now))


def rollouts(settings: Settings, view: View, now: datetime) -> Iterator[SetupRollout]:
    setups = (setup for setup in view.all(SETUPS) if not is_refused(setup))
    return (SetupRollout(settings, view, setup, now) for setup in setups)
