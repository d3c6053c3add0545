"""Holds recovery back: from a plan for a while, or from a node for good."""

from contextlib import suppress
from datetime import UTC, datetime

import click

from gpusteward.cli.commands.recovery.plans import annotate, node_names, plan_names, read_plans, some_plans
from gpusteward.cli.commands.recovery.requests import spec_of
from gpusteward.cli.options import Target, target_options
from gpusteward.cli.terminal import say, warn
from gpusteward.controllers.recovery.approvals.limits import MAY_START
from gpusteward.disruption.global_pause import BRAKED, PAUSED, set_brake
from gpusteward.disruption.ledger import NAME, Ledger
from gpusteward.disruption.node_update import Turn
from gpusteward.disruption.runner import Operation, Runner
from gpusteward.fleet.holds import all_holds, is_repair
from gpusteward.lifecycle.ownership import UNINSTALLED, claim, other_owner
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import CONFIG_MAP
from gpusteward.runtime.kube.objects import annotations_of, condition_of, dig, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import some_of
from gpusteward_render.errors import InputError

_all_option = click.option(
    "--all",
    "whole_fleet",
    is_flag=True,
    help="The one switch for the fleet, which holds driver upgrades, set-ups and maintenance too.",
)


def _set_brake(target: Target, plans: tuple[str, ...], reason: str | None) -> None:
    if plans:
        raise InputError("--all takes no plan")
    view = Snapshot.of_cluster(target.client)
    # A switch in the wrong namespace would stop nothing.
    own = view.fetch(Source(CONFIG_MAP, target.namespace, fields=f"metadata.name={NAME}"))
    if not own or UNINSTALLED in annotations_of(own[0]):
        if other_owner(view, target.namespace):
            raise Problem(f"the cluster's gpusteward is not in namespace {target.namespace}; name its own with -n")
        Executor(target.client).perform(claim(view, target.namespace))
    while True:
        ledger = Ledger(Snapshot.of_cluster(target.client), target.namespace)
        set_brake(ledger, reason)
        try:
            Executor(target.client).perform(ledger.actions())
            return
        except ApiError as error:
            if error.code != 409:
                raise


@click.command()
@click.argument("plans", nargs=-1, shell_complete=plan_names)
@_all_option
@click.option("--reason", default="", help="Shown on all that waits.")
@target_options
def pause(target: Target, plans: tuple[str, ...], whole_fleet: bool, reason: str) -> None:
    """Start no repair and withdraw drains, in these plans or in every plan. Running Jobs finish.

    \b
    Example:
      gpusteward recovery pause nvidia --reason 'new firmware'
      gpusteward pause --all --reason 'power work in row 4'
    """
    if whole_fleet:
        _set_brake(target, plans, reason)
        say("The whole fleet is paused: no repair, driver upgrade, set-up or maintenance starts. Running Jobs finish.")
        return
    for plan in some_plans(target, plans):
        annotate(target, name_of(plan), lambda _: {PAUSED: reason})
        say(f"Paused the plan {name_of(plan)}.")


@click.command()
@click.argument("plans", nargs=-1, shell_complete=plan_names)
@_all_option
@target_options
def resume(target: Target, plans: tuple[str, ...], whole_fleet: bool) -> None:
    """Undo `pause`, in these plans or in every plan.

    \b
    Example:
      gpusteward recovery resume
      gpusteward resume --all
    """
    if whole_fleet:
        _set_brake(target, plans, None)
        say("The fleet is no longer paused.")
        if paused := [name_of(p) for p in read_plans(target) if PAUSED in annotations_of(p) or spec_of(p).paused]:
            warn(f"these plans have a pause of their own: {some_of(paused)}")
        return
    found = some_plans(target, plans)
    # Whoever may patch a plan need not be able to read the ledger.
    messages = (dig(condition_of(plan, MAY_START), "message", default="") for plan in found)
    braked = next((message.rstrip(".") for message in messages if message.lower().startswith(BRAKED)), "")
    for plan in found:
        if PAUSED in annotations_of(plan):
            annotate(target, name_of(plan), lambda _: {PAUSED: None})
        if not (spec_of(plan).paused or braked):
            say(f"The plan {name_of(plan)} is running.")
    if braked:
        raise Problem(f"{braked}. `gpusteward resume --all` lifts that")
    if in_spec := [name_of(plan) for plan in found if spec_of(plan).paused]:
        raise Problem(f"spec.paused still holds {some_of(in_spec)}. Change it where the plan comes from, as in Git")


@click.command()
@click.argument("node", shell_complete=node_names)
@target_options
def release(target: Target, node: str) -> None:
    """Take over an isolated node. It stays cordoned, and no longer counts against maxUnavailable.

    \b
    Example:
      gpusteward recovery release node03
    """
    view = Snapshot.of_cluster(target.client)
    settings = target.find_settings(view).for_writing()
    isolated = ((n, hold) for n, hold in all_holds(view) if hold.isolated and is_repair(hold.holder))
    if not (found := next(((n, hold) for n, hold in isolated if name_of(n) == node), None)):
        raise Problem(f"recovery has not isolated a node called {node}")
    holder = found[1].holder
    handing_over = Runner(settings, view, holder, datetime.now(UTC), Operation(()))
    handing_over.turn(found[0], Turn.withdraw)
    Executor(target.client).perform([action for action in handing_over.decision().actions if action.lane == node])
    # The controller frees the slot too, and may be quicker.
    with suppress(ApiError):
        freeing = Runner(settings, Snapshot.of_cluster(target.client), holder, datetime.now(UTC), Operation(()))
        Executor(target.client).perform([action for action in freeing.decision().actions if not action.lane])
    say(f"Node {node} is yours. Run `kubectl uncordon {node}` once it is mended.")
