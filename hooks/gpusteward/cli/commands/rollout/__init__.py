import click

from gpusteward.cli.commands.rollout.control import pause, promote, resume
from gpusteward.cli.commands.rollout.plan import plan
from gpusteward.cli.commands.rollout.status import status


@click.group("rollout", commands=[plan, status, pause, resume, promote])
def command() -> None:
    """See and steer a driver upgrade, a set-up or a planned maintenance.

    NAME is the name of its resource, or KIND/NAME where several have that.

    \b
    Example:
      gpusteward rollout status
    """
