from pathlib import Path

import click

from gpusteward.cli.helm_options import values_options
from gpusteward.cli.masked import assigned, masked
from gpusteward.cli.options import namespace_name
from gpusteward.cli.site_options import assumption_options
from gpusteward.cli.terminal import say, warn
from gpusteward.reports.review.masking.mask import Mask
from gpusteward.reports.review.rendering import Assumptions
from gpusteward.reports.review.sides import read_documents, render_files
from gpusteward.reports.review.snapshots import refresh, staleness
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj


@click.command("snapshot")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@values_options
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if the folder is out of date.")
@click.option(
    "-n", "--namespace", type=namespace_name, default="gpusteward", show_default=True, metavar="NAME", help="Namespace."
)
@assumption_options
@masked
def command(
    mask: Mask, folder: Path, files: tuple[Path, ...], assignments: tuple[str, ...], check: bool, stated: Obj
) -> None:
    """Write every manifest to a folder, to keep in Git.

    -f takes values, a HelmRelease, an Application or resources. DIR gets one file for each object of the chart and for
    each operand. Passwords and tokens are hidden. It needs no cluster, and never replaces or deletes a file of yours.

    \b
    Example:
      gpusteward snapshot -f values.yaml snapshot/
      gpusteward snapshot -f values.yaml snapshot/ --check
    """
    documents = read_documents(files)
    mask.learn(*(found for _, found in documents), *map(assigned, assignments))
    rendering = render_files(documents, Assumptions(**stated), [f"--set={text}" for text in assignments])
    for warning in rendering.warnings:
        warn(mask.message(warning))
    stale = staleness(folder, rendering)
    if not check:
        refresh(folder, stale)
        say(f"{folder}: {len(stale.missing)} added, {len(stale.outdated)} changed, {len(stale.left_over)} removed.")
    elif stale:
        for state, names in (("missing", stale.missing), ("outdated", stale.outdated), ("left over", stale.left_over)):
            for name in names:
                say(f"{state}: {name}")
        raise Problem(f"{folder} is stale; run this command without --check")
