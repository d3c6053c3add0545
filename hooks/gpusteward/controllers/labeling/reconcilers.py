from functools import partial

from gpusteward.controllers.labeling.migration import decide_idle_move
from gpusteward.controllers.labeling.nodes import decide_node
from gpusteward.controllers.labeling.report import GAUGES, decide_report
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.runtime.engine.reconciler import Reconciler
from gpusteward.runtime.settings import Settings


def reconcilers(settings: Settings) -> list[Reconciler]:
    return [
        # With 16 patches under way etcd commits them in larger batches than with 8. More gain nothing.
        Reconciler("labeling", partial(decide_node, settings), each=[NODE_METADATA], threads=16),
        Reconciler("labeling-report", partial(decide_report, settings), gauges=GAUGES),
        Reconciler("labeling-migration", partial(decide_idle_move, settings)),
    ]
