"""Removes operands, but not from the nodes that still need them.

A DaemonSet that some nodes need is narrowed to those nodes by its node affinity, with OnDelete so that no pod restarts.
That is a single write, so no Kubernetes cache can see half of it, and it stays in effect while our controller is down.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from gpusteward.controllers.operands import owned
from gpusteward.controllers.operands.changes import counted_pods, is_workload
from gpusteward.controllers.operands.drift import as_applied
from gpusteward.controllers.operands.owned import component_of
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.pods import Pod, pods_of
from gpusteward.fleet.retention import GPUS_IN_USE, RemovalBlockers, describe, removal_blockers
from gpusteward.runtime.engine.actions import Action, Apply, Delete
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import DAEMON_SET
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, is_deleting
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.text import plural, some_of
from gpusteward_render.operands import marks

LEAVING_MARK = {"metadata": {"annotations": {marks.LEAVING: "it stays only on the nodes whose GPUs are in use"}}}
CLAIMS_HELD = "ClaimsHeld"

HOSTNAME = "kubernetes.io/hostname"
_TERMS = ("spec", "template", "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
# Each key stays for as long as any of its values stays.
_NEEDED_BY = {
    marks.RUNTIME_CLASSES: (marks.TOOLKIT, marks.DEVICE_PLUGIN),
    marks.COMPUTE_DOMAINS: (marks.DRA_PLUGIN,),
    marks.CONFIG: marks.PROTECTED,
}


@dataclass
class Removal:
    actions: list[Action] = field(default_factory=list)
    # For each component that has to stay, what keeps it on each node.
    needs: defaultdict[str, dict[str, RemovalBlockers]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def by_node(self) -> dict[str, RemovalBlockers]:
        return {node: need for needs in self.needs.values() for node, need in needs.items()}

    @property
    def reason(self) -> str:
        return (
            CLAIMS_HELD if any(need.claims for need in self.needs.get(marks.DRA_PLUGIN, {}).values()) else GPUS_IN_USE
        )

    @property
    def waiting(self) -> str:
        """A sentence that says what has to stay and for whom. Empty if nothing has to."""
        stay = plural(len(self.needs), "stays", "stay")
        return f"the {some_of(self.needs)} {stay} for {describe(self.by_node)}" if self.needs else ""


def remove(
    view: View,
    namespace: str,
    objects: Sequence[Obj | Pod],
    why: str,
    *,
    is_forced: bool = False,
    leaving_pods_of: Collection[str] = (),
    all_await_claims: bool = False,
    why_driver_stays: Callable[[Node], str] | None = None,
) -> Removal:
    """`objects` may contain pods that have no DaemonSet. Of the other objects, only those that we created go."""
    pods = [obj for obj in objects if isinstance(obj, Pod) and not obj.is_deleting]
    unwanted = [
        obj for obj in objects if not isinstance(obj, Pod) and not is_deleting(obj) and owned.was_created_by_us(obj)
    ]
    removal = Removal()
    staying: list[Obj | Pod] = []
    guarded = () if is_forced else [component for component in marks.PROTECTED if component not in leaving_pods_of]
    for component in guarded:
        nodes_by_object: list[tuple[Obj | Pod, list[str]]] = [
            *((pod, [pod.node]) for pod in pods if pod.component == component and pod.node),
            *((obj, _nodes_of(view, obj)) for obj in unwanted if component_of(obj) == component),
        ]
        with_claims = all_await_claims or component == marks.DRA_PLUGIN
        all_nodes = sorted({node for _, nodes in nodes_by_object for node in nodes})
        needs = removal_blockers(view, all_nodes, namespace, with_claims=with_claims)
        if why_driver_stays and component == marks.DRIVER:
            others = filter(None, (view.get(NODE_METADATA, name) for name in all_nodes if name not in needs))
            needs |= {node.name: RemovalBlockers(work=work) for node in others if (work := why_driver_stays(node))}
        for operand, nodes in nodes_by_object:
            if needed := {node: needs[node] for node in nodes if node in needs}:
                removal.needs[component] |= needed
                removal.actions += [] if isinstance(operand, Pod) else _narrow(view, operand, needed, why)
                staying.append(operand)

    removal.actions += [Delete(pod.identity(), why) for pod in pods if pod not in staying]
    for obj in (obj for obj in unwanted if obj not in staying):
        component = component_of(obj)
        is_needed = any(name in removal.needs for name in _NEEDED_BY.get(component, (component,)))
        if is_needed and obj["kind"] != DAEMON_SET.name:
            removal.actions += owned.hand_to(obj, [])
        else:
            removal.actions.append(_delete(obj, why, component in leaving_pods_of))
    return removal


def is_leaving(operand: Obj) -> bool:
    return marks.LEAVING in annotations_of(operand)


def is_kept_on(daemonset: Obj, node: Node) -> bool:
    """Whether a DaemonSet that is narrowed still covers the node."""
    for term in dig(daemonset, *_TERMS, "nodeSelectorTerms", default=()):
        by_label = any(node.labels.get(HOSTNAME) in rule["values"] for rule in term.get("matchExpressions", ()))
        if by_label or any(node.name in rule["values"] for rule in term.get("matchFields", ())):
            return True
    return False


def _nodes_of(view: View, obj: Obj) -> list[str]:
    if obj["kind"] != DAEMON_SET.name:
        return []
    nodes = filter(None, (view.get(NODE_METADATA, pod.node) for pod in pods_of(view, obj)))
    # A node that was removed from the affinity is never added again, though its pod may still be there.
    return [node.name for node in nodes if not is_leaving(obj) or is_kept_on(obj, node)]


def _narrow(view: View, daemonset: Obj, needed: dict[str, RemovalBlockers], why: str) -> list[Action]:
    # A field selector takes only one name, so the label is much shorter where there is one.
    hostnames = {name: node.labels.get(HOSTNAME) for name in needed if (node := view.get(NODE_METADATA, name))}
    labeled = sorted(set(filter(None, hostnames.values())))
    terms = [{"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": labeled}]}] if labeled else []
    terms += [
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
        for name in sorted(hostnames)
        if not hostnames[name]
    ]
    if is_leaving(daemonset) and dig(daemonset, *_TERMS, "nodeSelectorTerms") == terms:
        return []
    changes: Obj = {"nodeSelectorTerms": terms}
    for step in reversed(_TERMS):
        changes = {step: changes}
    changes["spec"]["updateStrategy"] = {"type": "OnDelete", "rollingUpdate": None}
    changes |= LEAVING_MARK
    return [Apply(merged(as_applied(daemonset), changes), f"{why}; stops its pods, except for {describe(needed)}")]


def _delete(obj: Obj, why: str, leaves_pods: bool) -> Delete:
    if not is_workload(obj):
        return Delete(obj, why)
    effect = f"leaves {counted_pods(obj)} running" if leaves_pods else f"stops {counted_pods(obj)}"
    return Delete(obj, f"{why}; {effect}", orphan=leaves_pods)
