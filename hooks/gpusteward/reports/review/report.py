"""Compares two renderings object by object."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gpusteward.disruption.rollout.forecast import Forecast
from gpusteward.fleet.retention import is_forced
from gpusteward.reports.review import driver_risks as drivers
from gpusteward.reports.review.disruptions import Disruption
from gpusteward.reports.review.edits import Edit, edits
from gpusteward.reports.review.masking.mask import Mask, without_markers
from gpusteward.reports.review.object_risks import risks_of_granting, risks_of_upgrading
from gpusteward.reports.review.rendering import Rendering, address, is_ours
from gpusteward.reports.review.risk import Danger, Risk, listing, risk
from gpusteward.reports.review.spec_risks import changed_defaults, is_more, spec_risks
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.quantities import is_same_amount

ADDED, REMOVED, CHANGED = "added", "removed", "changed"


@dataclass(frozen=True)
class Change:
    ref: Ref
    action: str
    edits: tuple[Edit, ...] = ()


@dataclass(frozen=True)
class Report:
    risks: Sequence[Risk] = ()
    changes: Sequence[Change] = ()
    nodes: Sequence[Disruption] = ()
    rollouts: Sequence[Forecast] = ()
    # For a report on several test cases: the names of the cases that show each risk or change.
    cases: dict[Risk | Change, Sequence[str]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.risks or self.changes or self.nodes)


def compare(old: Rendering, new: Rendering, *, is_upgrade: bool = True, is_live: bool = False) -> Report:
    """The risks and the changes between two sides.

    Without `is_upgrade`, no cluster has the old side, so only the rights that the new side gains are risks. With
    `is_live`, the operands are the controller's own decisions for a cluster, not examples.

    It compares masked copies, so that no risk and no edit can quote a secret.
    """
    unmasked, mask = (old, new), Mask(old.content, new.content)
    old, new = old.rewritten(mask.data), new.rewritten(mask.data)
    before, after = _comparable(old), _comparable(new)
    risks, changes = list(_release_risks(old, new)), []
    limits = old.settings.max_unavailable, new.settings.max_unavailable
    if limits[0] and limits[0] != limits[1] and (not limits[1] or is_more(*limits)):
        risks.append(
            risk(Danger.LIMIT, "maintenance.maxUnavailable", "goes from {} to {}", limits[0], limits[1] or "none")
        )
    for key in sorted(before | after):
        was, now = before.get(key), after.get(key)
        found = edits(was, now) if was and now else ()
        if was and now and not found:
            continue
        changes.append(
            Change(Ref.of(now or before[key]), CHANGED if found else ADDED if now else REMOVED, tuple(found))
        )
        was = _with_amounts_of(now, was)
        if is_ours(now or before[key]):
            risks += _resource_risks(key, old, new, is_live)
            continue
        risks += risks_of_granting(key, was, now) if now else ()
        of_upgrading = list(risks_of_upgrading(key, was, now)) if was and is_upgrade else []
        if now and drivers.is_driver(now) and (owner := drivers.owner_of(now, new)) and is_upgrade:
            is_asked_for = is_live or drivers.is_asked_for(*unmasked, now)
            risks += drivers.driver_risks(owner, new.specs.get(address(owner), {}), was, now, is_asked_for)
            of_upgrading = [found for found in of_upgrading if found.danger is not Danger.RESTART]
        risks += of_upgrading
    return Report(ranked(list(map(_risk_without_markers, risks))), list(map(_change_without_markers, changes)))


def _risk_without_markers(found: Risk) -> Risk:
    return replace(found, subject=without_markers(found.subject), facts=tuple(map(without_markers, found.facts)))


def _change_without_markers(change: Change) -> Change:
    plain = (Edit(without_markers(edit.path), tuple(map(without_markers, edit.lines))) for edit in change.edits)
    return Change(replace(change.ref, name=without_markers(change.ref.name)), change.action, tuple(plain))


def ranked(risks: Sequence[Risk]) -> list[Risk]:
    return sorted(dict.fromkeys(risks), key=lambda found: found.danger.rank)


def _comparable(rendering: Rendering) -> dict[str, Obj]:
    """The objects with the defaults of our resources filled in, so that spelling out a default is no change."""
    objects = rendering.objects
    for resource in rendering.resources:
        spec: Obj = rendering.specs.get(address(resource)) or resource["spec"]
        for path in drivers.left_to_defaults(resource):
            unnamed: Any = f"{dig(spec, *path.split('.'))}, or the earlier default that a cluster runs"
            for step in reversed(path.split(".")):
                unnamed = {step: unnamed}
            spec = merged(spec, unnamed)
        unordered = spec.keys() & {"approvals", "nodeConditions", "maintenanceWindows"}
        spec = spec | {key: sorted(spec[key], key=lambda item: json.dumps(item, sort_keys=True)) for key in unordered}
        objects[address(resource)] = resource | {"spec": spec}
    return objects


def _with_amounts_of(new: Any, old: Any, field: str = "") -> Any:
    """`old` with equal quantities spelt as in `new`, since 4000m instead of 4 restarts nothing on a cluster."""
    if isinstance(old, dict) and isinstance(new, dict):
        if field in ("requests", "limits"):
            return {key: new[key] if is_same_amount(amount, new.get(key)) else amount for key, amount in old.items()}
        return {key: _with_amounts_of(new.get(key), value, key) for key, value in old.items()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [_with_amounts_of(*pair) for pair in zip(new, old, strict=True)]
    return old


def _resource_risks(key: str, old: Rendering, new: Rendering, is_live: bool) -> Iterator[Risk]:
    was, now = old.given.get(key), new.given.get(key)
    before, after = old.specs.get(key), new.specs.get(key)
    if now is None or after is not None:
        yield from spec_risks(key, (now or old.given[key])["kind"], before, after)
    if now and is_forced(now) and not (was and is_forced(was)):
        yield risk(Danger.SAFEGUARD, key, "is marked to have its driver and plugins removed from under running jobs")
    if was and now and before is not None and after is not None:
        yield from changed_defaults(key, (before, after), (was["spec"], now["spec"]))
        yield from () if is_live else drivers.pinning_risks(was, now, after)


def _release_risks(old: Rendering, new: Rendering) -> Iterator[Risk]:
    if old.fingerprints and new.fingerprints and old.fingerprints != new.fingerprints:
        text = "was not written over a copy of the other, so a hidden value may show as changed though it is not"
        yield risk(Danger.UNSEEN, "One snapshot", text)
    for chart in sorted(old.declarations.keys() & new.declarations.keys()):
        was, now, subject = old.declarations[chart], new.declarations[chart], f"Release of {chart}"
        if was.identity and now.identity and was.identity != now.identity:
            yield risk(
                Danger.REMOVAL, subject, "goes from {} to {}, so Flux uninstalls it first", was.identity, now.identity
            )
        if was.version != now.version and _charts_in(old) == _charts_in(new):
            text = "goes from version {} to {}, but one version rendered both sides; compare a snapshot made by each"
            yield risk(Danger.UNSEEN, subject, text, was.version or "none", now.version or "none")
        yield from listing(
            Danger.UNSEEN, subject, "gains or loses values that were not read:", sorted({*was.unread} ^ {*now.unread})
        )


def _charts_in(rendering: Rendering) -> set[str]:
    return {dig(obj, "metadata", "labels", "helm.sh/chart", default="") for obj in rendering.given.values()}
