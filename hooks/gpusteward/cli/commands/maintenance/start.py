"""Creates a PlannedMaintenance from the command line."""

import re
import shlex
from datetime import UTC, datetime, timedelta

import click

from gpusteward.cli.options import Target, count_or_percent, object_name, period, target_options
from gpusteward.cli.terminal import print_data, say, warn
from gpusteward.controllers.planned_maintenance.decide import coordinators
from gpusteward.controllers.planned_maintenance.records import HOLDER_PREFIX, MAINTENANCES
from gpusteward.disruption.rollout.forecast import forecast
from gpusteward.disruption.rollout.rules import RolloutRules
from gpusteward.fleet.nodes import NODES
from gpusteward.reports.review import maintenance_forecast
from gpusteward.reports.review.formats import node_lines
from gpusteward.reports.review.rollouts import forecast_lines, headline
from gpusteward.reports.review.simulated_cluster import World
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import PLANNED_MAINTENANCE
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward_render.api.kinds.plannedmaintenance import PlannedMaintenanceSpec
from gpusteward_render.errors import InputError


def _labels(text: str) -> dict[str, str]:
    pairs = [re.fullmatch(r"\s*([^=!\s]+)==?([^=\s]*)\s*", part) for part in text.split(",")]
    if not all(pairs):
        raise ValueError(f"{text!r} is not a list of labels such as rack=a,pool=train")
    return {pair[1]: pair[2] for pair in pairs if pair}


def _window(text: str) -> Obj:
    if not (found := re.fullmatch(r"(?:([A-Za-z,]+) +)?(\d\d:\d\d)-(\d\d:\d\d)(?: +(\S+))?", text.strip())):
        raise ValueError(f"{text!r} is not a window such as 'Sat,Sun 22:00-06:00 Europe/Berlin'")
    days = [day.capitalize() for day in (found[1] or "").split(",") if day]
    return _without_empty({"days": days, "start": found[2], "end": found[3], "timeZone": found[4]})


def _without_empty(fields: Obj) -> Obj:
    return {key: value for key, value in fields.items() if value}


@click.command()
@click.argument("name", type=object_name)
@click.option(
    "-l", "--selector", "labels", type=_labels, required=True, metavar="LABELS", help="Node labels, such as rack=a."
)
@click.option("--reason", default="", help="The reason for the work, such as a ticket.")
@click.option("--reboot", is_flag=True, help="Reboot each node.")
@click.option("--mig-config", metavar="LAYOUT", help="Give each node this MIG layout.")
@click.option("--hold", is_flag=True, help="Keep each node drained until `maintenance finish`.")
@click.option("--verify", metavar="'IMAGE [COMMAND]'", help="A Job that must pass before a node returns to service.")
@click.option(
    "--max-unavailable",
    type=count_or_percent,
    default="1",
    show_default=True,
    metavar="N",
    help="How many nodes may be out of service at once: a count or a percentage.",
)
@click.option(
    "--group-by", metavar="LABEL", help="Finish all nodes with one value of this label before the next value."
)
@click.option("--protect", metavar="SELECTOR", help="Wait for the pods with these labels to end.")
@click.option("--max-wait", type=period, metavar="PERIOD", help="Wait for those pods at most this long, such as 3d.")
@click.option("--force", is_flag=True, help="Also evict pods with no controller, which nothing recreates.")
@click.option("--delete-emptydir-data", is_flag=True, help="Also evict pods with an emptyDir, whose data is lost.")
@click.option("--notice", type=period, metavar="PERIOD", help="Tell the pods this long before they are evicted.")
@click.option(
    "--window",
    "windows",
    type=_window,
    multiple=True,
    metavar="WHEN",
    help="Start nodes only in this window, such as 'Sat 22:00-06:00 Europe/Berlin'. May be repeated.",
)
@click.option(
    "--print", "only_print", is_flag=True, help="Only print the resource, as for a pull request. Needs no cluster."
)
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@target_options
def start(
    target: Target,
    name: str,
    labels: dict[str, str],
    reason: str,
    reboot: bool,
    mig_config: str | None,
    hold: bool,
    verify: str | None,
    max_unavailable: str,
    group_by: str | None,
    protect: str | None,
    max_wait: timedelta | None,
    force: bool,
    delete_emptydir_data: bool,
    notice: timedelta | None,
    windows: tuple[Obj, ...],
    only_print: bool,
    yes: bool,
) -> None:
    """Start planned work on the nodes with given labels.

    It shows the nodes that would be drained and the pods that would be evicted, asks, and creates a PlannedMaintenance.
    To install packages too, edit the output of --print and apply that.

    \b
    Example:
      gpusteward maintenance start rack-a -l rack=a --reboot --window 'Sat 22:00-06:00' --reason CHG-12
    """
    if not (reboot or mig_config or hold or verify or only_print):
        raise InputError("there is nothing to do on the nodes; give --reboot, --mig-config, --hold or --verify")
    if max_wait and not protect:
        raise InputError("--max-wait needs --protect")
    protecting = _without_empty({"podSelector": protect, "maxWaitSeconds": _seconds(max_wait)})
    rollout = _without_empty({"groupBy": group_by, "protect": protecting, "maintenanceWindows": list(windows)})
    drain = {"force": force, "deleteEmptyDir": delete_emptydir_data, "noticeSeconds": _seconds(notice)}
    work = {
        "drain": _without_empty(drain),
        "reboot": reboot,
        "migConfig": mig_config,
        "hold": hold,
        "verify": _verify(verify or ""),
        "rollout": rollout,
    }
    limit = max_unavailable if max_unavailable.endswith("%") else int(max_unavailable)
    spec = _without_empty({"nodeSelector": labels, "reason": reason}) | {"maxUnavailable": limit} | _without_empty(work)
    resource: Obj = {
        "apiVersion": PLANNED_MAINTENANCE.api_version,
        "kind": PLANNED_MAINTENANCE.name,
        "metadata": {"name": name},
    }
    resource, now = resource | {"spec": spec}, datetime.now(UTC)
    checked = PlannedMaintenanceSpec.from_input(spec)
    RolloutRules.of(checked.rollout, "spec.rollout", now, checked.drain.notice_seconds)
    if only_print:
        print_data(resource, "yaml")
        return
    _show_forecast(target, resource, now)
    if not yes:
        click.confirm("Start?", abort=True)
    target.client.create(resource)
    say(f"Created the PlannedMaintenance {name}. `gpusteward rollout status {name} --watch` follows it.")


def _seconds(period: timedelta | None) -> int:
    return int(period.total_seconds()) if period else 0


def _verify(text: str) -> Obj:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"--verify: {error}") from error
    return _without_empty({"image": words[0], "command": words[1:]}) if words else {}


def _show_forecast(target: Target, resource: Obj, now: datetime) -> None:
    real, name = Snapshot.of_cluster(target.client), name_of(resource)
    if not real.served_as(MAINTENANCES):
        raise Problem("the cluster lacks the CRD of PlannedMaintenance; upgrade the CRDs chart")
    if real.get(MAINTENANCES, name):
        raise Problem(f"there is a PlannedMaintenance called {name} already")
    found = target.find_settings(real)
    if found.warning:
        warn(found.warning)
    settings, world = found.assumed, World(real, now)
    for other in real.all(MAINTENANCES):
        world.delete(other)
    world.put(resource)
    coordinator = next(
        each for each in coordinators(settings, world, now) if each.definition.holder == HOLDER_PREFIX + name
    )
    rollout = forecast(coordinator)
    for node in filter(None, (world.get(NODES, blocked) for blocked in rollout.blocked)):
        if mistake := coordinator.definition.mistake(node):
            raise InputError(f"node {node.name} {mistake}")
    if not (rollout.waves or rollout.blocked):
        raise Problem(
            "no node is due: no node in service has those labels, or a maintenance of this name has done the same work"
        )
    say("\n  ".join((headline(rollout), *forecast_lines(rollout))))
    if drained := [one for one in maintenance_forecast.outlook(settings, world, now) if one.begins]:
        say("\n  ".join(("Nodes that would be drained", *node_lines(drained))))
