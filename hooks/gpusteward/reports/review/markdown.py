"""Formats a report for a pull request. The user's text is shown as code, so it cannot become a link or a mention."""

import re
from collections.abc import Iterator, Sequence

from gpusteward.reports.review.formats import diff_lines, grouped_changes, nodes_as_data
from gpusteward.reports.review.report import Change, Report
from gpusteward.reports.review.risk import Risk
from gpusteward.reports.review.rollouts import forecast_lines, headline
from gpusteward.runtime.text import cut, printable, some_of

# GitHub refuses a comment of more than 65,536 characters.
COMMENT_BYTES = 60_000
_NAMED_NODES = 50
_NAMED_CASES = 3
_LONGEST_TEXT = 400


def as_markdown(report: Report, max_bytes: int = COMMENT_BYTES) -> str:
    """Whatever exceeds `max_bytes` is left out, which is why the risks come first."""
    text = ""
    for block in _blocks(report):
        if len(text.encode()) + len(block.encode()) > max_bytes:
            return f"{text}\nThe rest is too long to show.\n"
        text += block
    return text


def code(text: str) -> str:
    text = cut(printable(" ".join(text.split())), _LONGEST_TEXT) or " "
    ticks, space = _longer_than_any_in(text, "`"), " " * ("`" in text)
    return f"{ticks}{space}{text}{space}{ticks}"


def _blocks(report: Report) -> Iterator[str]:
    nodes = nodes_as_data(report.nodes)
    if report:
        drained = f" Nodes drained: {len(nodes)}." * bool(nodes)
        yield f"**Risks: {len(report.risks)}.** Objects changed: {len({c.ref for c in report.changes})}.{drained}\n"
    if report.risks:
        yield "\n### Risks\n\n"
        yield from (f"- **{r.danger.value}**: {r.sentence(code)}{_cases(report, r)}\n" for r in report.risks)
    if nodes:
        yield "\n### Nodes that would be drained\n\n"
        for node in nodes[:_NAMED_NODES]:
            pods = code(some_of(node["pods"])) if node["pods"] else "no pod"
            yield f"- {code(node['name'])}, for {' and '.join(map(code, node['reasons']))}: evicts {pods}\n"
            yield from (f"  - {code(loss)}\n" for loss in node["losses"][:5])
        yield f"- and {len(nodes) - _NAMED_NODES} more\n" * (len(nodes) > _NAMED_NODES)
    for rollout in report.rollouts:
        yield f"\n### Rollout of {code(headline(rollout))}\n\n"
        yield from (f"- {code(line)}\n" for line in forecast_lines(rollout))
    if report.changes:
        yield "\n### Changes\n"
        yield from (_changes(report, changes) for changes in grouped_changes(report))


def _changes(report: Report, changes: Sequence[Change]) -> str:
    first, names = changes[0], ", ".join(code(str(change.ref)) for change in changes)
    body = "\n".join(cut(printable(line), _LONGEST_TEXT) for line in diff_lines(first.edits))
    fence = _longer_than_any_in(body, "```")
    return (
        f"\n{first.action.capitalize()}: {names}.{_cases(report, first)}\n"
        + f"\n{fence}diff\n{body}\n{fence}\n" * bool(body)
    )


def _cases(report: Report, finding: Risk | Change) -> str:
    names = report.cases.get(finding, ())
    rest = f" and {len(names) - _NAMED_CASES} more" * (len(names) > _NAMED_CASES)
    return f" In {', '.join(map(code, names[:_NAMED_CASES]))}{rest}." * bool(names)


def _longer_than_any_in(text: str, shortest: str) -> str:
    return max([shortest, *(f"{run}`" for run in re.findall("`+", text))], key=len)
