"""Shows the progress of rollouts, from the status of their resources."""

import time

import click

from gpusteward.cli.commands.rollout.lookup import all_resources, named
from gpusteward.cli.options import Target, output_option, target_options
from gpusteward.cli.terminal import print_data, print_table, say
from gpusteward.disruption.rollout.state import (
    RolloutState,
    recorded_state,
    rollout_condition,
)
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj, dig, kind_and_name, name_of, pick
from gpusteward.runtime.text import count_of, plural, some_of

_POLL_SECONDS = 2
# A stuck node often frees itself, as when a queue admits its Job. The alert waits equally long.
_STUCK_GRACE_SECONDS = 300
# In these states the controller writes no phase, so the stored one is out of date.
_WITHOUT_A_PHASE = (RolloutState.UNSEEN, RolloutState.INVALID_SPEC, RolloutState.UNREADABLE, RolloutState.NO_NODES)


@click.command()
@click.argument("name", required=False)
@click.option("-w", "--watch", is_flag=True, help="Show each change, until the rollouts finish or need manual action.")
@output_option
@target_options
def status(target: Target, name: str | None, watch: bool, output: str) -> None:
    """Show the progress of rollouts.

    It counts the nodes of each group, and says what the waiting nodes wait for. It exits 1 if a rollout needs manual
    action: its spec has a mistake, it has halted, or a node has failed or is stuck. With --watch, a stuck node first
    gets five minutes to recover.

    \b
    Example:
      gpusteward rollout status training --watch
    """
    shown, stuck_since = None, dict[str, float]()
    while True:
        view = Snapshot.of_cluster(target.client)
        rollouts = list(map(_summary, [named(view, name)] if name else all_resources(view)))
        rollouts = [one for one in rollouts if name or one["state"] != RolloutState.FINISHED]
        if rollouts != shown and output == "table":
            _print(rollouts)
        elif rollouts != shown:
            if shown is not None and output == "yaml":
                say("---")
            print_data({"rollouts": rollouts}, output)
        shown, now = rollouts, time.monotonic()
        stuck = (one["resource"] for one in rollouts if one["state"] == RolloutState.STUCK)
        stuck_since = {resource: stuck_since.get(resource, now) for resource in stuck}
        in_grace = {resource for resource, since in stuck_since.items() if watch and now - since < _STUCK_GRACE_SECONDS}
        if stopped := {one["resource"] for one in rollouts if one["needsPerson"]} - in_grace:
            raise Problem(f"{some_of(stopped)} {plural(len(stopped), 'needs', 'need')} manual action")
        if not watch or all(one["state"] == RolloutState.FINISHED for one in rollouts):
            return
        time.sleep(_POLL_SECONDS)


def _summary(resource: Obj) -> Obj:
    rollout = dig(resource, "status", "rollout", default={})
    state = recorded_state(resource)
    if state in _WITHOUT_A_PHASE or not state.needs_manual_action:
        phase = state.value
    else:
        phase = "Rolling" if (stored := rollout.get("phase", "Finished")) == "Finished" else stored
    if state in (RolloutState.INVALID_SPEC, RolloutState.UNREADABLE):
        rollout = pick(rollout, "version", "versionName")
    return {
        "resource": kind_and_name(resource),
        "kind": resource["kind"],
        "name": name_of(resource),
        "version": rollout.get("version"),
        "versionName": rollout.get("versionName"),
        "revision": rollout.get("revision"),
        "stableRevision": rollout.get("stableRevision"),
        "stableVersionName": rollout.get("stableVersionName"),
        "drivers": rollout.get("drivers", []),
        "state": state.value,
        "phase": phase,
        "needsPerson": state.needs_manual_action,
        "message": rollout.get("message", ""),
        "work": rollout_condition(resource).get("message", ""),
        "groups": rollout.get("groups", []),
        "waits": rollout.get("waits", []),
    }


def _print(rollouts: list[Obj]) -> None:
    if not rollouts:
        say("No rollout is under way.")
    for one in rollouts:
        version = f", version {name}" if (name := one["versionName"] or one["version"]) else ""
        say(f"{one['resource']}: {one['state']}{version}. {one['message']}".rstrip())
        if one["stableRevision"] != one["revision"] and one["stableVersionName"]:
            alike = ", with other settings" * (one["stableVersionName"] == one["versionName"])
            say(f"The stable version is {one['stableVersionName']}{alike}. Going back to it needs no canary.")
        for driver in one["drivers"]:
            names = f": {', '.join(driver['nodes'])}" if driver.get("nodes") else ""
            say(f"  Driver {driver['name']} on {count_of(driver['count'], 'node')}{names}")
        if one["groups"]:
            columns = ("name", "done", "underWay", "waiting", "setAside")
            rows = ([group[column] for column in columns] for group in one["groups"])
            print_table(("group", "done", "under way", "waiting", "set aside"), rows)
        for wait in one["waits"]:
            more = wait["count"] - len(wait["nodes"])
            say(f"  {', '.join(wait['nodes'])}{f' and {more} more' if more else ''}: {wait['reason']}")
        say(f"{one['work']}\n".lstrip())
