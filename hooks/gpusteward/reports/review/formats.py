"""Formats a report as text for a terminal, and as data for JSON or YAML."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from gpusteward.reports.review.disruptions import Disruption
from gpusteward.reports.review.edits import Edit
from gpusteward.reports.review.report import Change, Report
from gpusteward.reports.review.rollouts import forecast_as_data, forecast_lines, headline
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.text import some_of

_LINES_OF_A_DIFF = 80


def as_data(report: Report) -> Obj:
    return {
        "risks": [{"kind": r.danger.name.lower(), "object": r.subject, "message": r.sentence()} for r in report.risks],
        "changes": [
            {
                "action": change.action,
                "apiVersion": change.ref.kind.api_version,
                "kind": change.ref.kind.name,
                "namespace": change.ref.namespace,
                "name": change.ref.name,
                "edits": [{"path": edit.path, "lines": list(edit.lines)} for edit in change.edits],
            }
            for change in report.changes
        ],
        "nodes": nodes_as_data(report.nodes),
        "rollouts": list(map(forecast_as_data, report.rollouts)),
    }


def nodes_as_data(disruptions: Sequence[Disruption]) -> list[Obj]:
    return [
        {
            "name": name,
            "reasons": [reason_of(one) for one in on_node],
            "pods": sorted({pod for one in on_node for pod in one.pods}),
            "losses": sorted({f"{p}: {loss}" for one in on_node for p, loss in one.losses.items() if p in one.pods}),
        }
        for name, on_node in by_node(disruptions).items()
    ]


def as_text(report: Report) -> str:
    sections = {
        "Risks": [f"{found.danger.value}: {found.sentence()}" for found in report.risks],
        "Nodes that would be drained": list(node_lines(report.nodes)),
        **{f"Rollout of {headline(rollout)}": list(forecast_lines(rollout)) for rollout in report.rollouts},
        "Changes": [
            line
            for changes in grouped_changes(report)
            for line in (
                *(f"{c.action} {c.ref}" for c in changes),
                *(f"  {line}" for line in diff_lines(changes[0].edits)),
            )
        ],
    }
    return "\n\n".join("\n  ".join((title, *lines)) for title, lines in sections.items() if lines)


def node_lines(disruptions: Sequence[Disruption]) -> Iterator[str]:
    for node in nodes_as_data(disruptions):
        pods = some_of(node["pods"], limit=10) or "no pod"
        yield f"{node['name']}, for {' and '.join(node['reasons'])}: evicts {pods}"
        yield from (f"  {loss}" for loss in node["losses"][:10])


def by_node(disruptions: Sequence[Disruption]) -> dict[str, list[Disruption]]:
    ordered = sorted(disruptions, key=lambda one: one.node)
    return {name: list(on_node) for name, on_node in groupby(ordered, lambda one: one.node)}


def reason_of(disruption: Disruption) -> str:
    notes = "; ".join(filter(None, ("due without this change too" * disruption.is_due_anyway, disruption.obstacle)))
    return f"{disruption.work} of {disruption.holder.replace('/', ' ')}{f' ({notes})' if notes else ''}"


def grouped_changes(report: Report) -> list[list[Change]]:
    """The changes grouped by their edits, so that one such as a new version label is shown once."""
    groups = defaultdict(list)
    for change in report.changes:
        groups[change.action, change.edits, tuple(report.cases.get(change, ()))].append(change)
    return list(groups.values())


def diff_lines(edits: Sequence[Edit]) -> list[str]:
    lines = []
    for path, group in groupby(edits, lambda edit: edit.path):
        lines += [f"@@ {path} @@", *(line for edit in group for line in edit.lines)]
    if len(lines) > _LINES_OF_A_DIFF:
        lines[_LINES_OF_A_DIFF:] = [f"... and {len(lines) - _LINES_OF_A_DIFF} more lines"]
    return lines
