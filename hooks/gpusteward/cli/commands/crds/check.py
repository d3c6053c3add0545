from collections.abc import Sequence
from dataclasses import asdict

import click

from gpusteward.cli.commands.crds.sources import CrdSource, OpenedSource, source_options
from gpusteward.cli.helm_options import release_name, storage_option
from gpusteward.cli.options import Target, output_option, target_options
from gpusteward.cli.terminal import print_data, progress, say
from gpusteward.lifecycle.crds.check import affected_lines, ask_the_server, check, deletion, folded
from gpusteward.lifecycle.crds.dropped import dropped, owning_releases, releases_of
from gpusteward.lifecycle.crds.impact import CrdChange
from gpusteward.lifecycle.crds.losses import losses
from gpusteward.lifecycle.helm.search import find_release
from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.text import cut, some_of
from gpusteward_render.errors import InputError

_HARMLESS_CHANGES_SHOWN = 2


@click.command("check")
@source_options
@click.option(
    "--release",
    type=release_name,
    metavar="NAME",
    help="The release that would be upgraded.  [default: this chart's release that owns CRDs]",
)
@storage_option
@click.option(
    "--limit",
    type=click.IntRange(1, 1_000_000),
    help="Name at most this many objects for each change. All are counted.  [default: 5, or 100 with -o]",
)
@click.option("--all", "shows_all", is_flag=True, help="Also name every change that harms no object.")
@output_option
@target_options
def check_command(
    target: Target,
    source: CrdSource,
    release: str | None,
    record_namespaces: tuple[str, ...],
    limit: int | None,
    shows_all: bool,
    output: str,
) -> None:
    """Show how a chart's CRDs would affect stored objects.

    It exits 1 if the API server would refuse a CRD, or if an object would be deleted, lose data or become invalid. A
    change that harms no object is a warning. It changes nothing. Without --chart, -f also takes files of CRDs.

    \b
    Example:
      gpusteward crds check --chart ./my-chart -f values.yaml
      gpusteward crds check --chart oci://registry.example.com/charts/widgets --version 2.0.0
    """
    client, limit = target.client, limit or (5 if output == "table" else 100)
    with source.opened(target) as opened:
        upgraded = ReleaseId(release, target.namespace) if release else _release_of(target, opened, record_namespaces)
        chart = opened.crds_for(upgraded or ReleaseId("release", target.namespace))
    templated = set(map(name_of, chart.crds)) - set(chart.untemplated)
    to_delete = (
        dropped(client, find_release(client, upgraded, record_namespaces, anywhere=True), templated) if upgraded else []
    )
    if not chart.crds and not (opened.chart and upgraded and not release) and not to_delete:
        raise opened.no_crd_error
    new, lost = [], {}
    with progress("Reading the stored objects"):
        changes = [deletion(client, crd, upgraded, limit) for crd in to_delete]
        for crd in chart.crds:
            if live := client.get(Ref.of(crd)):
                changes += check(client, live, crd, limit)
                lost[name_of(crd)] = list(losses(live, crd))
            else:
                new.append(name_of(crd))
            changes += ask_the_server(client, live, crd)
    changes.sort(key=lambda change: (not change.hurt, not change.refused, not change.unchecked))
    if output == "table":
        _print(changes, lost, None if shows_all else _HARMLESS_CHANGES_SHOWN)
        say(f"CRDs checked: {len(lost) + len(to_delete)}. Not in the cluster yet: {some_of(new) or 'none'}.")
    else:
        gone = [{"crd": crd, "text": text} for crd, texts in lost.items() for text in texts]
        print_data({"changes": [asdict(change) for change in changes], "newCrds": new, "losses": gone}, output)
    if harmful := {change.crd for change in changes if change.hurt}:
        raise Problem(f"these CRDs would hurt stored objects: {some_of(harmful)}")
    if refused := {change.crd for change in changes if change.refused}:
        raise Problem(f"the API server would refuse these CRDs: {some_of(refused)}")
    if output == "table":
        say(f"No stored object is {'known to be ' * any(change.unchecked for change in changes)}hurt.")


def _release_of(target: Target, opened: OpenedSource, also_in: Sequence[str]) -> ReleaseId | None:
    owners = owning_releases(target.client, also_in) if opened.chart else []
    has_unread_owner = any(not owner.contents for owner in owners)
    names = list(map(name_of, opened.crds_for(ReleaseId("release", target.namespace)).crds)) if has_unread_owner else []
    found = releases_of(target.client, owners, opened.chart, names) if owners else []
    if len(found := [one for one in found if one.namespace == target.namespace] or found) > 1:
        raise InputError(
            f"the releases {some_of(map(str, found))} are all of this chart; name one with --release and -n"
        )
    return found[0] if found else None


def _print(changes: Sequence[CrdChange], lost: dict[str, list[str]], most: int | None) -> None:
    for change in changes:
        if change.hurt:
            say("\n  ".join([f"HURTS  {change if most is None else cut(str(change), 400)}", *affected_lines(change)]))
        elif change.refused:
            say(f"REFUSED  {change}")
    harmless = [change for change in changes if not (change.hurt or change.refused)]
    for crd in sorted({*lost, *(change.crd for change in harmless)}):
        if line := folded([change for change in harmless if change.crd == crd], lost.get(crd, ()), most):
            say(f"WARNING  {crd}: {line}")
