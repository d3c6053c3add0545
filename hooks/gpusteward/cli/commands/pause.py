"""Pauses every disruption."""

import click

from gpusteward.cli.commands.recovery.pause import pause
from gpusteward.cli.commands.recovery.plans import plan_names
from gpusteward.cli.options import Target, target_options


@click.command("pause")
@click.argument("plans", nargs=-1, shell_complete=plan_names)
@click.option("--all", "whole_fleet", is_flag=True, help="The same as naming no plan.")
@click.option("--reason", default="", help="The reason, shown in the status of whatever waits.")
@target_options
def command(target: Target, plans: tuple[str, ...], whole_fleet: bool, reason: str) -> None:
    """Pause every repair, rollout and restart.

    Nothing starts, and drains that are under way stop. Running Jobs finish, and a node that breaks is still
    quarantined. With PLANS it pauses only those GPURecoveryPlans, as `recovery pause` does.

    \b
    Example:
      gpusteward pause --reason 'power work in row 4'
    """
    pause(target, plans, whole_fleet or not plans, reason)
