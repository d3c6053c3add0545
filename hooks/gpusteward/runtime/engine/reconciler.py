"""The shape of a capability: pure functions from a view of the cluster to a decision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.source import Source


@dataclass(frozen=True)
class Gauge:
    name: str
    help: str
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """Readings of the same gauge and labels are summed over the latest decision for each key."""

    gauge: Gauge
    value: float
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Decision:
    actions: Sequence[Action] = ()
    # For what only the passing of time changes. Any change to what was read brings a new decision by itself.
    again_at: datetime | None = None
    # For people: `plan` and `reconcile` print both, and exit 1 on an error.
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    readings: Sequence[Reading] = ()
    # Those of the warnings that say what is left undone for the sake of running jobs.
    held_back: Sequence[str] = ()
    # The lanes that got no actions because a read for them failed.
    unread: Mapping[str, Unreadable] = field(default_factory=dict)


@dataclass(frozen=True)
class Reconciler:
    """`decide(view, key, now)` is called for each object of the `each` sources, and once more when it is gone.

    With no such sources there is one key, the empty string.
    """

    name: str
    decide: Callable[[View, str, datetime], Decision]
    each: Sequence[Source[Any]] = ()
    # At most. All but one end when they are idle.
    threads: int = 1
    gauges: Sequence[Gauge] = ()
    # Its failures are only warnings to `plan`, `reconcile` and a hook.
    is_optional: bool = False
    # As a rule it reads whole Nodes, so the others in its process need no cache of their own.
    reads_in_full: bool = False
    # Its work takes minutes, so on a large fleet it rests between decisions.
    is_patient: bool = False
