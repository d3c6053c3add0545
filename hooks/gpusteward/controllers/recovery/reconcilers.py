from collections.abc import Iterable
from functools import partial

from gpusteward.controllers.recovery.decide import decide_plan, release_nodes
from gpusteward.controllers.recovery.detection.missing_gpus import decide_shortfalls
from gpusteward.controllers.recovery.housekeeping import decide_housekeeping
from gpusteward.controllers.recovery.records import PLANS, holder_for, plans_with_records
from gpusteward.controllers.recovery.remedies.remediation import decide_remediation_cleanup
from gpusteward.controllers.recovery.status.gauges import GAUGES
from gpusteward.disruption.cleanup import Holders
from gpusteward.runtime.engine.reconciler import Reconciler
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import RECOVERY_PLAN
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward.runtime.settings import Settings


def _by_holder(plan: Obj) -> list[str]:
    return [holder_for(name_of(plan))]


def _with_records(view: View) -> Iterable[str]:
    return map(holder_for, plans_with_records(view))


HOLDERS = Holders((RECOVERY_PLAN.name,), lambda view: view.groups(PLANS, _by_holder), release_nodes, _with_records)


def reconcilers(settings: Settings) -> list[Reconciler]:
    return [
        # One thread, so that a plan sees the faults that another has just claimed.
        Reconciler("recovery", partial(decide_plan, settings), each=[PLANS], gauges=GAUGES, reads_full_nodes=True),
        Reconciler("recovery-housekeeping", partial(decide_housekeeping, settings)),
        Reconciler("recovery-orphans", partial(HOLDERS.clean_up, settings)),
        Reconciler("recovery-shortfalls", decide_shortfalls),
        Reconciler("recovery-remediations", decide_remediation_cleanup, each=[PLANS], is_optional=True),
    ]
