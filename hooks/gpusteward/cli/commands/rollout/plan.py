"""Shows the waves of the rollouts that are due now, or that a change would start."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import click

from gpusteward.cli.commands.rollout.lookup import named
from gpusteward.cli.options import Target, files_option, output_option, settings_options
from gpusteward.cli.site_options import release_option
from gpusteward.cli.terminal import print_data, say, warn
from gpusteward.disruption.rollout.state import is_refused, rollout_condition
from gpusteward.fleet.dumps import NO_NODE
from gpusteward.reports.review.rendering import Assumptions, is_ours
from gpusteward.reports.review.rollouts import forecast_as_data, forecast_lines, headline
from gpusteward.reports.review.sides import read_documents, render_files, split
from gpusteward.reports.review.simulation import Foresight, inputs_of
from gpusteward.runtime.engine.view import Snapshot, View
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import NODE, Kind
from gpusteward.runtime.kube.objects import Obj, key_of, kind_and_name, pick
from gpusteward.runtime.kube.source import Source
from gpusteward_render.errors import InputError


@click.command()
@click.argument("name", required=False)
@files_option("A dump to read instead of the cluster, or changed resources or values to forecast.")
@release_option
@output_option
@settings_options
def plan(target: Target, release: str, name: str | None, files: tuple[Path, ...], output: str) -> None:
    """Show a rollout's waves and the jobs that it affects.

    It names the jobs that would be interrupted or waited for, and changes nothing. It uses the settings of the
    installed release, and options that you give take precedence.

    \b
    Example:
      gpusteward rollout plan -f training-driver.yaml
      gpusteward rollout plan -f dump.yaml -f values.yaml
    """
    values, dumps, changed = [], [], list[Obj]()
    for file in read_documents(files):
        own_values, objects = split([file])
        values += own_values
        if all(map(is_ours, objects)):
            changed += objects
        else:
            dumps.append(file)
    dump = split(dumps)[1]
    if dump and not any(obj["kind"] == NODE.name for obj in dump):
        raise InputError(NO_NODE)
    view = Snapshot.of_objects(dump) if dump else Snapshot.of_cluster(target.client)
    found = target.find_settings(view, is_dump=bool(dump))
    settings = found.assumed
    old, new, new_settings = list(_current_versions(view, changed)), [_as_in_a_file(obj) for obj in changed], settings
    if values:
        wanted = render_files(values, Assumptions(release=release, namespace=settings.namespace))
        old += inputs_of(view, wanted.assumptions.release, wanted.settings.operand_namespace)
        new, new_settings = [*wanted.inputs, *new], replace(wanted.settings, **target.overrides)
        settings = replace(settings, operand_namespace=new_settings.operand_namespace)
    foresight = Foresight(view, old, new, settings, new_settings, datetime.now(UTC), is_dump=bool(dump))
    chosen = named(foresight.after, name) if name else None
    if chosen and is_refused(chosen):
        raise InputError(f"{kind_and_name(chosen)}: {rollout_condition(chosen)['message']}")
    holder = kind_and_name(chosen) if chosen else None
    rollouts = [rollout for rollout in foresight.rollouts if holder in (None, rollout.holder)]
    if found.warning and rollouts and not values:
        warn(found.warning)
    if output != "table":
        print_data({"rollouts": list(map(forecast_as_data, rollouts))}, output)
    else:
        say("\n\n".join("\n  ".join((headline(t), *forecast_lines(t))) for t in rollouts) or "No node is due.")
    if errors := foresight.last_word.errors:
        raise Problem("\n".join(errors))


def _as_in_a_file(resource: Obj) -> Obj:
    return pick(resource, "apiVersion", "kind", "spec") | {"metadata": pick(resource["metadata"], "name", "namespace")}


def _current_versions(view: View, resources: list[Obj]) -> Iterator[Obj]:
    return map(_as_in_a_file, filter(None, (view.get(Source(Kind.of(obj)), key_of(obj)) for obj in resources)))
