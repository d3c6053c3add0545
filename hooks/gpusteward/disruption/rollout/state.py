"""The one table of a rollout's states.

A controller derives the state with `rollout_state`, and stores it as the reason of a condition, `condition_reason`.
Commands read it back with `recorded_state`. docs/reference/rollouts.md shows the same table.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from gpusteward.disruption.runner import WRITE_REFUSED
from gpusteward.runtime.engine.reconciler import Gauge, Reading
from gpusteward.runtime.engine.status import NewCondition
from gpusteward.runtime.kube.kinds import NODE_SETUP, PLANNED_MAINTENANCE
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, name_of
from gpusteward_render.api.rollout import Phase

# The conditions that hold the state: one for both kinds of driver, and one for the other two kinds.
DRIVER_UPGRADE, COMPLETE_CONDITION = "DriverUpgrade", "Complete"
# A driver's reason for FINISHED while the only outdated nodes have the skip label.
NODES_SKIPPED = "NodesSkipped"

STOPPED = Gauge(
    "gpusteward_rollout_stopped",
    "1 while a canary has halted a rollout, a maintenance has failed, or a node is lost or stuck in mid-change.",
    ("kind", "name"),
)


class RolloutState(StrEnum):
    UNSEEN = "Unseen"
    INVALID_SPEC = "InvalidSpec"
    UNREADABLE = "Unreadable"
    NO_NODES = "NoNodes"
    FINISHED = "Finished"
    FAILED = "Failed"
    STUCK = "Stuck"
    NO_CANARIES = "NoCanaries"
    # The rest are the values of `status.rollout.phase`.
    HALTED = "Halted"
    PAUSED = "Paused"
    OUTSIDE_WINDOW = "OutsideWindow"
    CANARY = "Canary"
    SOAKING = "Soaking"
    AWAITING_PROMOTION = "AwaitingPromotion"
    ROLLING = "Rolling"

    @property
    def needs_manual_action(self) -> bool:
        """Whether something is wrong that waiting is unlikely to fix. A pause and a promotion are by choice."""
        return self in _PROBLEMS


class _Either(NamedTuple):
    busy: str
    idle: str


class _Reasons(NamedTuple):
    driver: str | _Either
    setup: str | _Either
    maintenance: str

    def of(self, kind: str) -> str | _Either:
        return {NODE_SETUP.name: self.setup, PLANNED_MAINTENANCE.name: self.maintenance}.get(kind, self.driver)


_UPGRADING, _SETTING_UP = _Either("Upgrading", "Waiting"), _Either("RollingOut", "Paused")
_PROBLEMS = {
    RolloutState.UNREADABLE: _Reasons("Unreadable", "Unreadable", "Unreadable"),
    RolloutState.INVALID_SPEC: _Reasons("InvalidUpgradePolicy", "Unreadable", "InvalidSpec"),
    RolloutState.NO_NODES: _Reasons("NoNodes", "NoNodes", "NoNodes"),
    RolloutState.FAILED: _Reasons("UpgradeFailed", "PackageFailed", "Failed"),
    RolloutState.STUCK: _Reasons("UpgradeStuck", "PackageStuck", "Stuck"),
    RolloutState.NO_CANARIES: _Reasons("NoCanaries", "NoCanaries", "NoCanaries"),
    RolloutState.HALTED: _Reasons("Halted", "Halted", "Halted"),
}
_REASONS = _PROBLEMS | {
    RolloutState.PAUSED: _Reasons(_UPGRADING, _SETTING_UP, "Paused"),
    RolloutState.OUTSIDE_WINDOW: _Reasons(_UPGRADING, _SETTING_UP, "OutsideWindow"),
    RolloutState.CANARY: _Reasons(_UPGRADING, _SETTING_UP, "Canary"),
    RolloutState.SOAKING: _Reasons(_UPGRADING, _Either("RollingOut", "Soaking"), "Soaking"),
    RolloutState.AWAITING_PROMOTION: _Reasons(
        _UPGRADING, _Either("RollingOut", "AwaitingPromotion"), "AwaitingPromotion"
    ),
    RolloutState.ROLLING: _Reasons(_UPGRADING, _SETTING_UP, "UnderWay"),
    RolloutState.FINISHED: _Reasons("UpToDate", "Complete", "Complete"),
}


@dataclass(frozen=True)
class RolloutFacts:
    """What a controller has found out about its rollout in one decision."""

    phase: Phase = "Rolling"
    is_spec_invalid: bool = False
    # The ledger or the stored status is in a format that this release does not know.
    is_unreadable: bool = False
    has_no_nodes: bool = False
    is_finished: bool = False
    has_failed_nodes: bool = False
    has_lost_nodes: bool = False
    has_stuck_nodes: bool = False
    has_no_canaries: bool = False


def rollout_state(facts: RolloutFacts) -> RolloutState:
    by_precedence = (
        (RolloutState.INVALID_SPEC, facts.is_spec_invalid),
        (RolloutState.UNREADABLE, facts.is_unreadable),
        (RolloutState.NO_NODES, facts.has_no_nodes),
        (RolloutState.FINISHED, facts.is_finished),
        (RolloutState.FAILED, facts.has_failed_nodes),
        (RolloutState.STUCK, facts.has_stuck_nodes),
        (RolloutState.NO_CANARIES, facts.has_no_canaries and facts.phase == "Canary"),
        # No node is due any more, but the last ones have yet to return to service.
        (RolloutState.ROLLING, facts.phase == "Finished"),
    )
    return next((state for state, applies in by_precedence if applies), RolloutState(facts.phase))


def condition_reason(kind: str, state: RolloutState, *, is_busy: bool = True) -> str:
    """The reason that a resource of this kind shows. Some reasons also depend on whether work on a node goes on."""
    reason = _REASONS[state].of(kind)
    return reason if isinstance(reason, str) else reason.busy if is_busy else reason.idle


def not_ready(state: RolloutState, error: str) -> NewCondition:
    """`Ready` for a resource that cannot be followed at all. The reason InvalidSpec also sets `Stalled`."""
    return NewCondition("Ready", False, state.value, error)


def stopped_reading(resource: Obj, facts: RolloutFacts) -> Reading:
    """A failed driver upgrade and a failed setup have alerts of their own."""
    has_failed = facts.has_failed_nodes and resource["kind"] == PLANNED_MAINTENANCE.name
    is_stopped = has_failed or facts.has_lost_nodes or facts.has_stuck_nodes or facts.phase == "Halted"
    return Reading(STOPPED, is_stopped, (resource["kind"], name_of(resource)))


def rollout_condition(resource: Obj) -> Obj:
    """The condition that holds the state, or an empty dict if the resource has no rollout."""
    return condition_of(resource, DRIVER_UPGRADE) or condition_of(resource, COMPLETE_CONDITION) or {}


def recorded_state(resource: Obj) -> RolloutState:
    """The state that the controller last stored in the resource's status."""
    condition, generation = rollout_condition(resource), resource["metadata"].get("generation", 1)
    if dig(resource, "status", "observedGeneration") != generation:
        return RolloutState.UNSEEN
    if problem := _recorded_problem(resource, condition.get("reason", "")):
        # Another controller sets a driver's observedGeneration, so the problem may be that of an earlier spec.
        return problem if condition.get("observedGeneration", generation) == generation else RolloutState.UNSEEN
    phase = dig(resource, "status", "rollout", "phase", default="Finished")
    is_finished = condition.get("status", "True") == "True" or condition["reason"] == NODES_SKIPPED
    return rollout_state(RolloutFacts(phase, is_finished=is_finished))


def is_refused(resource: Obj) -> bool:
    """Whether the controller has found a mistake in the present spec, and so starts no node."""
    return bool(rollout_condition(resource)) and recorded_state(resource) == RolloutState.INVALID_SPEC


def _recorded_problem(resource: Obj, reason: str) -> RolloutState | None:
    kind = resource["kind"]
    if reason == WRITE_REFUSED:
        return RolloutState.STUCK
    # A NodeSetup has one reason for two states, and only `Ready` tells them apart.
    if kind == NODE_SETUP.name and dig(condition_of(resource, "Ready"), "reason") == RolloutState.INVALID_SPEC:
        return RolloutState.INVALID_SPEC
    return next((state for state, reasons in _PROBLEMS.items() if reasons.of(kind) == reason), None)
