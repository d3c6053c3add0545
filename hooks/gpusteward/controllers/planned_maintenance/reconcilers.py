from functools import partial

from gpusteward.controllers.planned_maintenance.decide import decide_maintenance, forget_finished, is_active
from gpusteward.controllers.planned_maintenance.records import HOLDER_PREFIX, MAINTENANCES
from gpusteward.controllers.planned_maintenance.work import release_nodes
from gpusteward.disruption.cleanup import Holders
from gpusteward.disruption.rollout.state import STOPPED
from gpusteward.runtime.engine.reconciler import Reconciler
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import PLANNED_MAINTENANCE
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.settings import Settings


def _active(view: View) -> list[str]:
    return [HOLDER_PREFIX + name_of(resource) for resource in view.all(MAINTENANCES) if is_active(resource)]


HOLDERS = Holders((PLANNED_MAINTENANCE.name,), _active, release_nodes, expire=forget_finished)


def reconcilers(settings: Settings) -> list[Reconciler]:
    return [
        Reconciler(
            "planned", partial(decide_maintenance, settings), each=[MAINTENANCES], gauges=[STOPPED], throttled=True
        ),
        Reconciler("planned-orphans", partial(HOLDERS.clean_up, settings)),
    ]
