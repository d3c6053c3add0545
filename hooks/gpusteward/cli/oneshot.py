"""One run of the engine until it is idle, for `reconcile` and the post-upgrade hook."""

import logging
import threading
from collections import Counter
from collections.abc import Sequence

import click

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.cli.options import Target
from gpusteward.cli.owner_check import own_the_cluster
from gpusteward.cli.terminal import say, warn
from gpusteward.runtime.engine.actions import Action, Announce, Require
from gpusteward.runtime.engine.engine import Engine
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of

_LINES_OF_A_KIND = 20

budget_option = click.option(
    "--budget-seconds",
    type=click.IntRange(1, 7 * 86400),
    default=120,
    show_default=True,
    help="Stop after this long, and leave the rest to the next run.",
)


def reconcile_once(
    target: Target, settings: Settings, capabilities: Sequence[str], budget_seconds: int, *, is_hook: bool = False
) -> list[str]:
    """Prints what it does, and returns the errors in specs. Raises Problem if a read or a write has failed."""
    # What the engine would log is printed once, at the end.
    logging.getLogger("gpusteward").addHandler(logging.NullHandler())
    own_the_cluster(target.client, settings, capabilities)
    journal = Journal()
    reconcilers = reconcilers_for(capabilities, settings, is_hook=is_hook)
    with Engine(target.connection, reconcilers, on_done=journal.record) as engine:
        is_settled = engine.settle(budget_seconds)
        failures = [failure for failure in engine.failures() if not failure.is_lost_race]
        optional_failures = {failure.message for failure in engine.failures(optional=True) if not failure.is_lost_race}
    journal.close()

    reports = [report for worker in engine.workers for report in worker.reports.values()]
    warn_of_some(sorted({*optional_failures, *(warning for report in reports for warning in report.warnings)}))
    if failures:
        raise Problem(some_of({failure.message for failure in failures}, limit=1))
    say("Nothing more can be done now." if is_settled else f"Stopped after {budget_seconds} s with work left.")
    return sorted({error for report in reports for error in report.errors})


def warn_of_some(warnings: Sequence[str]) -> None:
    for warning in warnings[:_LINES_OF_A_KIND]:
        warn(warning)
    if len(warnings) > _LINES_OF_A_KIND:
        warn(f"and {len(warnings) - _LINES_OF_A_KIND} more; `gpusteward plan` lists them")


class Journal:
    """Prints each action, up to a limit for each kind, so that a large fleet does not bury the rest."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[tuple[str, str]] = Counter()

    def record(self, action: Action) -> None:
        if isinstance(action, Announce | Require):
            return
        with self._lock:
            self._counts[kind := (action.verb, action.target["kind"])] += 1
            if self._counts[kind] <= _LINES_OF_A_KIND:
                say(str(action))

    def close(self) -> None:
        totals = ", ".join(f"{verb} {kind} x{count}" for (verb, kind), count in sorted(self._counts.items()))
        say(f"Changes: {totals or 'none'}.")
