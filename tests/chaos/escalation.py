"""Every repair step, under a quarantine."""

from gpusteward.controllers.recovery.detection.manual_faults import ReportedFault, reporting
from gpusteward.runtime.kube.kinds import NODE_HISTORY, POD
from gpusteward.runtime.kube.objects import dig, uid_of
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.machines import Machines
from tests.chaos.observing import nodes_at_rest, slots
from tests.chaos.scenarios import Scenario
from tests.controllers.driver_upgrade.site import controlled
from tests.controllers.recovery.fleet import Fleet
from tests.controllers.recovery.stage import standing
from tests.support.objects import pod
from tests.support.steward import Steward

_REPAIR_STEPS = {
    "quarantine": {"enable": True, "maxNodes": 3},
    "reboot": {"enable": True},
    "powerCycle": {"image": "example.invalid/bmc:1"},
    "replace": {"image": "example.invalid/cloud:1"},
}


class EveryRepairStep(Scenario):
    """The reset of `a` fails and its reboot helps. `b` is reported for a power cycle, and `c` for a replacement."""

    capabilities = ("recovery",)
    command = ("hook", "post-upgrade")

    def prepare(self):
        self.steward = Steward(self.cluster)
        self.fleet = Fleet(self.steward)
        self.machines = Machines(self.cluster, self.fleet.gpus)
        self.cluster.create(node("healthy"), controlled(pod("web", "healthy")))
        for name, remedy in (("b", "power-cycle"), ("c", "replace")):
            made = self.cluster.patch(
                self.cluster.create(node(name)), reporting(ReportedFault(plan="plan", reason="x", remedy=remedy))
            )
        self._replaced = uid_of(made)
        self.fleet.intel("a", approvals=standing(None, "power-cycle", "replace"), **_REPAIR_STEPS)
        self.fleet.gpus.let_resets("a", gpus.FAIL)

    def survivors(self):
        return [self.fleet.plan(), self.cluster.get(POD, "web", "default")]

    def is_finished(self):
        is_replaced = (new := self.fleet.node("c")) and uid_of(new) != self._replaced
        has_succeeded = [event["state"] for event in self.fleet.events()] == ["succeeded"] * 2
        return is_replaced and has_succeeded and all(map(self.fleet.is_untouched, "abc")) and not slots(self.cluster)

    def outcome(self):
        def on_record(name):
            entries = dig(self.cluster.get(NODE_HISTORY, name), "spec", "entries")
            return sorted((entry["reason"], entry["outcome"]) for entry in entries)

        return {"nodes": nodes_at_rest(self.cluster), "history": [on_record(name) for name in "ab"]}

    def check_history(self, nodes, new_pods):
        assert sorted(self.machines.done) == [("a", "reboot"), ("b", "power-cycle"), ("c", "replace")], "each once"
        assert nodes.cordons == dict.fromkeys("abc", 1)
