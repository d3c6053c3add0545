"""The effect on stored objects of replacing one CRD with another. Objects are read page by page, and not kept."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from gpusteward.lifecycle.crds.defaults import default_changes, lost_defaults
from gpusteward.lifecycle.crds.pruning import Violation, as_read
from gpusteward.lifecycle.crds.schema_changes import (
    CLOSED,
    DEFAULT,
    EMBEDDED,
    REMOVED,
    TYPE,
    SchemaChange,
    SchemaPath,
    reduced,
    schema_changes,
    spelled,
)
from gpusteward.lifecycle.crds.validation import violations
from gpusteward.lifecycle.crds.versions import schema_of, served_versions, storage_version, versions_of, webhook_of
from gpusteward.runtime.kube.objects import Obj, dig, key_of, name_of

LOSES_DATA = "loses data"
TURNS_INVALID = "turns invalid"
UNREACHABLE = "can no longer be read"
UNCHECKED = "could not be checked"

# Every stored object at one served version, in pages.
PagesAt = Callable[[str], Iterable[Sequence[Obj]]]
# Given a schema, one of its rules and some values: whether the rule holds for each, or None.
Ask = Callable[[Obj, str, Sequence[Any]], Sequence[bool | None]]


@dataclass(frozen=True)
class Affected:
    object: str
    effect: str
    fields: list[str]


@dataclass
class CrdChange:
    """One difference between two CRDs, with the objects that it affects."""

    crd: str
    version: str
    path: str
    text: str
    hurt: int = 0
    unchecked: int = 0
    # The first few of the objects that are counted above.
    objects: list[Affected] = field(default_factory=list)
    # The API server refuses the new CRD.
    refused: bool = False

    def note(self, affected: Affected, limit: int) -> None:
        if affected.effect == UNCHECKED:
            self.unchecked += 1
        else:
            self.hurt += 1
        if len(self.objects) < limit:
            self.objects.append(affected)

    @property
    def within_crd(self) -> str:
        """The change without the CRD's name."""
        place = " ".join(filter(None, (self.version, self.path)))
        return f"{place}: {self.text}" if place else self.text

    def __str__(self) -> str:
        return f"{' '.join(filter(None, (self.crd, self.version, self.path)))}: {self.text}"


def impact(old: Obj, new: Obj, pages_at: PagesAt, ask: Ask, limit: int) -> list[CrdChange]:
    """Every change from `old` to `new` that could affect objects. Objects are read only if there is one."""
    affecting_all = [
        (CrdChange(name_of(old), version, "", text), effect)
        for effect, find in ((UNREACHABLE, _fatal_changes), (UNCHECKED, _conversion_changes))
        for version, text in find(old, new)
    ]
    served = served_versions(old)
    if affecting_all and served:
        for obj in chain.from_iterable(pages_at(served[0])):
            for change, effect in affecting_all:
                change.note(Affected(key_of(obj), effect, []), limit)
    changes = [change for change, _ in affecting_all]
    changes += [CrdChange(name_of(old), version, "", text) for version, text in _client_warnings(old, new)]
    for read_as, kept_as in _version_pairs(old, new):
        label = read_as if read_as == kept_as else f"{read_as} -> {kept_as}"
        comparison = _Comparison(old, label, schema_of(old, read_as), schema_of(new, kept_as))
        before, after = (reduced(s, lambda key, _: key != "description") for s in (comparison.old, comparison.new))
        if before != after or dig(old, "spec", "preserveUnknownFields"):
            # With no conversion, the server gives a version that is not served the same fields as any other.
            for page in pages_at(read_as if read_as in served else served[0]) if served else ():
                comparison.examine(page, ask, limit)
            changes += comparison.changes.values()
    return changes


class _Comparison:
    def __init__(self, crd: Obj, version: str, old: Obj, new: Obj) -> None:
        self.old, self.new = old, new
        self._crd, self._version = crd, version
        self.changes: dict[tuple[SchemaPath, str], CrdChange] = {}
        for change in (*schema_changes(old, new), *default_changes(old, new)):
            self._add(change)
        self._defaults = {path for path, rule in self.changes if rule == DEFAULT}

    def examine(self, page: Sequence[Obj], ask: Ask, limit: int) -> None:
        findings = [self._findings_of(obj) for obj in page]
        questions = defaultdict(list)
        for finding in chain.from_iterable(findings):
            if finding.for_server:
                questions[finding.place.schema, finding.rule].append((id(finding), *finding.for_server))
        holds: dict[int, bool | None] = {}
        for (_, rule), asked in questions.items():
            ids, schemas, values = zip(*asked, strict=True)
            holds.update(zip(ids, ask(schemas[0], rule, values), strict=True))
        for obj, found in zip(page, findings, strict=True):
            answered = ((finding, holds.get(id(finding))) for finding in found)
            self._record(obj, [f if ok is None else replace(f, for_server=None) for f, ok in answered if not ok], limit)

    def _findings_of(self, obj: Obj) -> list[Violation]:
        after, findings = as_read(obj, self.new)
        findings += lost_defaults(obj, self._crd, self.old, self._defaults)
        if broken := list(violations(after, self.new | {EMBEDDED: True})):
            # An object that is already invalid is not counted against this change.
            known = {(finding.place.field, finding.rule): finding for finding in violations(obj, self.old)}
            findings += [f for f in broken if self._is_new(f, known.get((f.place.field, f.rule)))]
        return findings

    def _record(self, obj: Obj, findings: Sequence[Violation], limit: int) -> None:
        by_change = defaultdict(list)
        for finding in findings:
            by_change[self._cause_of(finding)].append(finding)
        for cause, found in by_change.items():
            found = [finding for finding in found if finding.is_certain] or found
            effect = LOSES_DATA if found[0].is_loss else TURNS_INVALID if found[0].is_certain else UNCHECKED
            self.changes[cause].note(Affected(key_of(obj), effect, [spelled(f.place.field) for f in found]), limit)

    def _is_new(self, finding: Violation, before: Violation | None) -> bool:
        if before is None:
            return True
        return not before.is_certain and (finding.is_certain or (finding.place.schema, finding.rule) in self.changes)

    def _cause_of(self, finding: Violation) -> tuple[SchemaPath, str]:
        path = finding.place.schema
        wider = (TYPE, CLOSED) if finding.is_loss else (TYPE,)
        above = [(path[:length], rule) for length in range(len(path), -1, -1) for rule in wider]
        for candidate in [(path, finding.rule), *above]:
            if candidate in self.changes:
                return candidate
        # The old schema had no such field to compare with: it kept unknown ones, or the field has a new default.
        if finding.rule == REMOVED:
            return self._add(SchemaChange(path[:-1], CLOSED, "fields that the schema does not name are no longer kept"))
        return self._add(SchemaChange(path, finding.rule, f"the field is newly validated ({finding.rule})"))

    def _add(self, change: SchemaChange) -> tuple[SchemaPath, str]:
        self.changes[change.path, change.rule] = CrdChange(
            name_of(self._crd), self._version, spelled(change.path), change.text
        )
        return change.path, change.rule


def _fatal_changes(old: Obj, new: Obj) -> Iterator[tuple[str, str]]:
    """Changes that make every object unreadable. The API server refuses most of them even if no object exists."""
    for what, path in (("scope", ("scope",)), ("kind", ("names", "kind"))):
        before, after = (dig(crd["spec"], *path) for crd in (old, new))
        if before != after:
            yield "", f"the {what} changes from {before} to {after}, which needs the CRD to be deleted and recreated"
    for version in dig(old, "status", "storedVersions", default=[]):
        if version not in versions_of(new):
            advice = f"run `gpusteward crds migrate-storage {name_of(old)}`"
            if version == storage_version(old):
                advice = f"upgrade to a CRD that has both and stores the new one, then {advice}"
            yield version, f"a stored version is removed; first {advice}"
    if not any(version.get("served") for version in versions_of(new).values()):
        yield "", "no version is served any longer"


def _client_warnings(old: Obj, new: Obj) -> Iterator[tuple[str, str]]:
    """Changes that break clients, and hurt no stored object."""
    stored = dig(old, "status", "storedVersions", default=[])
    for name, version in versions_of(old).items():
        successor = versions_of(new).get(name)
        if version.get("served") and not dig(successor, "served") and (successor or name not in stored):
            yield name, "the version is no longer served, so clients that use it will fail"
        for subresource in version.get("subresources") or ():
            if successor and dig(successor, "subresources", subresource) is None:
                yield name, f"the {subresource} subresource is removed, so clients that use it will fail"


def _conversion_changes(old: Obj, new: Obj) -> Iterator[tuple[str, str]]:
    """Changes that cannot be checked: we cannot predict a webhook, nor see in which version an object is stored."""
    if len(versions_of(new)) == 1:
        return
    if webhook_of(old) and not webhook_of(new):
        yield "", "the conversion webhook is removed, so objects will be read as they were stored"
    elif webhook_of(old) != webhook_of(new):
        yield "", "the conversion webhook is new or has moved, and objects may be unreadable until it answers"
    elif webhook_of(new) and storage_version(new) not in versions_of(old):
        yield storage_version(new), "a webhook will convert objects to this new storage version"


def _version_pairs(old: Obj, new: Obj) -> list[tuple[str, str]]:
    """Pairs of a version that objects have now and a version whose new schema they will have to fit."""
    before, after = versions_of(old), versions_of(new)
    stored = dig(old, "status", "storedVersions", default=[])
    pairs = [
        (name, name)
        for name in before
        if name in after
        and (before[name].get("served") or not webhook_of(old))
        and ((before[name].get("served") and after[name].get("served")) or name in stored)
    ]
    # With no webhook, the next write only renames an object's version, and prunes it by that version's schema.
    if not webhook_of(new):
        converted = [name for name in stored if webhook_of(old) and dig(before, name, "served")]
        pairs += [
            (name, storage_version(new)) for name in sorted({storage_version(old), *converted} - {storage_version(new)})
        ]
    return pairs
