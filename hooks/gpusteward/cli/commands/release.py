from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import click

from gpusteward.cli.helm_options import release_name, storage_option
from gpusteward.cli.options import Target, output_option, target_options
from gpusteward.cli.terminal import print_data, print_table, say, warn
from gpusteward.diagnosis.hooks import hook_failures, hook_jobs
from gpusteward.lifecycle.helm.installers import ByArgoCd, Fix
from gpusteward.lifecycle.helm.records import read_contents
from gpusteward.lifecycle.helm.state import ReleaseId, age
from gpusteward.reports.status.delivery import find_managed
from gpusteward.reports.status.gitops import summarize_manager
from gpusteward.reports.status.model import Health
from gpusteward.runtime.engine.view import Snapshot, Unreadable
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj, format_time


@click.group("release")
def command() -> None:
    """Check the state of any Helm release.

    \b
    Example:
      gpusteward release check gpusteward
    """


@command.command()
@click.argument("name", type=release_name)
@storage_option
@output_option
@target_options
def check(target: Target, name: str, record_namespaces: tuple[str, ...], output: str) -> None:
    """Show the state of a Helm release, and how to repair it.

    It also shows the HelmRelease or Application that manages the release. It exits 0 only if the release is deployed
    and Flux or Argo CD reports no problem. It never edits a release or prints its values.

    \b
    Example:
      gpusteward release check gpusteward-crds -n gpusteward
    """
    now, wanted = datetime.now(UTC), ReleaseId(name, target.namespace)
    release, managers = find_managed(target.client, wanted, record_namespaces)
    contents = (release.contents or read_contents(target.client, release.latest)) if release.records else None
    if contents:
        # As with Helm, the namespace given may be that of the records.
        release = replace(release, id=ReleaseId(name, contents.namespace))
    installers = [summarize_manager(manager, release, now) for manager in managers]
    repair = release.repair or next((one.repair for one in installers if one.repair), "")
    report: Obj = {"name": name, "namespace": release.id.namespace, "status": release.status, "repair": repair}
    report["installers"] = [one.model_dump(mode="json", by_alias=True) for one in installers]
    if contents:
        latest = release.latest
        report |= {
            "revision": latest.revision,
            "since": format_time(latest.since),
            "ageSeconds": max(0, int((now - latest.since).total_seconds())),
            "chart": contents.chart,
            "chartVersion": contents.chart_version,
            "storage": {"kind": latest.ref.kind.name, "namespace": latest.ref.namespace, "name": latest.ref.name},
        }
        if output == "table":
            chart = f"{contents.chart}-{contents.chart_version}"
            row = [name, contents.namespace, latest.revision, release.status, age(latest.since, now), chart, latest.ref]
            print_table(["name", "namespace", "revision", "status", "age", "chart", "record"], [row])
    causes = []
    if release.needs_repair or any(one.health is Health.NEEDS_ACTION for one in installers):
        view = Snapshot.of_cluster(target.client)
        with suppress(Unreadable):
            causes = report["hooks"] = hook_failures(view, hook_jobs(view, release.id.namespace, name), now)
    if output != "table":
        print_data(report, output)
    # Argo CD keeps no Helm records, so only its Application can be checked.
    is_managed_by_argo_cd = any(manager.obj and isinstance(manager.installer, ByArgoCd) for manager in managers)
    problems = [] if release.status == "deployed" or is_managed_by_argo_cd else [release.describe(now)]
    for manager, one in zip(managers, installers, strict=True):
        if one.health is Health.FINE:
            if output == "table":
                say(f"{one.describe()}.")
        elif manager.obj or manager.why_unreadable:
            fix = Fix(one.fix, one.repair or "") if one.fix and one.repair != release.repair else None
            problems.append(one.describe().rstrip(".") + f". {fix}" * bool(fix))
        else:
            warn(one.describe())
    if problems:
        raise Problem("\n".join([*problems, *causes]))
