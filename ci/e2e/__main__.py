import os
import signal
import sys
from pathlib import Path

import click

from e2e import downloads, isolation
from e2e.host import missing_packages, why_unsupported
from gpusteward.runtime.errors import Problem
from gpusteward_sandbox.tools import tool

TESTS = Path(__file__).parent / "tests"


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--context", metavar="NAME", help="Use this disposable cluster, which must have both images already.")
@click.option("--if-possible", is_flag=True, help="Exit 0, with the reason, if this machine cannot host the node.")
@click.argument("pytest_args", nargs=-1, type=click.UNPROCESSED)
def main(context: str | None, if_possible: bool, pytest_args: tuple[str, ...]) -> None:
    """Build the image, start a real node, run the scenarios there, and remove everything again.

    \b
    Example:
      make e2e ARGS='-k helm4'
    """
    if context:
        pytest = ["pytest", str(TESTS), f"--context={context}", "-p", "no:cacheprovider", "--verbose", *pytest_args]
        os.execv(sys.executable, [sys.executable, "-m", *pytest])
    if reason := why_unsupported():
        if not if_possible:
            raise click.ClickException(f"this machine cannot host a node: {reason}. See docs/e2e.md for another way.")
        click.echo(f"Skipped the end-to-end tests, since this machine cannot host a node: {reason}.")
        return
    if packages := missing_packages():
        raise click.ClickException(f"first run: apt-get install --no-install-recommends {' '.join(packages)}")
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        # The node has no network, so all that it needs is fetched first.
        for name in ("kubelet", "kubectl", "helm3", "helm4"):
            tool(name)
        base = downloads.base_system()
        sys.exit(
            isolation.run([sys.executable, "-m", "e2e.node", str(base), str(downloads.wheels(base)), *pytest_args])
        )
    except Problem as problem:
        raise click.ClickException(str(problem)) from problem


if __name__ == "__main__":
    main()
