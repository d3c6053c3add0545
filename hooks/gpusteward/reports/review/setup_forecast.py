"""The nodes that the setups will drain."""

from collections.abc import Iterator
from datetime import datetime

from gpusteward.controllers.node_setup.definition import rollouts
from gpusteward.reports.review.disruptions import Disruption
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.settings import Settings


def outlook(settings: Settings, view: View, now: datetime) -> Iterator[Disruption]:
    for rollout in rollouts(settings, view, now):
        coordinator, program = rollout.coordinator, rollout.program
        definition, fleet = coordinator.definition, coordinator.fleet(lambda node: "")
        for name in (
            *fleet.needing_stable,
            *fleet.newcomers,
            *(name for group in fleet.groups for name in (*group.under_way, *group.due)),
        ):
            node = fleet.nodes[name]
            obstacle = (
                fleet.objection(name, lasting=True) if definition.max_unavailable else "is held back by maxUnavailable"
            )
            why = obstacle and f"it {obstacle}"
            for task in (task for task in program.tasks_for(node) if task.drains):
                found = Disruption(name, program.holder, str(task), obstacle=why, begins=not why)
                yield found.with_drain(definition.drain_verdict(node))
