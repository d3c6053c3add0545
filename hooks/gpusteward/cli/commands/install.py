from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import click

from gpusteward.cli.helm_options import dry_run_option, from_release_option, release_name, values_options
from gpusteward.cli.oneshot import warn_of_some
from gpusteward.cli.options import Target, target_options
from gpusteward.cli.terminal import progress, say, warn
from gpusteward.controllers.operands.owned import other_namespaces
from gpusteward.lifecycle.helm.program import values_flags
from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.lifecycle.install.installation import Installation
from gpusteward.lifecycle.install.progress import Voice
from gpusteward.lifecycle.install.values import Unmentioned
from gpusteward.lifecycle.ownership import other_owner
from gpusteward.reports.review.fleet_report import compare_on, foresee
from gpusteward.reports.review.formats import as_text
from gpusteward.reports.review.refusals import refusals
from gpusteward.reports.review.rendering import Assumptions, Rendering, by_address
from gpusteward.reports.review.report import compare
from gpusteward.runtime.engine.view import Snapshot, Unreadable
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj


@click.command("install")
@values_options
@click.option("--reset-values", is_flag=True, help="Drop the values of earlier runs that are not given again.")
@click.option("--reuse-values", is_flag=True, help="Keep the values of earlier runs. This is the default without -f.")
@click.option(
    "--release",
    type=release_name,
    default="gpusteward",
    show_default=True,
    metavar="NAME",
    help="The release of the main chart.",
)
@click.option(
    "--crds-release",
    type=release_name,
    metavar="NAME",
    help="The release of the CRDs chart.  [default: the one that owns the CRDs, or RELEASE-crds]",
)
@from_release_option
@click.option(
    "--timeout-seconds",
    type=click.IntRange(1, 86400),
    default=300,
    show_default=True,
    help="How long Helm waits for each hook.",
)
@click.option(
    "--nfd-chart",
    envvar="GPUSTEWARD_NFD_CHART",
    show_envvar=True,
    metavar="CHART",
    help="Node feature discovery's chart, for a cluster that has none: a mirror, a path, or `none`.  "
    "[default: the upstream chart, on a first install]",
)
@dry_run_option
@target_options
def command(
    target: Target,
    files: tuple[Path, ...],
    assignments: tuple[str, ...],
    reset_values: bool,
    reuse_values: bool,
    release: str,
    crds_release: str | None,
    from_releases: tuple[str, ...],
    timeout_seconds: int,
    nfd_chart: str | None,
    dry_run: bool,
) -> None:
    """Install or upgrade both charts, in the safe order.

    It checks the values, the releases and the stored objects, adopts existing CRDs, and creates and labels the
    namespaces. Then it runs Helm for the CRDs chart, node feature discovery and the main chart.

    The values are those of the main chart, and null removes one. With crds.enabled=false you manage the CRDs yourself,
    in this run and in later ones.

    If the release has values that your -f files no longer give, it stops. Add --reuse-values to keep those values, or
    --reset-values to drop them. --dry-run prints the report of `gpusteward diff --cluster`, against the deployed
    releases.

    \b
    Example:
      gpusteward install --set image.repository=registry.example.com/gpusteward
    """
    if reset_values and reuse_values:
        raise click.UsageError("give --reset-values or --reuse-values, not both.")
    keep_or_stop = Unmentioned.STOP if files and not reuse_values else Unmentioned.KEEP
    view = Snapshot.of_cluster(target.client)
    if other := other_owner(view, target.namespace, release):
        raise Problem(f"nothing was changed, because {other}")

    now, assumptions = datetime.now(UTC), Assumptions(release=release, namespace=target.namespace)

    def check_specs(old_objects: list[Obj], new_objects: list[Obj]) -> None:
        old, new = (Rendering(by_address(objects), assumptions=assumptions) for objects in (old_objects, new_objects))
        with _warning_if_unreadable():
            if refusal := next(refusals(target.client, old.inputs, new.inputs, new.settings, now), None):
                raise Problem(f"nothing was changed, because the controller would refuse the {refusal}")

    with values_flags(files, assignments) as values:
        upgrades = Installation(
            target.client,
            target.helm,
            Voice(say, warn, progress),
            ReleaseId(release, target.namespace),
            values,
            partial(other_namespaces, view),
            check_specs,
            crds_release,
            from_releases,
            Unmentioned.DROP if reset_values else keep_or_stop,
            timeout_seconds,
            nfd_chart,
        ).run(dry_run=dry_run)
    if dry_run:
        old = Rendering.of((obj for upgrade in upgrades for obj in upgrade.old), assumptions, is_stored=True)
        new = Rendering.of((obj for upgrade in upgrades for obj in upgrade.new), assumptions)
        report = compare(old, new)
        with _warning_if_unreadable():
            foresight = foresee(view, new.settings, old, new, now)
            report = compare_on(foresight, old, new)
            warn_of_some(foresight.last_word.held_back)
        say(f"\n{as_text(report)}\n" if report else "No object would change.")
        say("This was a dry run: nothing was changed.")


@contextmanager
def _warning_if_unreadable() -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        warn(f"what the controller will do cannot be forecast: {error}")
