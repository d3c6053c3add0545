"""What the nodes of one driver's upgrade share."""

from dataclasses import dataclass

from gpusteward.controllers.driver_upgrade.coverage import POLICY_POOL, Coverage
from gpusteward.controllers.driver_upgrade.revisions import DriverRevision, NodeDriver, is_still_wanted, read_driver
from gpusteward.disruption.rollout.storage import StoredRollout
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.selectors import parse_selector
from gpusteward_render.api.upgrades import UpgradePolicy


@dataclass(frozen=True)
class UpgradeRules:
    policy: UpgradePolicy
    jobs: Obj
    drained: Obj
    where: str

    @classmethod
    def of(cls, resource: Obj, pool: str) -> "UpgradeRules":
        """Raises InputError for a policy that cannot be followed."""
        path = ("spec", "driver", "upgradePolicy") if pool == POLICY_POOL else ("spec", "upgradePolicy")
        where = ".".join(path)
        policy = UpgradePolicy.from_stored(dig(resource, *path), where)
        jobs = parse_selector(policy.wait_for_completion.pod_selector, f"{where}.waitForCompletion.podSelector")
        return cls(policy, jobs, parse_selector(policy.drain.pod_selector, f"{where}.drain.podSelector"), where)

    @property
    def awaited_without_limit(self) -> str:
        """The selector of the pods that are never evicted, as the upgrade waits for them however long they run."""
        wait = self.policy.wait_for_completion
        return "" if wait.timeout_seconds else wait.pod_selector


@dataclass(frozen=True)
class UpgradeContext:
    view: View
    # The same cluster, read from the API server on demand.
    live: View
    namespace: str
    coverage: Coverage
    pool: str
    holder: str
    rules: UpgradeRules
    stored: StoredRollout

    @property
    def is_returning(self) -> bool:
        return self.stored.record.is_returning

    def driver_of(self, node: Node) -> NodeDriver | None:
        """The node's driver, or None if the node does not belong to this pool."""
        is_ours = self.coverage.pool_of(node) == self.pool
        return read_driver(self.view, self.namespace, node, self.pool) if is_ours else None

    def is_confirmed(self, target: DriverRevision) -> bool:
        """Whether the API server agrees on the target. If not, the decision is repeated when the cache catches up."""
        return is_still_wanted(self.live, self.namespace, self.pool, target)
