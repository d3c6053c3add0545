"""The forecast of every rollout, for a terminal and for a program."""

from collections.abc import Iterator
from datetime import datetime

from gpusteward.controllers.driver_upgrade import campaign as upgrades
from gpusteward.controllers.node_setup import campaign as nodesetup
from gpusteward.controllers.planned_maintenance import decide as planned
from gpusteward.disruption.rollout.forecast import Forecast, forecast
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import sentence, some_of

_LINES_OF_WAVES = 40


def forecasts(settings: Settings, view: View, now: datetime) -> list[Forecast]:
    """Of those that have a node left to start. Each is made as if it were the only one."""
    pacers = (pacer for each in (upgrades, nodesetup, planned) for pacer in each.pacers(settings, view, now))
    return [told for told in map(forecast, pacers) if told.waves or told.blocked]


def forecast_as_data(told: Forecast) -> Obj:
    kind, _, name = told.holder.partition("/")
    return {
        "kind": kind,
        "name": name,
        "waves": [
            {part: value if isinstance(value, str) else list(value) for part, value in vars(wave).items()}
            for wave in told.waves
        ],
        "laterNodes": told.later,
        "awaitedJobs": [{"job": job, "nodes": nodes} for job, nodes in sorted(told.awaited.items())],
        "blocked": [{"node": node, "why": why} for node, why in sorted(told.blocked.items())],
        "notes": told.notes,
    }


def headline(told: Forecast) -> str:
    nodes, waves = sum(len(wave.nodes) for wave in told.waves) + told.later, len(told.waves)
    count = f"{'over ' * bool(told.later)}{waves} wave{'s' * (waves != 1)}"
    return f"{told.holder.replace('/', ' ')}: {nodes} node{'s' * (nodes != 1)} in {count}"


def forecast_lines(told: Forecast) -> Iterator[str]:
    for number, wave in enumerate(told.waves[:_LINES_OF_WAVES], 1):
        after = f", after {' and '.join(wave.after)}" * bool(wave.after)
        interrupts = f"; interrupts {some_of(wave.interrupts)}" * bool(wave.interrupts)
        yield f"Wave {number} ({wave.group}){after}: {some_of(wave.nodes, limit=8)}{interrupts}"
    if rest := told.waves[_LINES_OF_WAVES:]:
        interrupts = some_of({job for wave in rest for job in wave.interrupts}, limit=10)
        yield f"Later waves: {sum(len(w.nodes) for w in rest) + told.later} nodes" + f"; interrupt {interrupts}" * bool(
            interrupts
        )
    if told.awaited:
        yield f"Waits for: {some_of((f'{job} (on {len(nodes)})' for job, nodes in told.awaited.items()), limit=10)}"
    by_cause: dict[str, list[str]] = {}
    for node, why in told.blocked.items():
        by_cause.setdefault(why, []).append(node)
    yield from (f"In no wave: {some_of(nodes)} {why}" for why, nodes in list(by_cause.items())[:_LINES_OF_WAVES])
    yield from map(sentence, told.notes)
