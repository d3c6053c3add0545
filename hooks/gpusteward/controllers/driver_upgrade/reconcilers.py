from functools import partial

from gpusteward.controllers.driver_upgrade.coverage import HOLDER_KINDS, active_holders
from gpusteward.controllers.driver_upgrade.decide import decide_upgrades
from gpusteward.controllers.driver_upgrade.report import NODES_BY_STATE
from gpusteward.controllers.driver_upgrade.state_label import decide_mark
from gpusteward.controllers.driver_upgrade.work import release_nodes
from gpusteward.disruption.cleanup import Holders
from gpusteward.disruption.rollout.state import STOPPED
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.runtime.engine.reconciler import Reconciler
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NVIDIA_DRIVER
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings

HOLDERS = Holders(HOLDER_KINDS, active_holders, release_nodes)


def reconcilers(settings: Settings) -> list[Reconciler]:
    return [
        Reconciler("upgrades-marking", partial(decide_mark, settings), each=[NODE_METADATA], threads=4),
        *(
            Reconciler(
                f"upgrades-{kind.name.lower()}",
                partial(decide_upgrades, kind, settings),
                each=[Source(kind)],
                gauges=[NODES_BY_STATE, STOPPED],
                throttled=True,
            )
            for kind in (CLUSTER_POLICY, NVIDIA_DRIVER)
        ),
        Reconciler("upgrades-handback", partial(HOLDERS.clean_up, settings)),
    ]
