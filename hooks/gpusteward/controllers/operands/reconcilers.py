from functools import partial

from gpusteward.controllers.labeling.runtimes import RuntimeLabeler
from gpusteward.controllers.operands.leftovers import decide_leftovers
from gpusteward.controllers.operands.mig_manager import decide_restarts
from gpusteward.controllers.operands.misplaced_pods import decide_misplaced_pod, unscheduled_drivers
from gpusteward.controllers.operands.owned import OPERAND_KINDS
from gpusteward.controllers.operands.report import GAUGES
from gpusteward.controllers.operands.resources import decide_resource
from gpusteward.runtime.engine.reconciler import Reconciler
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings


def reconcilers(settings: Settings) -> list[Reconciler]:
    waiting = unscheduled_drivers(settings.operand_namespace)
    return [
        *(
            Reconciler(f"operands-{k.name.lower()}", partial(decide_resource, k, settings), [Source(k)], gauges=GAUGES)
            for k in OPERAND_KINDS
        ),
        Reconciler("operands-latecomers", partial(decide_misplaced_pod, waiting), each=[waiting]),
        Reconciler("operands-leftovers", partial(decide_leftovers, settings.operand_namespace)),
        Reconciler("operands-mig-manager", partial(decide_restarts, settings)),
        Reconciler("operands-runtimes", RuntimeLabeler(), each=[Source(CLUSTER_POLICY)]),
    ]
