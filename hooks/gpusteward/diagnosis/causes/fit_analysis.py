"""What a person would work out about GPU pods that have no node. The scheduler stays the authority."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gpusteward.diagnosis.causes.occupancy import Occupancy, is_a_gpu
from gpusteward.fleet.holds import hold_of, is_repair, kind_of
from gpusteward.fleet.node_state import NodeState, node_state
from gpusteward.fleet.nodes import Node, why_unready
from gpusteward.fleet.placement import Demand
from gpusteward.fleet.vendors.table import GPU_RESOURCES
from gpusteward.runtime.kube.api_pod import amount_of
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NODE_SETUP, NVIDIA_DRIVER, PLANNED_MAINTENANCE
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.selectors import fits_node, tolerates
from gpusteward.runtime.text import some_of

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
_WORK = {
    CLUSTER_POLICY.name: "a driver upgrade",
    NVIDIA_DRIVER.name: "a driver upgrade",
    NODE_SETUP.name: "a set-up",
    PLANNED_MAINTENANCE.name: "planned maintenance",
}


@dataclass(frozen=True)
class Sum:
    text: str
    next_step: str = ""
    # No job's end and no node's return would help.
    is_hopeless: bool = False
    # How many of the pods the nodes have room for, where that is known.
    room: int | None = None


@dataclass
class _Tally:
    """Of the nodes that such a pod could ever run on."""

    # For how many pods each has room, if for any.
    room: dict[str, int] = field(default_factory=dict)
    held: list[str] = field(default_factory=list)
    # The others, by what can be said of them.
    out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    free: list[int] = field(default_factory=list)
    most_on_one: int = 0
    # The jobs that hold most nodes, with how many, and a phrase for the other jobs.
    holders: list[tuple[str, int]] = field(default_factory=list)
    other_holders: list[str] = field(default_factory=list)


class Arithmetic:
    def __init__(
        self,
        nodes: Sequence[Node],
        occupancy: Callable[[], Occupancy | None],
        fault_on: Callable[[str], str],
        *,
        knows_every_resource: bool = True,
        names: Callable[[str], bool] = lambda job: True,
    ) -> None:
        """`occupancy` is asked only if it matters, and gives None if the pods of others cannot be read.

        `names` says whether the reader may know of a job.
        """
        self._names = names
        self._nodes, self._occupancy, self._fault_on = nodes, occupancy, fault_on
        self._knows_every_resource = knows_every_resource
        self._tallies: dict[Demand, Sum | _Tally] = {}

    def explain(self, demand: Demand, pods: int, job: str) -> Sum | None:
        gpus = {name: amount for name, amount in demand.requests.items() if is_a_gpu(name)}
        if not (
            gpus and self._nodes and (self._knows_every_resource or all(n.startswith(GPU_RESOURCES) for n in gpus))
        ):
            return None
        if demand not in self._tallies:
            self._tallies[demand] = self._tally(demand, gpus)
        tally = self._tallies[demand]
        return tally if isinstance(tally, Sum) else self._sum(tally, demand, gpus, pods, job)

    def _tally(self, demand: Demand, gpus: dict[str, int]) -> Sum | _Tally:
        for name in gpus:
            if not any(_size(node, name) for node in self._nodes):
                return self._unknown(name)
        offering = [node for node in self._nodes if all(_size(node, name) for name in gpus)]
        if not (selected := [node for node in offering if fits_node(demand.constraints, node)]):
            return _unselected(demand, offering)
        if not (large := [node for node in selected if all(_size(node, name) >= gpus[name] for name in gpus)]):
            name = next(name for name in gpus if any(_size(node, name) < gpus[name] for node in selected))
            most = max(_size(node, name) for node in selected) // 1000
            text = f"a pod asks for {gpus[name] // 1000} of {name}, and no node that it may use has more than {most}"
            return Sum(text, "Spread the job over more pods, with fewer GPUs each", is_hopeless=True, room=0)
        barred = [_barring_taint(demand, node) for node in large]
        if all(barred):
            text = f"it does not tolerate the taint {some_of(set(barred))}, which every node that would do has"
            return Sum(text, "Add that toleration to the pod's template", is_hopeless=True, room=0)
        tally, occupancy = _Tally(), self._occupancy()
        for node, taint in zip(large, barred, strict=True):
            tally.most_on_one = max(tally.most_on_one, min(_size(node, name) // gpus[name] for name in gpus))
            if why := (taint and f"has the taint {taint}, which it does not tolerate") or self._why_out(
                demand, node, gpus
            ):
                tally.out[why].append(node.name)
            else:
                _count(tally, node, demand.requests, gpus, occupancy)
        if occupancy:
            _find_holders(tally, occupancy, self._names)
        return tally

    def _unknown(self, resource: str) -> Sum:
        offered = {n for node in self._nodes for n in node.allocatable if is_a_gpu(n) and _size(node, n)}
        close = difflib.get_close_matches(resource, offered, 1, 0.8)
        text = f"no node offers {resource}" + f"; they offer {some_of(offered)}" * bool(offered)
        step = (
            f"Did you mean {close[0]}?"
            if close
            else ""
            if offered
            else "Run `gpusteward status`, to see why no GPU is offered"
        )
        return Sum(text, step, is_hopeless=bool(offered), room=0)

    def _why_out(self, demand: Demand, node: Node, gpus: dict[str, int]) -> str:
        hold, fault = hold_of(node), self._fault_on(node.name)
        fault = f" ({fault.replace('xid-', 'XID ') if fault.startswith('xid-') else fault})" if fault else ""
        tolerations = demand.constraints["tolerations"]
        if node.is_cordoned and not tolerates(tolerations, _CORDON):
            if (state := node_state(node)).needs_manual_action:
                return f"is {state}{fault}"
            if hold and is_repair(hold.holder):
                return f"is under repair{fault}"
            work = _WORK.get(kind_of(hold.holder), "maintenance") if hold else ""
            return (
                f"is {'cordoned for' if state is NodeState.QUEUED else 'in'} {work}" if hold else f"is cordoned{fault}"
            )
        taints = (taint for taint in node.taints if _is_of_a_condition(taint))
        if keys := [
            taint["key"] for taint in taints if taint["key"] != _CORDON["key"] and not tolerates(tolerations, taint)
        ]:
            return f"is not Ready{fault}" if why_unready(node) else f"has the taint {keys[0]}"
        for name in (name for name in gpus if _size(node, name, "allocatable") < gpus[name]):
            return (
                f"offers only {_size(node, name, 'allocatable') // 1000} of its {_size(node, name) // 1000} GPUs{fault}"
            )
        return ""

    def _sum(self, tally: _Tally, demand: Demand, gpus: dict[str, int], pods: int, job: str) -> Sum:
        each, occupancy = sum(gpus.values()) // 1000, self._occupancy()
        unit = f"GPU{'s' * (each != 1)}" if all(name.endswith("/gpu") for name in gpus) else some_of(gpus)
        is_by_node = tally.most_on_one == 1 or pods == 1
        need = (
            f"{pods} node{'s' * (pods != 1)} with {each} free {unit}"
            if is_by_node
            else f"{each} free {unit} for each of {pods} pods"
        )
        out = [_said_of(nodes, why) for why, nodes in sorted(tally.out.items(), key=lambda each: -len(each[1]))[:6]]
        if occupancy is None:
            usable = f"{len(tally.room) + len(tally.held)} could take one, and what runs there cannot be read"
            return Sum("; ".join((f"needs {need}", usable, *out)))
        count, room = len(tally.room), sum(tally.room.values())
        has = (
            f"{count or 'none'} {'have' if count > 1 else 'has'} them"
            if is_by_node
            else f"the nodes have them for {room or 'none'}"
        )
        # The default scheduler places pods one by one, so it has refused these very nodes.
        is_doubtful = room and (room >= pods or not demand.is_gang_scheduled)
        has += ", so something else is in the way, as the scheduler says" * bool(is_doubtful)
        parts = [f"needs {need}", has, *_holders(tally, job), *out]
        if not room and sum(tally.free) >= each > 1:
            parts.append(f"{sum(tally.free)} are free in all, but no more than {max(tally.free)} on one node")
        is_exact = not room or not (is_doubtful or demand.has_other_constraints or occupancy.has_only_gpus)
        could_ever = (count + len(tally.held) + sum(map(len, tally.out.values()))) * tally.most_on_one
        if could_ever < pods:
            parts.append(f"even if empty, its nodes would have room for only {could_ever}")
        step = (
            "Ask for fewer pods, or add nodes"
            if could_ever < pods
            else "`gpusteward status NODE` says when a node is back" * bool(out)
        )
        return Sum("; ".join(parts), step, could_ever < pods and demand.is_gang_scheduled, room if is_exact else None)


def _count(
    tally: _Tally, node: Node, requests: Mapping[str, int], gpus: dict[str, int], occupancy: Occupancy | None
) -> None:
    name = node.name
    taken = occupancy.taken.get(name, Counter()) if occupancy else Counter()
    asked = gpus if not occupancy or occupancy.has_only_gpus else {**requests, "pods": 1000}
    fits = {what: max(_size(node, what, "allocatable") - taken[what], 0) // amount for what, amount in asked.items()}
    tally.free.append(sum(max(_size(node, what, "allocatable") - taken[what], 0) for what in gpus) // 1000)
    if not all(fits[what] for what in gpus):
        tally.held.append(name)
    elif short := some_of(what for what, count in fits.items() if not count):
        tally.free.pop()
        tally.out[f"has the GPUs but too little {short}"].append(name)
    else:
        tally.room[name] = min(fits.values())


def _find_holders(tally: _Tally, occupancy: Occupancy, names: Callable[[str], bool]) -> None:
    """Each node counts for the job that has most of it."""
    jobs = (found.most_common(1)[0][0] for node in tally.held if (found := occupancy.holders.get(node)))
    by_job = Counter(other if names(other) else "other namespaces" for other in jobs)
    tally.holders = by_job.most_common(3)
    if rest := by_job.total() - sum(count for _, count in tally.holders):
        tally.other_holders.append(f"{rest} by {len(by_job) - len(tally.holders)} other jobs")


def _holders(tally: _Tally, job: str) -> Iterator[str]:
    for other, count in tally.holders:
        yield f"{count} {'is' if count == 1 else 'are'} held by {'its own pods' if other == job else other}"
    yield from tally.other_holders


def _unselected(demand: Demand, nodes: list[Node]) -> Sum:
    for key, value in demand.constraints["nodeSelector"].items():
        if value not in (there := {node.labels[key] for node in nodes if key in node.labels}):
            text = f"no node with such GPUs has the label {key}={value}" + f"; they have {some_of(there)}" * bool(there)
            return Sum(text, "Mend the pod's nodeSelector", is_hopeless=True, room=0)
    text = f"its nodeSelector and node affinity match none of the {len(nodes)} nodes with such GPUs"
    return Sum(text, "Mend them in the pod's template", is_hopeless=True, room=0)


def _barring_taint(demand: Demand, node: Node) -> str:
    taints = (taint for taint in node.taints if not _is_of_a_condition(taint))
    found = next((taint for taint in taints if not tolerates(demand.constraints["tolerations"], taint)), None)
    return f"{found['key']}={found.get('value', '')}".removesuffix("=") + f":{found['effect']}" if found else ""


def _is_of_a_condition(taint: Obj) -> bool:
    return bool(taint["key"].startswith("node.kubernetes.io/"))


def _size(node: Node, resource: str, part: str = "capacity") -> int:
    return amount_of((node.capacity if part == "capacity" and node.capacity else node.allocatable).get(resource, 0))


def _said_of(nodes: list[str], predicate: str) -> str:
    verb, _, rest = predicate.partition(" ")
    plural = {"is": "are", "has": "have", "offers": "offer"}[verb]
    return (
        f"{some_of(nodes, limit=3)} {plural} {rest.replace('of its', 'of their')}"
        if len(nodes) > 1
        else f"{nodes[0]} {predicate}"
    )
