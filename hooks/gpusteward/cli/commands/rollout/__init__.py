import click

from gpusteward.cli.commands.rollout.control import pause, promote, resume
from gpusteward.cli.commands.rollout.plan import plan
from gpusteward.cli.commands.rollout.status import status


@click.group("rollout", commands=[plan, status, pause, resume, promote])
def command() -> None:
    """Follow and control upgrades, setups and maintenance.

    A rollout takes a driver upgrade, a node setup or a planned maintenance through its nodes. NAME is the name of its
    resource. Give KIND/NAME if several resources have that name.

    \b
    Example:
      gpusteward rollout status
    """
