"""The state machine, with a planned maintenance beside the other three operations, and one limit over them all."""

from gpusteward.disruption.node_status import RETRY
from gpusteward.runtime.kube.kinds import PLANNED_MAINTENANCE, Ref
from gpusteward.runtime.settings import Settings
from tests.controllers.node_setup.builders import package
from tests.disruption.machine.machine import Machine
from tests.disruption.rollout.scene import VERIFY, maintenance
from tests.support.memory import MemoryApi


class SharedLimitMachine(Machine):
    def __init__(self, seed, connect=MemoryApi):
        self.settings = Settings(max_unavailable=str(2 + seed % 2))
        super().__init__(seed, connect, quarantine={"enable": seed % 3 == 0, "maxNodes": 1})
        protect = {"podSelector": "job", "maxWaitSeconds": 300}
        self.git["work"] = maintenance(
            nodeSelector={"kubernetes.io/os": "linux"},
            maxUnavailable=2,
            packages=[package("firmware", reboot=True, timeoutSeconds=300)],
            rebootWith={"timeoutSeconds": 300},
            verify=VERIFY,
            rollout={"protect": protect},
        )
        self.git["base"]["spec"]["rollout"] = {"protect": protect} if seed % 2 else {}
        self.moves |= {
            SharedLimitMachine.the_maintenance_is_retried: 3,
            SharedLimitMachine.the_maintenance_is_cancelled: 1,
            SharedLimitMachine.the_maintenance_is_paused_or_resumed: 1,
        }
        self.sync()

    def end(self):
        self.git["work"]["spec"]["rollout"]["paused"] = False
        super().end()

    def take_manual_action(self):
        self.the_maintenance_is_retried()
        super().take_manual_action()

    def the_maintenance_is_retried(self):
        self.git["work"]["metadata"]["annotations"] = {RETRY: str(next(self.serial))}
        self.sync()

    def the_maintenance_is_cancelled(self):
        if self.cluster.get(PLANNED_MAINTENANCE, "work"):
            self.cluster.delete(Ref(PLANNED_MAINTENANCE, "work"))

    def the_maintenance_is_paused_or_resumed(self):
        rollout = self.git["work"]["spec"]["rollout"]
        rollout["paused"] = not rollout.get("paused")
        self.sync()
