"""Hides secrets for the commands whose output is posted, committed or attached to a bug report."""

import functools
from typing import Any

from gpusteward.cli.options import Command
from gpusteward.reports.review.masking.mask import Mask


def masked(command: Command) -> Command:
    """Gives the command a `mask` argument. The secrets that it has learned are also hidden in errors."""

    @functools.wraps(command)
    def with_mask(**rest: Any) -> Any:
        mask = Mask()
        with mask.over_errors():
            return command(mask=mask, **rest)

    return with_mask


def assigned(assignment: str) -> list[Any]:
    """A `--set`, in the forms from which a mask can learn its secrets.

    Another `--set` may hold the name of an environment variable, so every variable's value counts as a secret.
    """
    key, _, value = assignment.partition("=")
    return [assignment, {"password" if key.endswith("].value") else key: value}]
