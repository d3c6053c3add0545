"""One pass over the nodes of a driver upgrade, and the condition that reports it."""

from dataclasses import dataclass, field, replace

from gpusteward.controllers.driver_upgrade.context import UpgradeContext
from gpusteward.controllers.driver_upgrade.driver_pods import nodes_by_version
from gpusteward.controllers.driver_upgrade.report import condition_for
from gpusteward.controllers.driver_upgrade.work import continue_upgrade, start
from gpusteward.disruption.node_status import State, state_of
from gpusteward.disruption.node_update import NodeUpdate
from gpusteward.disruption.rollout.coordinator import RolloutCoordinator
from gpusteward.disruption.rollout.state import RolloutFacts, RolloutState, rollout_state
from gpusteward.disruption.rollout.status import why_waiting
from gpusteward.disruption.runner import WRITE_REFUSED
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import NewCondition
from gpusteward.runtime.text import sentence, some_of
from gpusteward_render.api.kinds.nodesetup import NodeStatus
from gpusteward_render.api.rollout import RolloutStatus


@dataclass(frozen=True)
class UpgradeResult:
    # Without the write of the status.
    decision: Decision
    facts: RolloutFacts
    condition: NewCondition
    # If None, `status.rollout` stays as it is.
    status: RolloutStatus | None
    # Whether any node is being upgraded.
    is_busy: bool = False


@dataclass
class _UpgradeWork:
    context: UpgradeContext
    coordinator: RolloutCoordinator
    # The nodes on which the new driver is at fault, as it would be on the next node too.
    broken: list[str] = field(default_factory=list)

    def start(self, update: NodeUpdate) -> str:
        return start(self.context, update)

    def proceed(self, update: NodeUpdate) -> NodeStatus | None:
        if not update.hold:
            return None
        progress = continue_upgrade(self.context, update, update.hold, self.coordinator.why_not_its_turn(update.node))
        self.broken += [update.node.name] * progress.is_broken
        state: State = "Failed" if progress.has_failed else "Stuck" if progress.is_stuck else "Running"
        return state_of(update.node.name, state, progress.why)

    def why_stopped(self) -> str:
        if self.broken or self.coordinator.lost:
            return "no other node starts until that is fixed"
        return "the driver of the spec is not deployed yet" if self.context.stored.is_read_only else ""


def roll_out(context: UpgradeContext, coordinator: RolloutCoordinator, waiting: int) -> UpgradeResult:
    runner, result = coordinator.runner, coordinator.run(_UpgradeWork(context, coordinator))
    verdict, facts = result.verdict, result.facts()
    states = [entry for name, entry in result.states.items() if name not in runner.node_errors]
    failures = [f"{entry.name}: {entry.message}" for entry in states if entry.state == "Failed"]
    going = (f"{entry.name} {entry.message}".strip() for entry in states if entry.state != "Failed")
    under_way, reasons, left = [*going, *verdict.started], why_waiting(verdict), waiting - len(verdict.started)
    parts = [
        f"Stuck, as {some_of(runner.node_errors.values(), limit=3)}." if runner.node_errors else "",
        f"Failed: {some_of(failures, limit=3)}." if failures else "",
        f"Upgrading: {some_of(under_way, limit=3)}." if under_way else "",
        f"Still to start: {left}{f' ({reasons})' if reasons else ''}." if left > 0 else "",
        runner.ledger_warning,
    ]
    message, is_busy = " ".join(filter(None, parts)) or sentence(verdict.why or "no node is due"), bool(under_way)
    condition = condition_for(coordinator.definition.resource, rollout_state(facts), message, is_busy=is_busy)
    if runner.node_errors and rollout_state(facts) == RolloutState.STUCK:
        condition = replace(condition, reason=WRITE_REFUSED)
    verdict.remember(drivers=nodes_by_version(context.view, context.namespace, context.pool))
    status = None if coordinator.definition.stored.is_read_only else verdict.status
    return UpgradeResult(coordinator.decision(), facts, condition, status, is_busy)
