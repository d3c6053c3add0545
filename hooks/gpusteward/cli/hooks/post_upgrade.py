import time

import click

from gpusteward.cli.helm_options import account_option, declared_option, release_name
from gpusteward.cli.oneshot import budget_option, reconcile_once
from gpusteward.cli.options import Target, settings_options
from gpusteward.cli.terminal import say, warn
from gpusteward.lifecycle.install.leftovers import STACK_KINDS, ChartObjects
from gpusteward.lifecycle.install.takeover import find_run
from gpusteward.reports.status.checks import current_condition, resources_of
from gpusteward.runtime.engine.status import STALLED
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.text import some_of

_PAUSE_SECONDS = 0.5
_WITHOUT_CONTROLLER = ("labeling", "recovery", "operands", "nodesetup")


@click.command("post-upgrade")
@click.option("--release", type=release_name, metavar="NAME", help="Fail if a resource of this release is refused.")
@click.option(
    "--wait-seconds",
    type=click.IntRange(0, 86400),
    default=90,
    show_default=True,
    help="How long the controller may take to accept or refuse the resources.",
)
@click.option("--no-controller", is_flag=True, help="Also reconcile the operands and node setup.")
@account_option
@declared_option
@budget_option
@settings_options
def command(
    target: Target,
    release: str | None,
    wait_seconds: int,
    no_controller: bool,
    account: str | None,
    declared: str | None,
    budget_seconds: int,
) -> None:
    """Reconcile once, and check that the specs are accepted.

    It labels the nodes and starts approved repairs. It never waits for an approval or a rollout.

    \b
    Example:
      gpusteward hook post-upgrade --release gpusteward --budget-seconds 60
    """
    target.client.request("GET", "/version")
    if release and account and declared is not None and (hook := find_run(target.client, account, target.namespace)):
        objects = ChartObjects(target.client, release, declared.split(","))
        for obj in (obj for kind in STACK_KINDS for obj in objects.of_kind(kind)):
            objects.delete_if_left_behind(obj, hook, say)
    capabilities = _WITHOUT_CONTROLLER if no_controller else ("labeling", "recovery")
    errors = reconcile_once(target, target.chart_settings, capabilities, budget_seconds, is_hook=True)
    # A mistake in someone else's resource shows in its status. Failing here would roll back an unrelated upgrade.
    for error in errors:
        warn(error)
    if release:
        _require_acceptance(target, release, time.monotonic() + wait_seconds)


def _require_acceptance(target: Target, release: str, deadline: float) -> None:
    while True:
        resources = resources_of(Snapshot.of_cluster(target.client), release)
        refusals = [
            f"{Ref.of(obj)} is refused: {why['message']}"
            for obj in resources
            if (why := current_condition(obj, STALLED))
        ]
        if refusals:
            raise Problem("\n".join(refusals))
        unseen = [str(Ref.of(obj)) for obj in resources if not current_condition(obj, "Ready")]
        if not unseen:
            return
        if time.monotonic() >= deadline:
            warn(f"the controller has not looked at {some_of(unseen)}. Is it running? See `gpusteward status`")
            return
        time.sleep(_PAUSE_SECONDS)
