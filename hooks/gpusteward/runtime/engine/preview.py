"""Asks reconcilers what they would do, without performing any action."""

from collections.abc import Sequence
from datetime import datetime

from gpusteward.runtime.engine.reconciler import Decision, Reconciler
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.objects import key_of


def preview(reconcilers: Sequence[Reconciler], view: View, now: datetime) -> Decision:
    """The next decisions for all keys, combined into one."""
    decisions = [
        _decide(reconciler, view, key, now)
        for reconciler in reconcilers
        for key in (sorted({key_of(obj) for s in reconciler.each for obj in view.all(s)}) if reconciler.each else [""])
    ]
    for error in (error for decision in decisions for error in decision.unread.values()):
        raise error
    return combine_decisions(decisions)


def _decide(reconciler: Reconciler, view: View, key: str, now: datetime) -> Decision:
    try:
        return reconciler.decide(view, key, now)
    except Unreadable as error:
        if not reconciler.is_optional:
            raise
        return Decision(warnings=[str(error)])


def combine_decisions(decisions: Sequence[Decision]) -> Decision:
    return Decision(
        actions=[action for decision in decisions for action in decision.actions],
        errors=list(dict.fromkeys(error for decision in decisions for error in decision.errors)),
        warnings=list(dict.fromkeys(warning for decision in decisions for warning in decision.warnings)),
        held_back=[sentence for decision in decisions for sentence in decision.held_back],
        readings=[reading for decision in decisions for reading in decision.readings],
    )
