"""One node's turn in a maintenance, and the end of one that has gone."""

from collections.abc import Mapping
from datetime import datetime

from gpusteward.controllers.planned_maintenance.records import (
    FINISHED,
    HOLDER_PREFIX,
    MAINTENANCES,
    Maintenance,
    Notes,
    Result,
    storing,
)
from gpusteward.controllers.planned_maintenance.steps import (
    HOLDING,
    MAINTAIN,
    PARTITIONING,
    await_layout,
    steps_of,
)
from gpusteward.disruption.job_steps import FollowJob
from gpusteward.disruption.node_update import Turn
from gpusteward.disruption.reboot_steps import DRAINING, RESTORING, RUNNING, kind_of_step, see_through
from gpusteward.disruption.rollout.campaign import Standing
from gpusteward.disruption.runner import Runner
from gpusteward.disruption.stack_ready import await_stacks, working_stacks
from gpusteward.disruption.states import state_of
from gpusteward.disruption.steps import Advance, Check, Done, Failed, Outcome, Wait
from gpusteward.fleet.records import digest
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import cut
from gpusteward_render.api.kinds.nodesetup import NodeState

_UNFINISHED = {"metadata": {"annotations": {FINISHED: None}}}


def start(maintenance: Maintenance, turn: Turn) -> str:
    """Or says why not, as a predicate."""
    spec, node = maintenance.spec, turn.node
    notes = Notes(
        uid=maintenance.uid,
        work=maintenance.work,
        run=digest(maintenance.uid, node.uid, str(node.resource_version)),
        stacks=working_stacks(turn.view, node),
        seconds=max(spec.reboot_with.timeout_seconds, spec.timeouts.mig_seconds, spec.timeouts.stack_seconds),
    )
    steps = steps_of(maintenance, notes, node, turn.settings.operand_namespace)
    entry = {"kind": "maintenance", "reason": spec.reason or maintenance.name}
    begun = turn.begin(
        steps[0], f"cordon it for {maintenance.holder}", notes.but(last=steps[-1].name).as_notes(), entry
    )
    return f"waits: {begun.why}" if isinstance(begun, Wait) else ""


def carry_on(maintenance: Maintenance, turn: Turn) -> NodeState | None:
    name, hold = turn.node.name, turn.visit.hold
    notes = Notes.parse(hold.notes)
    if not hold.step:
        return _between_tries(maintenance, turn, notes)
    # Not by UID, which a restore changes.
    if notes.work == maintenance.work:
        outcome = turn.carry_on(steps_of(maintenance, notes, turn.node, turn.settings.operand_namespace))
        is_a_failure = isinstance(outcome, Failed) and (not outcome.is_cancelled or hold.changed)
    else:
        outcome = _see_through(turn, notes.but(last=""), f"{maintenance.holder} has changed")
        is_a_failure = isinstance(outcome, Failed) and not outcome.is_cancelled
    if is_a_failure:
        why = cut(f"{kind_of_step(hold.step)}: {outcome.why}", 1024)
        _record(
            turn,
            maintenance.name,
            Result(uid=notes.uid, work=notes.work, failure=why, retry=maintenance.retry, run=notes.run),
        )
        _set_aside(turn, f"{maintenance.holder}: {why}")
        turn.announce(f"{maintenance.holder} has failed: {why}.", "MaintenanceFailed", warning=True)
        return state_of(name, "Failed", why)
    if isinstance(outcome, Done):
        _record(turn, maintenance.name, Result(uid=notes.uid, work=notes.work))
        turn.give_back()
        turn.announce(f"{maintenance.holder} is done here.", "MaintenanceDone")
        return None
    if isinstance(outcome, Wait) and outcome.is_stuck:
        return state_of(name, "Stuck", outcome.why)
    kind = kind_of_step(turn.step)
    return state_of(name, "Draining" if kind == DRAINING else "Waiting" if kind == HOLDING else "Running", outcome.why)


def _between_tries(maintenance: Maintenance, turn: Turn, notes: Notes) -> NodeState | None:
    hold, standing = turn.visit.hold, maintenance(turn.node)
    if standing == Standing.DONE:
        turn.give_back()
    elif standing is None or hold.is_untouched or turn.node.annotations.get(FINISHED) == notes.run:
        turn.mark(_UNFINISHED, "a person has taken it over")
        turn.withdraw()
    elif failure := maintenance.failure_on(turn.node):
        _set_aside(turn, f"{maintenance.holder}: {failure.failure}")
    else:
        return state_of(turn.node.name, "Waiting", f"the node {start(maintenance, turn) or 'begins anew'}")
    return None


def _set_aside(turn: Turn, why: str) -> None:
    """A node that is half changed must not fill up again."""
    if turn.visit.hold.is_untouched:
        turn.give_back()
    else:
        turn.isolate(why)


def _record(turn: Turn, name: str, result: Result) -> None:
    existing = set(map(name_of, turn.view.all(MAINTENANCES)))
    turn.mark(storing(turn.node, name, result, existing), result.failure or "it is done")
    turn.mark(_UNFINISHED, "its hold is over")


def _see_through(turn: Turn, notes: Notes, why: str, is_uninstall: bool = False) -> Outcome:
    checks: Mapping[str, Check] = {RUNNING: FollowJob(lambda _: why, gives_up=False), PARTITIONING: await_layout}
    # In an uninstall the operands are going too.
    stacks = {} if is_uninstall else {vendor: stack.but(gpus={}) for vendor, stack in notes.stacks.items()}
    return see_through(turn, why, notes.seconds, {**checks, RESTORING: await_stacks(stacks)}, turn.step == notes.last)


def wind_up(settings: Settings, view: View, holder: str, now: datetime, is_uninstall: bool) -> Decision:
    def let_go(turn: Turn) -> bool:
        if turn.hold and (step := kind_of_step(turn.step)):
            notes = Notes.parse(turn.hold.notes)
            outcome = _see_through(turn, notes, f"{holder} is going", is_uninstall)
            if isinstance(outcome, Wait | Advance):
                return False
            if isinstance(outcome, Done):
                _record(turn, holder.removeprefix(HOLDER_PREFIX), Result(uid=notes.uid, work=notes.work))
                return turn.give_back()
            if not outcome.is_cancelled:
                turn.hand_over(f"{holder}: {step}: {outcome.why}")
            elif is_uninstall and step == HOLDING:
                turn.hand_over(f"{holder}: gpusteward was uninstalled while the node was held for a person")
        turn.mark(_UNFINISHED, f"{holder} is going")
        return turn.withdraw()

    return Runner(settings, view, holder, now, MAINTAIN).wind_up(let_go)
