"""Why GPU pods fit on no node: what they need, what the nodes have, and who uses it. The scheduler still decides."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gpusteward.diagnosis.causes.occupancy import Occupancy, is_a_gpu
from gpusteward.fleet.holds import ISOLATED, hold_of, is_repair, kind_of
from gpusteward.fleet.nodes import Node, why_unready
from gpusteward.fleet.placement import Demand
from gpusteward.fleet.vendors.table import GPU_RESOURCES
from gpusteward.runtime.kube.api_pod import amount_of
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NODE_SETUP, NVIDIA_DRIVER, PLANNED_MAINTENANCE
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.selectors import fits_node, tolerates
from gpusteward.runtime.text import count_of, plural, some_of

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
_OPERATIONS = {
    CLUSTER_POLICY.name: "a driver upgrade",
    NVIDIA_DRIVER.name: "a driver upgrade",
    NODE_SETUP.name: "a node setup",
    PLANNED_MAINTENANCE.name: "planned maintenance",
}
_JOBS_LISTED, _REASONS_LISTED = 3, 6


@dataclass(frozen=True)
class FitResult:
    text: str
    next_step: str = ""
    # True if it would not help for a job to end or a node to return to service.
    cannot_ever_fit: bool = False
    # How many of the pods the nodes have room for, where that is known.
    room: int | None = None


class _Unavailable(NamedTuple):
    """Why a node can take no pod now, worded for one node and for several."""

    of_one: str
    of_many: str

    @classmethod
    def being(cls, state: str) -> "_Unavailable":
        return cls(f"is {state}", f"are {state}")

    @classmethod
    def having(cls, thing: str) -> "_Unavailable":
        return cls(f"has {thing}", f"have {thing}")

    def describe(self, nodes: Sequence[str]) -> str:
        return f"{some_of(nodes, limit=3)} {plural(len(nodes), self.of_one, self.of_many)}"


@dataclass
class _Candidates:
    """The nodes that a pod could run on if they were empty and in service."""

    # For each node that has room, for how many pods.
    room: dict[str, int] = field(default_factory=dict)
    # The nodes with too few free GPUs.
    busy: list[str] = field(default_factory=list)
    unavailable: dict[_Unavailable, list[str]] = field(default_factory=lambda: defaultdict(list))
    # One number for each node that has room or is busy.
    free_gpus: list[int] = field(default_factory=list)
    most_pods_on_one: int = 0
    # Each busy node counts for the job that uses most of its GPUs.
    busy_nodes_by_job: Counter[str] = field(default_factory=Counter)

    @property
    def room_if_empty(self) -> int:
        return (len(self.room) + len(self.busy) + sum(map(len, self.unavailable.values()))) * self.most_pods_on_one

    def add(self, node: Node, requests: Mapping[str, int], gpus: dict[str, int], occupancy: Occupancy | None) -> None:
        """Adds a node that is in service."""
        requested = occupancy.requested.get(node.name, Counter()) if occupancy else Counter()
        needed = gpus if not occupancy or occupancy.has_only_gpus else {**requests, "pods": 1000}
        free = {resource: max(_allocatable(node, resource) - requested[resource], 0) for resource in needed}
        room = {resource: free[resource] // amount for resource, amount in needed.items()}
        if not all(room[resource] for resource in gpus):
            self.busy.append(node.name)
        elif lacking := some_of(resource for resource, pods in room.items() if not pods):
            self.unavailable[_Unavailable.having(f"the GPUs but too little {lacking}")].append(node.name)
            return
        else:
            self.room[node.name] = min(room.values())
        self.free_gpus.append(sum(free[resource] for resource in gpus) // 1000)


class FitAnalysis:
    def __init__(
        self,
        nodes: Sequence[Node],
        occupancy: Callable[[], Occupancy | None],
        fault_on: Callable[[str], str],
        *,
        knows_every_resource: bool = True,
        may_name: Callable[[str], bool] = lambda job: True,
    ) -> None:
        """`occupancy` is called only when needed, and returns None if the pods of other namespaces cannot be read.

        `may_name` says whether the reader may see a job's name.
        """
        self._may_name = may_name
        self._nodes, self._occupancy, self._fault_on = nodes, occupancy, fault_on
        self._knows_every_resource = knows_every_resource
        self._by_demand: dict[Demand, FitResult | _Candidates] = {}

    def explain(self, demand: Demand, pods: int, job: str) -> FitResult | None:
        """Why `pods` pods of this job do not fit. None if they ask for no GPU, or too little is known."""
        gpus = {name: amount for name, amount in demand.requests.items() if is_a_gpu(name)}
        can_count = self._knows_every_resource or all(name.startswith(GPU_RESOURCES) for name in gpus)
        if not (gpus and self._nodes and can_count):
            return None
        if demand not in self._by_demand:
            self._by_demand[demand] = self._find_candidates(demand, gpus)
        found = self._by_demand[demand]
        return found if isinstance(found, FitResult) else self._summarize(found, demand, gpus, pods, job)

    def _find_candidates(self, demand: Demand, gpus: dict[str, int]) -> FitResult | _Candidates:
        """The nodes that could run the pod, or the reason why there are none."""
        for name in gpus:
            if not any(_capacity(node, name) for node in self._nodes):
                return self._unknown_resource(name)
        offering = [node for node in self._nodes if all(_capacity(node, name) for name in gpus)]
        if not (selected := [node for node in offering if fits_node(demand.constraints, node)]):
            return _no_node_selected(demand, offering)
        if not (large := [node for node in selected if all(_capacity(node, name) >= gpus[name] for name in gpus)]):
            name = next(name for name in gpus if any(_capacity(node, name) < gpus[name] for node in selected))
            most = max(_capacity(node, name) for node in selected) // 1000
            text = f"a pod asks for {gpus[name] // 1000} of {name}, and no node that it may use has more than {most}"
            return FitResult(text, "Spread the job over more pods, with fewer GPUs each", cannot_ever_fit=True, room=0)
        taints = [_untolerated_taint(demand, node) for node in large]
        if all(taints):
            text = f"it does not tolerate the taint {some_of(set(taints))}, which every suitable node has"
            return FitResult(text, "Add that toleration to the pod's template", cannot_ever_fit=True, room=0)

        found, occupancy = _Candidates(), self._occupancy()
        for node, taint in zip(large, taints, strict=True):
            pods_if_empty = min(_capacity(node, name) // gpus[name] for name in gpus)
            found.most_pods_on_one = max(found.most_pods_on_one, pods_if_empty)
            if taint:
                why = _Unavailable.having(f"the taint {taint}, which it does not tolerate")
                found.unavailable[why].append(node.name)
            elif unavailable := self._why_unavailable(demand, node, gpus):
                found.unavailable[unavailable].append(node.name)
            else:
                found.add(node, demand.requests, gpus, occupancy)
        if occupancy:
            jobs = (users.most_common(1)[0][0] for name in found.busy if (users := occupancy.gpus_by_job.get(name)))
            found.busy_nodes_by_job.update(job if self._may_name(job) else "other namespaces" for job in jobs)
        return found

    def _unknown_resource(self, resource: str) -> FitResult:
        offered = {n for node in self._nodes for n in node.allocatable if is_a_gpu(n) and _capacity(node, n)}
        if not offered:
            return FitResult(
                f"no node offers {resource}", "Run `gpusteward status`, to see why no GPU is offered", room=0
            )
        similar = difflib.get_close_matches(resource, offered, 1, 0.8)
        text = f"no node offers {resource}; they offer {some_of(offered)}"
        return FitResult(text, f"Did you mean {similar[0]}?" if similar else "", cannot_ever_fit=True, room=0)

    def _why_unavailable(self, demand: Demand, node: Node, gpus: dict[str, int]) -> _Unavailable | None:
        reason = self._fault_on(node.name)
        fault = f" ({reason.replace('xid-', 'XID ') if reason.startswith('xid-') else reason})" if reason else ""
        tolerations = demand.constraints["tolerations"]
        if node.is_cordoned and not tolerates(tolerations, _CORDON):
            return _Unavailable.being(_why_cordoned(node, fault))
        for taint in filter(_is_set_by_kubernetes, node.taints):
            if taint["key"] != _CORDON["key"] and not tolerates(tolerations, taint):
                if why_unready(node):
                    return _Unavailable.being(f"not Ready{fault}")
                return _Unavailable.having(f"the taint {taint['key']}")
        for name in (name for name in gpus if _allocatable(node, name) < gpus[name]):
            usable, total = _allocatable(node, name) // 1000, _capacity(node, name) // 1000
            return _Unavailable(
                f"offers only {usable} of its {total} GPUs{fault}", f"offer only {usable} of their {total} GPUs{fault}"
            )
        return None

    def _summarize(self, found: _Candidates, demand: Demand, gpus: dict[str, int], pods: int, job: str) -> FitResult:
        each, occupancy = sum(gpus.values()) // 1000, self._occupancy()
        unit = plural(each, "GPU") if all(name.endswith("/gpu") for name in gpus) else some_of(gpus)
        count, room = len(found.room), sum(found.room.values())
        if found.most_pods_on_one == 1 or pods == 1:
            needs = f"needs {count_of(pods, 'node')} with {each} free {unit}"
            has = f"{count} {plural(count, 'has', 'have')} them" if count else "none has them"
        else:
            needs = f"needs {each} free {unit} for each of {pods} pods"
            has = f"the nodes have them for {room or 'none'}"
        most_common = sorted(found.unavailable.items(), key=lambda item: -len(item[1]))[:_REASONS_LISTED]
        unavailable = [why.describe(nodes) for why, nodes in most_common]
        if occupancy is None:
            usable = f"{count + len(found.busy)} could take one, and what runs there cannot be read"
            return FitResult("; ".join((needs, usable, *unavailable)))

        # The default scheduler places pods one by one, so it has refused the very nodes on which we see room.
        scheduler_disagrees = room and (room >= pods or not demand.is_gang_scheduled)
        if scheduler_disagrees:
            has += ", so something else is in the way, as the scheduler says"
        parts = [needs, has, *_gpu_users(found.busy_nodes_by_job, job), *unavailable]
        if not room and sum(found.free_gpus) >= each > 1:
            parts.append(f"{sum(found.free_gpus)} are free in all, but no more than {max(found.free_gpus)} on one node")
        step = "`gpusteward status NODE` says why a node is out" if unavailable else ""
        if too_few_nodes := found.room_if_empty < pods:
            parts.append(f"even if empty, its nodes would have room for only {found.room_if_empty}")
            step = "Ask for fewer pods, or add nodes"
        is_exact = not room or not (scheduler_disagrees or demand.has_other_constraints or occupancy.has_only_gpus)
        return FitResult("; ".join(parts), step, too_few_nodes and demand.is_gang_scheduled, room if is_exact else None)


def key_and_value(taint: Obj) -> str:
    return f"{taint['key']}={taint['value']}" if taint.get("value") else str(taint["key"])


def _why_cordoned(node: Node, fault: str) -> str:
    hold = hold_of(node)
    if hold and is_repair(hold.holder):
        return f"{'under repair' if hold.step else 'quarantined'}{fault}"
    if ISOLATED in node.annotations:
        return f"out of service after a failure{fault}"
    if hold:
        return f"{'cordoned for' if hold.queued else 'in'} {_OPERATIONS.get(kind_of(hold.holder), 'maintenance')}"
    return f"cordoned{fault}"


def _gpu_users(nodes_by_job: Counter[str], own_job: str) -> Iterator[str]:
    listed = dict(nodes_by_job.most_common(_JOBS_LISTED))
    for job, nodes in listed.items():
        yield f"{nodes} {plural(nodes, 'is', 'are')} used by {'its own pods' if job == own_job else job}"
    if rest := nodes_by_job.total() - sum(listed.values()):
        yield f"{rest} by {count_of(len(nodes_by_job) - len(listed), 'other job')}"


def _no_node_selected(demand: Demand, nodes: list[Node]) -> FitResult:
    for key, value in demand.constraints["nodeSelector"].items():
        if value not in (values := {node.labels[key] for node in nodes if key in node.labels}):
            hint = f"; they have {some_of(values)}" if values else ""
            text = f"no node with such GPUs has the label {key}={value}{hint}"
            return FitResult(text, "Fix the pod's nodeSelector", cannot_ever_fit=True, room=0)
    text = f"its nodeSelector and node affinity match none of the {len(nodes)} nodes with such GPUs"
    return FitResult(text, "Fix them in the pod's template", cannot_ever_fit=True, room=0)


def _untolerated_taint(demand: Demand, node: Node) -> str:
    """The first such taint, or an empty string. Kubernetes' own taints are temporary, and do not count."""
    taints = (taint for taint in node.taints if not _is_set_by_kubernetes(taint))
    found = next((taint for taint in taints if not tolerates(demand.constraints["tolerations"], taint)), None)
    return f"{key_and_value(found)}:{found['effect']}" if found else ""


def _is_set_by_kubernetes(taint: Obj) -> bool:
    return bool(taint["key"].startswith("node.kubernetes.io/"))


def _capacity(node: Node, resource: str) -> int:
    return amount_of((node.capacity or node.allocatable).get(resource, 0))


def _allocatable(node: Node, resource: str) -> int:
    return amount_of(node.allocatable.get(resource, 0))
