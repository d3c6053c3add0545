"""The nodes that the planned maintenances will drain."""

from collections.abc import Iterator
from datetime import datetime

from gpusteward.controllers.planned_maintenance.decide import coordinators
from gpusteward.reports.review.disruptions import Disruption
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import key_of
from gpusteward.runtime.settings import Settings


def outlook(settings: Settings, view: View, now: datetime) -> Iterator[Disruption]:
    for coordinator in coordinators(settings, view, now):
        definition, fleet = coordinator.definition, coordinator.fleet(lambda node: "")
        for name in (name for group in fleet.groups for name in group.due):
            pods, obstacle = (
                tuple(map(key_of, definition.evicts(fleet.nodes[name]))),
                fleet.objection(name, lasting=True),
            )
            work, why = "the maintenance", obstacle and f"it {obstacle}"
            yield Disruption(name, definition.holder, work, definition.version, pods, why, begins=not obstacle)
