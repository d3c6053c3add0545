import click

from gpusteward.cli import hooks
from gpusteward.cli.groups import LazyGroup


@click.group("hook", cls=LazyGroup, package=hooks.__name__, sections=hooks.SECTIONS)
def command() -> None:
    """Run one of the chart's hook Jobs.

    Helm, Flux or Argo CD starts these Jobs. You do not need to run them yourself.

    \b
    Example:
      gpusteward hook post-upgrade
    """
