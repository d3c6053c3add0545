from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import click

from gpusteward.cli.masked import masked
from gpusteward.cli.options import Target, files_option, target_options
from gpusteward.cli.site_options import assumption_options
from gpusteward.cli.terminal import print_data, say, warn
from gpusteward.fleet.dumps import read_dump
from gpusteward.reports.review.fleet_report import compare_on, foresee
from gpusteward.reports.review.formats import as_data, as_text
from gpusteward.reports.review.markdown import as_markdown
from gpusteward.reports.review.masking.mask import Mask
from gpusteward.reports.review.rendering import Assumptions, Rendering
from gpusteward.reports.review.report import compare
from gpusteward.reports.review.sides import read_documents, render_files
from gpusteward.reports.review.simulated_cluster import World
from gpusteward.reports.review.snapshots import aligned, assumptions_in, read_snapshot
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import Obj, pick
from gpusteward.runtime.text import count_of

_SIDE = click.Path(path_type=Path, allow_dash=True)


@click.command("diff")
@click.argument("old", type=_SIDE)
@click.argument("new", type=_SIDE)
@click.option("--cluster", is_flag=True, help="Also name the nodes that would be drained, and their workloads.")
@files_option("Like --cluster, but read this dump of a cluster.")
@click.option("--fail-on-risk", is_flag=True, help="Exit 1 if there is a risk.")
@click.option(
    "-o",
    "--output",
    type=click.Choice(["table", "markdown", "json", "yaml"]),
    default="table",
    show_default=True,
    help="Output format.",
)
@target_options
@assumption_options
@masked
def command(
    mask: Mask,
    target: Target,
    old: Path,
    new: Path,
    cluster: bool,
    files: tuple[Path, ...],
    fail_on_risk: bool,
    output: str,
    stated: Obj,
) -> None:
    """Show the risks and the effects of a change.

    OLD and NEW are each a values file, a HelmRelease, an Application, a file of resources or a snapshot folder. The
    risks come first, then the objects that differ. If both sides mean the same, there is no output. It changes nothing,
    and needs no cluster.

    \b
    Example:
      git show main:values.yaml | gpusteward diff - values.yaml --cluster
      gpusteward diff old-snapshot/ snapshot/ -o markdown
    """
    if cluster and files:
        raise click.UsageError("give --cluster or -f, not both.")
    if [str(path) for path in (old, new, *files)].count("-") > 1:
        raise click.UsageError("standard input can be read only once.")
    # A file that is compared with a snapshot is rendered with the options of that snapshot.
    known = next((assumptions_in(path) for path in (new, old) if path.is_dir()), Assumptions())

    documents = {path: read_documents([path]) for path in (old, new) if not path.is_dir()}
    mask.learn(*(found for side in documents.values() for _, found in side))

    def read(path: Path) -> Rendering:
        return read_snapshot(path) if path.is_dir() else render_files(documents[path], known.model_copy(update=stated))

    with ThreadPoolExecutor() as pool:
        before, after = pool.map(read, (old, new))
    view = Snapshot.of_objects(read_dump(files)) if files else Snapshot.of_cluster(target.client) if cluster else None
    now = datetime.now(UTC)
    # A snapshot has no secrets. Without those from the cluster, every driver would seem to change.
    stored = (obj for side in (before, after) if side.fingerprints for obj in side.inputs)
    live = [pick(World(view, now).whole(Ref.of(obj)), "spec", "data") for obj in stored] if view else []
    before, after = aligned(before, after, live)
    report = compare(before, after)
    if report and view:
        found = target.find_settings(view, is_dump=bool(files))
        report = compare_on(foresee(view, found.assumed, before, after, now, is_dump=bool(files)), before, after)
        if found.warning and (report.nodes or report.rollouts) and not (before.own_settings or after.own_settings):
            warn(mask.message(found.warning))
    for warning in dict.fromkeys((*before.warnings, *after.warnings)) if report else ():
        warn(mask.message(warning))
    if output in ("json", "yaml"):
        print_data(as_data(report), output)
    elif report:
        say(as_markdown(report).rstrip() if output == "markdown" else as_text(report))
    if fail_on_risk and report.risks:
        raise Problem(f"the change has {count_of(len(report.risks), 'risk')}")
