import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from gpusteward.cli.options import Target, files_option, output_option, target_options
from gpusteward.cli.terminal import print_data, say, warn
from gpusteward.fleet.dumps import read_dump
from gpusteward.lifecycle.helm.state import age
from gpusteward.reports.why.catalog import Catalog, KnownKind
from gpusteward.reports.why.findings import WorkloadFinding
from gpusteward.reports.why.survey import survey_all, survey_one
from gpusteward.runtime.engine.view import Snapshot, Unreadable, View
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import NAMESPACE, Ref
from gpusteward.runtime.kube.objects import Obj, format_time
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import count_of, some_of
from gpusteward_render.errors import InputError

_CAUSES_SHOWN = 5


@click.command("why")
@click.argument("subject", metavar="[KIND/NAME]", required=False)
@click.option("-A", "--all-namespaces", is_flag=True, help="Look at every namespace.")
@click.option(
    "--grace-seconds",
    type=click.IntRange(0, 604800),
    default=0,
    show_default=True,
    help="Leave out what has been stuck for less than this.",
)
@files_option("Read this dump of workloads, pods, nodes and Events instead of the cluster.")
@output_option
@target_options
def command(
    target: Target, subject: str | None, all_namespaces: bool, grace_seconds: int, files: tuple[Path, ...], output: str
) -> None:
    """Explain why pods or jobs are stuck.

    It exits 1 if a pod is stuck. KIND is any kind, plural or short name that the cluster or the dump has. With no
    argument it looks at the whole namespace. It changes nothing, and also works where gpusteward is not installed.

    \b
    Example:
      gpusteward why pytorchjob/llm -n team-a
      gpusteward why -A --grace-seconds 300 -o json
    """
    if subject and all_namespaces:
        raise InputError("give KIND/NAME or --all-namespaces, not both")
    word, _, name = (subject or f"namespace/{target.namespace}").partition("/")
    if not (re.fullmatch(r"[A-Za-z][-.A-Za-z0-9]*", word) and re.fullmatch(r"[a-z0-9][-.a-z0-9]*", name)):
        raise InputError(f"{subject!r} is not KIND/NAME, such as job/train")
    if word.lower() in ("no", "node", "nodes"):
        raise InputError(f"a node is no workload; `gpusteward status {name}` says why it takes no work")
    dump = read_dump(files)
    view = Snapshot.of_objects(dump) if files else Snapshot.of_cluster(target.client)
    catalog = Catalog.of_dump(dump) if files else Catalog.of_cluster(target.client)
    now, grace, kinds = datetime.now(UTC), timedelta(seconds=grace_seconds), catalog.kinds_named(word)
    if kinds[0].kind == NAMESPACE:
        scope = "any namespace" if all_namespaces else f"namespace {name}"
        if not all_namespaces and (_is_only_elsewhere(dump, name) if files else _is_absent(view, name)):
            # A misspelt namespace has no stuck pod, and that must not look like good news.
            lack = "the dump has nothing in" if files else "there is no"
            raise Problem(f"{lack} namespace {name}: name one with -n, or look at all with -A")
        survey = survey_all(view, catalog, None if all_namespaces else name, now, grace)
    else:
        scope = str(Ref.of(found := _find(view, kinds, name, target.namespace)))
        survey = survey_one(view, catalog, found, target.namespace, now, grace)

    is_stuck = any(finding.blocked for finding in survey.findings)
    for warning in survey.warnings:
        warn(warning)
    if output == "table":
        for first, *alike in _grouped(survey.findings):
            _print(first, alike, now)
        if not is_stuck:
            say(f"Nothing is stuck in {scope}.")
    else:
        print_data({"stuck": is_stuck, "workloads": [_describe(finding) for finding in survey.findings]}, output)
    click.get_current_context().exit(int(is_stuck))


def _find(view: View, kinds: list[KnownKind], name: str, namespace: str) -> Obj:
    """The first object with that name among the kinds. Several projects have a kind called Job, or PodGroup."""
    refs = [Ref(entry.kind, name, namespace if entry.is_namespaced else None) for entry in kinds]
    found = (obj for ref in refs for obj in view.fetch(Source(ref.kind, ref.namespace, fields=f"metadata.name={name}")))
    if not (first := next(found, None)):
        raise Problem(f"there is no {refs[0]}; -n names the namespace")
    return first


def _is_only_elsewhere(dump: list[Obj], namespace: str) -> bool:
    return bool(dump) and all(obj["metadata"].get("namespace") != namespace for obj in dump)


def _is_absent(view: View, namespace: str) -> bool:
    try:
        return not view.all(Source(NAMESPACE, fields=f"metadata.name={namespace}", metadata_only=True))
    except Unreadable as error:
        if not error.is_forbidden:
            raise
        return False


def _grouped(findings: list[WorkloadFinding]) -> list[list[WorkloadFinding]]:
    """The findings in groups, so that workloads with the same causes are reported once."""
    groups: dict[object, list[WorkloadFinding]] = {}
    for finding in findings:
        keys = tuple((cause.topic, cause.key, cause.detail) for cause in finding.causes)
        is_common = finding.blocked and all(key for _, key, _ in keys)
        groups.setdefault(keys if is_common else finding.subject, []).append(finding)
    return list(groups.values())


def _print(finding: WorkloadFinding, alike: list[WorkloadFinding], now: datetime) -> None:
    if not finding.causes and not finding.note:
        return
    say(str(finding.subject))
    if finding.note:
        say(f"  {_one_line(str(finding.note))}")
    causes = [cause for cause in finding.causes if not finding.note or cause.message != finding.note.text]
    for number, cause in enumerate(causes[:_CAUSES_SHOWN]):
        if finding.blocked and not number:
            say(f"  Blocked: {finding.blocked.reason}: {_one_line(cause.message)}")
            say(f"  Since: {format_time(cause.since)} ({age(cause.since, now)} ago)")
        else:
            say(f"  {'Also' if finding.blocked else 'Note'}: {_one_line(cause.message)}")
        pods = some_of((pod.name for pod in cause.pods), limit=3) if len(cause.pods) > 1 else ""
        for title, text in (("Pods", pods), ("Why", cause.detail), ("Next", cause.next_step)):
            if text:
                say(f"  {title}: {_one_line(text)}")
    if len(causes) > _CAUSES_SHOWN:
        say(f"  And {count_of(len(causes) - _CAUSES_SHOWN, 'more cause')}.")
    if alike:
        say(f"  The same for {len(alike)} more: {some_of(str(other.subject) for other in alike)}")


def _describe(finding: WorkloadFinding) -> Obj:
    ref, blocked = finding.subject, finding.blocked
    return {
        "kind": ref.kind.name,
        "namespace": ref.namespace,
        "name": ref.name,
        "stuck": bool(blocked),
        "reason": blocked and blocked.reason,
        "message": blocked.message
        if blocked
        else str(finding.note or "") or next((cause.message for cause in finding.causes), ""),
        "since": blocked and format_time(blocked.since),
        "stuckPodCount": finding.stuck_count,
        "stuckPods": [problem.to_obj() for problem in finding.stuck],
        "apiVersion": ref.kind.api_version,
        "state": finding.state,
        "causes": [cause.to_obj() for cause in finding.causes],
    }


def _one_line(text: str) -> str:
    return " ".join(text.split())
