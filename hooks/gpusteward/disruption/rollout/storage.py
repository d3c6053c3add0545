"""Keeps a rollout's record through a restore, a recreated resource and a lost ledger.

The record is an entry of the ledger, which outlives the resource. While a candidate is on trial, an annotation of the
resource has a copy, which a restore keeps. With neither, the record is rebuilt from the resource's status.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from gpusteward.disruption.global_pause import PAUSED
from gpusteward.disruption.ledger import FULL_BYTES_FOR_SLOTS, Ledger, ledger_source
from gpusteward.disruption.node_status import RETRY
from gpusteward.disruption.rollout.revisions import Revision, RolloutRecord, Trial
from gpusteward.disruption.rollout.state import rollout_condition
from gpusteward.fleet.records import digest
from gpusteward.runtime.engine.actions import Action, Patch, Require
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, kind_and_name, pick, uid_of
from gpusteward_render.api.rollout import RolloutStatus
from gpusteward_render.errors import InputError

ROLLOUTS = "rollout"
# Annotations: the copy of the record, and the version that may go past its canaries.
COPY, PROMOTED = "gpusteward.dev/rollout", "gpusteward.dev/promoted"
# All annotations of an object share 256 KiB.
_MAX_COPY_BYTES = 64_000


class StoredRollout:
    """One resource's record during one decision. Change `record`, and then call `save`."""

    def __init__(self, ledger: Ledger, resource: Obj) -> None:
        self.ledger, self._resource, self._holder = ledger, resource, kind_and_name(resource)
        self._id = _id_of(self._holder)
        copy, copy_damage = _copy_on(resource)
        self._read = ledger.get(ROLLOUTS, self._id, RolloutRecord) or copy
        self.record = self._read or RolloutRecord(holder=self._holder)
        # A copy has no UID, and is read only after a restore.
        if self.is_inherited or (self._read and not self.record.uid):
            changing = {uid: node.but(is_inherited=True) for uid, node in self.record.changing.items()}
            self.record = self.record.but(changing=changing)
        # If set, the record serves this decision only.
        self.is_read_only = False
        # Why nothing may start, if the record is beyond repair.
        self.damage = "" if self._read else ledger.damage.pop(f"{ROLLOUTS}.{self._id}", copy_damage)

    @property
    def is_new(self) -> bool:
        return self._read is None

    @property
    def is_inherited(self) -> bool:
        """Whether the record is that of an earlier resource of this name."""
        return bool(self.record.uid) and self.record.uid != uid_of(self._resource)

    @property
    def annotations(self) -> dict[str, str]:
        """The controlling annotations in force. A recreated resource has those of its predecessor too."""
        own = pick(annotations_of(self._resource), PAUSED, RETRY)
        return (self.record.annotations if self.is_inherited else {}) | own

    def want(self, revision: Revision, now: datetime) -> None:
        if self.is_new:
            self.record = _with_status(self.record.wanting(revision, now), revision, self._resource)
        else:
            self.record = self.record.wanting(revision, now, annotations_of(self._resource).get(PROMOTED, ""))

    def save(self) -> None:
        if self.is_read_only or self.damage or self.ledger.size > FULL_BYTES_FOR_SLOTS:
            return
        record, annotations = self.record, self.annotations
        if annotations.get(RETRY, "") not in ("", record.annotations.get(RETRY)):
            record = record.but(changing={uid: node for uid, node in record.changing.items() if not node.is_lost})
        uid = record.uid if self._inherited_annotations() else uid_of(self._resource)
        self.record = record.but(uid=uid, annotations=annotations, gone_since=None)
        self.ledger.put(ROLLOUTS, self._id, self.record, f"record the rollout of {self._holder}")

    def preconditions(self) -> list[Action]:
        """These go before the write of the ledger. A stale spec must not replace a later revision and its halt."""
        if self.is_read_only:
            return []
        if inherited := self._inherited_annotations():
            why = "an earlier resource of its name had them, and nobody has removed them"
            return [Patch(self._resource, why, {"metadata": {"annotations": inherited}})]
        is_new_revision = self._read and _candidate_id(self._read) != _candidate_id(self.record)
        return [Require(self._resource, "its spec has not changed")] if is_new_revision else []

    def copying(self) -> list[Action]:
        """Brings the annotation in line with the record. It leaves out what changes with each node."""
        record = self.record
        has_much_to_lose = record.stable or record.trial.halted_by or record.notes.get("edited")
        failures = {uid: node for uid, node in record.changing.items() if node.is_lost or node.has_failed}
        text = record.but(changing=failures, uid="").stored()
        is_needed = record.lost or (record.candidate and has_much_to_lose)
        copy = text if is_needed and len(text) < _MAX_COPY_BYTES else None
        if self.is_read_only or self.damage or annotations_of(self._resource).get(COPY) == copy:
            return []
        why = "keep a copy of its rollout's record" if copy else "its rollout is over"
        return [Patch(self._resource, why, {"metadata": {"annotations": {COPY: copy}}})]

    def _inherited_annotations(self) -> dict[str, str]:
        return {key: value for key, value in self.annotations.items() if key not in annotations_of(self._resource)}


def _copy_on(resource: Obj) -> tuple[RolloutRecord | None, str]:
    """The copy of the resource's record, or why it cannot be read. A resource under another name has none."""
    try:
        copy = RolloutRecord.read(text) if (text := annotations_of(resource).get(COPY)) else None
    except InputError as error:
        return None, f"its annotation {COPY} is damaged ({error})"
    return copy if copy and copy.holder == kind_and_name(resource) else None, ""


def _with_status(record: RolloutRecord, revision: Revision, resource: Obj) -> RolloutRecord:
    if not (stored := dig(resource, "status", "rollout")):
        return record
    status = RolloutStatus.from_stored({"version": "", "phase": "Rolling"} | stored, "status.rollout")
    if status.stable_revision == revision.digest:
        return (
            record.but(candidate=revision.but(id=status.version)).settled()
            if status.revision == revision.digest
            else record.settled()
        )
    if stable := status.stable_revision:
        record = record.but(stable=Revision(digest=stable, id=stable, name=status.stable_version_name or ""))
    # Up to 0.2.0 the status had no revision, and its version was a digest of the spec as it was typed.
    is_older = status.revision is None
    is_current = rollout_condition(resource).get("observedGeneration") == resource["metadata"].get("generation")
    if status.revision != revision.digest and not (is_older and (is_current or status.version == revision.id)):
        return record.but(trial=record.trial.but(halted_by=status.halted_by)) if is_older else record
    trial = Trial(
        started_at=status.started_at or record.trial.started_at,
        soaking_since=status.soaking_since,
        halted_by=status.halted_by,
        promoted=bool(status.promoted),
    )
    return record.but(candidate=revision.but(id=status.version), trial=trial)


def record_for(view: View, namespace: str, holder: str) -> RolloutRecord | None:
    """For a controller that only reads the record. Of all changes to the ledger, only a new revision wakes it."""
    watch_revisions(view, namespace)
    with suppress(InputError):
        return Ledger(view.without_waking(), namespace).get(ROLLOUTS, _id_of(holder), RolloutRecord)
    return None


def watch_revisions(view: View, namespace: str) -> None:
    view.groups(ledger_source(namespace), _revisions_in)


def _revisions_in(ledger: Obj) -> Iterator[str]:
    for key, text in dig(ledger, "data", default={}).items():
        if key.startswith(f"{ROLLOUTS}."):
            with suppress(InputError):
                record = RolloutRecord.read(text)
                stable, trial = record.stable and record.stable.id, record.trial
                yield digest(key, record.uid, stable, _candidate_id(record), trial.has_passed, trial.is_held)


def _candidate_id(record: RolloutRecord) -> str:
    return record.candidate.id if record.candidate else ""


def _id_of(holder: str) -> str:
    # A key of a ConfigMap is no longer than a name.
    return digest(holder)
