"""One pass over a driver that has nodes to upgrade: first those that it holds, then those that wait."""

from dataclasses import dataclass, replace
from functools import partial

from gpusteward.controllers.driver_upgrade.context import Context
from gpusteward.controllers.driver_upgrade.report import condition_for
from gpusteward.controllers.driver_upgrade.work import Progress, carry_on, start
from gpusteward.disruption.node_update import Turn
from gpusteward.disruption.rollout.pacer import Pacer, why_waiting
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

_BROKEN = "no other node starts until that is mended"


@dataclass(frozen=True)
class UpgradeResult:
    # Without the write of the status.
    decision: Decision
    facts: RolloutFacts
    condition: NewCondition
    status: RolloutStatus | None
    # Whether any node is being upgraded.
    is_busy: bool = False


def roll_out(context: Context, pacer: Pacer, waiting: int) -> UpgradeResult:
    def go_on(turn: Turn) -> Progress | None:
        return carry_on(context, turn, turn.hold) if turn.hold else None

    def take(node: Node) -> str:
        return runner.take(node, partial(start, context))

    runner = pacer.runner
    progress = {node.name: moved for node in pacer.tend() if (moved := runner.turn(node, go_on))}
    verdict = pacer.admit(take, stop=_BROKEN if any(moved.is_broken for moved in progress.values()) else "")

    failures = [f"{name}: {moved.why}" for name, moved in progress.items() if moved.has_failed]
    going = (f"{name} {moved.why}".strip() for name, moved in progress.items() if not moved.has_failed)
    under_way, reasons, left = [*going, *verdict.started], why_waiting(verdict), waiting - len(verdict.started)
    parts = [
        f"Stuck, as {some_of(runner.troubles.values(), limit=3)}." if runner.troubles else "",
        f"Failed: {some_of(failures, limit=3)}." if failures else "",
        f"Upgrading: {some_of(under_way, limit=3)}." if under_way else "",
        f"Still to start: {left}{f' ({reasons})' if reasons else ''}." if left > 0 else "",
        runner.damage,
    ]
    facts = RolloutFacts(
        verdict.status.phase,
        has_failed_nodes=bool(failures),
        has_stuck_nodes=bool(runner.troubles) or any(moved.is_stuck for moved in progress.values()),
        has_no_canaries=verdict.has_no_canaries,
    )
    message, is_busy = " ".join(filter(None, parts)), bool(under_way)
    condition = condition_for(pacer.campaign.resource, rollout_state(facts), message, is_busy=is_busy)
    if runner.troubles and rollout_state(facts) == RolloutState.STUCK:
        condition = replace(condition, reason=WRITE_REFUSED)
    return UpgradeResult(runner.decision(), facts, condition, verdict.status, is_busy)
