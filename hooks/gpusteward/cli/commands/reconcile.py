import click

from gpusteward.cli.capabilities import capabilities_argument
from gpusteward.cli.controller_settings import controller_settings
from gpusteward.cli.oneshot import budget_option, reconcile_once
from gpusteward.cli.options import Target, settings_options
from gpusteward.cli.terminal import warn
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.text import some_of


@click.command("reconcile")
@capabilities_argument
@budget_option
@settings_options
def command(target: Target, capabilities: tuple[str, ...], budget_seconds: int) -> None:
    """Make the changes that are due now, then exit.

    Slow work, such as a drain or a reset, may still be under way when it exits. Name one or more controllers to run
    only those. It uses the settings of the installed release, and options that you give take precedence.

    \b
    Example:
      gpusteward reconcile labeling recovery
    """
    # A cluster that does not answer is one error, whatever would have been read first.
    target.client.request("GET", "/version")
    errors = reconcile_once(target, controller_settings(target, warn), capabilities, budget_seconds)
    if errors:
        raise Problem(some_of(errors, limit=3))
