"""Lists the recovery events."""

from collections.abc import Sequence

import click

from gpusteward.cli.commands.recovery.plans import plan_names, read_plans, warn_about
from gpusteward.cli.commands.recovery.requests import ListedEvent, listed_events
from gpusteward.cli.options import Target, output_option, target_options
from gpusteward.cli.terminal import print_data, print_table, say
from gpusteward.runtime.kube.objects import dig, name_of


@click.command("list")
@click.argument("plans", nargs=-1, shell_complete=plan_names)
@output_option
@target_options
def list_events(target: Target, plans: tuple[str, ...], output: str) -> None:
    """List faults and the state of their repairs.

    Each row is one recovery event, with its current repair step, the next step if that fails, its state and the reason.
    Name plans to list only their events.

    \b
    Example:
      gpusteward recovery list -o json
    """
    found = read_plans(target, plans)
    events = listed_events(found)
    if output != "table":
        print_data([{"plan": name_of(listed.plan), **listed.event} for listed in events], output)
    elif events:
        print_table(("plan", "event", "node", "gpu", "recovery", "next", "state", "why"), map(_row, events))
    else:
        say("No GPU has a fault." if found else "There is no GPURecoveryPlan, so nothing looks for faults.")
    for plan in found:
        warn_about(plan)


def _row(listed: ListedEvent) -> Sequence[str]:
    event = listed.event
    gpu, remedy = (
        event.get("gpuBDF") or event.get("gpuUUID") or "all",
        dig(event, "recoveryType", "type", default="none"),
    )
    next_step = dig(
        event, "recoveryType", "next", default="-" if remedy == "none" or event["state"] == "succeeded" else "person"
    )
    return (
        name_of(listed.plan),
        event["id"],
        event["nodeName"],
        gpu,
        remedy,
        next_step,
        event["state"],
        event["stateMessage"],
    )
