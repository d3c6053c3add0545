"""The state machine with a quarantine and every repair step: reboot, power cycle and replacement."""

from contextlib import suppress

from gpusteward.controllers.recovery.remedies import jobs
from gpusteward.runtime.kube.kinds import NODE
from gpusteward.runtime.kube.objects import labels_of, name_of
from tests.disruption.machine.hardware import FAULTS, GPUS, LOST
from tests.disruption.machine.machine import Crash, Machine
from tests.disruption.machine.objects import EVERY_REPAIR_STEP, NVIDIA_NODES
from tests.support.memory import MemoryApi


class EscalationMachine(Machine):
    def __init__(self, seed, connect=MemoryApi):
        quarantine = {"enable": seed % 3 > 0, "maxNodes": 1 + seed % 2}
        # Few runs are long enough to reach a replacement by way of a power cycle, so some plans have none.
        steps = {name: step for name, step in EVERY_REPAIR_STEP.items() if name != "powerCycle" or seed % 4 != 2}
        super().__init__(seed, connect, quarantine=quarantine, notReadySeconds=100, **steps)
        self.moves |= {
            EscalationMachine.gpus_fall_off_the_bus: 4,
            EscalationMachine.no_remedy_helps: 14,
            EscalationMachine.a_node_goes_down: 2,
            EscalationMachine.a_node_reboots_under_the_controller: 5,
            Machine.time_passes: 10,
        }

    def begin(self):
        super().begin()
        self.gpus_fall_off_the_bus()
        for vendor in FAULTS:
            for remedy in ("reboot", "power-cycle", "replace"):
                self.approve(vendor, selector={"recoveryType": remedy}, persistent=self.chance(0.8))

    def end(self):
        for node in self.cluster.all(NODE):
            if node["status"]["conditions"][0]["status"] != "True":
                self.kubernetes.boot(name_of(node))
        super().end()

    def gpus_fall_off_the_bus(self):
        name = self.one_of(NVIDIA_NODES)
        for gpu in GPUS[: self.one_of([1, 2])]:
            self.hardware.break_gpu(name, gpu, LOST)

    def no_remedy_helps(self):
        for job in (job for job in self.kubernetes.running_jobs() if jobs.TYPE in labels_of(job)):
            self.finish(job, self.one_of(["fails", "fails", "does nothing", "stays down"]))
        self.run(6)

    def a_node_goes_down(self):
        self.hardware.go_down(name_of(self.a_node()))

    def a_node_reboots_under_the_controller(self):
        """The controller dies just after it starts a reboot Job, whose pod the kubelet runs again after the boot."""

        def die():
            for job in self.kubernetes.running_jobs():
                if labels_of(job).get(jobs.TYPE) == "reboot":
                    self.kubernetes.act()
                    self.kubernetes.boot(job["spec"]["template"]["spec"]["nodeName"])
                    self.tally["reboots under the controller"] += 1
            self.controller = self.writer("controller")
            raise Crash

        self.controller.interrupt("patch Job", 1, die)
        with suppress(Crash):
            self.run(8)
        self.controller.interrupt("", 0, None)
