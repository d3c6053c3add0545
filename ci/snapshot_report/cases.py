"""One report over all the cases. A change that many cases share is reported once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from gpusteward.reports.review.rendering import Assumptions, Rendering
from gpusteward.reports.review.report import Change, Report, compare, ranked
from gpusteward.reports.review.risk import Risk
from snapshot_report.snapshots import Case


def compare_cases(old: dict[str, Case], new: dict[str, Case]) -> Report:
    cases: dict[Risk | Change, list[str]] = defaultdict(list)
    # A case without a base comes first, since it is the one to name.
    for name, case in sorted(new.items(), key=lambda item: (item[1].base is not None, item[0])):
        # Nobody upgrades to a new case. What matters is what it adds to its base.
        before = old.get(name) or new.get(case.base or "") or Case({}, None)
        if before.objects != case.objects:
            report = compare(_rendering(before), _rendering(case), is_upgrade=name in old)
            edits = (replace(c, edits=c.edits[at : at + 1]) for c in report.changes for at in range(len(c.edits) or 1))
            findings: list[Risk | Change] = [*report.risks, *edits]
            for finding in dict.fromkeys(findings):
                cases[finding].append(name)

    changes: dict[tuple[Change, tuple[str, ...]], Change] = {}
    for part in (finding for finding in cases if isinstance(finding, Change)):
        key = replace(part, edits=()), tuple(cases[part])
        changes[key] = replace(part, edits=(*changes.get(key, key[0]).edits, *part.edits))
    risks = ranked([finding for finding in cases if isinstance(finding, Risk)])
    shown_by: dict[Risk | Change, Sequence[str]] = {risk: cases[risk] for risk in risks}
    shown_by |= {change: names for (_, names), change in changes.items()}
    return Report(risks, sorted(changes.values(), key=lambda change: str(change.ref)), cases=shown_by)


def _rendering(case: Case) -> Rendering:
    """The operands have cases of their own."""
    return replace(Rendering.of(case.objects.values(), Assumptions(), is_stored=True), derived={})
