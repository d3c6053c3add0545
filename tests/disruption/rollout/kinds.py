"""The three kinds of rollout behind one interface, on a Scene. They go by what a user sees."""

from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NODE_SETUP, PLANNED_MAINTENANCE, Ref
from gpusteward.runtime.kube.objects import dig, labels_of, uid_of
from gpusteward_render.node_jobs import NODE_NAME
from gpusteward_sandbox.podstatus import Fate
from tests.controllers.driver_upgrade.site import Site, policy
from tests.controllers.node_setup.builders import node_setup, package, packages_on
from tests.disruption.rollout.scene import maintenance

GOOD, NEXT, LATER = "1.0", "2.0", "3.0"
CANARY = {"canary": {"nodeSelector": {"canary": "true"}, "soakSeconds": 1, "promote": "Manual"}}
NEVER_ENDS = Fate(ready=False)


class Rollout:
    capabilities = ()

    def __init__(self, scene):
        self.scene, self.cluster = scene, scene.cluster
        # By version, what becomes of the pods that bring it to a node.
        self.fates, self._seen = {}, {}
        scene.run(*self.capabilities, "recovery")
        self.cluster.kubelet.scripts.append(self._fate)

    def begin(self, nodes="abc", canaries="a", limit=1, **rollout):
        """Returns with the fleet on the good version."""
        for name in nodes:
            self.scene.add_nodes(name, canary=str(name in list(canaries)).lower())
        self._limit, self._rollout, self._version = limit, rollout, GOOD
        self._establish(nodes)

    def change(self, version=None, **rollout):
        self._version, self._rollout = version or self._version, self._rollout | rollout
        self.cluster.patch(self.declared, {"spec": self.declared["spec"]})

    def reach(self, phase):
        self.scene.reach_phase(self.declared, phase)

    def until(self, probe):
        return self.scene.until(probe, self.declared)

    def cli(self, command, *args, **options):
        return self.scene.cli("rollout", command, self.declared["metadata"]["name"], *args, **options)

    @property
    def given(self):
        """Each node and the version that it was given, in order."""
        return list(self._seen.values())

    def reached_by(self, version):
        """The nodes that have ever been given this version."""
        return sorted({node for node, found in self._seen.values() if found == version})

    def is_done(self):
        return self.scene.condition(self.declared).get("status") == "True" and self.scene.holds_no_node()

    def recreate(self, annotations=None):
        """As a restore or a forced replacement does: with a new UID and no status, and with no clean-up between."""
        live = self.cluster.patch(self.declared, {"metadata": {"finalizers": None}})
        self.cluster.client.delete(Ref.of(live), orphan=True)
        self.scene.wait_for_deletion(live)
        self.cluster.create(
            self.declared | {"metadata": self.declared["metadata"] | {"annotations": annotations or {}}}
        )

    @property
    def live(self):
        return self.cluster.client.get(Ref.of(self.declared))

    def _establish(self, nodes):
        rollout, self._rollout = self._rollout, {}
        self.cluster.create(self.declared)
        self.until(lambda: all(self.version_on(node) == GOOD for node in nodes) and self.is_done())
        self.scene.settle()
        self.change(**rollout)
        self.scene.settle()

    def _fate(self, pod):
        if not self._brings_it(pod):
            return None
        version = pod["spec"]["containers"][0]["image"].rpartition(":")[2].partition("-")[0]
        self._seen[uid_of(pod)] = dig(pod, "metadata", "annotations", NODE_NAME) or pod["spec"]["nodeName"], version
        return self.fates.get(version)


class Driver(Rollout):
    kind, capabilities = CLUSTER_POLICY, ("labeling", "operands")
    failing = Fate(waiting="CrashLoopBackOff", restarts=11)

    @property
    def spelled_out(self):
        return {"driver": {"imagePullPolicy": "IfNotPresent"}}

    @property
    def declared(self):
        limits = {"maxUnavailable": self._limit, "maxParallelUpgrades": self._limit}
        return policy(driver={"version": self._version}, rollout=self._rollout, **limits)

    def version_on(self, node):
        pod = Site(self.cluster).drivers().get(node)
        return pod and dig(pod, "status", "phase") == "Running" and self._seen[uid_of(pod)][1]

    def _brings_it(self, pod):
        return labels_of(pod).get("app.kubernetes.io/component") == "nvidia-driver"


class Setup(Rollout):
    kind, capabilities = NODE_SETUP, ("nodesetup",)
    failing = Fate(exit_code=1)

    @property
    def declared(self):
        kernel = package("kernel", self._version, drain=True)
        return node_setup(kernel, maxUnavailable=self._limit, rollout=self._rollout, runtimeRequired=True)

    @property
    def spelled_out(self):
        return {"packages": [self.declared["spec"]["packages"][0] | {"privileged": False, "timeoutSeconds": 3600}]}

    def version_on(self, node):
        return (packages_on(self.cluster, node) or {}).get("kernel")

    def _brings_it(self, pod):
        return "gpusteward.dev/package" in labels_of(pod)


class Maintenance(Setup):
    kind, capabilities = PLANNED_MAINTENANCE, ("maintenance",)

    @property
    def declared(self):
        kernel = package("kernel", self._version)
        return maintenance(packages=[kernel], maxUnavailable=self._limit, rollout=self._rollout)

    def change(self, version=None, **rollout):
        if self.live:
            super().change(version, **rollout)
        else:
            self._version, self._rollout = version, self._rollout | rollout
            self.cluster.create(self.declared)

    def version_on(self, node):
        return next((version for name, version in reversed(self._seen.values()) if name == node), GOOD)

    def _establish(self, nodes):
        for name in nodes:
            kernel = {"status": {"nodeInfo": {"kernelVersion": f"{GOOD}-generic"}}}
            self.cluster.patch(self.scene.node(name), kernel, "status")
