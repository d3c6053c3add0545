"""One pass over the nodes of a driver upgrade: first those in progress, then those that wait."""

from dataclasses import dataclass, replace
from functools import partial

from gpusteward.controllers.driver_upgrade.context import UpgradeContext
from gpusteward.controllers.driver_upgrade.report import condition_for
from gpusteward.controllers.driver_upgrade.work import UpgradeProgress, continue_upgrade, start
from gpusteward.disruption.node_update import NodeUpdate
from gpusteward.disruption.rollout.coordinator import RolloutCoordinator, why_waiting
from gpusteward.disruption.rollout.state import (
    RolloutFacts,
    RolloutState,
    rollout_state,
)
from gpusteward.disruption.runner import WRITE_REFUSED
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import NewCondition
from gpusteward.runtime.text import some_of
from gpusteward_render.api.rollout import RolloutStatus

_DRIVER_IS_BROKEN = "no other node starts until that is fixed"


@dataclass(frozen=True)
class UpgradeResult:
    # Without the write of the status.
    decision: Decision
    facts: RolloutFacts
    condition: NewCondition
    status: RolloutStatus | None
    # Whether any node is being upgraded.
    is_busy: bool = False


def roll_out(context: UpgradeContext, coordinator: RolloutCoordinator, waiting: int) -> UpgradeResult:
    def continue_node(update: NodeUpdate) -> UpgradeProgress | None:
        return continue_upgrade(context, update, update.hold) if update.hold else None

    def take(node: Node) -> str:
        return runner.take(node, partial(start, context))

    runner = coordinator.runner
    progress = {
        node.name: result
        for node in coordinator.nodes_to_continue()
        if (result := runner.update_node(node, continue_node))
    }
    verdict = coordinator.admit(
        take, stop=_DRIVER_IS_BROKEN if any(result.is_broken for result in progress.values()) else ""
    )

    failures = [f"{name}: {result.why}" for name, result in progress.items() if result.has_failed]
    going = (f"{name} {result.why}".strip() for name, result in progress.items() if not result.has_failed)
    under_way, reasons, left = [*going, *verdict.started], why_waiting(verdict), waiting - len(verdict.started)
    parts = [
        f"Stuck, as {some_of(runner.node_errors.values(), limit=3)}." if runner.node_errors else "",
        f"Failed: {some_of(failures, limit=3)}." if failures else "",
        f"Upgrading: {some_of(under_way, limit=3)}." if under_way else "",
        f"Still to start: {left}{f' ({reasons})' if reasons else ''}." if left > 0 else "",
        runner.ledger_warning,
    ]
    facts = RolloutFacts(
        verdict.status.phase,
        has_failed_nodes=bool(failures),
        has_stuck_nodes=bool(runner.node_errors) or any(result.is_stuck for result in progress.values()),
        has_no_canaries=verdict.has_no_canaries,
    )
    message, is_busy = " ".join(filter(None, parts)), bool(under_way)
    condition = condition_for(coordinator.definition.resource, rollout_state(facts), message, is_busy=is_busy)
    if runner.node_errors and rollout_state(facts) == RolloutState.STUCK:
        condition = replace(condition, reason=WRITE_REFUSED)
    return UpgradeResult(runner.decision(), facts, condition, verdict.status, is_busy)
