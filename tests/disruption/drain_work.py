"""Each operation that drains, on one node of the cluster in memory."""

import pytest

from gpusteward.fleet.vendors.nvidia.upgrade_marks import REQUESTED
from gpusteward.runtime.kube.kinds import POD, Kind
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.kube.patches import merged
from tests.controllers.driver_upgrade.site import policy
from tests.controllers.node_setup.builders import node_setup, package
from tests.controllers.recovery.stage import standing
from tests.disruption.machine.hardware import LOST
from tests.disruption.machine.objects import budget_of_zero, new_plan, workload
from tests.disruption.machine.world import World
from tests.disruption.rollout.scene import maintenance

ON_N1 = {"kubernetes.io/hostname": "n1"}
RESOURCES = {
    "reset": lambda drain: new_plan("nvidia", 1, False, approvals=standing(None), drain=drain),
    "reboot": lambda drain: new_plan(
        "nvidia", 1, False, approvals=standing(None), drain=drain, reboot={"enable": True}
    ),
    "upgrade": lambda drain: policy(podDeletion=drain),
    "setup": lambda drain: node_setup(package(drain=True), nodeSelector=ON_N1, drain=drain),
    "maintenance": lambda drain: maintenance(nodeSelector=ON_N1, packages=[package()], drain=drain),
}
FOR_GPUS, FOR_ALL = ("reset", "upgrade"), ("reboot", "setup", "maintenance")
ROLLOUTS = ("upgrade", "setup", "maintenance")
each_operation = pytest.mark.parametrize("operation", RESOURCES)


class Work(World):
    """One operation on the node n1. The invariants are off, as they allow no loss and know only the machine's specs."""

    def __init__(self, operation, *pods, spec=None, before=lambda work: None, **drain):
        self.resource, self.evicted = merged(RESOURCES[operation](drain), {"spec": spec or {}}), []
        super().__init__()
        self.client.on_write = self._note
        self.cluster.create(budget_of_zero())
        for each in pods:
            self.kubernetes.start(each)
        before(self)
        self.git[name_of(self.resource)] = self.resource
        self.sync()
        if operation == "upgrade":
            self.cluster.change(self.node("n1"), {"metadata": {"annotations": {REQUESTED: "true"}}})
        elif operation in ("reset", "reboot"):
            self.hardware.break_gpu("n1", 0, LOST if operation == "reboot" else "xid condition")
        self.run()

    def run(self, seconds=0):
        self.skip(seconds)
        for _ in range(15):
            self.kubernetes.act()
            self.controller.step()

    def edit(self, **spec):
        name = name_of(self.resource)
        self.git[name] = merged(self.git[name], {"spec": spec})
        self.sync()
        self.run()

    def start(self, pod):
        self.kubernetes.start(pod)
        self.run()

    def finish_job(self, outcome="helps"):
        self.finish(self.kubernetes.running_jobs()[0], outcome)
        self.run()

    def end(self, name):
        self.kubernetes.stop(self.cluster.get(POD, name))
        self.run()

    @property
    def has_started(self):
        return bool(self.kubernetes.running_jobs() or any(name.startswith("driver") for name in self.evicted))

    @property
    def workloads_evicted(self):
        return [name for name in self.evicted if not name.startswith("driver")]

    @property
    def status(self):
        return str(self.cluster.get(Kind.of(self.resource), name_of(self.resource))["status"])

    def _note(self, _decision, before, _after):
        self.evicted += [name_of(before)] if before and before["kind"] == POD.name else []


def on_n1(kind, **changes):
    return merged(workload(kind, kind, "n1"), changes)


def with_a_gpu(kind):
    return on_n1(kind, spec={"containers": on_n1("train")["spec"]["containers"]})
