"""Labeling against the API server."""

from dataclasses import replace

from benchmarks.realistic import realistic_node
from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, EVENT, NODE, NVIDIA_DRIVER
from gpusteward.runtime.kube.objects import annotations_of, condition_of
from gpusteward_sandbox.fleet import NVIDIA_PCI, gpu_node, node
from gpusteward_sandbox.waiting import wait_for
from tests.support.cli import gpusteward
from tests.support.labels import node_labels, set_labels, wait_for_label
from tests.support.objects import NS, hold_claim, needs_dra, open_crd, pod, resource
from tests.support.steward import QUICK

DRIVER = keys.deploy("driver")
POOLED = resource("ClusterPolicy", "policy", {"driver": {"useNvidiaDriverCRD": True}})


def driver(name, **spec):
    return resource("NVIDIADriver", name, spec)


def labeling_condition(cluster, kind=CLUSTER_POLICY, name="policy"):
    return condition_of(cluster.get(kind, name), "Labeling") or {}


def node_writes(cluster):
    return sorted(w["objectRef"]["name"] for w in cluster.writes() if w["objectRef"]["resource"] == "nodes")


def test_each_gpu_node_gets_one_patch_and_a_settled_fleet_none(cluster, steward):
    cluster.create(POOLED, driver("default", default=True), node("cpu"), gpu_node("a"), gpu_node("b"))

    first = gpusteward("reconcile", "labeling", "--kubeconfig", steward.kubeconfig())

    assert first.exit_code == 0
    assert "patch Node x2" in first.stdout
    assert node_writes(cluster) == ["a", "b"]
    assert node_labels(cluster, "a")[keys.OWNER] == "default"
    assert annotations_of(cluster.get(NODE, "a")) == {keys.AUTO_UPGRADE: "true"}
    cluster.forget_requests()
    steward.reconcile("labeling")
    assert cluster.writes() == []


def test_resyncs_and_a_relist_of_large_nodes_write_nothing_and_read_no_more_than_metadata(cluster, steward, proxy):
    cluster.create(POOLED, driver("default", default=True), *(realistic_node(n, images=100) for n in range(3)))
    steward.reconcile("labeling")
    cluster.forget_requests()

    with steward.running("labeling", proxy=proxy, timing=replace(QUICK, unused_cache=0.2, resync=0)) as engine:
        nodes, passes = engine.caches.of(NODE_METADATA), engine.workers[0].results
        wait_for(lambda: passes["success"] > 9, "some resyncs")
        proxy.cut_connections()
        wait_for(lambda: nodes.lists > 1, "a relist")
        before = passes["success"]
        wait_for(lambda: passes["success"] > before + 6, "more resyncs")

        assert cluster.writes() == []
        assert {cache.source.metadata_only for cache in engine.caches.running() if cache.source.kind == NODE} == {True}
    assert all("labelSelector=" in request.query for request in proxy.requests if request.path.endswith("/pods"))


def test_plan_reads_the_cluster_and_changes_nothing(cluster):
    cluster.create(POOLED, gpu_node("a"), gpu_node("b"))
    result = gpusteward("plan", "labeling", cluster=cluster)
    assert "label 2 Nodes: a, b\n" in result.stdout
    assert f"  + {DRIVER}=true\n" in result.stdout
    assert cluster.writes() == []


def test_a_change_to_one_node_recomputes_only_that_node_and_a_heartbeat_none(cluster, steward):
    cluster.create(POOLED, driver("default", default=True), driver("gold", nodeSelector={"pool": "gold"}))
    cluster.create(*(gpu_node(f"n{number}") for number in range(10)))
    decided = []
    labeling, *_ = reconcilers_for(["labeling"], steward.settings)

    def counting(view, key, now):
        decided.append(key)
        return labeling.decide(view, key, now)

    with steward.running(reconcilers=[replace(labeling, decide=counting)]) as engine:
        assert engine.settle(60)
        decided.clear()
        heartbeat = {"type": "Ready", "status": "True", "lastHeartbeatTime": "2030-01-01T00:00:00Z"}
        cluster.patch(cluster.get(NODE, "n0"), {"status": {"conditions": [heartbeat]}}, "status")
        set_labels(cluster, "n1", {DRIVER: None})
        set_labels(cluster, "n2", {"pool": "gold"})
        wait_for_label(cluster, "n1", DRIVER)
        wait_for_label(cluster, "n2", keys.OWNER, "gold")
        assert set(decided) == {"n1", "n2"}

        cluster.delete(cluster.get(NVIDIA_DRIVER, "default"))

        for number in {*range(10)} - {2}:
            wait_for_label(cluster, f"n{number}", keys.OWNER, None)


def test_a_value_set_between_our_read_and_our_patch_survives(cluster, steward, proxy):
    cluster.create(POOLED, gpu_node("gpu"))

    def pause_first(request):
        if request.method == "PATCH" and "/nodes/" in request.path and DRIVER not in node_labels(cluster, "gpu"):
            set_labels(cluster, "gpu", {DRIVER: "paused-for-driver-upgrade"})

    proxy.intercept = pause_first
    steward.reconcile("labeling", proxy=proxy)

    assert node_labels(cluster, "gpu")[DRIVER] == "paused-for-driver-upgrade"
    assert node_labels(cluster, "gpu")[keys.PRESENT] == "true"


@needs_dra
def test_the_dra_plugin_stays_until_the_last_claim_in_any_namespace_is_released(cluster, steward):
    cluster.create_namespace("team")
    cluster.create(POOLED, resource("GPUCluster", "dra"), gpu_node("gpu", {keys.MODE: "dra"}))
    trainer = cluster.create(pod("trainer", "gpu", "team"))
    claim = hold_claim(cluster, trainer)
    with steward.running("labeling"):
        wait_for_label(cluster, "gpu", keys.DRA_DRIVER)
        set_labels(cluster, "gpu", {keys.MODE: "device-plugin"})
        wait_for_label(cluster, "gpu", keys.deploy("dra-validator"), None)
        assert node_labels(cluster, "gpu")[keys.DRA_DRIVER] == "true"

        cluster.patch(claim, {"status": {"reservedFor": None}}, "status")

        wait_for_label(cluster, "gpu", keys.DRA_DRIVER, None)


def test_one_vanished_discovery_label_takes_effect_after_the_grace_period(cluster, steward):
    cluster.create(POOLED, gpu_node("gpu"))
    steward.reconcile("labeling")
    set_labels(cluster, "gpu", {NVIDIA_PCI: None})
    steward.reconcile("labeling")
    assert node_labels(cluster, "gpu")[DRIVER] == "true"

    steward.settings = replace(steward.settings, discovery_grace_seconds=2)
    with steward.running("labeling"):
        wait_for_label(cluster, "gpu", keys.PRESENT, "false")

    assert DRIVER not in node_labels(cluster, "gpu")
    assert keys.DISCOVERY_MISSING not in annotations_of(cluster.get(NODE, "gpu"))


def test_a_restart_of_discovery_is_reported_and_keeps_the_labels_and_an_opt_out(cluster, steward):
    names = [f"n{number}" for number in range(4)]
    cluster.create(POOLED, *map(gpu_node, names))
    set_labels(cluster, "n0", {keys.deploy("dcgm"): "false"})
    steward.reconcile("labeling")
    before = {name: node_labels(cluster, name) for name in names}

    with steward.running("labeling"):
        for name in names:
            set_labels(cluster, name, {NVIDIA_PCI: None})
        wait_for(lambda: "4 of 4 GPU nodes" in labeling_condition(cluster)["message"])
        wait_for(
            lambda: all(
                annotations_of(n).get(keys.DISCOVERY_MISSING) == keys.DISCOVERY_OUTAGE for n in cluster.all(NODE)
            )
        )
        about = f"involvedObject.uid={cluster.all(CLUSTER_POLICY)[0]['metadata']['uid']}"
        events = wait_for(lambda: list(cluster.client.items(EVENT, "default", fields=about)))
        assert [(event["type"], event["reason"]) for event in events] == [("Warning", "DiscoveryLost")], events

        for name in names:
            set_labels(cluster, name, {NVIDIA_PCI: "true"})
        wait_for(lambda: labeling_condition(cluster)["status"] == "True")
        wait_for(lambda: not any(keys.DISCOVERY_MISSING in annotations_of(n) for n in cluster.all(NODE)))
    assert {name: node_labels(cluster, name) for name in names} == before


def test_overlapping_drivers_say_so_and_change_no_owner_until_fixed(cluster, steward):
    cluster.create(POOLED, driver("gold", nodeSelector={"pool": "gold"}), driver("east", nodeSelector={"zone": "east"}))
    cluster.create(gpu_node("both", {"pool": "gold", "zone": "east"}), gpu_node("plain", {"pool": "gold"}))
    with steward.running("labeling") as engine:
        assert engine.settle(60)
        condition = labeling_condition(cluster, NVIDIA_DRIVER, "gold")
        assert condition["reason"] == "OverlappingDrivers"
        assert "east and gold" in condition["message"]
        assert condition["message"].endswith("Nodes: both")
        assert keys.OWNER not in node_labels(cluster, "plain")

        set_labels(cluster, "both", {"zone": None})

        wait_for_label(cluster, "plain", keys.OWNER, "gold")


def test_labeling_stops_once_nvidias_api_appears_with_a_policy(cluster, steward):
    cluster.create(POOLED)
    with steward.running("labeling") as engine:
        wait_for(lambda: labeling_condition(cluster).get("status") == "True")
        cluster.create_crds([open_crd("ClusterPolicy", "nvidia.com", "Cluster")])
        theirs = cluster.create(
            {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "theirs"}}
        )
        wait_for(lambda: labeling_condition(cluster)["reason"] == "VendorOperatorActive")
        passes = engine.workers[0].results.total()
        cluster.create(gpu_node("gpu"))
        wait_for(lambda: engine.workers[0].results.total() > passes)
        assert node_writes(cluster) == []
        assert "ClusterPolicy theirs" in labeling_condition(cluster)["message"]

        cluster.delete(theirs)

        wait_for_label(cluster, "gpu")


def test_an_orphaned_driver_pod_marks_its_node_for_an_upgrade(cluster, steward):
    cluster.create(POOLED, driver("default", default=True), gpu_node("gpu"))
    with steward.running("labeling"):
        cluster.create(pod("orphan", "gpu", NS, {"app.kubernetes.io/component": "nvidia-driver"}))
        wait_for_label(cluster, "gpu", keys.UPGRADE_STATE, "upgrade-required")
