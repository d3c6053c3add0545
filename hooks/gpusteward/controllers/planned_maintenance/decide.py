"""One decision for one PlannedMaintenance, and its status."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from gpusteward.controllers.planned_maintenance.records import MAINTENANCES, Maintenance
from gpusteward.controllers.planned_maintenance.selection import remember_selection, selected_before
from gpusteward.controllers.planned_maintenance.steps import MAINTAIN
from gpusteward.controllers.planned_maintenance.work import carry_on, start
from gpusteward.disruption.admission import Limit, allowed
from gpusteward.disruption.drain import Drain
from gpusteward.disruption.job_steps import is_a_start
from gpusteward.disruption.ledger import FULL_BYTES, Ledger
from gpusteward.disruption.rollout.campaign import Campaign, Spares, Standing
from gpusteward.disruption.rollout.pacer import Pacer, stopped, why_waiting
from gpusteward.disruption.rollout.rules import Rules
from gpusteward.disruption.runner import Runner
from gpusteward.disruption.states import RETRY, state_of, worst_first
from gpusteward.fleet.holds import hold_of, quarantined_nodes
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.fleet.pods import pods_on
from gpusteward.fleet.records import Record
from gpusteward.fleet.vendors.nvidia import mig
from gpusteward.runtime.engine.actions import Action, Evict, Require
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import NewCondition, conditions_with, set_status
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, has_labels, is_deleting, name_of
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.kinds.plannedmaintenance import PlannedMaintenanceStatus
from gpusteward_render.errors import InputError

_JOB_KEPT_SECONDS = 3600
# A section of the ledger, by the name of the resource.
_FINISHED = "maintained"
_BAD_NEWS = ("NoNodes", "Failed", "Stuck", "Halted")
_ACCEPTED = NewCondition("Ready", True, "Accepted", "The condition Complete follows the work.")


class _Finished(Record):
    work: str


def is_active(resource: Obj) -> bool:
    return not is_deleting(resource) and dig(condition_of(resource, "Complete"), "status") != "True"


def decide_maintenance(settings: Settings, view: View, name: str, now: datetime) -> Decision:
    if not (resource := view.get(MAINTENANCES, name)) or is_deleting(resource):
        return Decision()
    if not is_active(resource):
        return Decision(_telling(resource, now, _ACCEPTED))
    try:
        if dig(resource, "status", "selectedNodes") is None:
            return Decision(_select(settings, view, resource, now))
        if remembering := remember_selection(resource, resource["status"].get("selection", ())):
            return Decision(remembering)
        return _decide(settings, view, resource, now)
    except InputError as error:
        refusal = NewCondition("Ready", False, "InvalidSpec", str(error))
        return Decision(_telling(resource, now, refusal), errors=[f"PlannedMaintenance {name}: {error}"])


def pacers(settings: Settings, view: View, now: datetime) -> Iterator[Pacer]:
    for resource in filter(is_active, view.all(MAINTENANCES)):
        yield _pacer(
            settings, view, resource, Maintenance.of(resource, _selection(settings, view, resource) or ()), now
        )


def _selection(settings: Settings, view: View, resource: Obj) -> list[str] | None:
    """None if one of its name has finished the same work."""
    if dig(resource, "status", "selectedNodes") is not None:
        return list(resource["status"].get("selection", ()))
    maintenance = Maintenance.of(resource)
    if Ledger(view, settings.namespace).get(_FINISHED, maintenance.name, _Finished) == _Finished(work=maintenance.work):
        return None
    if (earlier := selected_before(resource, (node.name for node in view.all(NODES)))) is not None:
        return earlier
    return [node.name for node in view.fetch(NODES) if has_labels(node, maintenance.spec.node_selector)]


def _select(settings: Settings, view: View, resource: Obj, now: datetime) -> list[Action]:
    if (selection := _selection(settings, view, resource)) is None:
        why = "One of its name has done the same work. To do it again, give it another name or reason."
        return _telling(resource, now, _ACCEPTED, NewCondition("Complete", True, "DoneBefore", why))
    beginning = NewCondition("Complete", False, "UnderWay", f"It has {len(selection)} nodes.")
    return _telling(resource, now, beginning, selected_nodes=len(selection), selection=selection)


def _pacer(settings: Settings, view: View, resource: Obj, maintenance: Maintenance, now: datetime) -> Pacer:
    def objection(node: Node, spares: Spares) -> str:
        if spec.mig_config and (lack := mig.lacks_manager(node.labels)):
            return lack
        refusal = Drain().refusal(view, settings, node.name, spares)
        return refusal and f"cannot be freed of {refusal}"

    spec = maintenance.spec
    most = allowed(spec.max_unavailable, len(maintenance.selection))
    limit = Limit(most, besides=maintenance.selection.intersection(node.name for node in quarantined_nodes(view)))
    campaign = Campaign(
        resource,
        maintenance.holder,
        Rules.of(resource, spec.rollout, "spec.rollout", now),
        maintenance.work,
        maintenance,
        most=most,
        max_unavailable=most,
        objection=objection,
        evicts=lambda node: Drain().chosen(pods_on(view, node.name), settings),
    )
    return Pacer(Runner(settings, view, maintenance.holder, now, MAINTAIN, lambda _: [limit]), campaign)


def _decide(settings: Settings, view: View, resource: Obj, now: datetime) -> Decision:
    def take(node: Node) -> str:
        return runner.take(node, partial(start, maintenance))

    def needs_job(job: Obj, node: Node) -> bool:
        """A failure keeps its Jobs, for their logs."""
        hold, failure = hold_of(node), maintenance.failure_on(node)
        runs = (hold.notes.get("run") if hold and hold.step else None, failure and failure.run)
        return name_of(job).rpartition("-")[2] in runs

    maintenance = Maintenance.of(resource, resource["status"].get("selection", ()))
    pacer = _pacer(settings, view, resource, maintenance, now)
    runner = pacer.runner
    turns = (runner.turn(node, partial(carry_on, maintenance)) for node in pacer.tend())
    states = {state.name: state for state in turns if state}
    verdict = pacer.admit(take)
    runner.reap(needs_job, _JOB_KEPT_SECONDS)

    nodes = [node for name in sorted(maintenance.selection) if (node := view.get(NODES, name)) and maintenance(node)]
    failures = {node.name: failure.failure for node in nodes if (failure := maintenance.failure_on(node))}
    states |= {name: state_of(name, "Failed", why) for name, why in failures.items()}
    states |= {name: state_of(name, "Stuck", why) for name, why in runner.troubles.items()}
    done, worst = sum(maintenance(node) == Standing.DONE for node in nodes), worst_first(states.values())
    is_complete = bool(maintenance.selection) and done == len(nodes) and not runner.held_nodes()
    if is_complete and runner.ledger.size < FULL_BYTES:
        runner.ledger.put(_FINISHED, maintenance.name, _Finished(work=maintenance.work), "note that it is done")
    reasons = (
        ("NoNodes", not maintenance.selection),
        ("Complete", is_complete),
        ("Failed", failures),
        ("Stuck", worst and worst[0].state == "Stuck"),
        (verdict.status.phase, verdict.status.phase not in ("Rolling", "Finished")),
    )
    sentences = (
        f"{done} of {len(nodes)} nodes are done."
        if maintenance.selection
        else "No node had its labels when it was made.",
        f"Node {worst[0].name}: {worst[0].message}." if worst else "",
        f"To try again, change the work or the annotation {RETRY}." if failures else "",
        f"Others wait: {why}." if (why := why_waiting(verdict)) else "",
        runner.damage,
    )
    reason = next((reason for reason, applies in reasons if applies), "UnderWay")
    complete = NewCondition("Complete", is_complete, reason, " ".join(filter(None, sentences)))
    counts = {"complete_nodes": done, "failed_nodes": len(failures)}
    decision = runner.decision(
        last=_telling(resource, now, _ACCEPTED, complete, nodes=worst, rollout=verdict.status, **counts)
    )
    # Our cache may still show work that is no longer wanted.
    is_bold = runner.taken_now or any(isinstance(a, Evict) or is_a_start(a) for a in decision.actions)
    return replace(
        decision,
        actions=[*([Require(resource, "its work is still wanted")] if is_bold else []), *decision.actions],
        warnings=[f"PlannedMaintenance {maintenance.name}: {complete.message}"] if reason in _BAD_NEWS else [],
        readings=[stopped(maintenance.holder, reason in ("Failed", "Halted", "Stuck"))],
    )


def _telling(resource: Obj, now: datetime, *news: NewCondition, **fields: Any) -> list[Action]:
    generation, conditions = resource["metadata"]["generation"], conditions_with(resource, news, now)
    status = PlannedMaintenanceStatus(observed_generation=generation, conditions=conditions, **fields)
    return set_status(resource, status, f"{news[-1].reason}: {news[-1].message}")
