"""Decides the upgrade of one ClusterPolicy's or NVIDIADriver's nodes. With no node due, it reads only counts."""

from dataclasses import replace
from datetime import datetime

from gpusteward.controllers.driver_upgrade import report
from gpusteward.controllers.driver_upgrade.context import UpgradeContext, UpgradeRules
from gpusteward.controllers.driver_upgrade.coverage import SKIPPED, Coverage
from gpusteward.controllers.driver_upgrade.definition import coordinator_for, rollout_rules, stored_rollout
from gpusteward.controllers.driver_upgrade.rollout import UpgradeResult, roll_out
from gpusteward.disruption.cleanup import holders_of_nodes
from gpusteward.disruption.rollout.state import (
    RolloutFacts,
    rollout_state,
    stopped_reading,
)
from gpusteward.disruption.rollout.status import final_status
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.vendors.nvidia.upgrade_marks import UpgradeState
from gpusteward.runtime.engine.reconciler import Decision, Reading
from gpusteward.runtime.engine.view import Snapshot, View
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, is_deleting, kind_and_name, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward_render.errors import InputError


def decide_upgrades(kind: Kind, settings: Settings, view: View, name: str, now: datetime) -> Decision:
    resource, holder = view.get(Source(kind), name), f"{kind.name}/{name}"
    if resource is None or is_deleting(resource):
        return Decision()
    coverage = Coverage.read(view)
    if coverage is None or (pool := coverage.holders(view).get(holder)) is None:
        return Decision(report.remove_status(resource))

    counts = {str(state): view.count(NODE_METADATA, coverage, f"{pool} {state}") for state in (*UpgradeState, SKIPPED)}
    result = _upgrade_nodes(settings, view, resource, coverage, pool, counts, now)
    decision, condition, state = result.decision, result.condition, rollout_state(result.facts)
    is_blocked = not (result.facts.is_finished or result.is_busy) or state.needs_manual_action
    is_worth_a_warning = is_blocked and not (decision.actions or decision.errors)
    return replace(
        decision,
        actions=[*decision.actions, *report.record(resource, state, condition, result.status, now)],
        warnings=[f"the driver upgrade of {kind.name} {name}: {condition.message}"] if is_worth_a_warning else [],
        readings=[
            *(Reading(report.NODES_BY_STATE, count, (kind.name, name, label)) for label, count in counts.items()),
            stopped_reading(resource, result.facts),
        ],
    )


def _upgrade_nodes(
    settings: Settings, view: View, resource: Obj, coverage: Coverage, pool: str, counts: dict[str, int], now: datetime
) -> UpgradeResult:
    holder, waiting = kind_and_name(resource), counts[UpgradeState.REQUIRED]
    try:
        stored = stored_rollout(settings, view, resource, pool, now)
    except InputError as error:
        return _refused(resource, RolloutFacts(is_unreadable=True), error)

    def at_rest(decision: Decision) -> UpgradeResult:
        status = None if stored.is_read_only else final_status(stored.record)
        facts = RolloutFacts("Finished", is_finished=True)
        return UpgradeResult(decision, facts, report.at_rest(resource, counts[SKIPPED]), status)

    is_idle = not (waiting or holder in holders_of_nodes(view, stored.ledger))
    if is_idle and (
        stored.is_read_only or not (stored.record.candidate or stored.record.is_returning or stored.record.changing)
    ):
        return at_rest(Decision(stored.copying()))
    try:
        rules = UpgradeRules.of(resource, pool)
        rollout_rules(rules, now)
    except InputError as error:
        return at_rest(Decision()) if is_idle else _refused(resource, RolloutFacts(is_spec_invalid=True), error)
    live = Snapshot.uncached(view)
    context = UpgradeContext(view, live, settings.operand_namespace, coverage, pool, holder, rules, stored)
    try:
        coordinator = coordinator_for(settings, context, resource, now, is_idle=is_idle)
    except InputError as error:
        return _refused(resource, RolloutFacts(is_unreadable=True), error)
    result = roll_out(context, coordinator, waiting)
    is_over = (
        is_idle
        and not (coordinator.lost or result.is_busy)
        and not (coordinator.rules.needs_verdict and result.facts.phase != "Finished")
    )
    return at_rest(result.decision) if is_over else result


def _refused(resource: Obj, facts: RolloutFacts, error: InputError) -> UpgradeResult:
    condition = report.condition_for(resource, rollout_state(facts), f"{error}; no upgrade continues")
    decision = Decision(errors=[f"{resource['kind']} {name_of(resource)}: {condition.message}"])
    return UpgradeResult(decision, facts, condition, None)
