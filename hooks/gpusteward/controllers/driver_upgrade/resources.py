"""Decides the upgrade of one ClusterPolicy's or NVIDIADriver's nodes. At rest it reads only counts."""

from dataclasses import replace
from datetime import datetime

from gpusteward.controllers.driver_upgrade import report
from gpusteward.controllers.driver_upgrade.campaign import pacer_for
from gpusteward.controllers.driver_upgrade.context import Context, Rules
from gpusteward.controllers.driver_upgrade.coverage import SKIPPED, Coverage
from gpusteward.controllers.driver_upgrade.rollout import roll_out
from gpusteward.disruption.cleanup import holders_of_nodes
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.rollout.pacer import stopped
from gpusteward.disruption.rollout.rules import at_its_end
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.vendors.nvidia.upgrade_marks import State
from gpusteward.runtime.engine.reconciler import Decision, Reading
from gpusteward.runtime.engine.status import NewCondition
from gpusteward.runtime.engine.view import Snapshot, View
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import is_deleting
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward_render.errors import InputError


def decide_upgrades(kind: Kind, settings: Settings, view: View, name: str, now: datetime) -> Decision:
    resource, holder = view.get(Source(kind), name), f"{kind.name}/{name}"
    if resource is None or is_deleting(resource):
        return Decision()
    coverage = Coverage.read(view)
    if coverage is None or (pool := coverage.holders(view).get(holder)) is None:
        return Decision(report.erase(resource))

    counts = {str(state): view.count(NODE_METADATA, coverage, f"{pool} {state}") for state in (*State, SKIPPED)}
    rollout = at_its_end(resource)
    if counts[State.REQUIRED] or holder in holders_of_nodes(view, Ledger(view, settings.namespace)):
        try:
            live, rules = Snapshot.uncached(view), Rules.of(resource, pool)
            context = Context(view, live, settings.operand_namespace, coverage, pool, holder, rules)
            pacer = pacer_for(settings, context, resource, now)
        except InputError as error:
            condition = NewCondition(report.CONDITION, False, report.INVALID, f"{error}; no upgrade goes on")
            decision = Decision(errors=[f"{kind.name} {name}: {condition.message}"])
        else:
            decision, condition, rollout = roll_out(context, pacer, counts[State.REQUIRED])
    else:
        decision, condition = Decision(), report.at_rest(counts[SKIPPED])

    is_stuck = condition.reason in (report.FAILED, report.HALTED, report.WAITING) and not decision.actions
    return replace(
        decision,
        actions=[*decision.actions, *report.record(resource, condition, rollout, now)],
        warnings=[f"the driver upgrade of {kind.name} {name}: {condition.message}"] if is_stuck else [],
        readings=[
            *(Reading(report.NODES_BY_STATE, count, (kind.name, name, state)) for state, count in counts.items()),
            stopped(holder, condition.reason == report.HALTED),
        ],
    )
