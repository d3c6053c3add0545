"""Precompiled drivers, mixed runtimes, inline files and the operands of virtual machines, on the sandbox."""

from gpusteward.controllers.operands.node_groups import KERNEL
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CONFIG_MAP, NODE, POD
from gpusteward.runtime.kube.objects import condition_of, labels_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.operands import marks
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import (
    BOTH,
    daemonsets,
    env_of,
    only,
    placed_pods,
    uids,
    wait_for_placement,
    wait_for_reason,
    wait_until_rolled_out,
)
from tests.controllers.operands.test_status import a_node, decide
from tests.lifecycle.migrate.nvidia import workload
from tests.support.objects import NS, pod, resource

ON = {"enabled": True}
PRECOMPILED = {"driver": {"usePrecompiled": True, "version": "595"}}


def job_on(node, resource_name="nvidia.com/gpu"):
    job = pod("job", node)
    job["spec"]["containers"][0]["resources"] = {"limits": {resource_name: "1"}}
    return job


def change(cluster, spec):
    cluster.patch(cluster.get(CLUSTER_POLICY, "p"), {"spec": spec})


def label(cluster, node, labels):
    cluster.patch(cluster.get(NODE, node), {"metadata": {"labels": labels}})


def by_node(cluster, read):
    return {found["spec"]["nodeName"]: read(found["spec"]["containers"][0]) for found in placed_pods(cluster)}


def test_a_precompiled_driver_comes_by_an_upgrade_and_follows_a_node_through_a_kernel_update(cluster, steward):
    def wait_for_tags(**tags):
        wait_for(lambda: by_node(cluster, lambda c: c["image"].partition(":")[2].removesuffix("-ubuntu24.04")) == tags)

    cluster.create(gpu_node("a", {KERNEL: "6.8.0-1"}), gpu_node("b", {KERNEL: "6.8.0-1"}))
    cluster.create(resource("ClusterPolicy", "p", merged(only("driver"), {"driver": {"version": "595.1"}})))
    with steward.running(*BOTH):
        wait_for_tags(a="595.1", b="595.1")
        before = uids(placed_pods(cluster))
        change(cluster, PRECOMPILED)
        wait_for(lambda: [labels_of(d).get(marks.KERNEL) for d in daemonsets(cluster).values()] == ["6.8.0-1"])
        assert uids(placed_pods(cluster)) == before

        change(cluster, {"driver": {"upgradePolicy": {"autoUpgrade": True}}})
        wait_for_tags(a="595-6.8.0-1", b="595-6.8.0-1")
        wait_for(lambda: len(cluster.all(NODE, labels=f"{keys.UPGRADE_STATE}=upgrade-done")) == 2)
        label(cluster, "a", {KERNEL: "6.8.0-2"})
        wait_for_tags(a="595-6.8.0-2", b="595-6.8.0-1")
        label(cluster, "b", {KERNEL: "6.8.0-2"})
        wait_for_tags(a="595-6.8.0-2", b="595-6.8.0-2")
        wait_for(lambda: len(daemonsets(cluster)) == 1)


def test_a_precompiled_driver_stays_out_of_the_way_of_the_users_own():
    theirs = workload("DaemonSet", "nvidia-driver", {"app": "mine"})
    status, actions = decide("ClusterPolicy", merged(only("driver"), PRECOMPILED), a_node({KERNEL: "6.8"}), theirs)
    assert "driver" not in {labels_of(action.target)[marks.OPERAND] for action in actions}
    assert condition_of(status, "Prerequisites")["reason"] == "OtherStackActive"


def test_a_node_that_had_the_wrong_toolkit_gets_its_own_and_a_busy_one_keeps_its_pod(cluster, steward):
    cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", only("toolkit")), job_on("a"))
    steward.reconcile(*BOTH)
    wait_for_placement(cluster, {"a": ["ClusterPolicy/toolkit"]})
    before = uids(placed_pods(cluster))
    cluster.create(gpu_node("b", labels_of(cluster.get(NODE, "a")) | {"kubernetes.io/hostname": "b"}, "cri-o://1.31"))
    with steward.running(*BOTH):
        wait_for(lambda: by_node(cluster, lambda c: env_of(c)["RUNTIME"]) == {"a": "containerd", "b": "crio"})
    assert before.items() <= uids(placed_pods(cluster)).items()


def test_a_missing_config_map_is_named_and_an_inline_one_is_made_and_restarts_its_readers(cluster, steward):
    spec = merged(only("gfd"), {"devicePlugin": {"config": {"name": "sharing"}}})
    cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", spec))
    with steward.running(*BOTH):
        assert (
            "sharing" in wait_for_reason(cluster, "ClusterPolicy", "p", "Prerequisites", "ConfigMapMissing")["message"]
        )
        seen = []
        for text in ("{{ one }}", "two"):
            change(cluster, {"configMaps": {"sharing": {"any": text}}})
            wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)
            assert cluster.get(CONFIG_MAP, "sharing", NS)["data"] == {"any": text}
            seen.append(uids(placed_pods(cluster)))
    assert seen[0] != seen[1]


def test_no_pod_takes_the_gpus_from_a_job_or_from_a_virtual_machine(cluster, steward):
    cluster.create(
        gpu_node("a"), resource("ClusterPolicy", "p", only("driver") | {"sandboxWorkloads": ON, "vfioManager": ON})
    )
    with steward.running(*BOTH) as engine:
        wait_for_placement(cluster, {"a": ["ClusterPolicy/driver"]})
        job = cluster.create(job_on("a"))
        label(cluster, "a", {keys.WORKLOAD: "vm-passthrough"})
        wait_for_reason(cluster, "ClusterPolicy", "p", "Labeling", "GPUsInUse")
        assert keys.deploy("vfio-manager") not in labels_of(cluster.get(NODE, "a"))
        cluster.delete(job)
        wait_for_placement(cluster, {"a": ["ClusterPolicy/vfio-manager"]})

        wait_for(lambda: not cluster.get(POD, "job", "default"))
        machine, before = cluster.create(job_on("a", "nvidia.com/GA102GL_A10")), uids(placed_pods(cluster))
        change(cluster, {"vfioManager": {"version": "v9"}})
        wait_for_reason(cluster, "ClusterPolicy", "p", "RolledOut", "PodsOutdated")
        assert engine.settle(30)
        assert uids(placed_pods(cluster)) == before
        cluster.delete(machine)
        wait_for(lambda: by_node(cluster, lambda c: c["image"].partition(":")[2]) == {"a": "v9"})
