"""Restarts a MIG manager that has finished and left its node's gates paused, and says which nodes are paused.

After one successful change, NVIDIA's MIG manager no longer opens the gates when a change fails or has nothing to do.
A new process opens them, whatever becomes of its own attempt.
"""

from datetime import datetime, timedelta

from gpusteward.controllers.operands.report import ROLLED_OUT
from gpusteward.disruption.global_pause import why_braked
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.reboot_steps import REBOOTING, kind_of_step
from gpusteward.fleet.active_policy import why_stand_down
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.retention import Need, needs_of
from gpusteward.fleet.vendors.nvidia import keys, mig
from gpusteward.fleet.vendors.nvidia.upgrade_marks import pauses_on
from gpusteward.runtime.engine.actions import Action, Announce, Delete, Patch, Require
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import NewCondition
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, POD
from gpusteward.runtime.kube.objects import (
    Obj,
    annotations_of,
    condition_of,
    dig,
    is_deleting,
    labels_of,
    name_of,
    parse_time,
    pick,
    uid_of,
)
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of
from gpusteward_render.operands import marks

# An annotation of a Node, until its gates open: the layout, and the UID of the pod that was restarted for it.
RESTARTED = "gpusteward.dev/mig-manager-restarted"
STUCK_REASON = "MIGManagerStuck"
# A pod that has just started still shows its predecessor's verdict, and is about to open the gates itself.
TIME_TO_START = timedelta(seconds=60)
# While a Job works on the node, no new attempt at a layout may begin.
_BUSY_STEPS = ("running", REBOOTING)
_STUCK, _CHANGING, _MARKED = "stuck", "changing", "marked"


def paused_nodes(view: View) -> NewCondition | None:
    """For a ClusterPolicy. Its DaemonSets want no pod on such a node, so their counts show nothing wrong."""
    if stuck := view.select(NODE_METADATA, _standing, _STUCK):
        message = (
            f"the MIG manager has finished on {some_of(map(name_of, stuck))} and left the gates at {mig.PAUSE}, so "
            "there is no device plugin. Its pod is restarted once for each layout, and after a failure only when no "
            "pod uses the GPUs and the fleet is not paused; if this stays, read that pod's log"
        )
        return NewCondition(ROLLED_OUT, False, STUCK_REASON, message)
    if changing := view.select(NODE_METADATA, _standing, _CHANGING):
        message = f"the MIG manager has paused the device plugin on {some_of(map(name_of, changing))}"
        return NewCondition(ROLLED_OUT, False, "MIGChanging", message)
    return None


def decide_restarts(settings: Settings, view: View, _key: str, now: datetime) -> Decision:
    if not view.all(Source(CLUSTER_POLICY)):
        return Decision()
    forget = {"metadata": {"annotations": {RESTARTED: None}}}
    actions: list[Action] = [
        Patch(node, "its gates are open again", forget, metadata_only=True, lane=name_of(node))
        for node in view.select(NODE_METADATA, _standing, _MARKED)
        if not mig.has_paused(labels_of(node))
    ]
    stuck = view.select(NODE_METADATA, _standing, _STUCK)
    if not stuck or why_stand_down(view):
        return Decision(actions)
    managers, later = (
        Source(POD, settings.operand_namespace, f"{marks.OPERAND}={marks.MIG_MANAGER}", keep=_keep_pod),
        [],
    )
    for node in filter(_is_left_in_peace, stuck):
        for pod in view.select(managers, _by_node_if_ready, name_of(node)):
            if now < (due := parse_time(pod["readySince"]) + TIME_TO_START):
                later.append(due)
            elif not _would_disrupt(settings, view, node):
                actions += _restart(node, pod)
    return Decision(actions, again_at=min(later, default=None))


def _restart(node: Obj, pod: Obj) -> list[Action]:
    """The first action fails if the node has changed since it was read, as it does when a new change begins."""
    name, layout = name_of(node), labels_of(node)[keys.MIG_CONFIG]
    mark, last = f"{layout} {uid_of(pod)}", annotations_of(node).get(RESTARTED, "")
    why = f"it has finished with the layout {layout}, and left the gates of {name} at {mig.PAUSE}"
    if last == mark:
        first: Action = Require(node, "its MIG manager is still idle", lane=name)
    elif last.partition(" ")[0] == layout:
        return []
    else:
        changes = {"metadata": {"annotations": {RESTARTED: mark}}}
        first = Patch(node, "note the restart of its MIG manager", changes, metadata_only=True, lane=name)
    told = f"The MIG manager is restarted: {why}."
    return [first, Delete(pod, why, lane=name), Announce(node, told, STUCK_REASON, warning=True, lane=name)]


def _would_disrupt(settings: Settings, view: View, node: Obj) -> bool:
    """A new process tries a failed layout again, which takes the devices from whoever has them."""
    if labels_of(node).get(keys.MIG_STATE) != "failed":
        return False
    need = needs_of(view, [name_of(node)], settings.operand_namespace).get(name_of(node), Need())
    return bool(need.pods or why_braked(Ledger(view, settings.namespace)))


def _is_left_in_peace(node: Obj) -> bool:
    """By the driver manager, a reset and our Jobs. With no layout, a new pod would do nothing."""
    hold = hold_of(node)
    is_busy = hold is not None and kind_of_step(hold.step) in _BUSY_STEPS
    return set(pauses_on(node).values()) == {mig.PAUSE} and not is_busy and bool(labels_of(node).get(keys.MIG_CONFIG))


def _standing(node: Obj) -> list[str]:
    labels, marked = labels_of(node), [_MARKED] * (RESTARTED in annotations_of(node))
    if not mig.has_paused(labels):
        return marked
    return [*marked, _STUCK if mig.is_stuck(labels) else _CHANGING]


def _keep_pod(pod: Obj) -> Obj:
    ready = condition_of(pod, "Ready") or {}
    return pick(pod, "apiVersion", "kind") | {
        "metadata": pick(pod["metadata"], "name", "namespace", "uid", "resourceVersion", "deletionTimestamp"),
        "node": dig(pod, "spec", "nodeName"),
        "readySince": ready.get("lastTransitionTime") if ready.get("status") == "True" else None,
    }


def _by_node_if_ready(pod: Obj) -> list[str]:
    return [pod["node"]] if pod["readySince"] and not is_deleting(pod) else []
