"""The forecast of `diff --cluster`, compared with a real `helm upgrade` with the reconcilers running."""

import json

import pytest

from gpusteward.reports.review.rendering import address, by_address
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.kinds import DAEMON_SET, JOB, NODE, POD
from gpusteward.runtime.kube.objects import condition_of, dig, is_deleting, labels_of, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.charts import main_chart
from gpusteward_render.documents import parse_objects
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.gpus import Gpus
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import controlled, gpu_pod
from tests.controllers.node_setup.builders import package
from tests.controllers.operands.builders import only
from tests.disruption.stored import hold_on
from tests.support.objects import NS, pod
from tests.support.steward import Steward

AT_ONCE = {"maxParallelUpgrades": 0, "maxUnavailable": "100%"}
POOLS = {"a1": "a", "a2": "a", "b1": "b", "b2": "b"}
BASE = {
    "crds": {"enabled": False},
    "rbac": {"scope": "cluster"},
    # The sandbox runs no process for another image, so the reconcilers are the test's.
    "image": {"repository": "example.invalid/idle"},
    "clusterPolicy": {
        "spec": merged(only("devicePlugin", "gfd"), {"driver": {"enabled": True, "useNvidiaDriverCRD": True}})
    },
    "drivers": {pool: {"version": "580.1", "nodeSelector": {"pool": pool}, "upgradePolicy": AT_ONCE} for pool in "ab"},
    "recoveryPlans": {
        "nv": {"vendor": "nvidia", "nodeConditions": [{"type": "SysLogsXIDError"}], "nodeSelector": {"pool": "broken"}}
    },
}
CHANGES = {
    "a new driver": {"drivers": {"a": {"version": "590.2"}}},
    "a new driver that does not roll": {
        "drivers": {"b": {"version": "590.2", "upgradePolicy": {"autoUpgrade": False}}}
    },
    "a driver that keeps its modules": {"drivers": {"b": {"annotations": {"a": "b"}}}},
    "module parameters": {"drivers": {"a": {"kernelModuleType": "open"}}},
    "an operand's image": {"clusterPolicy": {"spec": {"gfd": {"version": "v9"}}}},
    "an added operand": {"clusterPolicy": {"spec": {"dcgm": {"enabled": True}}}},
    "a removed operand": {"clusterPolicy": {"spec": {"gfd": {"enabled": False}}}},
    "a setup that drains": {
        "nodeSetups": {
            "s": {"nodeSelector": {"rack": "2"}, "maxUnavailable": 3, "packages": [package(), package("b", drain=True)]}
        }
    },
    "a setup that does not": {"nodeSetups": {"t": {"maxUnavailable": 6, "packages": [package("c")]}}},
    "a standing approval": {
        "recoveryPlans": {"nv": {"approvals": [{"id": "all", "selector": {}, "persistent": True}]}}
    },
    "the controller": {
        "controller": {"leaseSeconds": 20},
        "hooks": {"deadlineSeconds": 200},
        "podDisruptionBudget": {"enabled": True},
    },
}
KINDS = [
    getattr(kinds, name)
    for name in [
        "CLUSTER_POLICY",
        "NVIDIA_DRIVER",
        "RECOVERY_PLAN",
        "NODE_SETUP",
        "DAEMON_SET",
        "DEPLOYMENT",
        "SERVICE",
        "SERVICE_ACCOUNT",
        "CONFIG_MAP",
        "ROLE",
        "ROLE_BINDING",
        "CLUSTER_ROLE",
        "CLUSTER_ROLE_BINDING",
        "RUNTIME_CLASS",
        "POD_DISRUPTION_BUDGET",
    ]
]


class Fleet:
    def __init__(self, cluster):
        self.cluster = cluster
        cluster.create(*(gpu_node(name, {"pool": pool, "rack": name[1]}) for name, pool in POOLS.items()))
        cluster.create(node("cpu", {"rack": "2"}), node("faulty", {"pool": "broken"}))
        Gpus(cluster).report_xid("faulty", 119)
        self.steward = Steward(cluster)

    def upgrade(self, values):
        flags = ("-n", NS, "--no-hooks", "--take-ownership", "--force-conflicts", "-f", "-")
        self.cluster.run("helm4", "upgrade", "--install", "gpusteward", main_chart(), *flags, stdin=json.dumps(values))
        with self.steward.running() as engine:
            wait_for(lambda: engine.settle(90) and self._is_at_rest() and engine.settle(90), "the fleet to rest", 180)

    def _is_at_rest(self):
        cluster = self.cluster
        lagging = [
            d
            for d in cluster.all(DAEMON_SET)
            if dig(d, "status", "observedGeneration") != d["metadata"]["generation"]
            or dig(d, "status", "numberReady") != dig(d, "status", "desiredNumberScheduled")
        ]
        automatic = [d for d in cluster.all(kinds.NVIDIA_DRIVER) if d["spec"]["upgradePolicy"].get("autoUpgrade", True)]
        conditions = [condition_of(d, kind) for d in automatic for kind in ("DriverUpgrade", "RolledOut")]
        conditions += [condition_of(setup, "Complete") for setup in cluster.all(kinds.NODE_SETUP)]
        return (
            not lagging
            and all(dig(c, "status") == "True" for c in conditions)
            and not any(map(hold_on, cluster.all(NODE)))
        )

    def give_work(self):
        """Each node has a pod that its drain would evict, so that an eviction shows the drain."""
        there = {name_of(found) for found in self.cluster.all(POD, "default")}
        work = [
            *(gpu_pod(f"train-{name}", name) for name in (*POOLS, "faulty")),
            *(controlled(pod(f"web-{name}", name)) for name in (*POOLS, "cpu", "faulty")),
        ]
        self.cluster.create_many(found for found in work if name_of(found) not in there)
        wait_for(lambda: all(dig(found, "status", "phase") == "Running" for found in self.cluster.all(POD, "default")))

    def workloads(self):
        return {
            f"default/{name_of(p)}": p["spec"]["nodeName"]
            for p in self.cluster.all(POD, "default")
            if not is_deleting(p)
        }

    def objects(self):
        """The chart's and the operands', with the hooks that Helm has recorded."""
        live = (obj for kind in KINDS for obj in self.cluster.all(kind) if not is_deleting(obj))
        ours = [obj for obj in live if {"gpusteward.dev/operand", "helm.sh/chart"} & labels_of(obj).keys()]
        counters = dict.fromkeys(("deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"))
        hooks = parse_objects(self.cluster.run("helm4", "get", "hooks", "gpusteward", "-n", NS).stdout, "the hooks")
        return by_address([*(merged(obj, {"metadata": {"annotations": counters}}) for obj in ours), *hooks])

    def dump(self):
        dumped = (*KINDS, NODE, POD, JOB, kinds.CONTROLLER_REVISION)
        return [merged(obj, {"metadata": {"managedFields": None}}) for kind in dumped for obj in self.cluster.all(kind)]


# Each round is the base with these changes, so it also undoes those of the round before.
ROUNDS = [
    ["a new driver", "a removed operand", "a standing approval", "a setup that drains"],
    ["a new driver that does not roll", "an operand's image", "an added operand", "a setup that does not"],
    ["module parameters", "the controller"],
    ["a driver that keeps its modules"],
]


@pytest.mark.slow
def test_the_objects_and_nodes_that_it_names_are_those_that_the_upgrade_changes_and_drains(cluster, workspace):
    assert sorted(name for names in ROUNDS for name in names) == sorted(CHANGES)
    fleet, old = Fleet(cluster), BASE
    fleet.upgrade(old)
    check_that_plan_and_a_dry_run_of_install_show_the_same(fleet, workspace)
    for names in ROUNDS:
        new = BASE
        for name in names:
            new = merged(new, CHANGES[name])
        fleet.give_work()
        objects, workloads = fleet.objects(), fleet.workloads()
        cluster.forget_requests()
        report = workspace.report(old, new, "--cluster", cluster=cluster)
        assert {r["verb"] for r in cluster.requests() if r["userAgent"].startswith("gpusteward/")} <= {"get", "list"}
        from_a_dump = workspace.report(old, new, "-f", workspace.file(json.dumps(fleet.dump())))

        fleet.upgrade(new)

        after, evicted = fleet.objects(), {name: on for name, on in workloads.items() if name not in fleet.workloads()}
        changed = {key for key in objects | after if objects.get(key) != after.get(key)}
        drained = {name: sorted(pod for pod, on in evicted.items() if on == name) for name in evicted.values()}
        for forecast in (report, from_a_dump):
            assert {
                address({"apiVersion": "v1", "kind": c["kind"], "metadata": c}) for c in forecast["changes"]
            } == changed, names
            assert {found["name"]: found["pods"] for found in forecast["nodes"]} == drained, names
        old = new


def check_that_plan_and_a_dry_run_of_install_show_the_same(fleet, workspace):
    cluster = fleet.cluster
    fleet.give_work()
    cluster.forget_requests()
    new = workspace.file(merged(BASE, CHANGES["a new driver"]))

    plan = workspace.run("plan", "operands", "-f", new, cluster=cluster).stdout
    dry_run = workspace.run("install", "--dry-run", "-f", new, cluster=cluster).stdout

    assert "590.2" in plan and "UpToDate" not in plan
    assert "drain Node a1, for the driver upgrade of NVIDIADriver a: evicts default/train-a1\n" in plan
    assert workspace.diff(BASE, new, "--cluster", cluster=cluster).stdout in dry_run
    assert (
        "New driver: NVIDIADriver a" in dry_run
        and "a2, for the driver upgrade of NVIDIADriver a: evicts default/train-a2" in dry_run
    )
    assert cluster.writes() == []
