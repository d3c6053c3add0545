from functools import partial

from gpusteward.controllers.workload_run.decide import UNFINISHED, decide_run
from gpusteward.controllers.workload_run.runs import RUNS
from gpusteward.runtime.engine.reconciler import Reconciler
from gpusteward.runtime.settings import Settings


def reconcilers(settings: Settings) -> list[Reconciler]:
    return [Reconciler("workloads", partial(decide_run, settings), each=[RUNS], threads=2, gauges=[UNFINISHED])]
