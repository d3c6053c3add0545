"""The work that is disturbed. Each scenario sets a fresh cluster up, and knows what must hold at its end."""

from contextlib import contextmanager

from gpusteward.controllers.recovery.remedies import jobs
from gpusteward.disruption.rollout.storage import COPY
from gpusteward.runtime.engine.status import has_finalizer
from gpusteward.runtime.kube.kinds import (
    CLUSTER_POLICY,
    CLUSTER_ROLE,
    CRD,
    DAEMON_SET,
    DEPLOYMENT,
    LEASE,
    NODE,
    NVIDIA_DRIVER,
    PLANNED_MAINTENANCE,
    POD,
    RECOVERY_PLAN,
    SERVICE_ACCOUNT,
)
from gpusteward.runtime.kube.lease import LEASE_NAME
from gpusteward.runtime.kube.objects import annotations_of, condition_of, dig, is_deleting, labels_of, name_of
from gpusteward_render import __version__
from gpusteward_render.crds import SCHEMA_VERSION
from gpusteward_render.node_jobs import NODE_NAME, PLAN_LABEL
from gpusteward_render.operands import marks
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.gpus import intel_slice
from gpusteward_sandbox.waiting import wait_for
from tests.chaos.observing import identities, new_pods_in, nodes_at_rest, resources_at_rest, slots
from tests.controllers.driver_upgrade.site import (
    CAPABILITIES,
    NEW,
    Site,
    controlled,
    gpu_pod,
    intel_pod,
    policy,
    witnessed,
)
from tests.controllers.node_setup.builders import package
from tests.controllers.recovery.fleet import STANDING, Fleet, plan_of
from tests.disruption.rollout.scene import Scene, maintenance
from tests.lifecycle.crds.versions import OLDER, crds_at, live_annotations, owners
from tests.lifecycle.uninstall.installation import uninstalling_record
from tests.support.objects import NS, pod, resource
from tests.support.steward import Steward


class Scenario:
    # The reconcilers that do the work. Empty if a hook does it.
    capabilities = ()
    # A command that does the work, or as much of it as can be done now.
    command = ()

    def __init__(self, recycler):
        self.cluster = self.empty_cluster(recycler)
        self.steward = None
        # The writes of a run that is not disturbed.
        self.writes = []
        self.prepare()
        self._survivors = identities(self.survivors())

    def empty_cluster(self, recycler):
        return recycler.with_crds()

    def kubeconfig(self, proxy):
        """The controller has the chart's permissions. A hook has an administrator's."""
        if self.capabilities:
            return self.steward.kubeconfig(proxy)
        plane = self.cluster.plane
        return plane.write_kubeconfig(f"chaos-{proxy.server_port}", {"token": plane.admin_token}, proxy.url)

    @contextmanager
    def watched(self):
        """Checks what must hold at every moment, and that nothing is lost."""
        with witnessed(self.cluster) as nodes, new_pods_in(self.cluster) as new_pods:
            yield
        assert identities(self.survivors()) == self._survivors, "an object was lost or changed"
        self.check_history(nodes, new_pods)

    def check_history(self, nodes, new_pods):
        assert not nodes.cordons


class Adoption(Scenario):
    """The pre-upgrade hook brings older CRDs, with objects in them, up to date and hands them to a release."""

    command = ("hook", "pre-upgrade", "--adopt-release", "successor")

    def empty_cluster(self, recycler):
        return recycler.bare()

    def prepare(self):
        self.cluster.create_namespace(NS)
        self.cluster.create_crds(crds_at(OLDER))
        self.cluster.create_many([policy(), resource("NVIDIADriver", "pool", {"version": NEW})])

    def survivors(self):
        crds = [{"kind": CRD.name, "metadata": crd["metadata"]} for crd in self.cluster.all(CRD)]
        return [*crds, *self.cluster.all(CLUSTER_POLICY), *self.cluster.all(NVIDIA_DRIVER)]

    def is_finished(self):
        return (live_annotations(self.cluster, SCHEMA_VERSION), owners(self.cluster)) == ({__version__}, {"successor"})

    def outcome(self):
        def managers(crd):
            entries = (entry for entry in crd["metadata"]["managedFields"] if not entry.get("subresource"))
            return {(entry["manager"], entry["operation"]): entry["fieldsV1"] for entry in entries}

        crds = self.cluster.all(CRD)
        return {name_of(crd): (crd["spec"], labels_of(crd), annotations_of(crd), managers(crd)) for crd in crds}


class Recovery(Scenario):
    """Two of three nodes have a wedged GPU and a standing approval, and one may be out of service at a time."""

    capabilities = ("recovery",)
    command = ("hook", "post-upgrade")
    _BROKEN = ("a", "b")

    def prepare(self):
        self.steward = Steward(self.cluster)
        self.fleet = Fleet(self.steward)
        self.cluster.create(node("healthy"), intel_slice("healthy"), controlled(pod("web", "healthy")))
        self.fleet.intel(*self._BROKEN, approvals=[STANDING])
        self.cluster.create(intel_pod("train", "a"))

    def survivors(self):
        return [self.fleet.plan(), self.cluster.get(POD, "web", "default")]

    def is_finished(self):
        has_succeeded = [event["state"] for event in self.fleet.events()] == ["succeeded"] * len(self._BROKEN)
        return has_succeeded and all(map(self.fleet.is_untouched, self._BROKEN)) and not slots(self.cluster)

    def outcome(self):
        return {
            "nodes": nodes_at_rest(self.cluster),
            "plans": resources_at_rest(self.cluster, RECOVERY_PLAN),
            "events": sorted((event["nodeName"], event["state"]) for event in self.fleet.events()),
            "jobs": sorted((annotations_of(job)[NODE_NAME], labels_of(job)[jobs.TYPE]) for job in self.fleet.jobs()),
            "workloads": [name_of(p) for p in self.cluster.all(POD, "default")],
            "slots": slots(self.cluster),
        }

    def check_history(self, nodes, new_pods):
        assert new_pods.by_node(PLAN_LABEL) == dict.fromkeys(self._BROKEN, 1), "each GPU is reset exactly once"
        assert nodes.cordons == dict.fromkeys(self._BROKEN, 1)
        assert nodes.most_cordoned == 1


class DriverUpgrade(Scenario):
    """The driver's version changes on two busy nodes, of which one may be out of service at a time."""

    capabilities = CAPABILITIES
    command = ("reconcile", *CAPABILITIES)

    def prepare(self):
        self.steward, self.site = Steward(self.cluster), Site(self.cluster)
        with self.steward.running(*self.capabilities):
            self.site.build(2, policy(maxParallelUpgrades=2, maxUnavailable=1))
        self.cluster.create(controlled(pod("web", "gpu-00")), *(gpu_pod(f"train-{n}", n) for n in self.site.names))
        self.site.change_driver(version=NEW)

    def survivors(self):
        drivers = [{"kind": DAEMON_SET.name, "metadata": d["metadata"]} for d in self.cluster.all(DAEMON_SET, NS)]
        return [*drivers, *self.cluster.all(CLUSTER_POLICY), self.cluster.get(POD, "web", "default")]

    def is_finished(self):
        is_ready = dig(self.cluster.get(CLUSTER_POLICY, "main"), "status", "state") == "ready"
        return is_ready and self.site.has_reached(NEW) and self.site.condition().get("reason") == "UpToDate"

    def outcome(self):
        return {
            "nodes": nodes_at_rest(self.cluster),
            "policies": resources_at_rest(self.cluster, CLUSTER_POLICY),
            "upgraded": self.site.on_version(NEW),
            "workloads": [name_of(p) for p in self.cluster.all(POD, "default")],
            "slots": slots(self.cluster),
        }

    def check_history(self, nodes, new_pods):
        once = dict.fromkeys(self.site.names, 1)
        assert new_pods.by_node(marks.OPERAND) == once, "each driver pod is replaced exactly once"
        assert nodes.cordons == once
        assert nodes.most_cordoned == 1


class Maintenance(Scenario):
    """Two busy nodes get a package and a reboot, the canary first, and one may be out of service at a time."""

    capabilities = ("maintenance",)
    command = ("reconcile", "maintenance")
    _NODES = ("a", "b")

    def prepare(self):
        self.steward = Steward(self.cluster)
        scene = Scene(self.steward, "maintenance")
        scene.add_nodes("a")
        scene.add_nodes("b", canary="true")
        self.cluster.create(node("other"), controlled(pod("web", "other")))
        self.cluster.create(*(gpu_pod(f"train-{name}", name) for name in self._NODES))
        rollout = {"canary": {"nodeSelector": {"canary": "true"}, "soakSeconds": 1}}
        self.cluster.create(maintenance(packages=[package("kernel")], reboot=True, rollout=rollout))

    def survivors(self):
        return [*self.cluster.all(PLANNED_MAINTENANCE), self.cluster.get(POD, "web", "default")]

    def is_finished(self):
        (work,) = self.cluster.all(PLANNED_MAINTENANCE)
        is_complete = dig(condition_of(work, "Complete"), "status") == "True"
        return is_complete and COPY not in annotations_of(work) and not slots(self.cluster)

    def outcome(self):
        (work,) = self.cluster.all(PLANNED_MAINTENANCE)
        return {
            "nodes": nodes_at_rest(self.cluster),
            "done": work["status"]["completeNodes"],
            "workloads": [name_of(p) for p in self.cluster.all(POD, "default")],
            "slots": slots(self.cluster),
        }

    def check_history(self, nodes, new_pods):
        assert new_pods.by_node("batch.kubernetes.io/job-name") == dict.fromkeys(self._NODES, 2), (
            "one package and one reboot each"
        )
        assert nodes.cordons == dict.fromkeys(self._NODES, 1)
        assert nodes.most_cordoned == 1


class Uninstall(Scenario):
    """The pre-delete hook meets operands, a plan, and a node that is cordoned for a driver upgrade."""

    command = ("hook", "pre-delete", "--resource", "ClusterPolicy/main", "--resource", "GPURecoveryPlan/plan")

    def prepare(self):
        site = Site(self.cluster)
        self.cluster.create(gpu_node("gpu-00", {"team": "research"}), pod("train", "gpu-00", labels={"job": "train"}))
        with Steward(self.cluster).running(*CAPABILITIES, "recovery"):
            self.cluster.create(plan_of(), policy(waitForCompletion={"podSelector": "job"}))
            site.wait_for_state("gpu-00", "upgrade-done")
            site.change_driver(version=NEW)
            site.wait_until_told("Upgrading", "default/train")
            wait_for(lambda: self.cluster.get(RECOVERY_PLAN, "plan")["metadata"].get("finalizers"))
        lease = {"apiVersion": LEASE.api_version, "kind": "Lease", "metadata": {"name": LEASE_NAME, "namespace": NS}}
        self.cluster.create(lease, _stand_in_for_the_controller(), uninstalling_record())

    def survivors(self):
        resources = (obj for kind in (CLUSTER_POLICY, RECOVERY_PLAN) for obj in self.cluster.all(kind))
        return [*resources, self.cluster.get(POD, "train", "default")]

    def is_finished(self):
        is_held = any(has_finalizer(obj) for obj in self.survivors())
        return not is_held and self.cluster.get(LEASE, LEASE_NAME, NS) is None and not self.cluster.all(POD, NS)

    def outcome(self):
        operands = (
            o for k in (DAEMON_SET, SERVICE_ACCOUNT, CLUSTER_ROLE) for o in self.cluster.all(k, None, marks.OPERAND)
        )
        resources = (obj for kind in (CLUSTER_POLICY, RECOVERY_PLAN) for obj in self.cluster.all(kind))
        return {
            "nodes": nodes_at_rest(self.cluster),
            "operands": [name_of(obj) for obj in operands if not is_deleting(obj)],
            "finalizers": [obj["metadata"].get("finalizers") for obj in resources],
            "replicas": self.cluster.get(DEPLOYMENT, "gpusteward", NS)["spec"]["replicas"],
            "slots": slots(self.cluster),
        }

    def check_history(self, nodes, new_pods):
        assert nodes.cordons == {"gpu-00": 1}, "only the cordon that it began with"
        (left,) = self.cluster.all(NODE)
        assert (left["spec"], annotations_of(left), labels_of(left)["team"]) == ({}, {}, "research")
        assert not [key for key in labels_of(left) if key.startswith(("nvidia.com/", "gpusteward.dev/"))]


def _stand_in_for_the_controller():
    """The hook finds it by its name and labels. The simulated kubelet runs no process for this image."""
    labels = {f"app.kubernetes.io/{key}": "gpusteward" for key in ("name", "instance")}
    labels["app.kubernetes.io/component"] = "controller"
    template = {"metadata": {"labels": labels}, "spec": pod("controller", "gpu-00")["spec"]}
    return {
        "apiVersion": DEPLOYMENT.api_version,
        "kind": DEPLOYMENT.name,
        "metadata": {"name": "gpusteward", "namespace": NS},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }
