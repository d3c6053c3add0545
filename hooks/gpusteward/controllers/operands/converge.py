"""Brings the operands of the active resource in line with its spec, and reports its status."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache, partial

from gpusteward.controllers.operands import stable_driver
from gpusteward.controllers.operands.changes import OperandChanges, apply_wanted, describe_taken, is_workload
from gpusteward.controllers.operands.driver_revisions import DriverRevisions, stable_build
from gpusteward.controllers.operands.mig_manager import STUCK_REASON, paused_nodes
from gpusteward.controllers.operands.owned import (
    OperandSet,
    address_of,
    component_of,
    hand_to,
    is_main_driver,
    was_orphaned,
)
from gpusteward.controllers.operands.prerequisites import (
    NO_DRA_API,
    SiteProblem,
    SiteSurvey,
    note_missing_config_maps,
    survey,
)
from gpusteward.controllers.operands.release_changes import ReleaseChanges
from gpusteward.controllers.operands.removal import CLAIMS_HELD, Removal, remove
from gpusteward.controllers.operands.render_inputs import (
    default_versions,
    version_field,
    versions_in_use,
    with_versions,
)
from gpusteward.controllers.operands.report import (
    APPLIED,
    CURRENT,
    PREREQUISITES,
    READY,
    ROLLED_OUT,
    SUPPORTED,
    OperandReport,
)
from gpusteward.controllers.operands.rollout import GRACE, PodCounts, count_pods, why_lagging
from gpusteward.fleet.retention import is_forced
from gpusteward.runtime.engine.actions import Action, Require
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import NewCondition
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CONFIG_MAP, Ref
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, labels_of, name_of, parse_time
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.kinds.clusterpolicy import ClusterPolicySpec
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks
from gpusteward_render.operands.site import Site
from gpusteward_render.operands.stacks import SPECS, Spec, driver_build, manifests

_REFUSED = "ApplyRefused"
_RETRY_AFTER_REFUSAL = timedelta(seconds=10)


@dataclass(frozen=True)
class _Progress:
    condition: NewCondition
    # When a pod may have been stuck for long enough to be named.
    look_again_at: datetime | None = None
    probe_failures: Mapping[str, str] = field(default_factory=dict)


def converge(settings: Settings, view: View, owners: Sequence[Obj], operand_set: OperandSet, now: datetime) -> Decision:
    """`owners` begins with the active resource. The others stand by."""
    owner, live = owners[0], operand_set.read(view)
    subject = f"{owner['kind']} {name_of(owner)}"

    def render(stored: Obj, site: Site) -> list[Obj]:
        return _manifests(owner["kind"], operand_set.pool, json.dumps(stored, sort_keys=True), site)

    try:
        spec = _spec(owner["kind"], json.dumps(owner.get("spec"), sort_keys=True))
        found = survey(view, owner, spec, operand_set, live)
        versions = versions_in_use(driver_build(spec), live, stable_build(view, settings.namespace, owner))
        release_changes = ReleaseChanges(
            settings, view, owner, with_versions(owner, versions), versions, found.site, render
        )
        rendered = render(release_changes.spec, found.site)
    except InputError as error:
        report = OperandReport.halted("notReady", "InvalidSpec", f"{error}; the operands stay as they are")
        return Decision(report.write(owner, now), errors=[f"{subject}: {error}"], readings=report.readings(owner))

    note_missing_config_maps(found, view, spec, rendered)
    wanted = release_changes.adjust([obj for obj in rendered if component_of(obj) not in found.frozen], live)
    recording, kept_config = list[Action](), set[str]()
    if driver_build(spec) and marks.DRIVER not in found.frozen:
        revisions = DriverRevisions(view, owner, operand_set, found.site, release_changes.spec)
        record, recording = revisions.record(settings.namespace, live, now)
        wanted, kept_config = (
            stable_driver.with_stable_drivers(revisions, wanted, record),
            stable_driver.config_maps_of_stable(revisions, record),
        )
        recording += stable_driver.gating(revisions, wanted, live, record)
    current = _current(owner, versions, default_versions(driver_build(spec)), release_changes.notices)
    kept = (obj for obj in live if obj["kind"] == CONFIG_MAP.name and name_of(obj) in kept_config)
    addresses = set(map(address_of, (*wanted, *kept)))
    unwanted = [obj for obj in live if address_of(obj) not in addresses and component_of(obj) not in found.frozen]
    staying = [obj for obj in live if address_of(obj) in addresses or component_of(obj) in found.frozen]
    unwanted = [obj for obj in unwanted if not (found.frozen and component_of(obj) == marks.OWNER_LINK)]
    changes = apply_wanted(view, operand_set, wanted, live, owners)
    removal = remove(
        view,
        operand_set.namespace,
        unwanted,
        "the spec no longer asks for it",
        is_forced=is_forced(owner),
        leaving_pods_of=_replaced_node_by_node(spec, unwanted),
    )

    workloads = list(filter(is_workload, staying))
    counts = count_pods(workloads, _changing(owner, changes, workloads))
    ready = _ready(found, changes)
    progress = _progress(view, owner, found, counts, workloads, removal, now)
    report = _report(found, ready, progress, counts, current)

    def report_refusal(message: str) -> list[Action]:
        return _report(found, NewCondition(READY, False, _REFUSED, message), progress, counts, current).write(
            owner, now
        )

    # A refusal is known only once the actions are performed, so the next decision reports and retries it.
    before = condition_of(owner, READY) or {}
    refusal = before["message"] if changes.applies and before.get("reason") == _REFUSED else None
    held_back = [f"{subject}: {why}" for why in (removal.waiting, *(condition.message for condition in current)) if why]
    # After `--cascade=orphan`, our cache may show the orphaned operands before it shows the owner's deletion.
    check = [Require(owner, "it is not being deleted")] if any(map(was_orphaned, live)) else []
    return Decision(
        actions=[
            *check,
            *recording,
            *(action for obj in staying for action in hand_to(obj, owners)),
            *_reporting_refusal(changes.applies, report_refusal),
            *removal.actions,
            *release_changes.actions,
            *report.write(owner, now),
        ],
        again_at=now + _RETRY_AFTER_REFUSAL if refusal else progress.look_again_at,
        errors=[f"{subject}: {message}" for message in (refusal, None if ready.is_true else ready.message) if message],
        warnings=[*(f"{subject}: {finding.message}" for finding in (*found.missing, *found.unsupported)), *held_back],
        held_back=held_back,
        readings=report.readings(owner),
    )


@lru_cache(64)
def _spec(kind: str, stored: str) -> Spec:
    return SPECS[kind].from_stored(json.loads(stored))


@lru_cache(64)
def _manifests(kind: str, pool: str, stored: str, site: Site) -> list[Obj]:
    return manifests(pool, _spec(kind, stored), site)


def _replaced_node_by_node(spec: Spec, unwanted: Sequence[Obj]) -> list[str]:
    """The components whose pods outlive their DaemonSet, because a driver upgrade will replace them node by node."""
    is_handed_to_pools = (
        isinstance(spec, ClusterPolicySpec) and spec.driver.enabled and spec.driver.use_nvidia_driver_crd
    )
    build = driver_build(spec)
    were_precompiled = (
        marks.KERNEL in labels_of(obj) for obj in unwanted if marks.OS_ID in labels_of(obj) and is_main_driver(obj)
    )
    switches_precompiled = build and any(was != build.driver.use_precompiled for was in were_precompiled)
    return [marks.DRIVER] if is_handed_to_pools or switches_precompiled else []


def _changing(owner: Obj, changes: OperandChanges, workloads: Sequence[Obj]) -> set[str]:
    """The components whose pod counts are out of date, because their workload is about to be created or changed."""
    # Not every apply counts: if an admission webhook alters our fields, there is an apply on every pass.
    is_new_spec = dig(owner, "status", "observedGeneration") != owner["metadata"].get("generation")
    existing = set(map(address_of, workloads))
    targets = (action.target for action in changes.applies if is_workload(action.target))
    return {component_of(obj) for obj in targets if is_new_spec or address_of(obj) not in existing}


def _reporting_refusal(applies: Sequence[Action], report: Callable[[str], list[Action]]) -> list[Action]:
    """If an apply is refused, the others are still made, nothing is pruned, and the status names the first refusal."""

    def after_refusal(position: int, error: ApiError) -> list[Action]:
        if error.is_transient:
            raise error
        rest = (replace(action, if_refused=lambda _: (), independent=True) for action in applies[position + 1 :])
        return [*rest, *report(f"the API server refused {Ref.of(applies[position].target)}: {error.message}")]

    return [replace(action, if_refused=partial(after_refusal, position)) for position, action in enumerate(applies)]


def _current(
    owner: Obj, in_use: dict[str, str], defaults: dict[str, str], notices: Sequence[str]
) -> list[NewCondition]:
    """The condition Current, if this release has a newer default or template that is not deployed yet."""
    newer = [
        f"the {part} stays at {in_use[part]} until you set {version_field(owner, part)}; this release has the newer "
        f"default {default}"
        for part, default in defaults.items()
        if in_use[part] != default
    ]
    message = ". ".join(dict.fromkeys((*newer, *notices)))
    return [NewCondition(CURRENT, False, "NewerDefault", message)] if message else []


def _ready(found: SiteSurvey, changes: OperandChanges) -> NewCondition:
    if changes.taken:
        return NewCondition(READY, False, "NameTaken", describe_taken(changes.taken))
    if found.missing and found.missing[0].reason == NO_DRA_API:
        return NewCondition(READY, False, NO_DRA_API, found.missing[0].message)
    return APPLIED


def _progress(
    view: View,
    owner: Obj,
    found: SiteSurvey,
    counts: Sequence[PodCounts],
    workloads: Sequence[Obj],
    removal: Removal,
    now: datetime,
) -> _Progress:
    if removal.waiting:
        return _Progress(NewCondition(ROLLED_OUT, False, removal.reason, removal.waiting))
    if found.missing:
        return _Progress(_condition(ROLLED_OUT, found.missing))
    if found.waiting:
        return _Progress(NewCondition(ROLLED_OUT, False, CLAIMS_HELD, found.waiting))
    paused = paused_nodes(view) if owner["kind"] == CLUSTER_POLICY.name else None
    if paused and (paused.reason == STUCK_REASON or all(count.is_done for count in counts)):
        return _Progress(paused)
    if found.unmigrated_nodes and all(count.is_done for count in counts):
        return _Progress(
            NewCondition(ROLLED_OUT, False, "Migrating", f"NVIDIA's pods still serve {found.unmigrated_nodes}.")
        )
    if not (lagging := [count for count in counts if not count.is_done]):
        if any(count.desired for count in counts):
            return _Progress(NewCondition(ROLLED_OUT, True, "PodsReady", "Every pod is current and ready."))
        return _Progress(NewCondition(ROLLED_OUT, True, "NoGPUNodes", "No node needs a pod from it."))
    summary = "; ".join(map(str, lagging))
    if all(count.is_current and count.ready >= count.desired for count in lagging):
        return _Progress(NewCondition(ROLLED_OUT, False, "PodsOutdated", summary))
    before = condition_of(owner, ROLLED_OUT) or {}
    since = parse_time(before["lastTransitionTime"]) if before.get("status") == "False" else now
    if now < since + GRACE:
        return _Progress(NewCondition(ROLLED_OUT, False, "PodsNotReady", summary), since + GRACE)
    lag = why_lagging(view, workloads, now, dig(owner, "status", "probeFailures"))
    message = f"{summary}. {lag.cause}" if lag.cause else summary
    return _Progress(NewCondition(ROLLED_OUT, False, "PodsNotReady", message), now + GRACE, lag.probe_failures)


def _condition(condition_type: str, findings: Sequence[SiteProblem]) -> NewCondition:
    return NewCondition(condition_type, False, findings[0].reason, ". ".join(finding.message for finding in findings))


def _report(
    found: SiteSurvey,
    ready: NewCondition,
    progress: _Progress,
    counts: Sequence[PodCounts],
    current: Sequence[NewCondition],
) -> OperandReport:
    rolled_out = progress.condition
    met = NewCondition(PREREQUISITES, True, "Met", "; ".join(found.remarks) or "Nothing is missing.")
    supported = NewCondition(SUPPORTED, True, "InScope", "We deploy all that the spec asks for.")
    conditions = [
        ready,
        rolled_out if ready.is_true else replace(ready, type=ROLLED_OUT),
        _condition(PREREQUISITES, found.missing) if found.missing else met,
        _condition(SUPPORTED, found.unsupported) if found.unsupported else supported,
        *current,
    ]
    more: Obj = {"namespace": found.site.namespace, "probeFailures": progress.probe_failures or None}
    if found.runtime:
        more["containerRuntime"] = {"name": found.runtime.name, "node": found.runtime.node}
    return OperandReport("ready" if ready.is_true and rolled_out.is_true else "notReady", conditions, counts, more)
