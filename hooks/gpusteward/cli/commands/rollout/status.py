"""Shows where rollouts stand, from the status of their resources."""

import time

import click

from gpusteward.cli.commands.rollout.lookup import all_resources, holder_of, named
from gpusteward.cli.options import Target, output_option, target_options
from gpusteward.cli.terminal import print_data, print_table, say
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, name_of
from gpusteward.runtime.text import some_of

_POLL_SECONDS = 2
_FAILURES = ("UpgradeFailed", "InvalidUpgradePolicy", "PackageFailed", "Unreadable", "Failed", "NoNodes")


@click.command()
@click.argument("name", required=False)
@click.option("-w", "--watch", is_flag=True, help="Show each change, until the rollouts finish or need manual action.")
@output_option
@target_options
def status(target: Target, name: str | None, watch: bool, output: str) -> None:
    """Show the progress of rollouts.

    It counts the nodes of each group, and says what the waiting nodes wait for. It exits 1 if a rollout has halted or a
    node has failed.

    \b
    Example:
      gpusteward rollout status training --watch
    """
    shown = None
    while True:
        view = Snapshot.of_cluster(target.client)
        rollouts = list(map(_summary, [named(view, name)] if name else all_resources(view)))
        rollouts = [one for one in rollouts if name or one["phase"] != "Finished"]
        if rollouts != shown and output == "table":
            _print(rollouts)
        elif rollouts != shown:
            if shown is not None and output == "yaml":
                say("---")
            print_data({"rollouts": rollouts}, output)
        shown, stopped = rollouts, [one["resource"] for one in rollouts if one["needsPerson"]]
        if stopped:
            raise Problem(f"{some_of(stopped)} needs manual action")
        if not watch or all(one["phase"] == "Finished" for one in rollouts):
            return
        time.sleep(_POLL_SECONDS)


def _summary(resource: Obj) -> Obj:
    rollout = dig(resource, "status", "rollout", default={})
    condition = condition_of(resource, "DriverUpgrade") or condition_of(resource, "Complete") or {}
    phase = rollout.get("phase", "Finished")
    if dig(resource, "status", "observedGeneration") != resource["metadata"]["generation"]:
        phase = "Unseen"
    elif phase == "Finished" and condition.get("status") == "False" and condition["reason"] != "NodesSkipped":
        phase = "Rolling"
    return {
        "resource": holder_of(resource),
        "kind": resource["kind"],
        "name": name_of(resource),
        "version": rollout.get("version"),
        "phase": phase,
        "needsPerson": phase == "Halted" or condition.get("reason") in _FAILURES,
        "message": rollout.get("message", ""),
        "work": condition.get("message", ""),
        "groups": rollout.get("groups", []),
        "waits": rollout.get("waits", []),
    }


def _print(rollouts: list[Obj]) -> None:
    if not rollouts:
        say("No rollout is under way.")
    for one in rollouts:
        version = f", version {one['version']}" if one["version"] else ""
        say(f"{one['resource']}: {one['phase']}{version}. {one['message']}".rstrip())
        if one["groups"]:
            columns = ("name", "done", "underWay", "waiting", "setAside")
            rows = ([group[column] for column in columns] for group in one["groups"])
            print_table(("group", "done", "under way", "waiting", "set aside"), rows)
        for wait in one["waits"]:
            more = wait["count"] - len(wait["nodes"])
            say(f"  {', '.join(wait['nodes'])}{f' and {more} more' * bool(more)}: {wait['reason']}")
        say(f"{one['work']}\n".lstrip())
