"""The real DaemonSet controller and scheduler place the pods. The kubelet is simulated, and runs none of them."""

import pytest

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.controllers.operands.node_groups import OS_ID, OS_VERSION
from gpusteward.fleet.holds import HELD_NODES
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import DAEMON_SET, NODE, POD
from gpusteward.runtime.kube.objects import dig, labels_of
from gpusteward_render.operands import marks
from gpusteward_sandbox.fleet import NVIDIA_PCI, gpu_node, node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import (
    BOTH,
    RHEL,
    UBUNTU,
    condition,
    containers,
    daemonsets,
    env_of,
    only,
    ours,
    placed_pods,
    running,
    uids,
    wait_for_placement,
    wait_for_reason,
    wait_until_rolled_out,
)
from tests.support.labels import set_labels, wait_for_label
from tests.support.objects import NS, resource

STACK = [f"ClusterPolicy/{c}" for c in ("driver", "toolkit", "validator", "device-plugin", "gfd", "dcgm-exporter")]
DRIVERS = f"{marks.OPERAND}=driver"


def driver_images(cluster):
    return {pod["spec"]["nodeName"]: pod["spec"]["containers"][0]["image"] for pod in placed_pods(cluster, DRIVERS)}


def test_each_node_of_a_mixed_fleet_gets_exactly_its_operands_and_then_no_write(cluster, steward):
    cluster.create(
        node("cpu"),
        gpu_node("ubuntu"),
        gpu_node("rhel", running(RHEL) | {keys.MIG_CAPABLE: "true"}),
        gpu_node("opted-out", {keys.OPT_OUT: "false"}),
        gpu_node("preinstalled", {keys.deploy("driver"): "pre-installed"}),
        resource("ClusterPolicy", "p"),
    )
    with steward.running(*BOTH):
        status = wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=18)["status"]

    mig = "ClusterPolicy/mig-manager"
    wait_for_placement(
        cluster, {"cpu": [], "opted-out": [], "ubuntu": STACK, "rhel": [*STACK, mig], "preinstalled": STACK[1:]}
    )
    assert driver_images(cluster) == {
        "ubuntu": "nvcr.io/nvidia/driver:595.91.07-ubuntu24.04",
        "rhel": "nvcr.io/nvidia/driver:595.91.07-rhel9",
    }
    assert {"name": "driver", "desired": 2, "ready": 2, "updated": 2} in status["components"]
    assert {c["type"]: c["status"] for c in status["conditions"]}.items() >= dict.fromkeys(
        ("Ready", "RolledOut", "Prerequisites", "Supported", "Labeling"), "True"
    ).items()
    steward.reconcile(*BOTH)
    cluster.forget_requests()
    steward.reconcile(*BOTH)
    assert cluster.writes() == []


def test_each_pool_runs_its_driver_on_the_nodes_that_it_owns(cluster, steward):
    cluster.create(
        gpu_node("a"),
        gpu_node("b", {"pool": "blue"}),
        gpu_node("c", {"pool": "blue"} | running(RHEL)),
        resource("ClusterPolicy", "p", only() | {"driver": {"useNvidiaDriverCRD": True}}),
        resource("NVIDIADriver", "default", {"default": True}),
        resource("NVIDIADriver", "blue", {"nodeSelector": {"pool": "blue"}, "version": "600.1"}),
    )
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "NVIDIADriver", "blue", pods=2)
        wait_for_placement(cluster, {"a": ["default/driver"], "b": ["blue/driver"], "c": ["blue/driver"]})
        assert driver_images(cluster)["c"] == "nvcr.io/nvidia/driver:600.1-rhel9"

        cluster.delete(ours(cluster, "NVIDIADriver", "blue"))
        wait_for_placement(cluster, {name: ["default/driver"] for name in "abc"})
        wait_for(lambda: not ours(cluster, "NVIDIADriver", "blue"))
    assert cluster.all(DAEMON_SET, NS, f"{marks.DRIVER_POOL}=blue") == []


@pytest.mark.slow
def test_a_policy_keeps_its_driver_off_the_nodes_that_a_pool_still_owns(cluster, steward):
    cluster.create(
        gpu_node("free"),
        gpu_node("owned", {keys.OWNER: "blue"}),
        gpu_node("once-owned", {keys.OWNER: "gone"}),
        resource("NVIDIADriver", "blue", {"enabled": False}),
        resource("ClusterPolicy", "p", only("driver")),
    )
    steward.reconcile("labeling")
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=2)
        wait_for_placement(cluster, {"free": STACK[:1], "owned": [], "once-owned": STACK[:1]})
        assert "blue" in condition(cluster, "ClusterPolicy", "p", "Prerequisites")["message"]

        cluster.delete(ours(cluster, "NVIDIADriver", "blue"))
        wait_for_placement(cluster, dict.fromkeys(("free", "owned", "once-owned"), STACK[:1]))


def test_moving_to_pools_stops_no_driver(cluster, steward):
    policy = cluster.create(
        gpu_node("a"),
        resource("NVIDIADriver", "default", {"default": True, "upgradePolicy": {"autoUpgrade": False}}),
        resource("ClusterPolicy", "p", only("driver")),
    )
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)
        before = uids(placed_pods(cluster))

        cluster.patch(policy, {"spec": {"driver": {"useNvidiaDriverCRD": True}}})
        wait_for(lambda: [labels_of(d)[marks.OWNER_KIND] for d in daemonsets(cluster).values()] == ["NVIDIADriver"])
        assert uids(placed_pods(cluster)) == before
        assert not dig(placed_pods(cluster)[0], "metadata", "ownerReferences")

        cluster.delete(policy)
        wait_for_placement(cluster, {"a": ["default/driver"]})


def test_an_outage_of_feature_discovery_stops_no_driver(cluster, steward):
    systems = {"ubuntu": UBUNTU, "rhel": RHEL}
    cluster.create(*(gpu_node(name, running(system)) for name, system in systems.items()))
    cluster.create(resource("ClusterPolicy", "p", only("driver")))
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=2)
        pods, sets = uids(placed_pods(cluster)), uids(daemonsets(cluster).values())

        for name in systems:
            set_labels(cluster, name, dict.fromkeys((NVIDIA_PCI, OS_ID, OS_VERSION)))
        wait_for_reason(cluster, "ClusterPolicy", "p", "Prerequisites", "NFDLabelsMissing")
        # Each node now matches the other system's DaemonSet too, whose pod finds no room.
        wait_for(lambda: sum("anti-affinity" in str(pod["status"]) for pod in cluster.all(POD, NS)) == 2)
        assert uids(placed_pods(cluster)) == pods

        for name, system in systems.items():
            set_labels(cluster, name, {NVIDIA_PCI: "true"} | running(system))
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=2)
        wait_for(lambda: uids(cluster.all(POD, NS)) == pods)
    assert uids(daemonsets(cluster).values()) == sets


def test_the_daemonset_of_a_system_goes_with_its_last_node(cluster, steward):
    cluster.create(gpu_node("a"), gpu_node("b", running(RHEL)), resource("ClusterPolicy", "p", only("driver")))
    with steward.running(*BOTH):
        wait_for(lambda: len(daemonsets(cluster)) == 2)
        cluster.delete(cluster.get(NODE, "b"))
        wait_for(lambda: [labels_of(d)[marks.OS_ID] for d in daemonsets(cluster).values()] == ["ubuntu"])


def test_each_node_gets_the_toolkit_of_its_runtime_once_it_says_which(cluster, steward):
    def toolkit_runtime():
        toolkits = daemonsets(cluster, "toolkit").values()
        return [env_of(containers(toolkit)["nvidia-container-toolkit-ctr"])["RUNTIME"] for toolkit in toolkits]

    def runtime_by_node():
        return {p["spec"]["nodeName"]: env_of(p["spec"]["containers"][0])["RUNTIME"] for p in placed_pods(cluster)}

    cluster.create(node("cpu"), resource("ClusterPolicy", "p", only("toolkit")))
    with steward.running(reconcilers=reconcilers_for(BOTH, steward.settings, is_hook=True)) as engine:
        wait_for_reason(cluster, "ClusterPolicy", "p", "RolledOut", "NoGPUNodes")
        assert toolkit_runtime() == []

        cluster.create(gpu_node("m", runtime="cri-o://1.31.2"))
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)
        assert toolkit_runtime() == ["crio"]

        # A stray node that sorts first must not switch the whole fleet.
        cluster.create(gpu_node("a", runtime="containerd://2.0.0"))
        wait_for_label(cluster, "a")
        status = wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=2)["status"]
        assert (toolkit_runtime(), status["containerRuntime"]) == (
            ["crio", "containerd"],
            {"name": "crio", "node": "m"},
        )
        wait_for(lambda: runtime_by_node() == {"m": "crio", "a": "containerd"})
        sources = [cache.source for cache in engine.caches.running() if cache.source.kind == NODE]
        assert all(source.metadata_only or source.fields or source == HELD_NODES for source in sources)
