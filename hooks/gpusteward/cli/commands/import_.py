from pathlib import Path

import click

from gpusteward.cli.options import Target, files_option, target_options
from gpusteward.cli.terminal import print_data
from gpusteward.lifecycle.import_ import sources
from gpusteward.lifecycle.import_.report import ImportNotes, Part
from gpusteward.lifecycle.import_.resources import import_resources
from gpusteward.lifecycle.import_.values import as_values
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.text import printable
from gpusteward_render.documents import dump_yaml
from gpusteward_render.errors import InputError


@click.command("import")
@files_option("Read resources, values, a HelmRelease, an Application or a HelmChart instead of the cluster.")
@click.option("--from-release", metavar="[NAMESPACE/]NAME", help="Read this Helm release of NVIDIA's chart.")
@click.option(
    "--accept-unsupported",
    is_flag=True,
    help="Import the rest if a setting is not supported, such as one for OpenShift.",
)
@click.option(
    "--to",
    "form",
    type=click.Choice(["resources", "values"]),
    default="resources",
    show_default=True,
    help="Print resources for kubectl, or values for the chart.",
)
@click.option(
    "-o", "--output", type=click.Choice(["yaml", "json"]), default="yaml", show_default=True, help="Output format."
)
@target_options
def command(
    target: Target, files: tuple[Path, ...], from_release: str | None, accept_unsupported: bool, form: str, output: str
) -> None:
    """Convert NVIDIA's or Intel's settings for gpusteward.

    It reads the values of NVIDIA's chart, NVIDIA's ClusterPolicy, GPUCluster and NVIDIADriver, and Intel's
    GPURecoveryPlan. It prints the same settings for gpusteward, and changes nothing. Standard error lists what will
    behave differently, what is left out, and what had no effect.

    \b
    Example:
      gpusteward import --from-release gpu-operator --to values > values.yaml
      gpusteward import -f helmrelease.yaml | gpusteward render -f -
    """
    if files and from_release:
        raise click.UsageError("give -f or --from-release, not both.")
    notes = ImportNotes()
    if files:
        found = sources.in_files(files, notes)
    else:
        found = (
            sources.in_release(target.client, from_release, notes)
            if from_release
            else sources.in_cluster(target.client)
        )
    resources = import_resources(found, notes)
    if notes.lines[Part.UNSUPPORTED] and not accept_unsupported:
        raise InputError(f"{'; '.join(notes.lines[Part.UNSUPPORTED])}. To import the rest, add --accept-unsupported")
    values = as_values(resources, found.release.values, notes) if resources and form == "values" else {}
    if lost := [
        name for name, value in found.release.values.items() if name not in values and value != {"enabled": False}
    ]:
        notes.left_out(f"what becomes {', '.join(lost)} in our chart", "only `--to values` has a place for it")
    _print_report(notes)
    if not resources:
        kinds = ", ".join(f"{kind.name} ({kind.api_version})" for kind in sources.VENDOR_KINDS)
        if files:
            raise InputError(f"the input has nothing to import; it looks for values of NVIDIA's chart, {kinds}")
        raise Problem(f"the cluster has nothing to import; it looks for {kinds}")

    if form == "values":
        print_data(values, output)
    elif output == "json":
        print_data({"apiVersion": "v1", "kind": "List", "items": resources}, output)
    else:
        click.echo(dump_yaml(*resources), nl=False)


def _print_report(notes: ImportNotes) -> None:
    for part, lines in notes.lines.items():
        label = "Note" if part is Part.NO_EFFECT else "Warning"
        if lines:
            click.echo(printable("\n".join([f"{part}:", *(f"  {label}: {line}" for line in lines)])), err=True)
