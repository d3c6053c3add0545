import time
from datetime import UTC, datetime

import click

from gpusteward.cli.helm_options import release_name
from gpusteward.cli.options import Target, target_options
from gpusteward.cli.terminal import say, warn
from gpusteward.lifecycle.crds.owners import InstalledCrd
from gpusteward.lifecycle.crds.skew import verify
from gpusteward.reports.status.checks import check_release
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import CRD, Ref
from gpusteward.runtime.kube.objects import name_of
from gpusteward_render.crds import our_crds

_PAUSE_SECONDS = 2


@click.command("test")
@click.option("--release", type=release_name, default="gpusteward", metavar="NAME", help="The release to test.")
@click.option(
    "--wait-seconds",
    type=click.IntRange(0, 86400),
    default=120,
    show_default=True,
    help="How long a check may take to pass.",
)
@target_options
def command(target: Target, release: str, wait_seconds: int) -> None:
    """Check that a release works.

    The CRDs must have every field, the controller must be running, the release's resources must be Ready, and the GPU
    nodes must be labeled. It changes nothing, and does not wait for a rollout.

    \b
    Example:
      gpusteward hook test --wait-seconds 0
    """
    needed = our_crds()
    installed = [InstalledCrd(name, target.client.get(Ref(CRD, name))) for name in map(name_of, needed)]
    for warning in verify(installed, needed):
        warn(warning)
    say("ok: the CRDs have every field of this version")

    deadline = time.monotonic() + wait_seconds
    while True:
        checks = list(check_release(Snapshot.of_cluster(target.client), target.namespace, release, datetime.now(UTC)))
        failures = [found for has_passed, found in checks if not has_passed]
        if not failures or time.monotonic() >= deadline:
            break
        time.sleep(_PAUSE_SECONDS)
    for has_passed, found in checks:
        if has_passed:
            say(f"ok: {found}")
    if failures:
        raise Problem("\n".join(failures))
