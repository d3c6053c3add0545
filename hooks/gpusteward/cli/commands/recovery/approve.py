"""Approves repair steps, and revokes approvals."""

from datetime import UTC, datetime, timedelta
from functools import partial
from typing import get_args

import click

from gpusteward.cli.commands.recovery import requests
from gpusteward.cli.commands.recovery.plans import annotate, approval_ids, event_ids, read_plans, warn_about
from gpusteward.cli.commands.recovery.preview import RepairPreview
from gpusteward.cli.commands.recovery.requests import listed_events
from gpusteward.cli.options import Target, target_options
from gpusteward.cli.terminal import print_data, say, warn
from gpusteward.controllers.recovery.approvals.matching import approvals_of
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.objects import format_time, name_of
from gpusteward.runtime.text import some_of
from gpusteward_render.api.kinds.gpurecoveryplan import Approval, ResetType
from gpusteward_render.errors import InputError


@click.command()
@click.argument("events", nargs=-1, required=True, shell_complete=event_ids)
@click.option("--override", type=click.Choice(get_args(ResetType)), help="Run this reset, not the suggested one.")
@click.option("--expires-in", type=click.IntRange(1, 525600), metavar="MINUTES", help="Start no Job after this long.")
@click.option("--comment", help="The reason for the approval. It is copied to the Job.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@click.option(
    "--force",
    is_flag=True,
    help="With --yes or --print: also evict the node's present pods that have no controller or an emptyDir.",
)
@click.option("--print", "only_print", is_flag=True, help="Change nothing, and print the YAML for a pull request.")
@target_options
def approve(
    target: Target,
    events: tuple[str, ...],
    override: str | None,
    expires_in: int | None,
    comment: str | None,
    yes: bool,
    force: bool,
    only_print: bool,
) -> None:
    """Approve the next repair step for these faults, once.

    EVENTS are ids from `gpusteward recovery list`. It shows which pods would be evicted, what that would lose and what
    the repair would wait for, and asks first. The approval is an annotation on the plan, so
    Helm and Git neither undo it nor conflict with it.

    \b
    Example:
      gpusteward recovery approve evt-node03-sbr-5f0c2e91ab --comment 'INC-1234'
    """
    now = datetime.now(UTC)
    expires_at = format_time(now + timedelta(minutes=expires_in)) if expires_in else None
    known = {listed.event["id"]: listed for listed in listed_events(read_plans(target))}
    if unknown := set(events) - known.keys():
        raise InputError(f"no plan has the event {some_of(unknown)}; `gpusteward recovery list` shows the events")
    chosen = [known[event] for event in dict.fromkeys(events)]
    approvals = [requests.approval_for(listed, override, expires_at, comment) for listed in chosen]
    if force or not only_print:
        # Only a person who has read the list accepts its losses.
        accepts_losses = force or not yes
        view = Snapshot.of_cluster(target.client)
        found = target.find_settings(view)
        if not found.are_limits_known:
            warn(found.warning)
        previews = [
            RepairPreview.of(view, found.assumed, *pair, now, accepts_losses)
            for pair in zip(chosen, approvals, strict=True)
        ]
        approvals = [preview.approval for preview in previews]
        for preview in () if only_print else previews:
            preview.show()
    by_plan: dict[str, list[Approval]] = {}
    for listed, terms in zip(chosen, approvals, strict=True):
        by_plan.setdefault(name_of(listed.plan), []).append(terms)
    if only_print:
        for name, approvals in by_plan.items():
            say(f"---\n# Add to spec.approvals of the GPURecoveryPlan {name}.")
            print_data([terms.model_dump(by_alias=True, exclude_defaults=True) for terms in approvals], "yaml")
        return
    if not yes:
        click.confirm("Approve?", abort=True)
    requests.check_unchanged(chosen, read_plans(target))
    for name, approvals in by_plan.items():
        warn_about(annotate(target, name, partial(requests.approving, approvals=approvals, now=now)))
        for terms in approvals:
            say(f"Approved {terms.event_id} as {terms.id}.")


@click.command()
@click.argument("approval", shell_complete=approval_ids)
@target_options
def revoke(target: Target, approval: str) -> None:
    """Revoke an approval.

    APPROVAL is the id of the approval, or of the event that it names. A drain that is under way stops. A Job that has
    started runs to its end.

    \b
    Example:
      gpusteward recovery revoke cli-3fa2b8c1
    """
    now = datetime.now(UTC)
    plans = read_plans(target)
    found = [
        (plan, grants)
        for plan in plans
        if (grants := [grant for grant in approvals_of(plan, now) if approval in (grant.id, grant.terms.event_id)])
    ]
    selectors = some_of(id for plan in plans for id in requests.selectors_covering(plan, approval, now))
    if not found and selectors:
        raise InputError(f"{approval} is covered by the selector {selectors}; revoke that, or pause the plan")
    if not found:
        raise InputError(f"no plan has an approval called {approval}, or one that names such an event")
    for plan, grants in found:
        annotate(target, name_of(plan), partial(requests.revoking, grants=grants, now=now))
        ids = {grant.id for grant in grants}
        say(f"Revoked {some_of(ids)} in the plan {name_of(plan)}.")
        if selectors:
            warn(f"a selector may still cover {approval}: {selectors}. Revoke that too, or pause the plan")
        for event in (listed.event for listed in listed_events([plan])):
            if event.get("approvalId") in ids and event["state"] in ("in-progress", "verifying"):
                warn(f"Job {event.get('jobName') or 'of its check'} has started already, and will run to its end")
