"""Restarts a MIG manager that has finished and left its node's gates paused, and says which nodes are paused.

After one successful change, NVIDIA's MIG manager no longer opens the gates when a change fails or has nothing to do.
A new process opens them, whether or not its own attempt succeeds.
"""

from datetime import datetime, timedelta

from gpusteward.controllers.operands.report import ROLLED_OUT
from gpusteward.disruption.global_pause import why_fleet_is_paused
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.reboot_steps import REBOOTING, kind_of_step
from gpusteward.fleet.active_policy import why_nvidia_operator_is_active
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.pods import Pod, pods_in
from gpusteward.fleet.retention import RemovalBlockers, removal_blockers
from gpusteward.fleet.vendors.nvidia import keys, mig
from gpusteward.fleet.vendors.nvidia.upgrade_marks import pauses_on
from gpusteward.runtime.engine.actions import Action, Announce, Delete, Patch, Require
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import NewCondition
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of
from gpusteward_render.operands import marks

# An annotation of a Node, until its gates open: the layout, and the UID of the pod that was restarted for it.
RESTARTED = "gpusteward.dev/mig-manager-restarted"
STUCK_REASON = "MIGManagerStuck"
# A pod that has just started still shows the previous pod's result, and is about to open the gates itself.
TIME_TO_START = timedelta(seconds=60)
# While a Job works on the node, no new attempt at a layout may begin.
_BUSY_STEPS = ("running", REBOOTING)
_STUCK, _CHANGING, _MARKED = "stuck", "changing", "marked"


def paused_nodes(view: View) -> NewCondition | None:
    """The ClusterPolicy's RolledOut condition, if the MIG manager has paused some node.

    The DaemonSets want no pod on such a node, so their counts show nothing wrong.
    """
    if stuck := view.select(NODE_METADATA, _by_pause_state, _STUCK):
        names = some_of(node.name for node in stuck)
        message = (
            f"the MIG manager has finished on {names} and left the deploy labels at {mig.PAUSE}, so "
            "there is no device plugin. Its pod is restarted once for each layout, and after a failure only when no "
            "pod uses the GPUs and the fleet is not paused; if this stays, read that pod's log"
        )
        return NewCondition(ROLLED_OUT, False, STUCK_REASON, message)
    if changing := view.select(NODE_METADATA, _by_pause_state, _CHANGING):
        message = f"the MIG manager has paused the device plugin on {some_of(node.name for node in changing)}"
        return NewCondition(ROLLED_OUT, False, "MIGChanging", message)
    return None


def decide_restarts(settings: Settings, view: View, _key: str, now: datetime) -> Decision:
    if not view.all(Source(CLUSTER_POLICY)):
        return Decision()
    forget = {"metadata": {"annotations": {RESTARTED: None}}}
    actions: list[Action] = [
        Patch(node.identity(), "its deploy labels are no longer paused", forget, metadata_only=True, lane=node.name)
        for node in view.select(NODE_METADATA, _by_pause_state, _MARKED)
        if not mig.has_paused(node.labels)
    ]
    stuck = view.select(NODE_METADATA, _by_pause_state, _STUCK)
    if not stuck or why_nvidia_operator_is_active(view):
        return Decision(actions)
    managers, later = pods_in(settings.operand_namespace, f"{marks.OPERAND}={marks.MIG_MANAGER}"), []
    for node in filter(_is_undisturbed, stuck):
        for pod in view.select(managers, _by_node_if_ready, node.name):
            if not pod.ready_since:
                continue
            if now < (due := pod.ready_since + TIME_TO_START):
                later.append(due)
            elif not _would_disrupt(settings, view, node):
                actions += _restart(node, pod)
    return Decision(actions, again_at=min(later, default=None))


def _restart(node: Node, pod: Pod) -> list[Action]:
    """The first action fails if the node has changed since it was read, as it does when a new change begins."""
    name, layout = node.name, node.labels[keys.MIG_CONFIG]
    mark, last = f"{layout} {pod.uid}", node.annotations.get(RESTARTED, "")
    why = f"it has finished with the layout {layout}, and left the deploy labels of {name} at {mig.PAUSE}"
    if last == mark:
        first: Action = Require(node.identity(), "its MIG manager is still idle", lane=name)
    elif last.partition(" ")[0] == layout:
        return []
    else:
        changes = {"metadata": {"annotations": {RESTARTED: mark}}}
        first = Patch(node.identity(), "note the restart of its MIG manager", changes, metadata_only=True, lane=name)
    message = f"The MIG manager is restarted: {why}."
    return [
        first,
        Delete(pod.identity(), why, lane=name),
        Announce(node.identity(), message, STUCK_REASON, warning=True, lane=name),
    ]


def _would_disrupt(settings: Settings, view: View, node: Node) -> bool:
    """Whether a restart must wait. A new process retries a failed layout, which takes the GPUs from their users."""
    if node.labels.get(keys.MIG_STATE) != "failed":
        return False
    need = removal_blockers(view, [node.name], settings.operand_namespace).get(node.name, RemovalBlockers())
    return bool(need.pods or why_fleet_is_paused(Ledger(view, settings.namespace)))


def _is_undisturbed(node: Node) -> bool:
    """Whether the node has a layout to apply, and no driver manager, reset or Job of ours is at work on it."""
    hold = hold_of(node)
    is_busy = hold is not None and kind_of_step(hold.step) in _BUSY_STEPS
    return set(pauses_on(node).values()) == {mig.PAUSE} and not is_busy and bool(node.labels.get(keys.MIG_CONFIG))


def _by_pause_state(node: Node) -> list[str]:
    labels, marked = node.labels, [_MARKED] * (RESTARTED in node.annotations)
    if not mig.has_paused(labels):
        return marked
    return [*marked, _STUCK if mig.is_stuck(labels) else _CHANGING]


def _by_node_if_ready(pod: Pod) -> list[str]:
    return [pod.node] if pod.is_ready else []
