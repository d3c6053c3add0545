import sys
import time
from dataclasses import replace
from datetime import UTC, datetime

import click

from gpusteward.cli.helm_options import release_name
from gpusteward.cli.installed_release import discover_release
from gpusteward.cli.oneshot import Journal, budget_option
from gpusteward.cli.options import Target, namespace_name, target_options
from gpusteward.cli.terminal import say, warn
from gpusteward.lifecycle import ownership
from gpusteward.lifecycle.helm.records import MAIN_CHART, read_values
from gpusteward.lifecycle.helm.search import find_release
from gpusteward.lifecycle.helm.state import Release, ReleaseId
from gpusteward.lifecycle.uninstall import chart, gitops
from gpusteward.lifecycle.uninstall.blockers import running_jobs
from gpusteward.lifecycle.uninstall.holds import wind_ups
from gpusteward.lifecycle.uninstall.procedure import Procedure
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.lifecycle.uninstall.resources import removals
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import Snapshot, View
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import Obj, dig, is_deleting
from gpusteward.runtime.text import some_of


@click.command("uninstall")
@click.option(
    "--release",
    "name",
    type=release_name,
    metavar="NAME",
    help="The release of the main chart.  [default: the one found]",
)
@click.option(
    "--operand-namespace", type=namespace_name, metavar="NAME", help="Where its operands run.  [default: as found]"
)
@click.option("--keep-node-labels", is_flag=True, help="Leave gpusteward's labels and annotations on the nodes.")
@click.option("--dry-run", is_flag=True, help="Show what would be removed and what would stay, and change nothing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation. It asks only on a terminal.")
@budget_option
@target_options
def command(
    target: Target,
    name: str | None,
    operand_namespace: str | None,
    keep_node_labels: bool,
    dry_run: bool,
    yes: bool,
    budget_seconds: int,
) -> None:
    """Remove gpusteward, or finish an earlier removal.

    It works whichever installer made the release. It returns the nodes to service, removes the operands and
    gpusteward's labels and finalizers, and then removes the main release. The CRDs stay.

    The driver and the plugins stay on a node whose GPUs are in use. The command then exits 1, and you can run it again
    later.

    \b
    Example:
      gpusteward uninstall --dry-run
    """
    view = Snapshot.of_cluster(target.client)
    release = discover_release(target, view, name, operand_namespace, keep_node_labels)
    helm_release = _helm_release(target, release.name)
    records = helm_release.records
    if helm_release.contents and dig(read_values(target.client, helm_release.in_force), "uninstall", "keepNodeLabels"):
        release = replace(release, keep_node_labels=True)
    other = ownership.other_owner(view, target.namespace, release.name)
    objects = chart.objects_of(release, view, only_at_home=bool(other))
    if other and not objects and not records:
        raise Problem(f"nothing was changed, because {other}")
    applications = _refuse_if_gitops_would_reinstall(view, objects)

    if dry_run or (sys.stdin.isatty() and not yes):
        _preview(release, view, objects, is_owner=not other)
        if dry_run:
            say("This was a dry run: nothing was changed.")
            return
        click.confirm("Uninstall?", abort=True)

    def remove_release(_release: UninstallTarget, fresh: View, now: datetime) -> Decision:
        found = (gitops.application_of(fresh, obj) for obj in objects[:1] if applications)
        return Decision(
            [
                *(action for application in filter(None, found) for action in gitops.skip_delete_hooks(application)),
                *chart.remove_objects(chart.objects_of(release, fresh, only_at_home=bool(other))),
                *chart.remove_records(fresh, records),
                *(
                    ownership.give_up(fresh, target.namespace, now)
                    if ownership.other_owner(fresh, target.namespace)
                    else ()
                ),
            ]
        )

    journal = Journal()
    procedure = Procedure(target.client, release, journal.record, by_hand=True)
    try:
        if not other:
            procedure.run(budget_seconds)
        procedure.finish(time.monotonic() + budget_seconds, remove_release)
    finally:
        journal.close()
    for warning in procedure.warnings:
        warn(warning)
    if procedure.in_use:
        raise Problem("\n".join(procedure.in_use))
    say(f"Release {release.name} is uninstalled." + (" The cluster's owner is left as it is." if other else ""))


def _helm_release(target: Target, name: str) -> Release:
    found = find_release(target.client, ReleaseId(name, target.namespace), anywhere=True)
    if found.contents and found.contents.chart != MAIN_CHART:
        raise Problem(
            f"nothing was changed, because release {found.id} is of the chart {found.contents.chart}; name ours with "
            "--release"
        )
    return found


def _refuse_if_gitops_would_reinstall(view: View, objects: list[Obj]) -> list[Obj]:
    """Raises Problem if Flux or Argo CD would reinstall the release. Returns the Applications being deleted."""
    applications = [found for obj in objects[:1] if (found := gitops.application_of(view, obj))]
    helm_releases = [found for obj in objects[:1] if (found := gitops.helm_release_of(view, obj))]
    if live := [str(Ref.of(obj)) for obj in (*applications, *helm_releases) if not is_deleting(obj)]:
        raise Problem(f"nothing was changed, because the {some_of(live)} would install it again. Delete that first")
    return applications


def _preview(release: UninstallTarget, view: View, objects: list[Obj], *, is_owner: bool) -> None:
    found = removals(release, view) if is_owner else []
    decisions = wind_ups(release, view, datetime.now(UTC)) if is_owner else []
    cleanup = (action for decision in decisions for action in decision.actions)
    journal = Journal()
    for action in (
        *cleanup,
        *(action for removal in found for action in removal.actions),
        *chart.remove_objects(objects),
    ):
        journal.record(action)
    for blocker in running_jobs(release.settings, view) if is_owner else ():
        warn(f"the uninstall is blocked: {blocker}")
    for removal in (removal for removal in found if removal.waiting):
        warn(removal.waiting)
