"""A report for one cluster. It has the real operands instead of examples, and names the nodes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from gpusteward.controllers.operands.drift import as_applied, drift
from gpusteward.controllers.operands.owned import component_of, keep_our_fields
from gpusteward.controllers.operands.removal import is_leaving
from gpusteward.disruption.rollout.forecast import Forecast
from gpusteward.reports.review.disruptions import Disruption
from gpusteward.reports.review.masking.mask import Mask
from gpusteward.reports.review.object_risks import is_example
from gpusteward.reports.review.rendering import Rendering, by_address
from gpusteward.reports.review.report import Report, compare, ranked
from gpusteward.reports.review.risk import Danger, Risk, risk
from gpusteward.reports.review.simulation import Foresight
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import count_of, some_of


def foresee(
    view: View, installed: Settings, old: Rendering, new: Rendering, now: datetime, *, is_dump: bool = False
) -> Foresight:
    """A side that has no controller of its own takes the other side's settings, or else the installed release's."""
    before = old.own_settings or new.own_settings or installed
    return Foresight(view, old.inputs, new.inputs, before, new.own_settings or before, now, is_dump)


def compare_on(foresight: Foresight, old: Rendering, new: Rendering) -> Report:
    before, after = _changed_operands(foresight)
    examples = [{key: obj for key, obj in side.derived.items() if is_example(obj)} for side in (old, new)]
    report = compare(
        replace(old, derived=examples[0] | by_address(before)),
        replace(new, derived=examples[1] | by_address(after)),
        is_live=True,
    )
    if not report:
        return report
    # The controller's messages quote the specs and the cluster, so they may contain a secret.
    mask = Mask(old.content, new.content)
    refusals = (mask.message(error).partition(": ") for error in foresight.last_word.errors)
    disruptions = [replace(one, obstacle=mask.message(one.obstacle)) for one in foresight.disruptions]
    risks = [risk(Danger.REFUSAL, subject, "is refused: {}", why) for subject, _, why in refusals]
    return Report(
        ranked([*risks, *_drain_risks(disruptions), *report.risks]),
        [change for change in report.changes if str(change.ref) not in examples[0] | examples[1]],
        [one for one in disruptions if one.begins],
        [_masked_forecast(rollout, mask) for rollout in foresight.changed_rollouts],
    )


def _masked_forecast(rollout: Forecast, mask: Mask) -> Forecast:
    blocked = {node: mask.message(why) for node, why in rollout.blocked.items()}
    return replace(rollout, blocked=blocked, notes=list(map(mask.message, rollout.notes)))


def _changed_operands(foresight: Foresight) -> tuple[list[Obj], list[Obj]]:
    before, after = [], []
    for ref, wanted in foresight.after.applied.items():
        live = foresight.before.whole(ref)
        if ref.kind == POD or not component_of(live or wanted or {"metadata": {}}):
            continue
        if live and wanted and not is_leaving(wanted):
            if found := drift(keep_our_fields(live), wanted):
                before.append(found.before)
                after.append(found.after)
        elif live:
            before.append(as_applied(keep_our_fields(live)))
        elif wanted:
            after.append(wanted)
    return before, after


def _drain_risks(disruptions: list[Disruption]) -> Iterator[Risk]:
    groups = defaultdict(list)
    for one in (one for one in disruptions if not one.is_due_anyway):
        groups[one.holder.replace("/", " "), one.work, one.begins].append(one)
    for (holder, work, begins), group in groups.items():
        nodes = count_of(len(group), "node")
        if begins:
            pods = sum(len(one.pods) for one in group)
            text = f"drains {nodes} for {{}} and evicts {count_of(pods, 'pod')}: {{}}"
            yield risk(Danger.DRAIN, holder, text, work, some_of(one.node for one in group))
        else:
            waiting = some_of((f"{one.node} ({one.obstacle})" for one in group), limit=3)
            yield risk(Danger.DRAIN, holder, f"leaves {nodes} to be drained later for {{}}: {{}}", work, waiting)
