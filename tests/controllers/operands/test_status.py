from datetime import UTC, datetime

import pytest

from gpusteward.controllers.operands.node_groups import OS_ID
from gpusteward.controllers.operands.owned import DEVICE_CLASS, component_of, source_of
from gpusteward.controllers.operands.reconcilers import reconcilers
from gpusteward.controllers.operands.resources import decide_resource
from gpusteward.controllers.operands.rollout import GRACE, why_lagging
from gpusteward.diagnosis.findings import DEFAULT_GRACE
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.actions import Apply, Delete
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.preview import preview
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, EVENT, NAMESPACE, NVIDIA_DRIVER, SERVICE_ACCOUNT
from gpusteward.runtime.kube.objects import condition_of, format_time, labels_of, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.podstatus import Fate, status_for
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import (
    BOTH,
    PLUGIN_ONLY,
    condition,
    containers,
    daemonsets,
    manifests_of,
    only,
    ours,
    placed_pods,
    uids,
    wait_for_reason,
    wait_until_rolled_out,
)
from tests.diagnosis.builders import START, event, exited, placed, running
from tests.support.objects import NS, pod, resource

NOW = datetime(2030, 1, 1, tzinfo=UTC)
DOMAIN_DRIVER = "compute-domain.nvidia.com"
LABELED = {keys.PRESENT: "true", keys.MODE: "device-plugin", keys.deploy("driver"): "true", keys.OWNER: "blue"}


def decide(kind, spec, *others, not_served=()):
    subject = resource(kind, "blue", spec, uid="1", generation=1, resourceVersion="1")
    decision = preview(reconcilers(Settings()), Snapshot.of_objects([subject, *others], not_served), NOW)
    (status,) = (a.changes for a in decision.actions if "status" in getattr(a, "changes", ()))
    return status, [action for action in decision.actions if isinstance(action, Apply | Delete)]


def a_node(labels=None, runtime="containerd://2.0.0"):
    return gpu_node("a", LABELED | (labels or {}), runtime)


@pytest.mark.parametrize(
    ("kind", "spec", "nodes", "condition_type", "reason", "advice"),
    [
        ("ClusterPolicy", {}, [], "Prerequisites", "NFDLabelsMissing", "node feature discovery"),
        ("ClusterPolicy", {}, [a_node({OS_ID: ""})], "Prerequisites", "OSLabelsMissing", "OS labels"),
        ("ClusterPolicy", {}, [a_node(runtime="other://1")], "Prerequisites", "RuntimeUnknown", "set RUNTIME"),
        (
            "ClusterPolicy",
            {},
            [a_node(runtime="containerd://2.0.5-k3s1")],
            "Prerequisites",
            "RuntimePathsMissing",
            "/run/k3s",
        ),
        ("NVIDIADriver", {}, [a_node()], "Prerequisites", "NoPolicyUsesIt", "useNvidiaDriverCRD"),
        ("ClusterPolicy", {"sandboxWorkloads": {"enabled": True}}, [a_node()], "Supported", "SandboxWorkloads", "Kata"),
        ("NVIDIADriver", {"driverType": "vgpu-host-manager"}, [a_node()], "Supported", "SandboxWorkloads", "vGPU"),
        ("NVIDIADriver", {"usePrecompiled": True}, [a_node()], "Supported", "PrecompiledDriver", "precompiled"),
        ("ClusterPolicy", {}, [a_node({OS_ID: "rhcos"})], "Supported", "OpenShift", "no pods"),
    ],
)
def test_what_is_missing_or_out_of_scope_is_a_condition_that_blocks_no_install(
    kind, spec, nodes, condition_type, reason, advice
):
    status, _ = decide(kind, spec, *nodes)
    found = condition_of(status, condition_type)
    assert (found["status"], found["reason"], advice in found["message"]) == ("False", reason, True)
    assert condition_of(status, "Ready")["status"] == "True"


@pytest.mark.parametrize(("pool", "reason"), [({}, "DriverDirDiffers"), ({"enabled": False}, "Met")])
def test_a_gpu_cluster_with_a_custom_driver_folder_says_that_a_pools_driver_is_not_there(pool, reason):
    spec = {"hostPaths": {"driverInstallDir": "/opt/driver"}}
    status, _ = decide("GPUCluster", spec, a_node({keys.MODE: "dra"}), *manifests_of("NVIDIADriver", pool))
    assert condition_of(status, "Prerequisites")["reason"] == reason


def test_the_toolkit_is_not_started_with_another_containerds_paths():
    _, actions = decide("ClusterPolicy", only("toolkit"), a_node(runtime="containerd://2.0.5-k3s1"))
    assert "toolkit" not in {component_of(action.target) for action in actions}


def test_nothing_is_deployed_on_openshift_or_without_the_dra_api():
    assert decide("ClusterPolicy", {}, a_node({OS_ID: "rhcos"}))[1] == []
    status, actions = decide("GPUCluster", {}, a_node(), not_served=[DEVICE_CLASS])
    assert (actions, status["status"]["state"]) == ([], "notReady")
    assert "Kubernetes 1.34" in condition_of(status, "Ready")["message"]


@pytest.mark.parametrize(
    "spec", [{"usePrecompiled": True}, {"repoConfig": {"name": "absent"}}, {"version": "not a tag"}]
)
def test_a_running_driver_stays_as_it_is_when_its_successor_cannot_be_deployed(spec):
    assert decide("NVIDIADriver", {"version": "600.1"} | spec, a_node(), *manifests_of("NVIDIADriver"))[1] == []


@pytest.mark.parametrize(
    ("driver", "holders", "stays"),
    [
        (DOMAIN_DRIVER, [{"name": "work"}], True),
        (DOMAIN_DRIVER, [], False),
        ("gpu.nvidia.com", [{"name": "work"}], False),
    ],
)
def test_compute_domains_that_are_turned_off_serve_their_claims_to_the_end(driver, holders, stays):
    claim = {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaim",
        "metadata": {"name": "channel", "namespace": "default"},
        "status": {"reservedFor": holders, "allocation": {"devices": {"results": [{"driver": driver}]}}},
    }
    live = manifests_of("GPUCluster", PLUGIN_ONLY, has_compute_domains=True)
    live = [merged(obj, {"metadata": {"uid": name_of(obj)}}) for obj in live]
    spec = PLUGIN_ONLY | {"draDriver": {"computeDomains": {"enabled": False}}}
    status, actions = decide("GPUCluster", spec, a_node(), claim, *live)

    going = set() if stays else {"dra-plugin", "compute-domains"}
    assert {component_of(action.target) for action in actions} == {"device-classes", *going}
    assert condition_of(status, "RolledOut")["message"].endswith("claims default/channel") == stays


def test_a_changed_driver_waits_for_its_config_map_and_restarts_no_pod(cluster, steward):
    policy = cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", only("driver")))
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)
        before = uids(placed_pods(cluster))
        cluster.patch(policy, {"spec": {"driver": {"kernelModuleConfig": {"name": "modules"}}}})
        wait_for_reason(cluster, "ClusterPolicy", "p", "Prerequisites", "ConfigMapMissing")

        metadata = {"name": "modules", "namespace": NS}
        cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"nvidia.conf": ""}})
        message = wait_for_reason(cluster, "ClusterPolicy", "p", "RolledOut", "PodsOutdated")["message"]
    (driver,) = daemonsets(cluster).values()
    assert "/drivers/nvidia.conf" in [m["mountPath"] for m in containers(driver)["nvidia-driver-ctr"]["volumeMounts"]]
    assert (message, uids(placed_pods(cluster))) == ("driver 1/1 ready, 0 updated", before)
    assert "ConfigMapMissing" in [event["reason"] for event in cluster.all(EVENT, "default")]


def message_a_while_later(steward):
    client = Client(Connection(str(steward.kubeconfig())))
    later = datetime.now(UTC) + 2 * GRACE
    decision = decide_resource(CLUSTER_POLICY, steward.settings, Snapshot.of_cluster(client), "p", later)
    Executor(client).perform(decision.actions)
    return condition(steward.cluster, "ClusterPolicy", "p", "RolledOut")["message"]


def test_a_rollout_that_lags_names_the_first_stuck_pod_and_the_cause(cluster, steward):
    stuck = Fate(waiting="ImagePullBackOff", message="manifest unknown")
    cluster.kubelet.scripts.append(lambda p: stuck if p["spec"]["nodeName"] == "b" else None)
    cluster.create(gpu_node("a"), gpu_node("b"), resource("ClusterPolicy", "p", only("driver", "gfd")))
    summary = "driver 1/2 ready; gfd 1/2 ready"
    with steward.running(*BOTH):
        wait_for(lambda: condition(cluster, "ClusterPolicy", "p", "RolledOut").get("message", "").startswith(summary))
        wait_for(lambda: sum("manifest unknown" in str(p["status"]) for p in placed_pods(cluster)) == 2)
    (culprit,) = (p for p in placed_pods(cluster) if (component_of(p), p["spec"]["nodeName"]) == ("driver", "b"))

    message = message_a_while_later(steward)
    assert message.startswith(f"{summary}. pod {name_of(culprit)} on b: ")
    assert "ImagePullBackOff" in message
    assert ours(cluster, "ClusterPolicy", "p")["status"]["state"] == "notReady"
    table = cluster.run("kubectl", "get", "gscp").stdout.split()
    assert table[:11] == [
        "NAME",
        "STATE",
        "PODS",
        "REASON",
        "LABELING",
        "AGE",
        "p",
        "notReady",
        "2/4",
        "PodsNotReady",
        "Active",
    ]


@pytest.mark.slow
def test_pods_that_the_api_server_refuses_are_explained(cluster, steward):
    cluster.patch(
        cluster.get(NAMESPACE, NS), {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}}
    )
    cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", only("gfd")))
    with steward.running(*BOTH):
        wait_for(lambda: ours(cluster, "ClusterPolicy", "p").get("status", {}).get("pods") == "0/1")
    wait_for(lambda: "violates PodSecurity" in message_a_while_later(steward))


def test_a_failing_probe_is_quoted_once_it_has_had_time_to_run_and_outlives_its_event():
    pool = resource("NVIDIADriver", "blue", uid="1", generation=1, resourceVersion="1")
    driver = manifests_of("NVIDIADriver")[-1]
    driver["metadata"]["uid"] = "2"
    driver["status"] = {"desiredNumberScheduled": 1, "currentNumberScheduled": 1}
    stuck = placed("driver", running(), namespace=NS, labels=labels_of(driver))
    fleet = [resource("GPUCluster", "g"), a_node(), driver, stuck]

    def message(after, *texts):
        view = Snapshot.of_objects([pool, *fleet, *(event(stuck, text) for text in texts)])
        for action in decide_resource(NVIDIA_DRIVER, Settings(), view, "blue", START + after).actions:
            if "status" in getattr(action, "changes", ()):
                pool.update(merged(pool, action.changes))
        return condition_of(pool, "RolledOut")["message"]

    message(0 * GRACE)
    assert "ContainersNotReady" in message(GRACE)
    quoted = "pod driver on gpu-1: Startup probe failed: no GPU"
    assert message(DEFAULT_GRACE, "Startup probe failed: no GPU").endswith(quoted)
    assert message(2 * DEFAULT_GRACE, "Events are listed once an episode").endswith(quoted)
    assert message(3 * DEFAULT_GRACE).endswith(quoted)
    fleet.remove(stuck)
    assert "probe" not in message(4 * DEFAULT_GRACE)
    assert "probeFailures" not in pool["status"]


def test_among_many_stuck_pods_only_a_sample_wakes_the_controller_and_still_names_one():
    driver = manifests_of("NVIDIADriver")[-1]
    driver["status"] = {"desiredNumberScheduled": 320, "currentNumberScheduled": 320}
    pods = [pod(f"p{number}", f"n{number}", NS, labels_of(driver)) for number in range(320)]
    for number, stuck in enumerate(pods):
        stuck["metadata"]["uid"] = f"{number:x}"
        stuck["status"] = status_for(stuck, Fate(waiting="ErrImagePull"), format_time(NOW))
    view, woken = Snapshot.of_objects(pods), []
    view._waker = lambda: woken.append(True)

    assert "ErrImagePull" in why_lagging(view, [driver], NOW + GRACE).cause
    (source,) = view._loaded
    for stuck in pods:
        why_lagging(view, [driver], NOW + GRACE)
        stuck["status"] = status_for(stuck, Fate(waiting="ImagePullBackOff"), format_time(NOW))
        view._store(source).observe(source.read(stuck), deleted=False)
    assert len(woken) == 20


def test_the_status_does_not_quote_a_pods_termination_message():
    driver = manifests_of("NVIDIADriver")[-1] | {"status": {"desiredNumberScheduled": 1, "currentNumberScheduled": 1}}
    crashed = placed("driver", exited(1, "token=hunter2"), namespace=NS, labels=labels_of(driver))
    assert why_lagging(Snapshot.of_objects([crashed]), [driver], NOW).cause.endswith("exited with code 1")


def test_with_no_resource_nothing_is_watched_but_the_resources_their_leftovers_and_waiting_driver_pods(
    cluster, steward
):
    cluster.create(gpu_node("a"))
    own = [r for r in reconcilers(steward.settings) if r.name.startswith("operands-")]
    with steward.running(reconcilers=own) as engine:
        assert engine.settle(60)
        expected = {
            source_of(DAEMON_SET, NS),
            source_of(SERVICE_ACCOUNT, NS),
            *(source for r in own for source in r.each),
        }
        assert {cache.source for cache in engine.caches.running()} == expected


def test_one_more_node_like_the_rest_wakes_no_resource():
    woken = []
    status = {"status": {"containerRuntime": {"name": "containerd", "node": "a"}}}
    view = Snapshot.of_objects([resource("ClusterPolicy", "p", uid="1", generation=1) | status, a_node()])
    view._waker = lambda: woken.append(True)
    decide_resource(CLUSTER_POLICY, Settings(), view, "p", NOW)

    def join(name, labels):
        joining = gpu_node(name, LABELED | labels)
        view._store(NODE_METADATA).observe(NODE_METADATA.read(joining), deleted=False)

    join("b", {})
    assert not woken
    join("c", {OS_ID: "rhel"})
    assert woken


def test_a_pod_that_lacks_its_secret_is_named_with_it():
    (driver,) = (
        o
        for o in manifests_of("NVIDIADriver", {"licensingConfig": {"secretName": "licence"}})
        if o["kind"] == "DaemonSet"
    )
    driver = driver | {"status": {"desiredNumberScheduled": 1, "currentNumberScheduled": 1}}
    stuck = pod("stuck", "a", NS, driver["spec"]["selector"]["matchLabels"])
    stuck["metadata"] |= {"uid": "u", "creationTimestamp": format_time(START)}
    waiting = {"name": "main", "ready": False, "state": {"waiting": {"reason": "ContainerCreating"}}}
    stuck["status"] = {"phase": "Pending", "containerStatuses": [waiting]}
    warning = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "e", "namespace": NS},
        "type": "Warning",
        "involvedObject": {"uid": "u"},
        "message": 'MountVolume.SetUp failed for volume "licence" : secret "licence" not found',
    }
    assert 'secret "licence" not found' in why_lagging(Snapshot.of_objects([stuck, warning]), [driver], NOW).cause
