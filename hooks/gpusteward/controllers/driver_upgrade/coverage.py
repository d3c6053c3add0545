"""Which pool's driver each node runs, and whether that driver is upgraded automatically."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from gpusteward.controllers.labeling.policy import read_policy
from gpusteward.fleet.active_policy import elect, why_nvidia_operator_is_active
from gpusteward.fleet.holds import kind_of
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.gates import gets_a_driver
from gpusteward.fleet.vendors.nvidia.upgrade_marks import UpgradeState, is_skipped, state_of
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NVIDIA_DRIVER
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.kube.source import Source

# A pool is the name of an NVIDIADriver, or this value for the ClusterPolicy's own driver.
POLICY_POOL = ""
# Skipped nodes are counted apart from the other nodes in `upgrade-required`.
SKIPPED = "skipped"

HOLDER_KINDS = (CLUSTER_POLICY.name, NVIDIA_DRIVER.name)


@dataclass(frozen=True)
class Coverage:
    """The pools, and which of them have autoUpgrade. It is also an index of nodes, by `<pool> <state>`."""

    pools: frozenset[str]
    automatic: frozenset[str]

    @classmethod
    def read(cls, view: View) -> "Coverage | None":
        """Returns None while gpusteward does not manage the nodes at all."""
        policy = read_policy(view, "")
        if not policy.exists or why_nvidia_operator_is_active(view):
            return None
        pools = {pool.name: pool.auto_upgrade for pool in policy.live_drivers}
        if policy.device_plugin and not policy.device_plugin.uses_driver_pools:
            pools[POLICY_POOL] = policy.device_plugin.auto_upgrade
        return cls(frozenset(pools), frozenset(pool for pool, is_on in pools.items() if is_on))

    def pool_of(self, node: Node) -> str | None:
        """The node's pool, or None unless its driver is upgraded automatically."""
        labels = node.labels
        if not gets_a_driver(labels):
            return None
        if (owner := node.annotations.get(keys.NEXT_OWNER) or labels.get(keys.OWNER)) and owner in self.pools:
            return owner if owner in self.automatic else None
        return POLICY_POOL if POLICY_POOL in self.automatic and labels.get(keys.MODE) == keys.DEVICE_PLUGIN else None

    def __call__(self, node: Node) -> Iterator[str]:
        if (pool := self.pool_of(node)) is not None:
            state = state_of(node)
            yield f"{pool} {SKIPPED if state == UpgradeState.REQUIRED and is_skipped(node) else state}"

    def holders(self, view: View) -> dict[str, str]:
        """The pool of each resource that may hold nodes."""
        holders = {f"{NVIDIA_DRIVER.name}/{pool}": pool for pool in self.automatic - {POLICY_POOL}}
        if POLICY_POOL in self.automatic and (active := elect(view.all(Source(CLUSTER_POLICY)))):
            holders[f"{CLUSTER_POLICY.name}/{name_of(active)}"] = POLICY_POOL
        return holders


def is_upgrade(holder: str) -> bool:
    return kind_of(holder) in HOLDER_KINDS


def active_holders(view: View) -> Collection[str]:
    coverage = Coverage.read(view)
    return coverage.holders(view) if coverage else ()
