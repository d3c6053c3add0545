"""The nodes that the planned maintenances will drain."""

from collections.abc import Iterator
from datetime import datetime

from gpusteward.controllers.planned_maintenance.decide import pacers
from gpusteward.reports.review.disruptions import Disruption
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import key_of
from gpusteward.runtime.settings import Settings


def outlook(settings: Settings, view: View, now: datetime) -> Iterator[Disruption]:
    for pacer in pacers(settings, view, now):
        campaign, fleet = pacer.campaign, pacer.fleet(lambda node: "")
        for name in (name for group in fleet.groups for name in group.due):
            pods, obstacle = tuple(map(key_of, campaign.evicts(fleet.nodes[name]))), fleet.objection(name, lasting=True)
            work, why = "the maintenance", obstacle and f"it {obstacle}"
            yield Disruption(name, campaign.holder, work, campaign.version, pods, why, begins=not obstacle)
