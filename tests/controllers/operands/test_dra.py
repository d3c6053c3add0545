import json

import pytest

from gpusteward.controllers.operands.owned import CLAIM_TEMPLATE, DEVICE_CLASS, OPERAND_KINDS, component_of
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import DEPLOYMENT, GPU_CLUSTER, RESOURCE_CLAIM
from gpusteward.runtime.kube.objects import dig, pick
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import (
    BOTH,
    DRA_PLUGIN,
    PLUGIN_ONLY,
    allow_admin_access,
    condition,
    containers,
    daemonsets,
    only,
    operands,
    ours,
    placed_pods,
    uids,
    wait_for_placement,
    wait_for_reason,
    wait_until_rolled_out,
)
from tests.safety.busy import status_of
from tests.support.cli import gpusteward
from tests.support.labels import set_labels
from tests.support.objects import NS, hold_claim, needs_dra, open_crd, pod, resource

DRA_STACK = ["default/driver", *(f"GPUCluster/{c}" for c in ("dra-plugin", "validator", "dcgm", "dcgm-exporter"))]
PLUGIN_STACK = [f"ClusterPolicy/{c}" for c in ("driver", "device-plugin", "dcgm", "dcgm-exporter")]


def gpu_slice(node_name):
    """What the plugin would publish."""
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceSlice",
        "metadata": {"name": node_name},
        "spec": {
            "driver": "gpu.nvidia.com",
            "nodeName": node_name,
            "pool": {"name": node_name, "generation": 1, "resourceSliceCount": 1},
            "devices": [{"name": "gpu-0", "attributes": {"type": {"string": "gpu"}}}],
        },
    }


def start_a_workload(cluster, node_name):
    return hold_claim(cluster, cluster.create(pod("work", node_name)))


def release(cluster, claim):
    cluster.patch(claim, {"status": {"reservedFor": None, "allocation": None}}, "status")


@needs_dra
def test_both_stacks_share_a_cluster_and_a_node_moves_between_them(cluster, steward):
    allow_admin_access(cluster)
    dcgm = {"dcgm": {"enabled": True}}
    cluster.create(node("cpu"), gpu_node("a"), gpu_node("b", {keys.MODE: "dra"}), gpu_slice("a"), gpu_slice("b"))
    cluster.create(
        resource("ClusterPolicy", "p", only("driver", "devicePlugin", "dcgmExporter") | dcgm),
        resource("GPUCluster", "g", dcgm),
        resource("NVIDIADriver", "default", {"default": True}),
    )
    with steward.running(*BOTH):
        wait_for_placement(cluster, {"cpu": [], "a": PLUGIN_STACK, "b": DRA_STACK})
        wait_until_rolled_out(cluster, "GPUCluster", "g", pods=4)

        set_labels(cluster, "a", {keys.MODE: "dra"})
        set_labels(cluster, "b", {keys.MODE: "device-plugin"})
        wait_for_placement(cluster, {"cpu": [], "a": DRA_STACK, "b": PLUGIN_STACK})
        wait_until_rolled_out(cluster, "GPUCluster", "g", pods=4)
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=4)
        wait_until_rolled_out(cluster, "NVIDIADriver", "default", pods=1)

    cluster.forget_requests()
    steward.reconcile(*BOTH)
    assert cluster.writes() == []


@needs_dra
def test_a_node_that_leaves_dra_keeps_the_plugin_until_its_claims_are_released(cluster, steward):
    cluster.create(gpu_node("a", {keys.MODE: "dra"}), resource("GPUCluster", "g", PLUGIN_ONLY))
    cluster.create(resource("ClusterPolicy", "p", only("devicePlugin")))
    claim = start_a_workload(cluster, "a")
    with steward.running(*BOTH):
        wait_for_placement(cluster, {"a": ["GPUCluster/dra-plugin"]})
        before = uids(placed_pods(cluster))

        set_labels(cluster, "a", {keys.MODE: "device-plugin"})
        wait_for_placement(cluster, {"a": ["GPUCluster/dra-plugin", "ClusterPolicy/device-plugin"]})
        assert before.items() < uids(placed_pods(cluster)).items()

        release(cluster, claim)
        wait_for_placement(cluster, {"a": ["ClusterPolicy/device-plugin"]})


@needs_dra
@pytest.mark.parametrize("how", ["deleted", "turned off"])
def test_the_plugin_outlives_every_claim(cluster, steward, how):
    allow_admin_access(cluster)
    spec = {"dcgmExporter": {"enabled": False}, "validator": {"enabled": how == "deleted"}}
    subject = cluster.create(gpu_node("a"), gpu_slice("a"), resource("GPUCluster", "g", spec))
    claim = start_a_workload(cluster, "a")
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "GPUCluster", "g", pods=2 if how == "deleted" else 1)
        needed = uids(obj for obj in operands(cluster, GPU_CLUSTER) if component_of(obj) == "dra-plugin")

        if how == "deleted":
            cluster.delete(subject)
        else:
            cluster.patch(subject, {"spec": {"draDriver": {"enabled": False}}})
        wait_for(lambda: " for claim default/work-gpu-0 on a, pod default/work on a" in status_of(cluster))
        assert uids(operands(cluster, GPU_CLUSTER)) == needed

        release(cluster, claim)
        wait_for(lambda: not operands(cluster, GPU_CLUSTER))
        assert not any(dig(claim, "status", "reservedFor") for claim in cluster.all(RESOURCE_CLAIM))
        wait_for(lambda: bool(ours(cluster, "GPUCluster", "g")) == (how == "turned off"))


@needs_dra
@pytest.mark.slow
def test_each_missing_prerequisite_says_what_to_do_and_is_noticed_once_done(cluster, steward):
    spec = {"draDriver": {"computeDomains": {"enabled": True}}, "dcgmExporter": {"enabled": False}}
    cluster.create(gpu_node("a"), gpu_slice("a"), resource("GPUCluster", "g", spec))
    with steward.running(*BOTH):
        message = wait_for_reason(cluster, "GPUCluster", "g", "Prerequisites", "ComputeDomainCRDsMissing")["message"]
        assert f"kubectl label namespace {NS} resource.kubernetes.io/admin-access=true" in message
        assert list(daemonsets(cluster)) == [DRA_PLUGIN]
        assert condition(cluster, "GPUCluster", "g", "Ready")["status"] == "True"

        crds = [open_crd(kind, "resource.nvidia.com") for kind in ("ComputeDomain", "ComputeDomainClique")]
        for crd in crds:
            crd["spec"]["versions"][0]["name"] = "v1beta1"
        cluster.create_crds(crds)
        wait_for_reason(cluster, "GPUCluster", "g", "Prerequisites", "AdminAccessMissing")
        allow_admin_access(cluster)
        wait_until_rolled_out(cluster, "GPUCluster", "g", pods=3)
        assert "compute-domains" in containers(daemonsets(cluster)[DRA_PLUGIN])
        assert len(cluster.all(DEVICE_CLASS)) == 5

        (controller,) = cluster.all(DEPLOYMENT, NS)
        cluster.patch(controller, {"spec": {"replicas": 0}})
        wait_for(lambda: cluster.all(DEPLOYMENT, NS)[0]["spec"]["replicas"] == 1)
        for obj in (controller, *cluster.all(DEVICE_CLASS), *cluster.all(CLAIM_TEMPLATE, NS)):
            cluster.delete(obj)
        wait_for(lambda: [len(cluster.all(k)) for k in (DEPLOYMENT, DEVICE_CLASS, CLAIM_TEMPLATE)] == [1, 5, 1])
        wait_until_rolled_out(cluster, "GPUCluster", "g", pods=3)

        cluster.delete(ours(cluster, "GPUCluster", "g"))
        wait_for(lambda: not ours(cluster, "GPUCluster", "g") and operands(cluster, GPU_CLUSTER) == [])


@needs_dra
@pytest.mark.slow
def test_an_uninstall_keeps_the_plugin_and_the_driver_under_it_until_claims_are_released(cluster, steward):
    cluster.create(gpu_node("a", {keys.MODE: "dra"}), gpu_node("b"), resource("GPUCluster", "g", PLUGIN_ONLY))
    cluster.create(
        resource("ClusterPolicy", "p", only("driver")), resource("NVIDIADriver", "default", {"default": True})
    )
    claim = start_a_workload(cluster, "a")
    on_dra_node = ["GPUCluster/dra-plugin", "default/driver"]
    with steward.running(*BOTH):
        wait_for_placement(cluster, {"a": on_dra_node, "b": ["ClusterPolicy/driver"]})
    for obj in (obj for kind in OPERAND_KINDS for obj in cluster.all(kind)):
        cluster.delete(obj)

    result = gpusteward("uninstall", cluster=cluster)
    assert result.exit_code == 1
    assert "claim default/work-gpu-0 on a" in result.output
    wait_for_placement(cluster, {"a": on_dra_node, "b": []})

    release(cluster, claim)
    assert gpusteward("uninstall", cluster=cluster).exit_code == 0
    assert [obj for kind in OPERAND_KINDS for obj in operands(cluster, kind)] == []


@needs_dra
def test_our_own_pods_start_beside_a_faulty_gpu_even_if_their_claim_templates_are_from_the_last_release(
    cluster, steward
):
    allow_admin_access(cluster)
    cluster.create(gpu_node("a", {keys.MODE: "dra"}), gpus.nvidia_slice("a"), resource("GPUCluster", "g"))
    cluster.create(resource("NVIDIADriver", "default", {"default": True}))
    steward.reconcile(*BOTH)
    for template in cluster.all(CLAIM_TEMPLATE, NS):
        cluster.delete(template)
        del template["spec"]["spec"]["devices"]["requests"][0]["exactly"]["tolerations"]
        cluster.client.apply(template | {"metadata": pick(template["metadata"], "name", "namespace", "labels")})
    cluster.run(
        "kubectl",
        "patch",
        "resourceslice",
        gpus.slice_name("a"),
        "--type=json",
        "-p",
        json.dumps(gpus.taint_patch(gpus.xid(79))),
    )

    def tolerates():
        requests = (t["spec"]["spec"]["devices"]["requests"][0] for t in cluster.all(CLAIM_TEMPLATE, NS))
        return ["tolerations" in request["exactly"] for request in requests] == [True, True]

    with steward.running(*BOTH):
        wait_for(tolerates, "the claim templates to be recreated")
        cluster.run("kubectl", "delete", "pods", "--all", "-n", NS)
        wait_for_placement(cluster, {"a": [operand for operand in DRA_STACK if operand != "GPUCluster/dcgm"]})
