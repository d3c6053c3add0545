"""What the operands need to know about the nodes. Nodes are read as groups, so one more similar node wakes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from gpusteward.fleet.nodes import NODE_METADATA, Node, node_named
from gpusteward.fleet.operating_systems import KERNEL, OS_ID, OS_VERSION
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import has_gate
from gpusteward.fleet.vendors.nvidia.labels import has_hardware, has_present_label
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.operands import marks
from gpusteward_render.operands.site import System
from gpusteward_render.operands.toolkit import RUNTIMES


def system_of(node: Node) -> System | None:
    name, version = node.labels.get(OS_ID), node.labels.get(OS_VERSION)
    return System(name, version, node.labels.get(KERNEL, "")) if name and version else None


def _groups_of(node: Node) -> Iterator[str]:
    """An index of nodes. A group's name is words and label values, separated by spaces."""
    labels, system = node.labels, system_of(node)
    os = f"{system.id} {system.version} {system.kernel}" if system else ""
    if system or has_hardware(labels):
        yield "discovered"
    if keys.PRESENT in labels:
        yield f"has-had-gpu {os}"
    if served_by := labels.get(marks.SERVED_BY):
        yield f"served-by {served_by}"
    if not has_present_label(labels):
        return
    mode, owner = labels.get(keys.MODE), labels.get(keys.OWNER)
    yield f"mode={mode}"
    yield f"mode={mode} {os}"
    yield f"mode={mode}-runtime {labels.get(marks.RUNTIME, '')}"
    if has_gate(labels, keys.VGPU_MANAGER):
        yield f"vgpu {os}"
    if owner:
        yield f"mode={mode}-owned {owner}"
    if labels.get(keys.DRIVER) == keys.STABLE:
        yield f"stable-driver-for-pool={owner or ''} {os}"
    if has_gate(labels, keys.DRIVER):
        pools = {owner or "", node.annotations.get(keys.NEXT_OWNER, owner or "")}
        yield from (f"driver-for-{deployer} {os}" for deployer in (f"mode={mode}", *(f"pool={p}" for p in pools)))


@dataclass(frozen=True)
class NodeGroups:
    groups: list[str]

    @classmethod
    def read(cls, view: View) -> "NodeGroups":
        return cls(view.groups(NODE_METADATA, _groups_of))

    @property
    def is_discovered(self) -> bool:
        return "discovered" in self.groups

    def systems_in_mode(self, mode: str) -> set[System | None]:
        """The operating systems of the GPU nodes in a mode. None stands for nodes without OS labels."""
        return self._systems(f"mode={mode}")

    def systems_needing_driver(self, pool: str) -> set[System | None]:
        """The operating systems of an NVIDIADriver's nodes or, if `pool` is empty, of the ClusterPolicy's."""
        return self._systems(f"driver-for-pool={pool}" if pool else f"driver-for-mode={keys.DEVICE_PLUGIN}")

    def systems_on_stable_driver(self, pool: str) -> set[System]:
        return set(filter(None, self._systems(f"stable-driver-for-pool={pool}")))

    def may_have(self, system: System) -> bool:
        """Whether a node that has ever had a GPU could be running this system."""
        return any(found is None or found.may_be(system) for found in self._systems("has-had-gpu"))

    @property
    def vgpu_systems(self) -> set[System | None]:
        return self._systems("vgpu")

    @property
    def labeled_runtimes(self) -> set[str]:
        return set(self._under(f"mode={keys.DEVICE_PLUGIN}-runtime")) & set(RUNTIMES)

    @property
    def served_by_values(self) -> set[str]:
        """The values of the served-by label, which nodes have during a migration."""
        return set(self._under("served-by"))

    def pools_in_mode(self, mode: str) -> set[str]:
        return set(self._under(f"mode={mode}-owned"))

    def _systems(self, prefix: str) -> set[System | None]:
        return {System(*os.split()) if os else None for os in self._under(prefix)}

    def _under(self, prefix: str) -> list[str]:
        return [group.partition(" ")[2] for group in self.groups if group.startswith(f"{prefix} ")]


@dataclass(frozen=True)
class Runtime:
    name: str
    node: str
    # k3s and RKE2 keep containerd's files in places of their own.
    is_k3s: bool = False


def read_runtime(view: View, fleet: NodeGroups, before: Obj | None) -> Runtime | None:
    """The container runtime of one GPU node, the same node as `before` if possible.

    Only that node is watched, since the full Nodes of a large fleet are costly.
    """
    known = Runtime(before["name"], before["node"]) if before else None
    stack = f"mode={keys.DEVICE_PLUGIN}"
    if stack not in fleet.groups:
        return known
    node = view.get(NODE_METADATA, known.node) if known else None
    if not node or stack not in _groups_of(node):
        # Prefer a node with no runtime label, since only the first toolkit serves such nodes.
        group = unlabeled if (unlabeled := f"{stack}-runtime ") in fleet.groups else stack
        node = next(iter(view.select(NODE_METADATA, _groups_of, group)), None)
    reply = node and view.get(node_named(node.name), node.name)
    return (runtime_of(reply) if reply else None) or known


def runtime_of(node: Node) -> Runtime | None:
    name = node.runtime
    return Runtime(name, node.name, "k3s" in node.runtime_version) if name else None
