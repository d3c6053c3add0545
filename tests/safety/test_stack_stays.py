import json

import pytest

from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, NODE, NVIDIA_DRIVER, POD, SERVICE_ACCOUNT, Ref
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_sandbox.fleet import NVIDIA_PCI, gpu_node, node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import gpu_pod
from tests.controllers.operands.builders import only, operands
from tests.safety.busy import BOTH, SPEC, STACK, announced, end_the_job, stack_on, start_a_job, status_of
from tests.support.cli import gpusteward
from tests.support.labels import set_labels
from tests.support.objects import NS, pod, resource
from tests.support.steward import Steward

EVICTING = {"upgradePolicy": {"autoUpgrade": True}}


def deleting(propagation):
    path = Ref(CLUSTER_POLICY, "p").path()
    return lambda cluster: cluster.client.request("DELETE", path, body={"propagationPolicy": propagation})


def turning_off(field):
    return lambda cluster: cluster.patch(cluster.get(CLUSTER_POLICY, "p"), {"spec": {field: {"enabled": False}}})


def labeling(labels):
    return lambda cluster: [set_labels(cluster, name, labels) for name in ("busy", "idle")]


@pytest.mark.parametrize(
    ("ask", "going"),
    [
        pytest.param(deleting("Background"), STACK, id="deletion"),
        pytest.param(deleting("Foreground"), STACK, id="foreground deletion"),
        pytest.param(turning_off("driver"), ["driver"], id="driver off"),
        pytest.param(turning_off("toolkit"), ["toolkit"], id="toolkit off"),
        pytest.param(turning_off("devicePlugin"), ["device-plugin"], id="plugin off"),
        pytest.param(labeling({NVIDIA_PCI: None}), STACK, id="lost discovery label"),
        pytest.param(labeling({"nvidia.com/gpu.deploy.operands": "false"}), STACK, id="opt-out"),
    ],
)
def test_the_stack_leaves_an_idle_node_at_once_and_a_busy_one_when_its_job_ends(cluster, ask, going):
    with Steward(cluster, settings=Settings(discovery_grace_seconds=0)).running(*BOTH) as engine:
        before = start_a_job(cluster, resource("ClusterPolicy", "p", merged(SPEC, {"driver": EVICTING})))
        accounts = set(map(name_of, cluster.all(SERVICE_ACCOUNT, NS)))

        ask(cluster)

        wait_for(lambda: stack_on(cluster, "idle").keys().isdisjoint(going), "the idle node to lose them")
        assert engine.settle(60)
        assert {name: stack_on(cluster, "busy").get(name) for name in going} == {name: before[name] for name in going}
        assert set(map(name_of, cluster.all(SERVICE_ACCOUNT, NS))) == accounts
        assert "pod default/trainer on busy" in status_of(cluster)
        wait_for(lambda: "pod default/trainer on busy" in announced(cluster), "an Event")
        assert not any(found["spec"].get("unschedulable") for found in cluster.all(NODE))

        end_the_job(cluster)
        wait_for(lambda: stack_on(cluster, "busy").keys().isdisjoint(going), "the rest to go")


def test_a_removal_that_is_reverted_restarts_nothing_and_no_node_gets_the_driver_meanwhile(cluster, steward):
    with steward.running(*BOTH) as engine:
        pool = resource("NVIDIADriver", "d", {"default": True})
        policy = resource("ClusterPolicy", "p", merged(SPEC, {"driver": {"useNvidiaDriverCRD": True}}))
        before = start_a_job(cluster, policy, pool)
        cluster.patch(pool, {"spec": {"enabled": False}})
        wait_for(lambda: "driver" not in stack_on(cluster, "idle"))
        cluster.create(gpu_node("new"), gpu_pod("late", "idle"))
        wait_for(lambda: "toolkit" in stack_on(cluster, "new"))
        assert engine.settle(60)
        assert ["driver" in stack_on(cluster, name) for name in ("busy", "idle", "new")] == [True, False, False]

        cluster.patch(pool, {"spec": {"enabled": True}})

        wait_for(lambda: all("driver" in stack_on(cluster, name) for name in ("idle", "new")))
        assert engine.settle(60)
        assert stack_on(cluster, "busy")["driver"] == before["driver"]
        assert list(map(name_of, cluster.all(POD, "default"))) == ["late", "trainer"]


def test_a_deleted_pool_keeps_its_busy_node_from_the_default_one(cluster, steward):
    policy = resource("ClusterPolicy", "p", only() | {"driver": {"useNvidiaDriverCRD": True}})
    manual = {"upgradePolicy": {"autoUpgrade": False}}
    pools = resource("NVIDIADriver", "old", manual), resource("NVIDIADriver", "rest", {"default": True} | manual)
    with steward.running(*BOTH) as engine:
        before = start_a_job(cluster, *pools, policy, pods=1)
        idle = stack_on(cluster, "idle")
        cluster.delete(pools[0])

        wait_for(lambda: stack_on(cluster, "idle") not in ({}, idle), "the default driver")
        assert engine.settle(60)
        assert stack_on(cluster, "busy") == before
        assert "pod default/trainer on busy" in status_of(cluster)

        end_the_job(cluster)
        wait_for(lambda: stack_on(cluster, "busy") not in ({}, before) and "old" not in status_of(cluster).split('"'))


@pytest.mark.parametrize("way", ["resource", "node", "node is gone"])
def test_a_deletion_does_not_wait_where_it_is_forced_or_the_node_has_gone(cluster, steward, way):
    with steward.running(*BOTH):
        policy = resource("ClusterPolicy", "p", SPEC)
        start_a_job(cluster, policy)
        force = {"metadata": {"annotations": {"gpusteward.dev/force-removal": "true"}}}
        cluster.delete(cluster.patch(policy, force) if way == "resource" else policy)
        wait_for(lambda: not cluster.get(CLUSTER_POLICY, "p"))
        assert bool(cluster.all(DAEMON_SET, NS)) == (way != "resource")

        if way == "node is gone":
            cluster.delete(cluster.get(NODE, "busy"))
        elif way == "node":
            cluster.patch(cluster.get(NODE, "busy"), force)

        wait_for(lambda: not operands(cluster, CLUSTER_POLICY))
    assert len(cluster.all(POD, "default")) == 1


def test_a_node_without_a_hostname_label_keeps_its_stack_too(cluster, steward):
    with steward.running(*BOTH) as engine:
        policy = resource("ClusterPolicy", "p", only("devicePlugin"))
        before = start_a_job(cluster, policy, pods=1)
        set_labels(cluster, "busy", {"kubernetes.io/hostname": None})
        cluster.delete(policy)
        wait_for(lambda: not stack_on(cluster, "idle"))
        assert engine.settle(60)
    assert stack_on(cluster, "busy") == before


def test_an_orphaning_deletion_of_a_pool_leaves_its_driver_everywhere(cluster, steward):
    policy = resource("ClusterPolicy", "p", only() | {"driver": {"useNvidiaDriverCRD": True}})
    with steward.running(*BOTH):
        start_a_job(cluster, policy, resource("NVIDIADriver", "d"), pods=1)
        (daemonset,) = cluster.all(DAEMON_SET, NS)
        cluster.client.delete(Ref(NVIDIA_DRIVER, "d"), orphan=True)
        wait_for(lambda: not cluster.get(NVIDIA_DRIVER, "d"))
    assert [found["spec"] for found in cluster.all(DAEMON_SET, NS)] == [daemonset["spec"]]


def asking(name, **container):
    return pod("user", "n", containers=[{"name": "a", "image": "a", "resources": {"limits": {name: 1}}, **container}])


def showing(devices):
    return asking("cpu", env=[{"name": "NVIDIA_VISIBLE_DEVICES", "value": devices}])


def with_metadata(obj, **metadata):
    return merged(obj, {"metadata": metadata})


def of_a_daemonset(obj, gate=None):
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "1", "controller": True}
    selector = {"nodeSelector": {f"nvidia.com/gpu.deploy.{gate}": "true"}} if gate else {}
    return merged(obj, {"metadata": {"ownerReferences": [owner]}, "spec": selector})


def claim_of_a_group(driver):
    results = [{"request": "gpu", "driver": driver, "pool": "n", "device": "gpu-0"}]
    status = {
        "allocation": {"devices": {"results": results}},
        "reservedFor": [{"apiGroup": "scheduling.k8s.io", "resource": "podgroups", "name": "g", "uid": "2"}],
    }
    return {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": {"name": "c"}, "status": status}


def runtime_class(name, handler):
    return {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}, "handler": handler}


GPU = asking("nvidia.com/gpu")
CLAIMING = pod("user", "n", resourceClaims=[{"name": "gpu", "resourceClaimName": "c"}])
OPERAND = {"gpusteward.dev/operand": "gfd"}
USERS = {
    "a GPU": [GPU],
    "a shared GPU": [asking("nvidia.com/gpu.shared")],
    "a MIG device": [asking("nvidia.com/mig-1g.10gb")],
    "a device class": [asking("deviceclass.resource.kubernetes.io/gpu.nvidia.com")],
    "an init container": [pod("user", "n", initContainers=GPU["spec"]["containers"])],
    "the runtime class": [pod("user", "n", runtimeClassName="nvidia")],
    "a runtime class of another name": [pod("user", "n", runtimeClassName="x"), runtime_class("x", "nvidia-cdi")],
    "visible devices": [showing("all")],
    "a CDI annotation": [with_metadata(pod("user", "n"), annotations={"cdi.k8s.io/a": "nvidia.com/gpu=0"})],
    "a PodGroup's claim": [CLAIMING, claim_of_a_group("gpu.nvidia.com")],
    "a DaemonSet's": [of_a_daemonset(GPU)],
    "a DaemonSet's behind the driver's gate": [of_a_daemonset(GPU, "driver")],
    "terminating": [with_metadata(GPU, deletionTimestamp="2030-01-01T00:00:00Z")],
    "with an operand's label elsewhere": [with_metadata(GPU, labels=OPERAND)],
}
NO_USERS = {
    "finished": [GPU | {"status": {"phase": "Succeeded"}}],
    "on another node": [merged(GPU, {"spec": {"nodeName": "other"}})],
    "an operand": [with_metadata(GPU, labels=OPERAND, namespace=NS)],
    "a client that can be paused": [of_a_daemonset(GPU, "client")],
    "a network card": [asking("nvidia.com/mlnxnics")],
    "no visible devices": [showing("void")],
    "another runtime": [pod("user", "n", runtimeClassName="x"), runtime_class("x", "runsc")],
    "another driver's claim": [CLAIMING, claim_of_a_group("dra.net")],
}


def labels_after(*objects):
    dump = json.dumps([resource("ClusterPolicy", "p"), *objects])
    return json.loads(gpusteward("plan", "labeling", "-o", "json", "-f", "-", stdin=dump).stdout)["nodes"][0]["labels"]


@pytest.mark.parametrize("case", [*USERS, *NO_USERS])
def test_what_counts_as_a_gpu_user(case):
    undiscovered = node("n", labels_after(gpu_node("n")) | {NVIDIA_PCI: "false"})
    assert ("nvidia.com/gpu.deploy.driver" in labels_after(undiscovered, *(USERS | NO_USERS)[case])) == (case in USERS)


@pytest.mark.parametrize(
    ("ids", "is_gpu"),
    [
        *((ids, True) for ids in ("10de_2330", "0302_10de_2330", "0300_10de_2684_10de_167c", "10de_1028", "0380_10de")),
        *((ids, False) for ids in ("8086_10de", "0200_8086_10de", "0300_1a03_2000_10de", "0680_10de_22a3", "0302")),
    ],
)
def test_every_form_of_the_discovery_label_counts(ids, is_gpu):
    discovered = node("n", {f"feature.node.kubernetes.io/pci-{ids}.present": "true"})
    assert (labels_after(discovered).get("nvidia.com/gpu.present") == "true") == is_gpu
