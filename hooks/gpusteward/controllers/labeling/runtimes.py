"""Labels nodes with their container runtime, which selects their toolkit. If all use containerd, none is labeled."""

from dataclasses import replace
from datetime import datetime, timedelta

from gpusteward.controllers.labeling.policy import Policy, read_policy
from gpusteward.controllers.labeling.rules import Labels
from gpusteward.fleet.active_policy import why_nvidia_operator_is_active
from gpusteward.fleet.nodes import NODE_METADATA, NODES, Node, node_named
from gpusteward.fleet.pods import FEW_NODES
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import has_gate
from gpusteward.fleet.vendors.nvidia.labels import has_hardware
from gpusteward.runtime.engine.actions import Patch
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward_render.operands import marks

_GATE = keys.deploy("container-toolkit")
# Full Nodes are too costly to watch for something so rare as a node that changes its runtime.
_SWEEP_EVERY = timedelta(hours=1)


def with_runtime(view: View, node: Node, labels: Labels, policy: Policy) -> Labels:
    """Adds the runtime label in the same write as the toolkit's gate."""
    if not has_gate(labels, _GATE):
        return {key: value for key, value in labels.items() if key != marks.RUNTIME}
    if has_gate(node.labels, _GATE) or not _has_toolkit(policy):
        return labels
    name = node.name
    if view.count(NODE_METADATA, _if_never_labeled, "new") > FEW_NODES and (cached := view.get(NODES, name)):
        found = [cached]
    else:
        found = view.fetch(node_named(name))
    runtime = found[0].runtime if found else ""
    return labels | {marks.RUNTIME: runtime} if _needs_a_label(view, runtime) else labels


class RuntimeLabeler:
    """Labels the nodes that already have the toolkit's gate. It remembers its last run, as each lists full Nodes."""

    def __init__(self) -> None:
        self._settled: tuple[list[str], datetime] | None = None

    def __call__(self, view: View, _key: str, now: datetime) -> Decision:
        if not _has_toolkit(read_policy(view, "")) or why_nvidia_operator_is_active(view):
            return Decision()
        # The groups change when the first node gets a runtime label. All the other nodes then need one.
        groups = view.groups(NODE_METADATA, _by_label_state)
        if not groups or (self._settled and self._settled[0] == groups and now < self._settled[1]):
            return Decision()
        patches = []
        for node in (node for node in view.fetch(_GATED) if has_gate(node.labels, _GATE)):
            runtime = node.runtime
            if node.labels.get(marks.RUNTIME) != runtime and _needs_a_label(view, runtime):
                changes = {"metadata": {"labels": {marks.RUNTIME: runtime}}}
                patches.append(
                    Patch(node.identity(), f"it runs {runtime}", changes, metadata_only=True, independent=True)
                )
        self._settled = None if patches else (groups, now + _SWEEP_EVERY)
        return Decision(patches)


_GATED = replace(NODES, labels=_GATE)


def _has_toolkit(policy: Policy) -> bool:
    return bool(policy.device_plugin and policy.device_plugin.has_toolkit)


def _needs_a_label(view: View, runtime: str) -> bool:
    return bool(runtime) and (runtime != "containerd" or "labeled" in view.groups(NODE_METADATA, _by_label_state))


def _if_never_labeled(node: Node) -> list[str]:
    return ["new"] if keys.PRESENT not in node.labels and has_hardware(node.labels) else []


def _by_label_state(node: Node) -> list[str]:
    groups = {"gated": has_gate(node.labels, _GATE), "labeled": marks.RUNTIME in node.labels}
    return [group for group, is_in in groups.items() if is_in]
