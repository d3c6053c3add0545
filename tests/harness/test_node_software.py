"""The sandbox does to a Node what NVIDIA's driver manager and MIG manager do, with no gpusteward running."""

from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import NODE
from gpusteward.runtime.kube.objects import dig, labels_of
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.gpus import Gpus
from gpusteward_sandbox.machines import Machines
from gpusteward_sandbox.node_software import FAIL, MIG_LAYOUT
from gpusteward_sandbox.waiting import wait_for
from tests.support.objects import NS, pod

PLUGIN, DCGM, DRA = keys.deploy("device-plugin"), keys.deploy("dcgm"), keys.DRA_DRIVER


def named(container):
    return [{"name": container, "image": "example.invalid/nvidia:1"}]


def test_the_driver_manager_writes_empty_gates_and_uncordons_in_each_boot(cluster):
    def set_up(name, annotations):
        changes = {"metadata": {"labels": {DRA: None}, "annotations": annotations}, "spec": {"unschedulable": True}}
        cluster.patch(cluster.get(NODE, name), changes)

    def is_cordoned_after_it_ran(name):
        wait_for(lambda: labels_of(cluster.get(NODE, name)).get(DRA) == "")
        return dig(cluster.get(NODE, name), "spec", "unschedulable", default=False)

    machines = Machines(cluster, Gpus(cluster))
    cluster.create(gpu_node("a", {PLUGIN: "paused-for-driver-upgrade", DCGM: "false"}))
    set_up("a", {})
    cluster.create(pod("driver", "a", NS, initContainers=named("k8s-driver-manager")))
    assert not is_cordoned_after_it_ran("a")
    labels = labels_of(cluster.get(NODE, "a"))
    assert (labels[PLUGIN], labels[DCGM], keys.MIG_MANAGER in labels) == ("true", "false", False)

    for annotations, stays_cordoned in (({}, False), ({keys.AUTO_UPGRADE: "true"}, True)):
        set_up("a", annotations)
        machines.boot("a")
        assert is_cordoned_after_it_ran("a") == stays_cordoned


def test_after_one_success_the_mig_manager_leaves_the_gates_paused_until_it_is_restarted(cluster):
    def gate_after(verdict, layout=None):
        if layout:
            cluster.patch(node, {"metadata": {"labels": {keys.MIG_CONFIG: layout, keys.MIG_STATE: None}}})
        wait_for(lambda: labels_of(cluster.get(NODE, "a")).get(keys.MIG_STATE) == verdict)
        return labels_of(cluster.get(NODE, "a"))[PLUGIN]

    node = cluster.create(gpu_node("a", {keys.MIG_MANAGER: "true", PLUGIN: "true"}))
    cluster.patch(node, {"metadata": {"annotations": {MIG_LAYOUT + "large": FAIL}}})
    first = cluster.create(pod("first", "a", NS, containers=named("nvidia-mig-manager")))
    assert gate_after("failed", "large") == gate_after("success", "small") == "true"
    assert gate_after("failed", "large") == gate_after("success", "small") == "paused-for-mig-change"

    cluster.delete(first)
    cluster.create(pod("second", "a", NS, containers=named("nvidia-mig-manager")))
    wait_for(lambda: labels_of(cluster.get(NODE, "a"))[PLUGIN] == "true")
