import click

from gpusteward.cli.commands.maintenance.start import start
from gpusteward.cli.commands.maintenance.status import cancel, finish, list_maintenances


@click.group("maintenance", commands=[start, list_maintenances, finish, cancel])
def command() -> None:
    """Take nodes out of service for planned work, a few at a time.

    \b
    Example:
      gpusteward maintenance list
    """
