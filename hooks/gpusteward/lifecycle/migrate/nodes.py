"""The labels and annotations of a migration, on the nodes and on our ClusterPolicy."""

from collections.abc import Sequence

from gpusteward.controllers.labeling.migration import has_gates, serve, served_by
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.nvidia_daemonsets import is_served_by_nvidia
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.upgrade_marks import UpgradeState, state_of
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, VENDOR_CLUSTER_POLICY
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks


def nodes_served_by(view: View, *servers: str) -> list[str]:
    """The names of the nodes whose served-by label has one of these values. "" selects GPU nodes without the label."""
    marked = (node for node in view.all(NODE_METADATA) if served_by(node) or has_gates(node.labels))
    return [node.name for node in marked if served_by(node) in servers]


def being_upgraded(view: View) -> list[str]:
    at_rest = ("", UpgradeState.REQUIRED, UpgradeState.DONE)
    return [n.name for n in view.all(NODE_METADATA) if has_gates(n.labels) and state_of(n) not in at_rest]


def mark(view: View) -> list[Action]:
    unmarked = (node for node in view.all(NODE_METADATA) if has_gates(node.labels) and not served_by(node))
    why = "NVIDIA's pods serve it"
    return [
        *_annotate_policies(view, "true"),
        *(Patch(node.identity(), why, serve(marks.THEIRS), metadata_only=True, independent=True) for node in unmarked),
    ]


def restore_annotation(view: View, resources: Sequence[Obj]) -> list[Action]:
    """Puts the auto-upgrade annotation back on each node where NVIDIA's operator had set it for these resources."""
    changes = {"metadata": {"annotations": {keys.AUTO_UPGRADE: "true"}}}
    return [
        Patch(node.identity(), "NVIDIA's driver manager must not evict", changes, metadata_only=True, independent=True)
        for node in filter(is_served_by_nvidia, view.all(NODE_METADATA))
        if keys.AUTO_UPGRADE not in node.annotations and _they_upgraded(node, resources)
    ]


def _they_upgraded(node: Node, resources: Sequence[Obj]) -> bool:
    spec = next((one.get("spec") for one in resources if one["kind"] == VENDOR_CLUSTER_POLICY.name), None)
    if dig(spec, "sandboxWorkloads", "enabled"):
        return False
    if not dig(spec, "driver", "useNvidiaDriverCRD"):
        return bool(
            dig(spec, "driver", "enabled", default=True) and dig(spec, "driver", "upgradePolicy", "autoUpgrade")
        )
    pools = (one for one in resources if one["kind"] != VENDOR_CLUSTER_POLICY.name)
    owner = next((pool for pool in pools if name_of(pool) == node.labels.get(keys.OWNER)), None)
    return bool(owner and dig(owner, "spec", "upgradePolicy", "autoUpgrade", default=True))


def unmark(view: View, *, is_undo: bool) -> list[Action]:
    patches = _annotate_policies(view, None)
    for node in filter(served_by, view.all(NODE_METADATA)):
        # NVIDIA's operator would act on our upgrade-required label, and upgrade a driver that is current.
        is_ours = is_undo and state_of(node) == UpgradeState.REQUIRED
        changes = serve(None)
        changes["metadata"]["labels"] |= {keys.UPGRADE_STATE: UpgradeState.DONE.value} if is_ours else {}
        # NVIDIA's driver knows no other value of its gate.
        changes["metadata"]["labels"] |= (
            {keys.DRIVER: "true"} if is_undo and node.labels.get(keys.DRIVER) == keys.STABLE else {}
        )
        patches.append(Patch(node.identity(), "the migration is over", changes, metadata_only=True, independent=True))
    return patches


def _annotate_policies(view: View, value: str | None) -> list[Action]:
    changes = {"metadata": {"annotations": {keys.MIGRATING: value}}}
    why = "a migration has begun" if value else "the migration is over"
    policies = view.all(Source(CLUSTER_POLICY))
    return [Patch(policy, why, changes) for policy in policies if annotations_of(policy).get(keys.MIGRATING) != value]
