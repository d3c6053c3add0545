"""Steers a rollout by annotations, since Git owns the spec."""

import click

from gpusteward.cli.commands.rollout.lookup import holder_of, named, policy_of
from gpusteward.cli.options import Target, target_options
from gpusteward.cli.terminal import say, warn
from gpusteward.disruption.global_pause import PAUSED
from gpusteward.disruption.rollout.rules import PROMOTED
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import Obj, dig


def _annotate(target: Target, resource: Obj, key: str, value: str | None) -> None:
    target.client.patch(Ref.of(resource), {"metadata": {"annotations": {key: value}}})


@click.command()
@click.argument("name")
@click.option("--reason", default="", help="Shown on all that waits.")
@target_options
def pause(target: Target, name: str, reason: str) -> None:
    """Start no more, and give back the nodes that have not been changed yet. Running Jobs finish.

    \b
    Example:
      gpusteward rollout pause training --reason 'NCCL errors'
    """
    resource = named(Snapshot.of_cluster(target.client), name)
    _annotate(target, resource, PAUSED, reason)
    say(f"Paused the rollout of {holder_of(resource)}.")


@click.command()
@click.argument("name")
@target_options
def resume(target: Target, name: str) -> None:
    """Undo `rollout pause`.

    \b
    Example:
      gpusteward rollout resume training
    """
    resource = named(Snapshot.of_cluster(target.client), name)
    _annotate(target, resource, PAUSED, None)
    if policy_of(resource).get("paused"):
        raise Problem(f"rollout.paused still holds {holder_of(resource)}. Change it where it comes from, as in Git")
    if trouble := dig(resource, "status", "rollout", "haltedBy"):
        raise Problem(f"{holder_of(resource)} is still halted, as {trouble}. Change it, or promote it with --force")
    say(f"The rollout of {holder_of(resource)} is no longer paused.")


@click.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Even though its canaries have failed, or have not finished their soak.")
@target_options
def promote(target: Target, name: str, force: bool) -> None:
    """Let the present version, and no later one, go past its canaries.

    \b
    Example:
      gpusteward rollout promote training
    """
    resource = named(Snapshot.of_cluster(target.client), name)
    holder, status = holder_of(resource), dig(resource, "status", "rollout", default={})
    if not policy_of(resource).get("canary"):
        raise Problem(f"{holder} has no canaries, so there is nothing to promote")
    if dig(resource, "status", "observedGeneration") != resource["metadata"]["generation"]:
        raise Problem(f"the status of {holder} is behind its spec. Is the controller running?")
    if status.get("promoted") or status.get("phase", "Finished") == "Finished":
        say(f"No version of {holder} waits for a promotion.")
        return
    if status["phase"] != "AwaitingPromotion":
        if not force:
            raise Problem(f"{holder} is not ready for it. {status.get('message', '')} --force promotes it all the same")
        warn(status.get("message", ""))
    _annotate(target, resource, PROMOTED, status["version"])
    say(f"Promoted version {status['version']} of {holder}.")
