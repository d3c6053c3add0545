import click

from gpusteward.cli.commands.maintenance.start import start
from gpusteward.cli.commands.maintenance.status import cancel, finish, list_maintenances


@click.group("maintenance", commands=[start, list_maintenances, finish, cancel])
def command() -> None:
    """Take nodes out of service for planned work.

    A PlannedMaintenance drains its nodes a few at a time, works on them, and returns them to service.

    \b
    Example:
      gpusteward maintenance list
    """
