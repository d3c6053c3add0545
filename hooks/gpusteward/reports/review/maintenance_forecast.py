"""The nodes that the planned maintenances will drain."""

from collections.abc import Iterator
from datetime import datetime

from gpusteward.controllers.planned_maintenance.decide import coordinators
from gpusteward.reports.review.disruptions import Disruption
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.settings import Settings


def outlook(settings: Settings, view: View, now: datetime) -> Iterator[Disruption]:
    for coordinator in coordinators(settings, view, now):
        definition, fleet = coordinator.definition, coordinator.fleet(lambda node: "")
        for name in (name for group in fleet.groups for name in group.due):
            obstacle = fleet.objection(name, lasting=True)
            why = obstacle and f"it {obstacle}"
            found = Disruption(
                name, definition.holder, "the maintenance", definition.version, obstacle=why, begins=not why
            )
            yield found.with_drain(definition.drain_verdict(fleet.nodes[name]))
