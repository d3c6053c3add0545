"""What the order of a rollout is decided from. Nodes and jobs are only names here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from gpusteward_render.api.rollout import Phase, RolloutStatus


@dataclass
class Group:
    name: str
    is_canary: bool = False
    due: Sequence[str] = ()
    under_way: Sequence[str] = ()
    failed: Sequence[str] = ()
    done: int = 0
    quarantined: int = 0

    @property
    def is_open(self) -> bool:
        return bool(self.due or self.under_way)


class RolloutFleet(Protocol):
    @property
    def groups(self) -> Sequence[Group]:
        """In the order that they go in, all else being equal."""

    @property
    def newcomers(self) -> Sequence[str]:
        """Nodes that are due and not yet in service. They are in no group, as their work disrupts nothing."""

    @property
    def protected(self) -> Mapping[str, Collection[str]]:
        """The protected jobs on each node that has any."""

    @property
    def queued(self) -> Collection[str]:
        """The nodes that are cordoned to wait."""

    @property
    def most(self) -> int:
        """How many nodes the limits allow at once."""

    @property
    def most_queued(self) -> int: ...

    def is_making_room(self) -> bool:
        """Whether work is under way whose end frees a slot."""

    def is_out(self, node: str) -> bool:
        """Whether it takes no work already."""

    def idle_first(self, nodes: Sequence[str]) -> Sequence[str]: ...

    def has_pending_pods(self, job: str) -> bool: ...

    def objection(self, node: str) -> str:
        """What rules the node out, as a predicate."""

    def why_no_room(self, nodes: Sequence[str]) -> str: ...

    def start(self, node: str) -> str:
        """Or says why not, as a predicate."""

    def new_fault(self, started: datetime, soaking_since: datetime | None) -> str:
        """On a canary that has the change, as a phrase."""

    def unproven_canary(self) -> str: ...


@dataclass
class Verdict:
    # What is to be remembered.
    status: RolloutStatus
    # Why the rollout is in its phase. Empty in the phase Rolling.
    why: str = ""
    # Whether no node of the rollout has the labels of a canary.
    has_no_canaries: bool = False
    started: list[str] = field(default_factory=list)
    # The nodes that are to be cordoned while they wait.
    queue: list[str] = field(default_factory=list)
    # As predicates, why these nodes wait.
    waits: dict[str, str] = field(default_factory=dict)
    # Why the others of the present group do.
    full: str = ""
    notes: list[str] = field(default_factory=list)
    again_at: datetime | None = None

    def remember(self, **fields: object) -> None:
        self.status = self.status.model_copy(update=fields)

    def enter(self, phase: Phase, why: str = "") -> None:
        self.why = why
        self.remember(phase=phase)
