from importlib.util import find_spec

import click

from gpusteward_render.errors import InputError


@click.command("demo")
@click.option("--keep", is_flag=True, help="Keep the cluster running afterwards, and print its KUBECONFIG.")
@click.option("--nodes", type=click.IntRange(5, 500), default=50, show_default=True, help="The number of nodes.")
def command(keep: bool, nodes: int) -> None:
    """Try gpusteward on a local, simulated cluster.

    It needs Linux, but neither root nor Docker, and touches none of your clusters. On first use it downloads Kubernetes
    and Helm from conda-forge into ~/.cache/gpusteward.

    \b
    Example:
      gpusteward demo --keep
    """
    if not all(map(find_spec, ("rattler", "cryptography"))):
        # The advice names a path, since anyone could own the bare package name on a public index.
        raise InputError(
            "the demo needs the extra `sandbox`: install again with [sandbox] after the path of the checkout or the "
            "wheel, as in `pipx install --force '.[sandbox]'`"
        )
    from gpusteward_sandbox.demo.session import run_demo

    run_demo(nodes, keep)
