"""The nodes that the automatic upgrades will drain. It asks the drain that will do it."""

from collections.abc import Iterator
from datetime import datetime

from gpusteward.controllers.driver_upgrade.context import UpgradeContext
from gpusteward.controllers.driver_upgrade.definition import contexts, coordinator_for
from gpusteward.controllers.driver_upgrade.records import UpgradeNotes
from gpusteward.disruption.rollout.cluster import ClusterFleet
from gpusteward.disruption.rollout.definition import RolloutDefinition
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.fleet.vendors.nvidia.upgrade_marks import is_requested, is_skipped
from gpusteward.reports.review.disruptions import Disruption
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.settings import Settings


def outlook(settings: Settings, view: View, now: datetime) -> Iterator[Disruption]:
    for context, resource in contexts(settings, view, now):
        coordinator = coordinator_for(settings, context, resource, now)
        fleet, nodes = coordinator.fleet(lambda node: ""), (node for node in view.all(NODES) if not is_skipped(node))
        yield from filter(None, (_on(node, context, coordinator.definition, fleet) for node in nodes))


def _on(node: Node, context: UpgradeContext, definition: RolloutDefinition, fleet: ClusterFleet) -> Disruption | None:
    driver = context.driver_of(node)
    if driver is None or not (driver.outdated or (driver.current and is_requested(node))):
        return None
    if UpgradeNotes().for_attempt(driver, is_requested(node)).keeps:
        return None
    obstacle = fleet.lasting_objection(node) if definition.max_unavailable else "is held back by maxUnavailable"
    why = obstacle and f"it {obstacle}"
    found = Disruption(
        node.name, context.holder, "the driver upgrade", driver.target.digest, obstacle=why, begins=not why
    )
    return found.with_drain(definition.drain_verdict(node))
