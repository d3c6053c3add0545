"""Decides one node's labels: NVIDIA's rules first, then our exceptions that protect jobs and other stacks."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from gpusteward.controllers.labeling import rules
from gpusteward.controllers.labeling.conflicts import bad_default_mode, owner_conflict
from gpusteward.controllers.labeling.discovery import gpu_presence_of, has_vanished
from gpusteward.controllers.labeling.driver_changes import for_new_node, stays_in_its_pool
from gpusteward.controllers.labeling.guards import kept_labels, other_stack_on
from gpusteward.controllers.labeling.migration import with_nvidias_annotation, with_served_by
from gpusteward.controllers.labeling.policy import Policy, read_policy
from gpusteward.controllers.labeling.rules import Labels
from gpusteward.controllers.labeling.runtimes import with_runtime
from gpusteward.fleet.active_policy import why_nvidia_operator_is_active
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.pods import Pod, driver_pods_in
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import gates_in
from gpusteward.fleet.vendors.nvidia.labels import has_present_label
from gpusteward.runtime.engine.actions import Patch
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, format_time
from gpusteward.runtime.kube.patches import difference, merged
from gpusteward.runtime.settings import Settings
from gpusteward_render.operands.marks import NOBODY, SERVED_BY

# These pods may not be watched, so we poll: another stack's pod, and one that has ended but is not yet deleted.
_RECHECK_OTHER_STACK = timedelta(seconds=30)
_RECHECK_ENDED_POD = timedelta(seconds=1)


def decide_node(settings: Settings, view: View, name: str, now: datetime) -> Decision:
    node = view.get(NODE_METADATA, name)
    policy = read_policy(view, settings.default_mode)
    if node is None or not policy.exists or bad_default_mode(policy) or why_nvidia_operator_is_active(view):
        return Decision()

    before = node.labels
    grace = timedelta(seconds=settings.discovery_grace_seconds)
    gpu_presence = gpu_presence_of(view, node, grace, now)
    labels = rules.with_deploy_labels(rules.with_discovery(before, policy, gpu_presence.hardware), policy)
    annotations: Labels = merged(node.annotations, {keys.DISCOVERY_MISSING: gpu_presence.mark})
    warnings = []
    if gpu_presence.until:
        warnings.append(
            f"has lost its discovery label, and keeps its GPU labels until {format_time(gpu_presence.until)}"
        )
    elif has_vanished(node) and not grace:
        warnings.append("has lost its discovery label, so its GPU labels go, in a cluster only after the grace period")

    if other := other_stack_on(view, node, labels, policy, settings.operand_namespace):
        return _leave_to_other_stack(node, other, now)

    follows_owners = not (policy.assigns_owners and owner_conflict(view, policy, has_grace_period=bool(grace)))
    if follows_owners and policy.assigns_owners:
        labels = rules.with_owner(labels, policy)
        if rules.may_adopt_driver_pod(labels, policy) and _has_orphaned_driver_pod(view, name, settings):
            labels = labels | {keys.UPGRADE_STATE: "upgrade-required"}
    labels = with_served_by(view, node, labels, policy)
    kept, kept_for = kept_labels(view, node, labels, policy, settings.operand_namespace)
    # A move to another pool is a driver upgrade. Until its turn, the node keeps its owner.
    stays = stays_in_its_pool(view, node, labels, policy, settings.namespace)
    postponed = for_new_node(view, node, labels, policy, settings.namespace)
    postponed |= {keys.OWNER: before[keys.OWNER]} if stays else {}
    is_moving = kept.keys() <= {keys.OWNER} and (stays or policy.has_driver_in(kept.get(keys.OWNER, "")))
    marks = {keys.KEPT_FOR: kept_for or None, keys.NEXT_OWNER: labels.get(keys.OWNER) if is_moving else None}
    annotations = merged(annotations, {keys.LEFT_TO: None, **marks})
    if follows_owners:
        annotations = rules.with_auto_upgrade(annotations, labels if is_moving else labels | kept, policy)
        annotations = with_nvidias_annotation(node, annotations)
    withheld = keys.TAKING_THE_GPUS - gates_in(before) if keys.PROTECTED & kept.keys() else frozenset()
    labels = with_runtime(view, node, {k: v for k, v in labels.items() if k not in withheld} | postponed | kept, policy)
    what = "the DRA plugin" if kept.keys() == {keys.DRA_DRIVER} else "its stack"
    held_back = [f"node {name} keeps {what} for {kept_for}"] if kept else []

    changes = difference(
        {"labels": before, "annotations": node.annotations}, {"labels": labels, "annotations": annotations}
    )
    return Decision(
        actions=[Patch(node.identity(), _describe(changes), {"metadata": changes}, metadata_only=True)]
        if changes
        else [],
        again_at=now + _RECHECK_ENDED_POD if labels.get(SERVED_BY) == NOBODY else gpu_presence.until,
        warnings=[*held_back, *(f"node {name} {warning}" for warning in (*warnings, *_label_warnings(labels, policy)))],
        held_back=held_back,
    )


def _leave_to_other_stack(node: Node, other: str, now: datetime) -> Decision:
    mark = {"metadata": {"annotations": {keys.LEFT_TO: other}}}
    held_back = [f"node {node.name} is left alone, as {other} serves its GPUs"]
    is_marked = node.annotations.get(keys.LEFT_TO) == other
    return Decision(
        actions=[] if is_marked else [Patch(node.identity(), f"leave it to {other}", mark, metadata_only=True)],
        again_at=now + _RECHECK_OTHER_STACK,
        warnings=held_back,
        held_back=held_back,
    )


def _label_warnings(labels: Labels, policy: Policy) -> Iterator[str]:
    """Warnings about label combinations that the rules accept, but that are probably mistakes."""
    mode = labels.get(keys.MODE)
    if not has_present_label(labels):
        if keys.OWNER in labels:
            yield f"has the driver owner {labels[keys.OWNER]!r} but no GPU"
    elif mode not in keys.MODES:
        yield f"has the unknown mode {mode!r}, so neither stack serves it"
    elif not (policy.has_dra if mode == keys.DRA else policy.device_plugin):
        yield f"is in mode {mode}, but there is no {'GPUCluster' if mode == keys.DRA else 'ClusterPolicy'} to serve it"
    elif mode == keys.DRA and labels.get(keys.OPT_OUT) == "false":
        yield f"has the opt-out {keys.OPT_OUT}=false, which a DRA node ignores"


def _describe(changes: Obj) -> str:
    changed = {**changes.get("labels", {}), **changes.get("annotations", {})}
    removed = sum(value is None for value in changed.values())
    counts = (("set", len(changed) - removed), ("remove", removed))
    return f"{' and '.join(f'{verb} {count}' for verb, count in counts if count)} of its GPU labels and annotations"


def _has_orphaned_driver_pod(view: View, node: str, settings: Settings) -> bool:
    return view.count(driver_pods_in(settings.operand_namespace), _orphans_by_node, node) > 0


def _orphans_by_node(pod: Pod) -> list[str]:
    return [pod.node] if pod.status.phase == "Running" and not pod.owners else []
