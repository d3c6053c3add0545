import json

import pytest

from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, NODE
from gpusteward.runtime.kube.objects import labels_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.safety.busy import BOTH, SPEC, stack_on, wait_until_told
from tests.support.cli import gpusteward
from tests.support.labels import set_labels
from tests.support.objects import NS, pod, resource

PLUGIN = "nvcr.io/nvidia/k8s-device-plugin:v0.17.0"
OFFERED = {"status": {"allocatable": {"nvidia.com/gpu": "8"}, "capacity": {"nvidia.com/gpu": "8"}}}


def daemonset(name, image, labels=None, **spec):
    labels = labels or {"name": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": image}], **spec}}
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": labels}, "template": template},
    }


def is_labeled(cluster, name):
    return any(key.startswith("nvidia.com/") for key in labels_of(cluster.get(NODE, name)))


def test_nodes_of_a_clouds_plugin_are_left_alone_until_someone_asks(cluster, steward):
    cloud = {"pool": "cloud"}
    cluster.create(daemonset("plugin", PLUGIN, nodeSelector=cloud), resource("ClusterPolicy", "p", SPEC))
    cluster.create(merged(gpu_node("theirs", cloud), OFFERED), merged(gpu_node("offering"), OFFERED))
    with steward.running(*BOTH) as engine:
        wait_for(lambda: len(stack_on(cluster, "offering")) == 3, "the node that no pod serves")
        cluster.create(gpu_node("joins", cloud))
        assert engine.settle(60)
        assert [is_labeled(cluster, name) for name in ("theirs", "joins")] == [False, False]
        wait_until_told(cluster, "ClusterPolicy", "p", "DaemonSet default/plugin on joins")
        wait_until_told(cluster, "ClusterPolicy", "p", "gpusteward.dev/take-over=true")

        ours = stack_on(cluster, "offering")
        set_labels(cluster, "offering", cloud)
        set_labels(cluster, "joins", {"gpusteward.dev/take-over": "true"})
        wait_for(lambda: len(stack_on(cluster, "joins")) == 3)
        assert (is_labeled(cluster, "theirs"), stack_on(cluster, "offering")) == (False, ours)

        cluster.patch(cluster.get(CLUSTER_POLICY, "p"), {"spec": {"takeOverNodes": True}})
        wait_for(lambda: len(stack_on(cluster, "theirs")) == 3)
        wait_until_told(cluster, "ClusterPolicy", "p", "Nothing blocks labeling")


def test_no_operand_joins_the_pods_that_nvidias_operator_has_left(cluster, steward):
    gate = {"nvidia.com/gpu.deploy.device-plugin": "true"}
    mode = {"nvidia.com/gpu-operator.resource-allocation.mode": "device-plugin"}
    left = daemonset("plugin", PLUGIN, {"app": "nvidia-device-plugin-daemonset"}, nodeSelector=gate)
    cluster.create(gpu_node("theirs", gate | mode), left)
    wait_for(lambda: cluster.get(DAEMON_SET, "plugin", "default")["status"].get("numberReady"))
    cluster.create(resource("ClusterPolicy", "p", SPEC))
    with steward.running(*BOTH):
        wait_until_told(cluster, "ClusterPolicy", "p", "OtherStackActive")
        assert cluster.all(DAEMON_SET, NS) == []
        cluster.delete(left)
        wait_for(lambda: len(stack_on(cluster, "theirs")) == 3)


def running(image, name="theirs"):
    return pod(name, "n", "default", containers=[{"name": "main", "image": image}])


def only_on(key, operator, *values):
    terms = [{"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}]
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }


@pytest.mark.parametrize("fleet", [1, 30])
@pytest.mark.parametrize(
    ("theirs", "spec", "is_taken"),
    [
        (running(PLUGIN), {}, False),
        (running("gke.gcr.io/nvidia-gpu-device-plugin:1"), {}, False),
        (running("cos-nvidia-installer:fixed"), {}, False),
        (running("nvcr.io/nvidia/driver:550-ubuntu22.04"), {}, False),
        (running("nvcr.io/nvidia/k8s-dra-driver-gpu:v25"), {}, False),
        (daemonset("a", PLUGIN, **only_on("kubernetes.io/os", "In", "linux")), {}, False),
        (daemonset("a", PLUGIN, **only_on("kubernetes.io/os", "NotIn", "linux")), {}, True),
        (running("cos-nvidia-installer:fixed"), {"driver": {"enabled": False}}, True),
        (running(PLUGIN), {"devicePlugin": {"enabled": False}}, True),
        (running(PLUGIN), {"driver": {"enabled": False}}, False),
        (running(PLUGIN) | {"status": {"phase": "Failed"}}, {}, True),
        (running(PLUGIN, "gpu-feature-discovery-x"), {}, True),
        (running("rocm/k8s-device-plugin:1", "amdgpu-device-plugin"), {}, True),
        (running("nvcr.io/nvidia/mellanox/doca-driver:1"), {}, True),
        (running("nvcr.io/nvidia/pytorch:25.01"), {}, True),
    ],
)
def test_what_counts_as_another_stack(theirs, spec, is_taken, fleet):
    nodes = [gpu_node("n"), *(gpu_node(f"other-{number}") for number in range(fleet - 1))]
    dump = json.dumps([resource("ClusterPolicy", "p", spec), *nodes, theirs])
    report = json.loads(gpusteward("plan", "labeling", "-o", "json", "-f", "-", stdin=dump).stdout)
    assert ("nvidia.com/gpu.deploy.driver" in report["nodes"][0]["labels"]) == is_taken
