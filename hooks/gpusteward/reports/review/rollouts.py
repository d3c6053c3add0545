"""The forecast of every rollout, as text and as data."""

from collections.abc import Iterator
from datetime import datetime

from gpusteward.controllers.driver_upgrade import definition as upgrades
from gpusteward.controllers.node_setup import definition as nodesetup
from gpusteward.controllers.planned_maintenance import decide as planned
from gpusteward.disruption.rollout.forecast import Forecast, forecast
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import count_of, sentence, some_of

_LINES_OF_WAVES = 40


def forecasts(settings: Settings, view: View, now: datetime) -> list[Forecast]:
    """A forecast for each rollout with a node left to start, made as if that rollout were the only one."""
    coordinators = (
        coordinator for each in (upgrades, nodesetup, planned) for coordinator in each.coordinators(settings, view, now)
    )
    return [rollout for rollout in map(forecast, coordinators) if rollout.waves or rollout.blocked]


def forecast_as_data(rollout: Forecast) -> Obj:
    kind, _, name = rollout.holder.partition("/")
    return {
        "kind": kind,
        "name": name,
        "waves": [
            {part: value if isinstance(value, str) else list(value) for part, value in vars(wave).items()}
            for wave in rollout.waves
        ],
        "laterNodes": rollout.later,
        "awaitedJobs": [{"job": job, "nodes": nodes} for job, nodes in sorted(rollout.awaited.items())],
        "blocked": [{"node": node, "why": why} for node, why in sorted(rollout.blocked.items())],
        "notes": rollout.notes,
    }


def headline(rollout: Forecast) -> str:
    nodes, waves = sum(len(wave.nodes) for wave in rollout.waves) + rollout.later, len(rollout.waves)
    over = "over " if rollout.later else ""
    return f"{rollout.holder.replace('/', ' ')}: {count_of(nodes, 'node')} in {over}{count_of(waves, 'wave')}"


def forecast_lines(rollout: Forecast) -> Iterator[str]:
    for number, wave in enumerate(rollout.waves[:_LINES_OF_WAVES], 1):
        after = f", after {' and '.join(wave.after)}" * bool(wave.after)
        interrupts = f"; interrupts {some_of(wave.interrupts)}" * bool(wave.interrupts)
        yield f"Wave {number} ({wave.group}){after}: {some_of(wave.nodes, limit=8)}{interrupts}"
    if rest := rollout.waves[_LINES_OF_WAVES:]:
        interrupts = some_of({job for wave in rest for job in wave.interrupts}, limit=10)
        nodes = count_of(sum(len(wave.nodes) for wave in rest) + rollout.later, "node")
        yield f"Later waves: {nodes}; interrupt {interrupts}" if interrupts else f"Later waves: {nodes}"
    if losses := some_of((loss for wave in rollout.waves for loss in wave.losses), limit=10):
        yield f"Lost for good: {losses}"
    if rollout.awaited:
        yield f"Waits for: {some_of((f'{job} (on {len(nodes)})' for job, nodes in rollout.awaited.items()), limit=10)}"
    by_cause: dict[str, list[str]] = {}
    for node, why in rollout.blocked.items():
        by_cause.setdefault(why, []).append(node)
    yield from (
        f"In no wave: {some_of(nodes)}{', each of which' * (len(nodes) > 1)} {why}"
        for why, nodes in list(by_cause.items())[:_LINES_OF_WAVES]
    )
    yield from map(sentence, rollout.notes)
