import json
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path

import click

from gpusteward.cli.helm_options import values_options
from gpusteward.cli.masked import assigned, masked
from gpusteward.cli.options import Target, output_option, target_options
from gpusteward.cli.site_options import release_option
from gpusteward.cli.terminal import print_data, say, warn
from gpusteward.lifecycle.crds.chart import kube_version_flag
from gpusteward.lifecycle.release_settings import controller_in
from gpusteward.reports.doctor.bundle import bundle_of
from gpusteward.reports.doctor.context import CheckContext, CheckResult, CheckState, as_installed
from gpusteward.reports.doctor.installation import is_too_old
from gpusteward.reports.doctor.runner import run_checks
from gpusteward.reports.review.masking.mask import Mask
from gpusteward.reports.review.masking.names import HIDDEN
from gpusteward.reports.review.rendering import Assumptions, Rendering
from gpusteward.reports.review.sides import read_documents, render_files
from gpusteward.runtime.engine.view import Snapshot, Unreadable
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.text import count_of, some_of
from gpusteward_render import __version__
from gpusteward_render.errors import InputError


@click.command("doctor")
@values_options
@release_option
@click.option(
    "--bundle",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Save what a bug report needs in this new file.",
)
@output_option
@target_options
@masked
def command(
    mask: Mask,
    target: Target,
    files: tuple[Path, ...],
    assignments: tuple[str, ...],
    release: str,
    bundle: Path | None,
    output: str,
) -> None:
    """Check a cluster for problems, and show how to fix each.

    It checks the installed release. Before an install or a change, give your values with -f to check those instead. It
    only reads and sends dry runs, and exits 1 if it finds a problem.

    The file that --bundle saves has no Secret and no value of an environment variable. `plan -f` and `why -f` can read
    it.

    \b
    Example:
      gpusteward doctor -f values.yaml
      gpusteward doctor --bundle report.json
    """
    # A cluster that does not answer is one error, not one for each check.
    version = target.client.request("GET", "/version")["gitVersion"]
    view, assumptions = Snapshot.of_cluster(target.client), Assumptions(release=release, namespace=target.namespace)
    controller, rendering = None, Rendering(assumptions=assumptions)
    try:
        controller = controller_in(view, target.namespace)
        if controller and not (files or assignments):
            rendering = as_installed(view, controller)
    except Unreadable as error:
        warn(mask.message(f"the installed release cannot be read: {error}"))
    if not rendering.given:
        try:
            # The chart refuses to render for a cluster that is too old, and the check `versions` reports that.
            kube = [] if is_too_old(version) else [kube_version_flag(target.client)]
            flags = [*kube, *(f"--set={text}" for text in assignments)]
            documents = read_documents(files)
            mask.learn(*(found for _, found in documents), *map(assigned, assignments))
            rendering = render_files(documents, assumptions, flags)
        except Problem as error:
            warn(mask.message(f"no pod is tested with a dry run: {error}"))
    context = CheckContext(target.client, target.helm, view, rendering, controller, datetime.now(UTC))
    mask.learn(rendering.content)
    results = {name: [_masked(one, mask) for one in found] for name, found in run_checks(context).items()}
    checks = [
        {"check": name, **asdict(result), "state": result.state.value}
        for name, found in results.items()
        for result in found
    ]
    if output == "table":
        _print(results)
    else:
        print_data({"checks": checks}, output)
    if bundle:
        _save(bundle, context, checks, mask)
    if failing := {name for name, found in results.items() if any(one.state is CheckState.PROBLEM for one in found)}:
        raise Problem(f"there is a problem with {some_of(failing, limit=9)}")


def _masked(result: CheckResult, mask: Mask) -> CheckResult:
    """The result without secrets. Its command must still run, even if a password equals the namespace's name."""
    command = mask.data(result.command, lambda secret: HIDDEN)
    return replace(result, message=mask.message(result.message), fix=mask.message(result.fix), command=command)


def _print(results: dict[str, list[CheckResult]]) -> None:
    for name, found in results.items():
        for result in found:
            state = result.state.upper() if result.state is CheckState.PROBLEM else result.state
            say(f"{state:8} {name}: {result.message}")
            if result.fix:
                say(f"         {result.fix}{':' if result.command else '.'}")
            if result.command:
                say(f"           {result.command}")


def _save(path: Path, context: CheckContext, checks: list[Obj], mask: Mask) -> None:
    objects, unread = bundle_of(context, mask)
    # The messages are left out, since a hook's error may quote the values.
    findings = [{key: check[key] for key in ("check", "state", "fix")} for check in checks]
    report = {"version": __version__, "checks": json.dumps(findings), "unread": "\n".join(unread)}
    notes = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "gpusteward-doctor"}, "data": report}
    try:
        with path.open("x", encoding="utf-8") as file:
            json.dump({"apiVersion": "v1", "kind": "List", "items": [notes, *objects]}, file, indent=1)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    missing = f", and could not read {count_of(len(unread), 'kind')}" if unread else ""
    click.echo(f"Saved {count_of(len(objects), 'object')}{missing}.", err=True)
