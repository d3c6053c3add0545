"""The nodes that the automatic upgrades will drain. It asks the steps that will do it."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from gpusteward.controllers.driver_upgrade.blockers import why_upgrade_is_blocked
from gpusteward.controllers.driver_upgrade.context import UpgradeContext, UpgradeRules
from gpusteward.controllers.driver_upgrade.coverage import POLICY_POOL, Coverage
from gpusteward.controllers.driver_upgrade.records import UpgradeNotes
from gpusteward.controllers.driver_upgrade.steps import UpgradeSteps
from gpusteward.disruption.admission import allowed
from gpusteward.disruption.jobs import Jobs
from gpusteward.disruption.rollout.cluster import Protection
from gpusteward.disruption.steps import Advance, Failed, StepInputs, Wait
from gpusteward.fleet.holds import Hold
from gpusteward.fleet.nodes import NODES, Node, why_unready
from gpusteward.fleet.vendors.nvidia.upgrade_marks import UpgradeState, is_requested, is_skipped
from gpusteward.reports.review.disruptions import Disruption, evicted_by
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NVIDIA_DRIVER
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings


def outlook(settings: Settings, view: View, now: datetime) -> Iterator[Disruption]:
    if (coverage := Coverage.read(view)) is None:
        return
    for holder, pool in coverage.holders(view).items():
        resource = view.get(Source(CLUSTER_POLICY if pool == POLICY_POOL else NVIDIA_DRIVER), holder.partition("/")[2])
        rules = UpgradeRules.of(resource or {}, pool)
        context = UpgradeContext(view, view, settings.operand_namespace, coverage, pool, holder, rules)
        yield from filter(None, (_on(node, settings, context, now) for node in view.all(NODES) if not is_skipped(node)))


def _on(node: Node, settings: Settings, context: UpgradeContext, now: datetime) -> Disruption | None:
    view, driver = context.view, context.driver_of(node)
    if driver is None or not (driver.outdated or (driver.current and is_requested(node))):
        return None
    if (notes := UpgradeNotes().for_attempt(driver, is_requested(node))).keeps:
        return None
    found = partial(Disruption, node.name, context.holder, "the driver upgrade", driver.target.digest)
    protect = context.rules.policy.rollout.protect
    spares = Protection(protect.pod_selector if protect else "").covers
    refusal = UpgradeSteps(context, driver, notes).refusal(settings, node, spares)
    obstacle = why_upgrade_is_blocked(view, node, driver) or why_unready(node) or refusal
    if not allowed(context.rules.policy.max_unavailable, 1):
        obstacle = "is held back by maxUnavailable"
    if obstacle:
        return found(obstacle=f"it {obstacle}", begins=False)

    steps = UpgradeSteps(context, driver, notes).by_state()
    hold = Hold(format=2, holder=context.holder)
    visit = StepInputs(settings, view, Jobs(view, context.namespace), node, hold, now, None)
    outcome = steps[UpgradeState.POD_DELETION].check(visit)
    if isinstance(outcome, Advance) and outcome.to == UpgradeState.DRAIN:
        outcome = steps[UpgradeState.DRAIN].check(visit)
    if isinstance(outcome, Failed):
        return found(obstacle=f"it stays cordoned, as {outcome.why}")
    return found(pods=evicted_by(outcome.actions) if isinstance(outcome, Wait) else ())
