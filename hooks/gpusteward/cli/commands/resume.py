"""Lifts the pause of every disruption."""

import click

from gpusteward.cli.commands.recovery.pause import lift_global_pause, resume
from gpusteward.cli.commands.recovery.plans import plan_names, read_plans
from gpusteward.cli.options import Target, target_options


@click.command("resume")
@click.argument("plans", nargs=-1, shell_complete=plan_names)
@click.option("--all", "whole_fleet", is_flag=True, help="Lift only the pause of the fleet, and not that of a plan.")
@target_options
def command(target: Target, plans: tuple[str, ...], whole_fleet: bool) -> None:
    """Resume repairs, rollouts and restarts.

    It undoes `pause` and `recovery pause`. With PLANS it resumes only those GPURecoveryPlans. A rollout that has a
    pause of its own needs `rollout resume`.

    \b
    Example:
      gpusteward resume
    """
    if not (plans or whole_fleet):
        lift_global_pause(target)
    if plans or whole_fleet or read_plans(target):
        resume(target, plans, whole_fleet)
