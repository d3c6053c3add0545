"""Which nodes are GPU nodes, and the one word that says most about each."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from gpusteward.fleet.agents import is_agent_down
from gpusteward.fleet.gpu_counts import counted
from gpusteward.fleet.holds import ISOLATED, hold_of
from gpusteward.fleet.nodes import NODES, WAITS_FOR, Node, why_unready
from gpusteward.fleet.nvidia_daemonsets import is_served_by_nvidia
from gpusteward.fleet.pods import pods_in
from gpusteward.fleet.readiness import changes_on, failures_on
from gpusteward.fleet.resource_slices import by_node, slices_of
from gpusteward.fleet.vendors.intel.vendor import INTEL
from gpusteward.fleet.vendors.model import AGENT_APP, AGENT_CONDITION
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.labels import has_hardware, is_gpu_node
from gpusteward.fleet.vendors.nvidia.monitors import faults_in
from gpusteward.reports.status.model import Fleet, Group, NodeState, NodeSummary, Recovery
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.settings import Settings


def read_intel_nodes(view: View) -> set[str]:
    """No label of ours marks them, so they are known by what their DRA driver publishes."""
    return set(view.groups(slices_of(INTEL), by_node))


def read_unwatched(view: View, nodes: Iterable[Node], settings: Settings) -> list[str]:
    """The nodes whose agent is down."""
    pods = pods_in(settings.operand_namespace, f"app={AGENT_APP}")
    return [node.name for node in nodes if is_agent_down(view, settings.operand_namespace, node, pods)]


def read_fleet(
    view: View,
    label: str,
    recoveries: Iterable[Recovery],
    intel_nodes: Container[str],
    lacks: Mapping[str, list[str]],
    join_taint: str,
) -> Fleet:
    events = defaultdict(list)
    for recovery in recoveries:
        events[recovery.node].append(recovery)
    members = defaultdict(list)
    for node in view.all(NODES):
        name, labels = node.name, node.labels
        if has_hardware(labels) or is_gpu_node(labels) or name in intel_nodes or name in events or hold_of(node):
            members[labels.get(label)].append(summary_of(node, events[name], lacks.get(name, ()), join_taint))
    values = sorted(members, key=lambda value: (value is None, value))
    return Fleet(
        label=label,
        counts=count_states([node for nodes in members.values() for node in nodes]),
        groups=[Group(value=value, counts=count_states(members[value]), nodes=members[value]) for value in values],
    )


def count_states(nodes: Sequence[NodeSummary]) -> dict[NodeState, int]:
    counts = Counter(node.state for node in nodes)
    return {state: counts[state] for state in NodeState if counts[state]}


def summary_of(node: Node, events: Sequence[Recovery], lacking: Sequence[str], join_taint: str) -> NodeSummary:
    found = sorted(_findings(node, events, lacking, join_taint), key=lambda each: list(NodeState).index(each[0]))
    state = found[0][0] if found else NodeState.READY
    return NodeSummary(name=node.name, state=state, why=list(dict.fromkeys(why for _, why in found)))


def _findings(
    node: Node, events: Sequence[Recovery], lacking: Sequence[str], join_taint: str
) -> Iterator[tuple[NodeState, str]]:
    labels, annotations, hold, count = node.labels, node.annotations, hold_of(node), counted(node)
    if (hold and hold.isolated) or (ISOLATED in annotations and node.is_cordoned):
        yield NodeState.FAILED, annotations.get(ISOLATED) or (hold.isolated if hold else "")
    elif hold and hold.queued:
        yield NodeState.CORDONED, f"it takes no new work until its turn in {hold.holder}"
    elif hold:
        yield NodeState.MAINTENANCE, f"{hold.holder} has it" + (f", at the step {hold.step}" if hold.step else "")
    elif node.is_cordoned:
        yield NodeState.CORDONED, "someone has cordoned it"
    yield from ((NodeState.FAILED, why) for why in failures_on(node))
    yield from ((NodeState.MAINTENANCE, why) for why in changes_on(node))
    yield from ((NodeState.FAILED if e.state == "failed" else NodeState.FAULT, f"it has {e.reason}") for e in events)
    if (report := node.condition(AGENT_CONDITION)) and report.status == "True":
        yield from ((NodeState.FAULT, f"it has {fault.reason}") for fault in faults_in(report))
    if unready := why_unready(node, "it "):
        yield NodeState.NOT_READY, unready
    elif count.working < count.total:
        state = NodeState.FAULT if count.working else NodeState.PENDING
        yield state, f"it offers {count.working} of its {count.total} GPUs"
    if has_hardware(labels) and not is_gpu_node(labels):
        yield NodeState.PENDING, "it awaits its labels"
    if any(taint["key"] == join_taint for taint in node.taints):
        yield NodeState.PENDING, annotations.get(WAITS_FOR) or f"it has the taint {join_taint}"
    if labels.get(keys.UPGRADE_STATE) == "upgrade-required":
        awaited = "its move from NVIDIA's pods to ours" if is_served_by_nvidia(node) else "a driver upgrade"
        yield NodeState.PENDING, f"it awaits {awaited}"
    yield from ((NodeState.PENDING, f"its {component} is not Ready") for component in lacking)
