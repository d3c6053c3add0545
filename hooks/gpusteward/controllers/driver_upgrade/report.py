"""The `DriverUpgrade` condition, its Events and the gauge. None of it bears on `Ready`."""

from datetime import datetime

from gpusteward.disruption.rollout.rules import at_its_end
from gpusteward.disruption.runner import WRITE_REFUSED
from gpusteward.fleet.vendors.nvidia.upgrade_marks import SKIP
from gpusteward.runtime.engine.actions import Action, Announce
from gpusteward.runtime.engine.reconciler import Gauge
from gpusteward.runtime.engine.status import NewCondition, conditions_with, remove_condition, set_status
from gpusteward.runtime.kube.objects import Obj, condition_of, dig
from gpusteward_render.api.rollout import RollingStatus, RolloutStatus

CONDITION = "DriverUpgrade"
UP_TO_DATE = "UpToDate"
UPGRADING = "Upgrading"
WAITING = "Waiting"
FAILED = "UpgradeFailed"
HALTED = "Halted"
INVALID = "InvalidUpgradePolicy"

NODES_BY_STATE = Gauge(
    "gpusteward_driver_upgrade_nodes", "Nodes of a driver with autoUpgrade, by state.", ("kind", "name", "state")
)


def at_rest(skipped: int) -> NewCondition:
    if skipped:
        return NewCondition(
            CONDITION, False, "NodesSkipped", f"Outdated, and held back by the label {SKIP}: {skipped}."
        )
    return NewCondition(CONDITION, True, UP_TO_DATE, "No node waits for an upgrade.")


def record(resource: Obj, condition: NewCondition, rollout: RolloutStatus | None, now: datetime) -> list[Action]:
    fields = RollingStatus(conditions=conditions_with(resource, [condition], now), rollout=rollout)
    actions = set_status(resource, fields, f"{CONDITION} is {condition.holds} ({condition.reason})")
    before = dig(condition_of(resource, CONDITION), "reason", default=UP_TO_DATE)
    # A rollout goes back and forth between these two with every node.
    if before != condition.reason and {before, condition.reason} != {UPGRADING, WAITING}:
        is_bad = condition.reason in (FAILED, HALTED, INVALID, WRITE_REFUSED)
        actions.append(Announce(resource, condition.message, condition.reason, warning=is_bad))
    return actions


def erase(resource: Obj) -> list[Action]:
    why, rest = "it does not upgrade its driver", RollingStatus(rollout=at_its_end(resource))
    return remove_condition(resource, CONDITION, why) or set_status(resource, rest, why)
