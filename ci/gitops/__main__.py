import shutil
import signal
import sys

import click

from gitops import isolation, registry
from gitops.host import why_unsupported
from gpusteward.runtime.errors import Problem
from gpusteward_sandbox.tools import argocd_versions, tool


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--required", is_flag=True, help="Fail, where a machine that cannot host Argo CD would skip the tests.")
@click.argument("pytest_args", nargs=-1, type=click.UNPROCESSED)
def main(required: bool, pytest_args: tuple[str, ...]) -> None:
    """Run the examples through a real Argo CD, in a network namespace, and remove everything again.

    \b
    Example:
      make gitops ARGS='-k upgrade'
    """
    if reason := why_unsupported():
        if required:
            raise click.ClickException(f"this machine cannot host Argo CD: {reason}.")
        click.echo(f"Skipped the GitOps tests, since this machine cannot host Argo CD: {reason}.")
        return
    if not shutil.which("git"):
        raise click.ClickException("install git first")
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        # There is no network inside, so all that the tests need is fetched first.
        for name in ("etcd", "kubectl", "helm3", "helm4", "redis-server", *(f"argocd-{v}" for v in argocd_versions())):
            tool(name)
        sys.exit(isolation.run([sys.executable, "-m", "gitops.inside", str(registry.program()), *pytest_args]))
    except Problem as problem:
        raise click.ClickException(str(problem)) from problem


if __name__ == "__main__":
    main()
