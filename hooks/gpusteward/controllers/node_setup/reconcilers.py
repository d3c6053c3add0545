from functools import partial

from gpusteward.controllers.node_setup.decide import decide_setup
from gpusteward.controllers.node_setup.program import HOLDER_PREFIX, SETUPS
from gpusteward.controllers.node_setup.report import NODES_BY_STATE
from gpusteward.controllers.node_setup.taints import decide_taints
from gpusteward.controllers.node_setup.work import release_nodes
from gpusteward.disruption.cleanup import Holders
from gpusteward.disruption.rollout.state import STOPPED
from gpusteward.runtime.engine.reconciler import Reconciler
from gpusteward.runtime.kube.kinds import NODE_SETUP
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.settings import Settings

HOLDERS = Holders(
    (NODE_SETUP.name,), lambda view: [HOLDER_PREFIX + name_of(s) for s in view.all(SETUPS)], release_nodes
)


def reconcilers(settings: Settings) -> list[Reconciler]:
    return [
        Reconciler(
            "nodesetup",
            partial(decide_setup, settings),
            each=[SETUPS],
            gauges=[NODES_BY_STATE, STOPPED],
            throttled=True,
        ),
        Reconciler("nodesetup-taints", partial(decide_taints, settings)),
        Reconciler("nodesetup-orphans", partial(HOLDERS.clean_up, settings)),
    ]
