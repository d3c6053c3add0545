"""For the commands whose output is posted, committed or attached to a bug report."""

import functools
from typing import Any

from gpusteward.cli.options import Command
from gpusteward.reports.review.masking.mask import Mask


def masked(command: Command) -> Command:
    """Gives the command a `mask` argument. Its errors pass that, with whatever it has learnt by then."""

    @functools.wraps(command)
    def with_mask(**rest: Any) -> Any:
        mask = Mask()
        with mask.over_errors():
            return command(mask=mask, **rest)

    return with_mask


def assigned(assignment: str) -> list[Any]:
    """A `--set` for a mask to learn. Which variable a value is for may be said elsewhere, so any may be a secret."""
    key, _, value = assignment.partition("=")
    return [assignment, {"password" if key.endswith("].value") else key: value}]
