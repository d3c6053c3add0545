"""Describes one driver's upgrade to the rollout code."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial

from gpusteward.controllers.driver_upgrade.blockers import why_upgrade_is_blocked
from gpusteward.controllers.driver_upgrade.context import UpgradeContext, UpgradeRules
from gpusteward.controllers.driver_upgrade.coverage import POLICY_POOL, Coverage
from gpusteward.controllers.driver_upgrade.records import UPGRADE, UpgradeNotes
from gpusteward.controllers.driver_upgrade.revisions import applied_versions
from gpusteward.controllers.driver_upgrade.steps import UpgradeSteps
from gpusteward.disruption.admission import Limit
from gpusteward.disruption.drain import DrainVerdict
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.rollout import rules
from gpusteward.disruption.rollout.coordinator import RolloutCoordinator
from gpusteward.disruption.rollout.definition import NodeProgress, RolloutDefinition
from gpusteward.disruption.rollout.revisions import Revision
from gpusteward.disruption.rollout.state import is_refused
from gpusteward.disruption.rollout.storage import StoredRollout
from gpusteward.disruption.runner import Runner
from gpusteward.disruption.shared_limit import allowed
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODE_METADATA, NODES, Node, why_unready
from gpusteward.fleet.vendors.nvidia.upgrade_marks import UpgradeState, is_requested, is_skipped, state_of
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NVIDIA_DRIVER
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings

_PROGRESS_BY_LABEL: dict[str, NodeProgress] = {
    UpgradeState.REQUIRED: NodeProgress.DUE,
    UpgradeState.DONE: NodeProgress.DONE,
    UpgradeState.FAILED: NodeProgress.FAILED,
}


@dataclass(frozen=True)
class _Availability:
    """An index of NODES, by pool and by whether the node is unavailable."""

    coverage: Coverage

    def __call__(self, node: Node) -> Iterator[str]:
        if (pool := self.coverage.pool_of(node)) is None:
            return
        yield pool
        if (node.is_cordoned and not _is_queued(node)) or why_unready(node):
            yield f"{pool} unavailable"


@dataclass(frozen=True)
class _ProgressOf:
    coverage: Coverage
    pool: str

    def __call__(self, node: Node) -> NodeProgress | None:
        is_ours = self.coverage.pool_of(node) == self.pool and not is_skipped(node)
        return _PROGRESS_BY_LABEL.get(state_of(node)) if is_ours else None


def rollout_rules(upgrade: UpgradeRules, now: datetime) -> rules.RolloutRules:
    """Raises InputError for a `rollout` that cannot be followed."""
    policy = upgrade.policy
    return rules.RolloutRules.of(policy.rollout, f"{upgrade.where}.rollout", now, policy.pod_deletion.notice_seconds)


def stored_rollout(settings: Settings, view: View, resource: Obj, pool: str, now: datetime) -> StoredRollout:
    """The operands' controller records a driver's revision, since it renders the driver.

    Until it has recorded and deployed the revision, no node starts and the canaries are not judged.
    """
    applied = applied_versions(view, settings.operand_namespace, pool)
    stored = StoredRollout(Ledger(view, settings.namespace), resource)
    wanted = stored.record.wanted
    stored.is_read_only = not wanted or stored.is_inherited or bool(applied - {wanted.id})
    if stored.is_new:
        stored.want(Revision(digest="unknown", id="unknown"), now)
    return stored


def coordinator_for(
    settings: Settings, context: UpgradeContext, resource: Obj, now: datetime, *, is_idle: bool = False
) -> RolloutCoordinator:
    """Raises InputError if the stored status cannot be read."""
    view, policy, index = context.view, context.rules.policy, _Availability(context.coverage)
    nodes = NODE_METADATA if is_idle and not policy.rollout.canary else NODES
    most = allowed(policy.max_unavailable, view.count(nodes, index, context.pool))
    limits = cache(lambda: _limits(context, runner, most))
    runner: Runner = Runner(settings, view, context.holder, now, UPGRADE, lambda _: limits(), context.stored.ledger)

    def has_version(node: Node) -> bool:
        driver = context.driver_of(node)
        return not driver or bool(driver.target.revision and not driver.outdated)

    def proves_version(node: Node) -> bool:
        driver = context.driver_of(node)
        return bool(
            driver
            and driver.is_ready
            and driver.target.version == definition.version
            and context.is_confirmed(driver.target)
        )

    definition: RolloutDefinition = RolloutDefinition(
        resource,
        context.holder,
        rollout_rules(context.rules, now),
        context.stored,
        _ProgressOf(context.coverage, context.pool),
        max_at_once=min(most, policy.max_parallel_upgrades or most),
        max_unavailable=most,
        objection=partial(_objection, context),
        drain_verdict=partial(_drain_verdict, settings, context, now),
        awaited=policy.wait_for_completion.pod_selector,
        awaited_without_limit=context.rules.awaited_without_limit,
        has_version=has_version,
        proves_version=proves_version,
        is_step_finished_on_deletion=False,
        nodes=nodes,
    )
    return RolloutCoordinator(runner, definition)


def coordinators(settings: Settings, view: View, now: datetime) -> Iterator[RolloutCoordinator]:
    return (coordinator_for(settings, context, resource, now) for context, resource in contexts(settings, view, now))


def contexts(settings: Settings, view: View, now: datetime) -> Iterator[tuple[UpgradeContext, Obj]]:
    """The context and the resource of each driver that is upgraded automatically."""
    if (coverage := Coverage.read(view)) is None:
        return
    for holder, pool in coverage.holders(view).items():
        kind = CLUSTER_POLICY if pool == POLICY_POOL else NVIDIA_DRIVER
        if (resource := view.get(Source(kind), holder.partition("/")[2])) and not is_refused(resource):
            upgrade, stored = (
                UpgradeRules.of(resource, pool),
                stored_rollout(settings, view, resource, pool, now),
            )
            yield (
                UpgradeContext(view, view, settings.operand_namespace, coverage, pool, holder, upgrade, stored),
                resource,
            )


def _drain_verdict(settings: Settings, context: UpgradeContext, now: datetime, node: Node) -> DrainVerdict:
    if not (driver := context.driver_of(node)):
        return DrainVerdict()
    notes = UpgradeNotes().for_attempt(driver, is_requested(node))
    return UpgradeSteps(context, driver, notes).drain_verdict(settings, node, now)


def _objection(context: UpgradeContext, node: Node) -> str:
    driver = context.driver_of(node)
    return why_upgrade_is_blocked(context, node, driver) if driver else "has no driver DaemonSet"


def _is_queued(node: Node) -> bool:
    return bool((hold := hold_of(node)) and hold.queued)


def _limits(context: UpgradeContext, runner: Runner, most: int) -> list[Limit]:
    view, policy, index = context.view, context.rules.policy, _Availability(context.coverage)
    # A holder reserves its slot before it cordons.
    reserved = ((slot, view.get(NODES, slot.node)) for slot in runner.slots.by_uid.values())
    others = (node for slot, node in reserved if node and not (slot.waits and _is_queued(node)))
    in_the_pool = [node for node in others if context.coverage.pool_of(node) == context.pool]
    also_counted = frozenset(
        node.name for node in (*in_the_pool, *view.select(NODES, index, f"{context.pool} unavailable"))
    )
    parallel = [Limit(policy.max_parallel_upgrades, "maxParallelUpgrades allows {nodes} at once", before_names="")]
    unavailable = Limit(most, also_counted=also_counted, before_names="counting")
    return [*(parallel if policy.max_parallel_upgrades else ()), unavailable]
