from functools import partial

from gpusteward.engine.reconciler import Reconciler
from gpusteward.kube.kinds import CLUSTER_POLICY
from gpusteward.kube.source import Source
from gpusteward.labeling.runtimes import Sweep
from gpusteward.operands.latecomers import decide_latecomer, unscheduled_drivers
from gpusteward.operands.leftovers import decide_leftovers
from gpusteward.operands.mig_manager import decide_restarts
from gpusteward.operands.owned import OPERAND_KINDS
from gpusteward.operands.report import GAUGES
from gpusteward.operands.resources import decide_resource
from gpusteward.settings import Settings


def reconcilers(settings: Settings) -> list[Reconciler]:
    waiting = unscheduled_drivers(settings.operand_namespace)
    return [
        *(
            Reconciler(f"operands-{k.name.lower()}", partial(decide_resource, k, settings), [Source(k)], gauges=GAUGES)
            for k in OPERAND_KINDS
        ),
        Reconciler("operands-latecomers", partial(decide_latecomer, waiting), each=[waiting]),
        Reconciler("operands-leftovers", partial(decide_leftovers, settings.operand_namespace)),
        Reconciler("operands-mig-manager", partial(decide_restarts, settings)),
        Reconciler("operands-runtimes", Sweep(), each=[Source(CLUSTER_POLICY)]),
    ]
