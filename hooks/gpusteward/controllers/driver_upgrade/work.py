"""The upgrade of one node: how it starts, continues and ends."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime

from gpusteward.controllers.driver_upgrade.context import UpgradeContext
from gpusteward.controllers.driver_upgrade.records import UPGRADE, UpgradeNotes
from gpusteward.controllers.driver_upgrade.revisions import NodeDriver
from gpusteward.controllers.driver_upgrade.steps import UpgradeSteps
from gpusteward.disruption.node_update import NodeUpdate
from gpusteward.disruption.runner import Runner
from gpusteward.disruption.steps import Done, Failed, Wait
from gpusteward.fleet.active_policy import why_nvidia_operator_is_active
from gpusteward.fleet.faults import fault_on
from gpusteward.fleet.holds import Hold
from gpusteward.fleet.vendors.nvidia.upgrade_marks import (
    BEGAN_CORDONED,
    REQUESTED,
    SKIP,
    UpgradeState,
    is_requested,
    is_skipped,
    marks,
    state_of,
)
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import cut

_BEFORE_THE_RESTART = (UpgradeState.CORDON, UpgradeState.WAIT_FOR_JOBS, UpgradeState.POD_DELETION, UpgradeState.DRAIN)
# A change to one of these retries a failed eviction. Their digest is stored on the node, so their order is fixed.
_RETRYING_OPTIONS = ("force", "timeoutSeconds", "deleteEmptyDir", "enable", "podSelector")
_CLEARED_AFTERWARDS: dict[str, str | None] = {BEGAN_CORDONED: None, REQUESTED: None}


@dataclass(frozen=True)
class UpgradeProgress:
    # What the node waits for, or why it failed.
    why: str = ""
    has_failed: bool = False
    # The new driver is at fault, and would be on the next node too.
    is_broken: bool = False
    # The new driver pod cannot start, which usually takes a change to the spec.
    is_stuck: bool = False


def start(context: UpgradeContext, update: NodeUpdate) -> str:
    """Starts the upgrade of a node. Returns why it did not start, as text to follow its name, or an empty string."""
    node, driver = update.node, context.driver_of(update.node)
    if driver is None:
        return "has no driver DaemonSet"
    notes = UpgradeNotes().for_attempt(driver, is_requested(node))
    if not context.is_confirmed(driver.target):
        return "has a DaemonSet that is changing"
    # The hold restores these annotations, so a request for an upgrade survives if a repair takes the node over.
    annotations = {REQUESTED: None, BEGAN_CORDONED: "true" if node.is_cordoned and not update.hold else None}
    first = UpgradeSteps(context, driver, notes).by_state()[UpgradeState.CORDON]
    begun = update.begin(first, f"cordon it for {context.holder}", notes.as_notes(), _work(driver), annotations)
    if isinstance(begun, Wait):
        return f"waits: {begun.why}"
    update.announce(f"{context.holder} upgrades the driver.", "DriverUpgradeStarted")
    return ""


def continue_upgrade(context: UpgradeContext, update: NodeUpdate, hold: Hold, why_not_its_turn: str) -> UpgradeProgress:
    if is_skipped(update.node):
        return UpgradeProgress(_stop(update, f"the node has the label {SKIP}"))
    if (driver := context.driver_of(update.node)) is None:
        return UpgradeProgress(_stop(update, f"{context.holder} has no driver for the node any more"))
    steps = UpgradeSteps(context, driver, UpgradeNotes.parse(hold.notes))
    has_a_working_driver = driver.outdated and all(pod.is_ready for pod in driver.outdated) and not driver.terminating
    if why_not_its_turn and has_a_working_driver and hold.step and not (hold.isolated or hold.unfit):
        return UpgradeProgress(_stop(update, why_not_its_turn))
    progress = _continue_upgrade(steps, update, hold)
    is_retrying = steps.notes.broke and steps.notes.broke == driver.target.revision and update.hold
    return replace(progress, is_broken=True) if is_retrying else progress


def _continue_upgrade(steps: UpgradeSteps, update: NodeUpdate, hold: Hold) -> UpgradeProgress:
    notes, driver = steps.notes, steps.driver
    failed_before = UpgradeProgress(f"{notes.failure} (no time limit)", bool(notes.failure), bool(hold.isolated))
    if not driver.target.revision:
        return (
            failed_before
            if notes.failure
            else UpgradeProgress("waits for Kubernetes to observe its DaemonSet (no time limit)")
        )
    if (
        hold.is_interruptible
        and not steps.context.is_returning
        and (fault := fault_on(steps.context.view, update.node.name))
    ):
        return UpgradeProgress(f"waits for its GPU fault {fault} to be repaired (no time limit)")
    if is_requested(update.node) or state_of(update.node) == UpgradeState.REQUIRED:
        return _restart_at(
            steps, update, UpgradeState.CORDON, "an upgrade was requested", notes.for_attempt(driver, is_forced=True)
        )
    if hold.step in _BEFORE_THE_RESTART and steps.is_up_to_date:
        return _restart_at(steps, update, UpgradeState.VALIDATION, "its driver pod is current", notes)
    if hold.step:
        return _take_a_step(steps, update, hold)

    update.end_operation("it has failed")
    cleared = notes.but(failure="", tried="")
    if steps.is_up_to_date and not steps.awaited_proof(update.node):
        return _restart_at(steps, update, UpgradeState.UNCORDON, "the driver works", cleared)
    if (
        notes.tried != _attempt_digest(steps, is_broken=bool(hold.isolated))
        or state_of(update.node) != UpgradeState.FAILED
    ):
        why = "the driver, its upgrade policy or the state label has changed"
        return _restart_at(steps, update, UpgradeState.CORDON, why, notes.for_attempt(driver, is_forced=False))
    if not hold.isolated and not steps.gpus_in_use_by(update.step_inputs):
        return _restart_at(steps, update, UpgradeState.POD_RESTART, "nothing uses its GPUs any more", cleared)
    return failed_before


def _work(driver: NodeDriver) -> Obj:
    return {"kind": "upgrade", "reason": driver.target.image or "a new driver"}


def _restart_at(
    steps: UpgradeSteps, update: NodeUpdate, state: UpgradeState, why: str, notes: UpgradeNotes
) -> UpgradeProgress:
    begun = update.begin(steps.by_state()[state], f"{state}: {why}", notes.as_notes(), _work(steps.driver))
    return UpgradeProgress(f"waits: {begun.why} (no time limit)" if isinstance(begun, Wait) else "")


def _take_a_step(steps: UpgradeSteps, update: NodeUpdate, hold: Hold) -> UpgradeProgress:
    match outcome := update.run_step(list(steps.by_state().values())):
        case Done() if update.return_to_service():
            update.mark(marks(UpgradeState.DONE, _CLEARED_AFTERWARDS), "the driver works")
            update.announce("The driver is current.", "DriverUpgraded")
        case Done():
            # A Job keeps the node held for now. Its earlier state label would pass for a request to upgrade it again.
            update.mark(marks(UpgradeState.DONE), "the driver works")
        case Failed() if (
            hold.disruptive and hold.next_holder and steps.context.is_returning and update.return_to_service()
        ):
            update.announce(
                f"The stable driver has not repaired the node: {outcome.why}.", "DriverUpgradeFailed", warning=True
            )
        case Failed():
            # Only a node whose driver does not work is isolated. Any other node can return to service at any time.
            why, is_broken = cut(outcome.why, 1024), bool(hold.disruptive)
            broke = steps.driver.target.revision if is_broken else steps.notes.broke
            update.end_operation(
                why, steps.notes.but(failure=why, tried=_attempt_digest(steps, is_broken), broke=broke).as_notes()
            )
            update.mark(marks(UpgradeState.FAILED), why)
            if is_broken:
                update.isolate(f"its driver upgrade failed: {why}")
            update.announce(f"The driver upgrade failed: {why}.", "DriverUpgradeFailed", warning=True)
            return UpgradeProgress(f"{why} (no time limit)", has_failed=True, is_broken=is_broken)
    return UpgradeProgress(outcome.why, is_stuck=outcome.is_stuck) if isinstance(outcome, Wait) else UpgradeProgress()


def _attempt_digest(steps: UpgradeSteps, is_broken: bool) -> str:
    # How pods are evicted has no bearing on a driver that does not work.
    policy = steps.context.rules.policy
    ways = [] if is_broken else [policy.pod_deletion.to_obj(), policy.drain.to_obj()]
    options = [{name: way[name] for name in _RETRYING_OPTIONS if name in way} for way in ways]
    return hashlib.sha256(repr([steps.driver.target.revision, *options]).encode()).hexdigest()[:12]


def _stop(update: NodeUpdate, why: str) -> str:
    """Cancels the node's upgrade, and returns what that still waits for.

    A node on which the new driver has failed stays cordoned, with the reason on it.
    """
    is_unfit = bool(update.hold and (update.hold.isolated or update.hold.unfit))
    update.end_operation(why)
    if not update.withdraw():
        return "waits for a Job to end (no time limit)"
    update.mark(marks(None, _CLEARED_AFTERWARDS), why)
    note = " It stays cordoned, since its driver does not work." if is_unfit else ""
    update.announce(f"The driver upgrade has stopped: {why}.{note}", "DriverUpgradeStopped", warning=is_unfit)
    return ""


def release_nodes(settings: Settings, view: View, holder: str, now: datetime, is_uninstall: bool) -> Decision:
    """Releases the nodes of a holder that has stopped upgrading. Its resource may be gone."""
    why = (
        "NVIDIA's operator has taken over"
        if why_nvidia_operator_is_active(view)
        else f"{holder} no longer upgrades its driver"
    )
    why = "gpusteward is being uninstalled" if is_uninstall else why
    return Runner(settings, view, holder, now, UPGRADE).release_nodes(lambda update: not _stop(update, why))
