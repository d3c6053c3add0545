"""The nodes that the setups will drain."""

from collections.abc import Iterator
from datetime import datetime

from gpusteward.controllers.node_setup.program import FAILED, PENDING, SETUPS, SetupProgram
from gpusteward.disruption.admission import allowed
from gpusteward.disruption.drain import Drain
from gpusteward.fleet.nodes import NODES, why_unready
from gpusteward.fleet.pods import pods_on
from gpusteward.reports.review.disruptions import Disruption
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import key_of
from gpusteward.runtime.settings import Settings


def outlook(settings: Settings, view: View, _now: datetime) -> Iterator[Disruption]:
    for program in map(SetupProgram.of, view.all(SETUPS)):
        is_paused = not (allowed(program.spec.max_unavailable, 1) or program.is_removing)
        halt = "a failure has stopped the rollout" * bool(view.count(NODES, program, FAILED))
        halt = halt or "it is held back by maxUnavailable" * is_paused
        for node in view.select(NODES, program, PENDING):
            obstacle = halt or why_unready(node, "it ")
            for task in (task for task in program.tasks_for(node) if task.package.drains):
                pods = tuple(map(key_of, Drain().chosen(pods_on(view, node.name), settings)))
                yield Disruption(node.name, program.holder, str(task), "", pods, obstacle, begins=not obstacle)
