"""What the nodes of one driver's upgrade share."""

from dataclasses import dataclass

from gpusteward.controllers.driver_upgrade.coverage import POLICY_POOL, Coverage
from gpusteward.controllers.driver_upgrade.revisions import DriverRevision, NodeDriver, is_still_wanted, read_driver
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.selectors import parse_selector
from gpusteward_render.api.upgrades import UpgradePolicy


@dataclass(frozen=True)
class Rules:
    policy: UpgradePolicy
    jobs: Obj
    drained: Obj
    where: str

    @classmethod
    def of(cls, resource: Obj, pool: str) -> "Rules":
        """Raises InputError for a policy that cannot be followed."""
        path = ("spec", "driver", "upgradePolicy") if pool == POLICY_POOL else ("spec", "upgradePolicy")
        where = ".".join(path)
        policy = UpgradePolicy.from_stored(dig(resource, *path), where)
        jobs = parse_selector(policy.wait_for_completion.pod_selector, f"{where}.waitForCompletion.podSelector")
        return cls(policy, jobs, parse_selector(policy.drain.pod_selector, f"{where}.drain.podSelector"), where)


@dataclass(frozen=True)
class Context:
    view: View
    # The same cluster, read from the API server and only if need be.
    live: View
    namespace: str
    coverage: Coverage
    pool: str
    holder: str
    rules: Rules

    def driver_of(self, node: Node) -> NodeDriver | None:
        """None if the node is not, or no longer, one of this driver's."""
        is_ours = self.coverage.pool_of(node) == self.pool
        return read_driver(self.view, self.namespace, node, self.pool) if is_ours else None

    def is_confirmed(self, target: DriverRevision) -> bool:
        """If not, a cache is behind, and the decision is made again when it catches up."""
        return is_still_wanted(self.live, self.namespace, self.pool, target)
