"""Keeps the state label of a node that is not being upgraded. It disrupts nothing, and reads only metadata."""

from datetime import datetime

from gpusteward.controllers.driver_upgrade.coverage import Coverage, is_upgrade
from gpusteward.controllers.driver_upgrade.driver_pods import driver_pods, owner_uid
from gpusteward.controllers.driver_upgrade.revisions import read_driver
from gpusteward.fleet.holds import UNREADABLE, hold_of
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import has_gate
from gpusteward.fleet.vendors.nvidia.upgrade_marks import UpgradeState, is_requested, marks, state_of
from gpusteward.runtime.engine.actions import Patch
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.settings import Settings


def decide_mark(settings: Settings, view: View, name: str, _now: datetime) -> Decision:
    node = view.get(NODE_METADATA, name)
    if node is None or not (state_of(node) or has_gate(node.labels, keys.DRIVER)):
        return Decision()
    hold, coverage = hold_of(node), Coverage.read(view)
    if coverage is None or (hold and (hold is UNREADABLE or is_upgrade(hold.holder))):
        return Decision()
    state, why = _wanted_state(view, settings.operand_namespace, node, coverage.pool_of(node))
    if not why or (state or "") == state_of(node):
        return Decision()
    return Decision([Patch(node.identity(), why, marks(state), metadata_only=True)])


def _wanted_state(view: View, namespace: str, node: Node, pool: str | None) -> tuple[UpgradeState | None, str]:
    """The state that the node should have, and why. If the reason is empty, the label stays as it is."""
    driver = None if pool is None else read_driver(view, namespace, node, pool)
    if driver is None:
        if not state_of(node) or _is_marked_for_an_orphan(view, namespace, node):
            return None, ""
        return None, "its driver is not upgraded automatically"
    if driver.is_inherited:
        return UpgradeState.REQUIRED, "NVIDIA's pods still serve it"
    if driver.outdated:
        return UpgradeState.REQUIRED, f"its driver pod {driver.outdated[0].name} is outdated"
    if driver.current is None:
        # Any other state is left over from an abandoned upgrade, and would block a repair.
        is_at_rest = state_of(node) in ("", UpgradeState.REQUIRED, UpgradeState.DONE)
        return None, "" if is_at_rest else "no upgrade is in progress"
    if is_requested(node):
        return UpgradeState.REQUIRED, "an upgrade was requested"
    return UpgradeState.DONE, "its driver pod is current"


def _is_marked_for_an_orphan(view: View, namespace: str, node: Node) -> bool:
    """Labeling marks a node with an orphaned driver pod whatever the upgrade policy says, and would do so again."""
    pods = driver_pods(view, namespace, node.name) if state_of(node) == UpgradeState.REQUIRED else ()
    return any(pod.node and not owner_uid(pod) for pod in pods)
