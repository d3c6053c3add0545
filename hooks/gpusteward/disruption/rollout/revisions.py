"""A rollout's stable revision and its candidate, and how one becomes the other. `storage` keeps them."""

from datetime import datetime
from typing import Self

from pydantic import AwareDatetime

from gpusteward.disruption.ledger import Expiring
from gpusteward.fleet.records import Record, digest
from gpusteward.runtime.kube.objects import Obj, format_time


class Revision(Record):
    # Of what a node gets. Two revisions are the same if their digests are.
    digest: str
    # Users know it as the rollout's version, and a promotion names it. A revision keeps the ID that it first had.
    id: str
    # For people, such as `595.91.07`.
    name: str = ""
    # What the controller needs to give this revision to a new node after the spec has moved on.
    work: Obj = {}


class ChangingNode(Record):
    """A node that is in the middle of a change, or on which the change has failed."""

    name: str
    revision: str
    is_canary: bool = False
    has_failed: bool = False
    # Whether the resource has been recreated since.
    is_inherited: bool = False
    # Once nothing else shows the failure: what has become of the node.
    lost_as: str = ""
    lost_at: AwareDatetime | None = None

    @property
    def is_lost(self) -> bool:
        return bool(self.lost_as)

    @property
    def label(self) -> str:
        """No node can have this name."""
        return f"{self.name} ({self.lost_as})"


class Trial(Record):
    """How the candidate has fared."""

    started_at: str | None = None
    soaking_since: str | None = None
    halted_by: str | None = None
    promoted: bool = False
    # Whether it works on at least one node.
    has_succeeded: bool = False
    # Whether it is promoted or, with no canary, has succeeded.
    has_passed: bool = False
    # Whether the rollout is paused, or a node has failed.
    is_held: bool = False

    @property
    def is_open(self) -> bool:
        """Whether new nodes get the candidate."""
        return self.has_passed and not self.is_held


class RolloutRecord(Expiring):
    holder: str
    # Of the resource that last had this record.
    uid: str = ""
    stable: Revision | None = None
    candidate: Revision | None = None
    trial: Trial = Trial()
    # Whether the spec has gone back to the stable revision, and nodes that had left it may remain.
    is_returning: bool = False
    # By UID. A deleted Node takes its marks with it, so only this shows that the node was lost.
    changing: dict[str, ChangingNode] = {}
    # The annotations by which a person controls the rollout. A recreated resource gets them back.
    annotations: dict[str, str] = {}
    # The controller's own state.
    notes: Obj = {}

    @property
    def wanted(self) -> Revision | None:
        return self.candidate or self.stable

    @property
    def for_new_nodes(self) -> Revision | None:
        """The stable revision, while new nodes get that and not the candidate."""
        is_untried = self.candidate and not self.trial.is_open
        return self.stable if is_untried and self.stable and self.stable.work else None

    @property
    def lost(self) -> list[ChangingNode]:
        return [node for node in self.changing.values() if node.is_lost]

    def wanting(self, revision: Revision, now: datetime, promoted: str = "") -> Self:
        """The record once the spec asks for this revision. A promotion that was given earlier does not cover it."""
        if self.candidate and self.candidate.digest == revision.digest:
            return self.but(candidate=revision.but(id=self.candidate.id))
        stable = revision.but(id=self.stable.id) if self.stable and self.stable.digest == revision.digest else None
        if stable and not self.candidate:
            return self.but(stable=stable)
        alive = {uid: node for uid, node in self.changing.items() if not node.is_lost}
        changed = self.but(trial=Trial(started_at=format_time(now)), changing=alive)
        if stable:
            return changed.but(stable=stable, candidate=None, is_returning=True)
        taken = [promoted, *(known.id for known in (self.stable, self.candidate) if known)]
        id = digest(revision.digest, taken) if revision.id in taken else revision.id
        return changed.but(candidate=revision.but(id=id), is_returning=False)

    def settled(self) -> Self:
        """The record once every node has the wanted revision."""
        trial = Trial(started_at=self.trial.started_at)
        return self.but(stable=self.wanted, candidate=None, trial=trial, is_returning=False, changing={})
