import click

from gpusteward.cli.capabilities import capabilities_argument
from gpusteward.cli.oneshot import budget_option, reconcile_once
from gpusteward.cli.options import Target, settings_options
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of


@click.command("reconcile")
@capabilities_argument
@budget_option
@settings_options
def command(target: Target, settings: Settings, capabilities: tuple[str, ...], budget_seconds: int) -> None:
    """Do what can be done now, then exit.

    Slow work, such as a drain or a reset, may still be under way. Name no capability to run them all.

    \b
    Example:
      gpusteward reconcile labeling recovery
    """
    errors = reconcile_once(target, settings, capabilities, budget_seconds)
    if errors:
        raise Problem(some_of(errors, limit=3))
