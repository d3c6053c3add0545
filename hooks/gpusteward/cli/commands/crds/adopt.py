import click

from gpusteward.cli.commands.crds.sources import CrdSource, source_options
from gpusteward.cli.helm_options import dry_run_option, from_release_option, release_name, storage_option
from gpusteward.cli.options import Target, target_options
from gpusteward.cli.terminal import say, warn
from gpusteward.lifecycle.crds.adoption import Adoption
from gpusteward.lifecycle.helm.records import CRDS_CHART
from gpusteward.lifecycle.helm.state import ReleaseId


@click.command()
@source_options
@click.option(
    "--release",
    type=release_name,
    metavar="NAME",
    help="The release that will own the CRDs. Needed with --chart.  [default: gpusteward-crds]",
)
@from_release_option
@storage_option
@dry_run_option
@target_options
def adopt(
    target: Target,
    source: CrdSource,
    release: str | None,
    from_releases: tuple[str, ...],
    record_namespaces: tuple[str, ...],
    dry_run: bool,
) -> None:
    """Make a release the owner of existing CRDs.

    A plain `helm install` then accepts them. Each CRD gets the chart's schema, the keep policy and Helm's ownership
    labels and annotations. The command lists what a CRD loses by that. It changes no CRD if a stored object would be
    harmed. If it is interrupted, run it again.

    \b
    Example:
      gpusteward crds adopt --chart ./my-chart --release my-crds -n my-namespace
    """
    new_owner = ReleaseId(release or CRDS_CHART, target.namespace)
    unnamed = click.UsageError(
        "another project's chart needs --release: the name that you will give to `helm install`."
    )
    if source.chart and not release:
        raise unnamed
    with source.opened(target) as opened:
        if not (release or opened.chart):
            raise unnamed
        if not (chart := opened.crds_for(new_owner)).crds:
            raise opened.no_crd_error
    Adoption(chart, new_owner, from_releases, record_namespaces).run(target.client, say, warn, dry_run=dry_run)
    say("This was a dry run: nothing was changed." if dry_run else f"Release {new_owner} can be installed or upgraded.")
