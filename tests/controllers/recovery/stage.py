"""One plan over the fleet in memory, where a test says how each Job ends and the invariants watch every write."""

from gpusteward.controllers.recovery.remedies import jobs
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.kube.kinds import JOB, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import dig, labels_of
from tests.disruption.machine.hardware import LOST
from tests.disruption.machine.objects import new_plan
from tests.disruption.machine.world import World
from tests.support.objects import is_cordoned

QUARANTINE = {"quarantine": {"enable": True, "maxNodes": 2}}


def standing(*remedies):
    """None stands for the selector that names no remedy."""
    selectors = ({"recoveryType": remedy} if remedy else {} for remedy in remedies)
    return [
        {"id": remedy or "any", "selector": s, "persistent": True}
        for remedy, s in zip(remedies, selectors, strict=True)
    ]


class Stage(World):
    def __init__(self, *others, verifies=False, **spec):
        super().__init__(new_plan("nvidia", 1, verifies, **spec), *others)
        self.settle()

    def breaks(self, name="n1", fault=LOST, gpu=0):
        self.hardware.break_gpu(name, gpu, fault)
        self.settle()

    def wait(self, seconds):
        self.skip(seconds)
        self.settle()

    def edit(self, **spec):
        self.git["nvidia"]["spec"] |= spec
        self.sync()
        self.settle()

    def ends(self, remedy, outcome="helps"):
        (job,) = (job for job in self.kubernetes.running_jobs() if labels_of(job).get(jobs.TYPE) == remedy)
        self.finish(job, outcome)
        self.settle()

    def is_fixed_by_hand(self, name="n1"):
        self.hardware.heal(name)
        self.kubernetes.boot(name)
        self.settle()

    @property
    def status(self):
        return self.cluster.get(RECOVERY_PLAN, "nvidia")["status"]

    def events(self, name="n1"):
        return [event for event in self.status.get("events", ()) if event["nodeName"] == name]

    def position(self, name="n1"):
        (event,) = self.events(name)
        return event["state"], dig(event, "recoveryType", "type"), dig(event, "recoveryType", "next")

    def says(self, name="n1"):
        return " ".join(event["stateMessage"] for event in self.events(name))

    def jobs(self):
        """The remedies of those that have started."""
        return [labels_of(job)[jobs.TYPE] for job in self.cluster.all(JOB) if not job["spec"]["suspend"]]

    def is_out(self, name="n1"):
        return is_cordoned(self.node(name))

    def only_waits(self, name="n1"):
        return self.is_out(name) and hold_of(Node.of(self.node(name))).waits
