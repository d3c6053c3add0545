"""Ends all work on nodes, whether or not its resource stays. A node that is known to be broken stays cordoned."""

from datetime import datetime

from gpusteward.controllers.driver_upgrade import reconcilers as upgrades
from gpusteward.controllers.node_setup import reconcilers as nodesetup
from gpusteward.controllers.planned_maintenance import reconcilers as planned
from gpusteward.controllers.recovery import reconcilers as recovery
from gpusteward.fleet.holds import ISOLATED
from gpusteward.fleet.node_state import node_state
from gpusteward.fleet.nodes import NODES
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.text import some_of

_HOLDERS = (recovery.HOLDERS, upgrades.HOLDERS, nodesetup.HOLDERS, planned.HOLDERS)


def end_work_on_nodes(release: UninstallTarget, view: View, now: datetime) -> Decision:
    """The next clean-up decision of one controller. Each reads the ledger itself, so only one may write at a time."""
    decisions = wind_ups(release, view, now)
    return max(decisions, key=lambda decision: (bool(decision.actions or decision.unread), bool(decision.warnings)))


def wind_ups(release: UninstallTarget, view: View, now: datetime) -> list[Decision]:
    return [each.uninstall(release.settings, view, now) for each in _HOLDERS]


def left_cordoned(view: View) -> str:
    """A sentence that names the nodes that stay cordoned, or "" if there is none."""
    names = [node.name for node in view.all(NODES) if node_state(node).needs_manual_action]
    return f"these nodes stay cordoned, as their annotation {ISOLATED} says: {some_of(names, limit=20)}" * bool(names)
