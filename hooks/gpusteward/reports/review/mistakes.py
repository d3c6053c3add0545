"""Mistakes in a spec that the API server cannot detect, and that need no cluster to find."""

from datetime import UTC, datetime

from gpusteward.controllers.driver_upgrade.context import UpgradeRules
from gpusteward.controllers.driver_upgrade.coverage import POLICY_POOL
from gpusteward.controllers.driver_upgrade.definition import rollout_rules
from gpusteward.controllers.recovery.approvals.limits import mistake_in_plan
from gpusteward.disruption.rollout.rules import RolloutRules
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NVIDIA_DRIVER, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec
from gpusteward_render.api.rollout import Rollout
from gpusteward_render.errors import InputError


def mistake_in(kind: str, spec: Obj) -> str:
    """What the controller would refuse in a spec of this kind, such as an unknown time zone. Empty if nothing."""
    resource, now = {"metadata": {}, "spec": spec}, datetime.now(UTC)
    try:
        if kind == RECOVERY_PLAN.name:
            return mistake_in_plan(GPURecoveryPlanSpec.from_stored(spec), now)
        if kind in (CLUSTER_POLICY.name, NVIDIA_DRIVER.name):
            rules = UpgradeRules.of(resource, POLICY_POOL if kind == CLUSTER_POLICY.name else kind)
            rollout_rules(rules, now)
        else:
            notice = dig(spec, "drain", "noticeSeconds", default=0)
            RolloutRules.of(Rollout.from_stored(spec.get("rollout")), "spec.rollout", now, notice)
    except InputError as error:
        return str(error)
    return ""
