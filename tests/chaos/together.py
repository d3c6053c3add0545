"""All three operations at once, for both vendors, with failures of their own."""

from gpusteward.disruption.node_status import RETRY
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, JOB, NODE, NODE_SETUP, POD, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import annotations_of, dig, labels_of, name_of, uid_of
from gpusteward_render.node_jobs import NODE_NAME, PLAN_LABEL, SETUP_LABEL
from gpusteward_render.operands import marks
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.gpus import intel_slice
from gpusteward_sandbox.podstatus import Fate
from tests.chaos.observing import nodes_at_rest, resources_at_rest, slots
from tests.chaos.scenarios import Scenario
from tests.controllers.driver_upgrade.site import CAPABILITIES, NEW, Site, gpu_pod, policy
from tests.controllers.node_setup.builders import node_setup, package, packages_on, summary
from tests.controllers.recovery.fleet import STANDING, Fleet, plan_of
from tests.disruption.stored import hold_on
from tests.disruption.test_together import PLAN
from tests.support.objects import NS, is_cordoned
from tests.support.steward import Steward

# The first setup Job of each hangs. Then one's Job is deleted while its pod lingers, and the other is recreated.
_LINGERING, _RECREATED = "lingering", "recreated"


class Together(Scenario):
    """Four nodes need a setup. An Intel and an NVIDIA one also need a reset, and the latter a new driver."""

    capabilities = (*CAPABILITIES, "recovery", "nodesetup")
    command = ("reconcile", *capabilities)
    busiest_node = "gpu-00"

    def prepare(self):
        cluster = self.cluster
        self.steward, self.site = Steward(cluster), Site(cluster)
        self.fleet = Fleet(self.steward)
        with self.steward.running(*CAPABILITIES):
            self.site.build(1, policy())
        self._hanging = {}
        self._failures = self._cause_failures()
        cluster.kubelet.scripts.append(self._fate)
        cluster.create(
            node("intel"), intel_slice("intel"), node(_LINGERING), node(_RECREATED), gpu_pod("train", "gpu-00")
        )
        self.fleet.gpus.inject("intel")
        self.fleet.gpus.report_xid("gpu-00", 119)
        self.site.change_driver(version=NEW)
        cluster.create(
            plan_of(name="intel", approvals=[STANDING], maxUnavailable=2),
            plan_of(PLAN, "nvidia", approvals=[STANDING], maxUnavailable=2),
            node_setup(package(drain=True), maxUnavailable=4),
        )

    def _fate(self, pod):
        name = pod["spec"]["nodeName"]
        if SETUP_LABEL in labels_of(pod) and name in (_LINGERING, _RECREATED):
            return Fate() if uid_of(self._hanging.setdefault(name, pod)) == uid_of(pod) else None
        return None

    def _cause_failures(self):
        """Yields while it waits."""
        cluster = self.cluster
        while len(self._hanging) < 2:
            yield True
        cluster.delete(cluster.get(NODE, _RECREATED))
        cluster.create(node(_RECREATED))

        cluster.kubelet.holds_termination = lambda pod: pod["spec"]["nodeName"] == _LINGERING
        cluster.patch(self._setup(), {"metadata": {"annotations": {RETRY: "1"}}})
        (job,) = self._jobs_on(_LINGERING)
        cluster.delete(job)
        while "has not stopped" not in str(self._setup().get("status")):
            yield True
        assert is_cordoned(cluster.get(NODE, _LINGERING)) and not self._jobs_on(_LINGERING), "its pod may still run"
        cluster.kubelet.holds_termination = lambda pod: False
        cluster.kubelet.revisit()

    def _setup(self):
        return self.cluster.get(NODE_SETUP, "base")

    def _jobs_on(self, name):
        return [job for job in self.cluster.all(JOB, NS) if annotations_of(job)[NODE_NAME] == name]

    def survivors(self):
        return [obj for kind in (CLUSTER_POLICY, RECOVERY_PLAN, NODE_SETUP) for obj in self.cluster.all(kind)]

    def are_the_others_finished(self):
        if next(self._failures, False):
            return False
        others = [found for found in self.cluster.all(NODE) if name_of(found) != self.busiest_node]
        is_set_up = all(packages_on(self.cluster, name_of(found)) and not hold_on(found) for found in others)
        return is_set_up and [event["state"] for event in self.fleet.events("intel")] == ["succeeded"]

    def is_finished(self):
        return (
            self.are_the_others_finished()
            and [event["state"] for event in self.fleet.events()] == ["succeeded"] * 2
            and summary(self._setup()) == "Complete"
            and self.site.has_reached(NEW)
            and self.site.condition().get("reason") == "UpToDate"
            and dig(self.cluster.get(CLUSTER_POLICY, "main"), "status", "state") == "ready"
            and not slots(self.cluster)
        )

    def outcome(self):
        kinds = (CLUSTER_POLICY, RECOVERY_PLAN, NODE_SETUP)
        return {
            "nodes": nodes_at_rest(self.cluster),
            "resources": [resources_at_rest(self.cluster, kind) for kind in kinds],
            "workloads": [name_of(pod) for pod in self.cluster.all(POD, "default")],
        }

    def check_history(self, nodes, new_pods):
        assert new_pods.by_node(PLAN_LABEL) == {"intel": 1, "gpu-00": 1}, "each GPU is reset exactly once"
        assert new_pods.by_node(marks.OPERAND) == {"gpu-00": 1}, "the driver pod is replaced exactly once"
        assert new_pods.by_node(SETUP_LABEL) == {"intel": 1, "gpu-00": 1, _LINGERING: 2, _RECREATED: 2}
        assert not self.site.cordoned()
