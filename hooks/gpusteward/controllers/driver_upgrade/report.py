"""The `DriverUpgrade` condition, its Events and the gauge. None of them affects `Ready`."""

from datetime import datetime

from gpusteward.disruption.rollout.state import (
    DRIVER_UPGRADE,
    NODES_SKIPPED,
    RolloutState,
    condition_reason,
)
from gpusteward.fleet.vendors.nvidia.upgrade_marks import SKIP
from gpusteward.runtime.engine.actions import Action, Announce
from gpusteward.runtime.engine.reconciler import Gauge
from gpusteward.runtime.engine.status import NewCondition, conditions_with, remove_condition, set_status
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, pick
from gpusteward.runtime.text import count_of
from gpusteward_render.api.rollout import RollingStatus, RolloutStatus

NODES_BY_STATE = Gauge(
    "gpusteward_driver_upgrade_nodes", "Nodes of a driver with autoUpgrade, by state.", ("kind", "name", "state")
)


def condition_for(resource: Obj, state: RolloutState, message: str, *, is_busy: bool = False) -> NewCondition:
    reason = condition_reason(resource["kind"], state, is_busy=is_busy)
    return NewCondition(DRIVER_UPGRADE, state == RolloutState.FINISHED, reason, message)


def at_rest(resource: Obj, skipped: int) -> NewCondition:
    if skipped:
        message = f"Outdated, and skipped because of the label {SKIP}: {count_of(skipped, 'node')}."
        return NewCondition(DRIVER_UPGRADE, False, NODES_SKIPPED, message)
    return condition_for(resource, RolloutState.FINISHED, "No node waits for an upgrade.")


def record(
    resource: Obj, state: RolloutState, condition: NewCondition, rollout: RolloutStatus | None, now: datetime
) -> list[Action]:
    kind = resource["kind"]
    fields = RollingStatus(conditions=conditions_with(resource, [condition], now))
    fields = fields.model_copy(update={"rollout": rollout}) if rollout else fields
    actions = set_status(resource, fields, f"{DRIVER_UPGRADE} is {condition.is_true} ({condition.reason})")
    before = dig(condition_of(resource, DRIVER_UPGRADE), "reason") or condition_reason(kind, RolloutState.FINISHED)
    # A rollout goes back and forth between these two reasons with every node.
    routine = {condition_reason(kind, RolloutState.ROLLING, is_busy=is_busy) for is_busy in (True, False)}
    if before != condition.reason and {before, condition.reason} != routine:
        actions.append(Announce(resource, condition.message, condition.reason, warning=state.needs_manual_action))
    return actions


def remove_status(resource: Obj) -> list[Action]:
    """A halt stays, as an earlier release may have stored it nowhere else."""
    why, halt = (
        "it does not upgrade its driver",
        pick(dig(resource, "status", "rollout"), "version", "revision", "haltedBy"),
    )
    kept = RolloutStatus.from_stored(halt | {"phase": "Finished"}) if "haltedBy" in halt else None
    return remove_condition(resource, DRIVER_UPGRADE, why) or set_status(resource, RollingStatus(rollout=kept), why)
