"""What a controller is made of: reconcilers, which are pure functions from a view of the cluster to a decision."""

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
    # When to decide again, such as at a timeout. A change to an object that was read causes a new decision anyway.
    again_at: datetime | None = None
    # For people: `plan` and `reconcile` print both, and exit 1 on an error.
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    readings: Sequence[Reading] = ()
    # The warnings about work that is deferred to protect running jobs.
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
    # The most threads that it uses. All but one exit when they are idle.
    threads: int = 1
    gauges: Sequence[Gauge] = ()
    # Whether its failures are only warnings to `plan`, `reconcile` and a hook.
    is_optional: bool = False
    # Whether it usually caches whole Nodes, so that the other reconcilers in the process can share that cache.
    reads_full_nodes: bool = False
    # Whether it pauses after a costly decision, to save CPU on a large fleet. This suits work that takes minutes.
    throttled: bool = False
