from dataclasses import replace
from pathlib import Path

import click

from gpusteward.cli.options import files_option, namespace_name
from gpusteward.cli.site_options import node_options
from gpusteward.cli.terminal import print_data, warn
from gpusteward.reports.review.examples import manifests_of
from gpusteward.reports.review.rendering import Assumptions, Rendering, by_address, is_ours, spec_of, version_warnings
from gpusteward.reports.review.sides import read_documents, render_files, split
from gpusteward.runtime.kube.kinds import Ref
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.documents import dump_yaml
from gpusteward_render.errors import InputError


@click.command("render")
@files_option("gpusteward resources or the chart's values, and any ConfigMap that a driver mounts.", required=True)
@click.option(
    "-n",
    "--namespace",
    "--operand-namespace",
    "namespace",
    type=namespace_name,
    metavar="NAME",
    default="gpusteward",
    show_default=True,
    help="Where privileged pods run.",
)
@node_options
@click.option(
    "-o", "--output", type=click.Choice(["yaml", "json"]), default="yaml", show_default=True, help="Output format."
)
def command(
    files: tuple[Path, ...],
    namespace: str,
    systems: tuple[tuple[str, str], ...],
    kernels: tuple[str, ...],
    runtimes: tuple[str, ...],
    output: str,
) -> None:
    """Print the manifests that resources or values lead to.

    It needs no cluster. The output includes what needs the CRDs of other projects: compute domains and ServiceMonitors.
    For a GPURecoveryPlan or a NodeSetup it prints each Job that can run, for an example node.

    \b
    Example:
      gpusteward render -f policy.yaml --os ubuntu:22.04 --os rhel:9.4
    """
    assumptions = Assumptions(namespace=namespace, systems=systems, kernels=kernels, runtimes=runtimes)
    values, objects = split(read_documents(files))
    if values:
        release = render_files(values, assumptions)
        objects += release.given.values()
        for warning in release.caveats:
            warn(warning)
    resources = list(filter(is_ours, objects))
    if not resources and not values:
        raise InputError(f"found no resource of {API_VERSION}; `gpusteward import` converts NVIDIA's and Intel's")
    site, manifests = Rendering(by_address(objects), assumptions=assumptions).site, []
    site = site if values else replace(site, namespace=namespace)
    for warning in version_warnings(resources):
        warn(warning)
    for resource in resources:
        try:
            manifests += manifests_of(resource, spec_of(resource, is_stored=False), site, warn)
        except InputError as error:
            raise InputError(f"{Ref.of(resource)}: {error}") from error
    if output == "json":
        print_data({"apiVersion": "v1", "kind": "List", "items": manifests}, output)
    else:
        click.echo(dump_yaml(*manifests), nl=False)
