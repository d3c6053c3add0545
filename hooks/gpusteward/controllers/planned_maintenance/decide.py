"""One decision for one PlannedMaintenance, and its status."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from gpusteward.controllers.planned_maintenance.records import MAINTENANCES, MaintenanceWork
from gpusteward.controllers.planned_maintenance.selection import remember_selection, selected_before
from gpusteward.controllers.planned_maintenance.steps import MAINTENANCE_OPERATION
from gpusteward.controllers.planned_maintenance.work import continue_maintenance, start
from gpusteward.disruption.admission import Limit, allowed
from gpusteward.disruption.drain import Drain
from gpusteward.disruption.ledger import FULL_BYTES, Ledger
from gpusteward.disruption.node_status import RETRY, state_of, worst_first
from gpusteward.disruption.rollout.coordinator import RolloutCoordinator, why_waiting
from gpusteward.disruption.rollout.definition import NodeProgress, RolloutDefinition
from gpusteward.disruption.rollout.rules import RolloutRules
from gpusteward.disruption.rollout.state import (
    COMPLETE_CONDITION,
    RolloutFacts,
    RolloutState,
    condition_reason,
    is_refused,
    not_ready,
    rollout_state,
    stopped_reading,
)
from gpusteward.disruption.runner import Runner
from gpusteward.fleet.holds import hold_of, nodes_awaiting_repair
from gpusteward.fleet.nodes import NODES, Node, is_selected_for_work
from gpusteward.fleet.records import Record
from gpusteward.fleet.vendors.nvidia import mig
from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import NewCondition, conditions_with, set_status
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import PLANNED_MAINTENANCE
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, is_deleting, name_of
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import count_of
from gpusteward_render.api.kinds.plannedmaintenance import PlannedMaintenanceStatus
from gpusteward_render.errors import InputError

_JOB_KEPT_SECONDS = 3600
# A section of the ledger, by the name of the resource.
_FINISHED = "maintained"
_ACCEPTED = NewCondition("Ready", True, "Accepted", "The condition Complete follows the work.")


class _Finished(Record):
    work: str


def is_active(resource: Obj) -> bool:
    return not is_deleting(resource) and dig(condition_of(resource, COMPLETE_CONDITION), "status") != "True"


def decide_maintenance(settings: Settings, view: View, name: str, now: datetime) -> Decision:
    if not (resource := view.get(MAINTENANCES, name)) or is_deleting(resource):
        return Decision()
    if not is_active(resource):
        return Decision(_status_update(resource, now, _ACCEPTED))
    try:
        maintenance = MaintenanceWork.of(resource)
    except InputError as error:
        return _refused(resource, RolloutFacts(is_spec_invalid=True), error, now)
    try:
        return _select_or_decide(settings, view, resource, maintenance, now)
    except InputError as error:
        return _refused(resource, RolloutFacts(is_unreadable=True), error, now)


def _select_or_decide(
    settings: Settings, view: View, resource: Obj, maintenance: MaintenanceWork, now: datetime
) -> Decision:
    if dig(resource, "status", "selectedNodes") is None:
        return Decision(_select(settings, view, resource, now))
    if remembering := remember_selection(resource, resource["status"].get("selection", ())):
        return Decision(remembering)
    # Checked only after the selection, so that a later correction adds no node that has joined in the meantime.
    try:
        _rollout_rules(resource, maintenance, now)
    except InputError as error:
        return _refused(resource, RolloutFacts(is_spec_invalid=True), error, now)
    return _decide(settings, view, resource, now)


def _rollout_rules(resource: Obj, maintenance: MaintenanceWork, now: datetime) -> RolloutRules:
    return RolloutRules.of(
        resource, maintenance.spec.rollout, "spec.rollout", now, maintenance.spec.drain.notice_seconds
    )


def _refused(resource: Obj, facts: RolloutFacts, error: InputError, now: datetime) -> Decision:
    state = rollout_state(facts)
    actions = _status_update(resource, now, not_ready(state, str(error)), _complete(state, str(error)))
    return Decision(actions, errors=[f"PlannedMaintenance {name_of(resource)}: {error}"])


def _complete(state: RolloutState, message: str) -> NewCondition:
    reason = condition_reason(PLANNED_MAINTENANCE.name, state)
    return NewCondition(COMPLETE_CONDITION, state == RolloutState.FINISHED, reason, message)


def coordinators(settings: Settings, view: View, now: datetime) -> Iterator[RolloutCoordinator]:
    for resource in (each for each in view.all(MAINTENANCES) if is_active(each) and not is_refused(each)):
        yield _pacer(
            settings, view, resource, MaintenanceWork.of(resource, _selection(settings, view, resource) or ()), now
        )


def _selection(settings: Settings, view: View, resource: Obj) -> list[str] | None:
    """The names of the selected nodes, or None if a maintenance of this name has finished the same work."""
    if dig(resource, "status", "selectedNodes") is not None:
        return list(resource["status"].get("selection", ()))
    maintenance = MaintenanceWork.of(resource)
    if Ledger(view, settings.namespace).get(_FINISHED, maintenance.name, _Finished) == _Finished(work=maintenance.work):
        return None
    if (earlier := selected_before(resource, (node.name for node in view.all(NODES)))) is not None:
        return earlier
    return [node.name for node in view.fetch(NODES) if is_selected_for_work(node, maintenance.spec.node_selector)]


def _select(settings: Settings, view: View, resource: Obj, now: datetime) -> list[Action]:
    if (selection := _selection(settings, view, resource)) is None:
        why = "A maintenance of this name has done the same work. To do it again, give it another name or reason."
        return _status_update(resource, now, _ACCEPTED, NewCondition(COMPLETE_CONDITION, True, "DoneBefore", why))
    beginning = _complete(RolloutState.ROLLING, f"It has {count_of(len(selection), 'node')}.")
    return _status_update(resource, now, beginning, selected_nodes=len(selection), selection=selection)


def _pacer(
    settings: Settings, view: View, resource: Obj, maintenance: MaintenanceWork, now: datetime
) -> RolloutCoordinator:
    spec = maintenance.spec
    most = allowed(spec.max_unavailable, len(maintenance.selection))
    limit = Limit(
        most, also_counted=maintenance.selection.intersection(node.name for node in nodes_awaiting_repair(view))
    )
    definition = RolloutDefinition(
        resource,
        maintenance.holder,
        _rollout_rules(resource, maintenance, now),
        maintenance.work,
        maintenance,
        max_at_once=most,
        max_unavailable=most,
        objection=lambda node: mig.why_no_mig_manager(node.labels) if spec.mig_config else "",
        drain_verdict=lambda node: Drain(spec.drain).verdict(view, settings, node.name, now),
    )
    return RolloutCoordinator(
        Runner(settings, view, maintenance.holder, now, MAINTENANCE_OPERATION, lambda _: [limit]), definition
    )


def _decide(settings: Settings, view: View, resource: Obj, now: datetime) -> Decision:
    def take(node: Node) -> str:
        return runner.take(node, partial(start, maintenance))

    def needs_job(job: Obj, node: Node) -> bool:
        """Whether the Job is still needed. The Jobs of a failed attempt are kept for their logs."""
        hold, failure = hold_of(node), maintenance.failure_on(node)
        runs = (hold.notes.get("run") if hold and hold.step else None, failure and failure.run)
        return name_of(job).rpartition("-")[2] in runs

    maintenance = MaintenanceWork.of(resource, resource["status"].get("selection", ()))
    coordinator = _pacer(settings, view, resource, maintenance, now)
    runner = coordinator.runner
    updates = (
        runner.update_node(node, partial(continue_maintenance, maintenance)) for node in coordinator.nodes_to_continue()
    )
    states = {entry.name: entry for entry in updates if entry}
    verdict = coordinator.admit(take)
    runner.reap(needs_job, _JOB_KEPT_SECONDS)

    nodes = [node for name in sorted(maintenance.selection) if (node := view.get(NODES, name)) and maintenance(node)]
    failures = {node.name: failure.failure for node in nodes if (failure := maintenance.failure_on(node))}
    states |= {name: state_of(name, "Failed", why) for name, why in failures.items()}
    states |= {name: state_of(name, "Stuck", why) for name, why in runner.node_errors.items()}
    done, worst = sum(maintenance(node) == NodeProgress.DONE for node in nodes), worst_first(states.values())
    is_complete = bool(maintenance.selection) and done == len(nodes) and not runner.held_nodes()
    if is_complete and runner.ledger.size < FULL_BYTES:
        runner.ledger.put(_FINISHED, maintenance.name, _Finished(work=maintenance.work), "note that it is done")
    facts = RolloutFacts(
        verdict.status.phase,
        has_no_nodes=not maintenance.selection,
        is_finished=is_complete,
        has_failed_nodes=bool(failures),
        has_stuck_nodes=any(entry.state == "Stuck" for entry in states.values()),
        has_no_canaries=verdict.has_no_canaries,
    )
    sentences = (
        f"{done} of {len(nodes)} nodes are done."
        if maintenance.selection
        else "No node had its labels when it was created. A control-plane node needs its role or hostname there.",
        f"Node {worst[0].name}: {worst[0].message}." if worst else "",
        f"To try again, change the work or the annotation {RETRY}." if failures else "",
        f"Others wait: {why}." if (why := why_waiting(verdict)) else "",
        runner.ledger_warning,
    )
    state = rollout_state(facts)
    complete = _complete(state, " ".join(filter(None, sentences)))
    counts = {"complete_nodes": done, "failed_nodes": len(failures)}
    decision = runner.decision(
        last=_status_update(resource, now, _ACCEPTED, complete, nodes=worst, rollout=verdict.status, **counts)
    )
    return replace(
        coordinator.require_current_spec(decision),
        warnings=[f"PlannedMaintenance {maintenance.name}: {complete.message}"] if state.needs_manual_action else [],
        readings=[stopped_reading(resource, facts)],
    )


def _status_update(resource: Obj, now: datetime, *new_conditions: NewCondition, **fields: Any) -> list[Action]:
    generation, conditions = resource["metadata"]["generation"], conditions_with(resource, new_conditions, now)
    status = PlannedMaintenanceStatus(observed_generation=generation, conditions=conditions, **fields)
    return set_status(resource, status, f"{new_conditions[-1].reason}: {new_conditions[-1].message}")
