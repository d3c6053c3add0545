import os

import click

from gpusteward.cli.helm_options import release_name
from gpusteward.cli.oneshot import Journal, budget_option
from gpusteward.cli.options import Target, settings_options
from gpusteward.cli.terminal import say, warn
from gpusteward.lifecycle.helm.records import list_records
from gpusteward.lifecycle.ownership import other_owner
from gpusteward.lifecycle.uninstall.controller import workloads_of
from gpusteward.lifecycle.uninstall.procedure import Procedure
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.lifecycle.uninstall.trigger import Evidence, evidence_of
from gpusteward.runtime.engine.view import Snapshot, Unreadable, View
from gpusteward.runtime.errors import Problem


@click.command("pre-delete")
@click.option(
    "--release", "name", type=release_name, default="gpusteward", metavar="NAME", help="The hook's own release."
)
@click.option("--controller", default="gpusteward", show_default=True, help="The controller's Deployment or CronJob.")
@click.option(
    "--resource",
    "resources",
    multiple=True,
    metavar="KIND/NAME",
    help="A resource that the release has created. May be repeated.",
)
@click.option("--keep-node-labels", is_flag=True, help="Leave gpusteward's labels and annotations on the nodes.")
@budget_option
@settings_options
def command(
    target: Target,
    name: str,
    controller: str,
    resources: tuple[str, ...],
    keep_node_labels: bool,
    budget_seconds: int,
) -> None:
    """Stop the controller, and undo what it has done.

    It does nothing unless Helm, Flux or Argo CD is uninstalling the release. While a reset, a setup Job or a driver
    upgrade is under way, it refuses and changes nothing. If it is interrupted, it can be run again.

    \b
    Example:
      gpusteward hook pre-delete --resource ClusterPolicy/cluster-policy
    """
    release = UninstallTarget(name, controller, frozenset(resources), keep_node_labels, target.chart_settings)
    view, records = Snapshot.of_cluster(target.client), list_records(target.client, target.namespace, name)
    evidence, seen = evidence_of(release, view, records, os.environ.get("POD_NAME", ""))
    if evidence is Evidence.NONE:
        say(f"Nothing was changed, because {seen}. To remove gpusteward, run `gpusteward uninstall`.")
        return
    if why := _why_nothing_is_ours(release, view):
        say(f"Nothing was changed, because {why}.")
        return

    say(f"{seen}.")
    journal = Journal()
    procedure = Procedure(target.client, release, journal.record)
    try:
        if evidence is not Evidence.REMOTE:
            procedure.run(budget_seconds, awaits_blockers=evidence is Evidence.CASCADE)
    finally:
        journal.close()
    for warning in (*procedure.warnings, *procedure.in_use):
        warn(warning)


def _why_nothing_is_ours(release: UninstallTarget, view: View) -> str:
    try:
        return other_owner(view, release.settings.namespace, release.name)
    except Unreadable as error:
        if not error.is_forbidden:
            raise
        # The hook's rights beyond its namespace come with the release's other objects.
        if not any(workloads_of(release, view)):
            return f"release {release.name} failed before it made anything"
        raise Problem(f"{error}. Run `gpusteward uninstall -n {release.settings.namespace}` instead") from error
