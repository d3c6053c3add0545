import copy
import json
import shutil
from datetime import UTC, datetime

import pytest
import semver

from gpusteward.controllers.operands.owned import OPERAND_KINDS, SERVICE_MONITOR
from gpusteward.controllers.operands.reconcilers import reconcilers
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.preview import preview
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import CONFIG_MAP, DAEMON_SET, NODE, RUNTIME_CLASS, SERVICE, Kind, Ref
from gpusteward.runtime.kube.objects import dig, labels_of, name_of
from gpusteward.runtime.settings import Settings
from gpusteward_render import __version__
from gpusteward_render.charts import main_chart
from gpusteward_render.operands import marks
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import (
    BOTH,
    PLUGIN,
    condition,
    containers,
    daemonsets,
    env_of,
    only,
    operands,
    ours,
    placed_pods,
    pod_spec,
    uids,
    wait_for_reason,
    wait_until_rolled_out,
    written,
)
from tests.support.objects import NS, open_crd, resource

CONTAINER = "nvidia-device-plugin"


def edit_container(cluster, **fields):
    patch = {"spec": {"template": {"spec": {"containers": [{"name": CONTAINER, **fields}]}}}}
    cluster.run("kubectl", "-n", NS, "patch", "daemonset", PLUGIN, "-p", json.dumps(patch))


def plugin(cluster):
    return cluster.get(DAEMON_SET, PLUGIN, NS)


def test_every_kind_of_operand_comes_back_when_deleted(cluster, steward):
    cluster.create_crds([open_crd("ServiceMonitor", "monitoring.coreos.com")])
    cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", only("migManager", "dcgmExporter")))
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)
        before = operands(cluster, kinds.CLUSTER_POLICY)
        assert {Kind.of(obj) for obj in before} == set(OPERAND_KINDS[kinds.CLUSTER_POLICY])

        for obj in before:
            cluster.delete(obj)
        wait_for(lambda: set(map(Ref.of, operands(cluster, kinds.CLUSTER_POLICY))) == set(map(Ref.of, before)))

        monitor = cluster.patch(cluster.all(SERVICE_MONITOR, NS)[0], {"spec": {"jobLabel": "other"}})
        wait_for(lambda: cluster.get(SERVICE_MONITOR, name_of(monitor), NS)["spec"]["jobLabel"] == "app")

        cluster.delete(ours(cluster, "ClusterPolicy", "p"))
        wait_for(lambda: not ours(cluster, "ClusterPolicy", "p"))
    assert operands(cluster, kinds.CLUSTER_POLICY) == []


def test_edits_are_undone_and_other_peoples_fields_stay(cluster, steward):
    cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", only("devicePlugin", "migManager", "dcgmExporter")))
    subject = {"kind": "User", "name": "someone", "apiGroup": "rbac.authorization.k8s.io"}
    edits = [
        (DAEMON_SET, PLUGIN, ("spec", "template", "spec", "nodeSelector"), {"parked": "true"}),
        (DAEMON_SET, PLUGIN, ("spec", "template", "spec", "tolerations"), None),
        (DAEMON_SET, PLUGIN, ("metadata", "labels", marks.OPERAND), None),
        (DAEMON_SET, "nvidia-mig-manager", ("metadata", "ownerReferences"), None),
        (CONFIG_MAP, "nvidia-mig-manager-gpu-clients", ("data", "clients.yaml"), "broken"),
        (SERVICE, "nvidia-dcgm-exporter", ("spec", "internalTrafficPolicy"), "Local"),
        (kinds.SERVICE_ACCOUNT, CONTAINER, ("metadata", "labels", "app.kubernetes.io/managed-by"), "me"),
        (kinds.ROLE, "nvidia-mig-manager", ("rules",), []),
        (kinds.ROLE_BINDING, "nvidia-mig-manager", ("subjects",), [subject]),
        (kinds.CLUSTER_ROLE, f"gpusteward-{CONTAINER}", ("rules",), []),
        (kinds.CLUSTER_ROLE_BINDING, f"gpusteward-{CONTAINER}", ("subjects",), [subject]),
    ]
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=2)
        edit_container(cluster, env=[{"name": "THEIRS", "value": "1"}])
        cluster.patch(plugin(cluster), {"metadata": {"annotations": {"example.com/note": "theirs"}}})

        for kind, name, path, value in edits:
            ref = Ref(kind, name, None if kind.name.startswith("Cluster") else NS)
            before = cluster.client.get(ref)
            for step in reversed(path):
                value = {step: value}
            assert dig(cluster.patch(before, value), *path) != dig(before, *path)
            wait_for(lambda r=ref, p=path, b=before: dig(cluster.client.get(r), *p) == dig(b, *p), f"{ref} {path}")
            assert cluster.client.get(ref)["metadata"]["uid"] == before["metadata"]["uid"]

    assert env_of(containers(plugin(cluster))[CONTAINER])["THEIRS"] == "1"
    assert plugin(cluster)["metadata"]["annotations"]["example.com/note"] == "theirs"


def test_unready_nodes_cost_no_daemonset_and_each_fault_is_repaired_once(cluster, steward):
    cluster.create(gpu_node("a"), gpu_node("b"), resource("ClusterPolicy", "p", only("driver", "devicePlugin")))
    with steward.running(*BOTH) as engine:
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=4)
        before, image = uids(daemonsets(cluster).values()), containers(plugin(cluster))[CONTAINER]["image"]
        cluster.forget_requests()

        for node in cluster.all(NODE):
            cluster.patch(node, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "status")
            cluster.patch(node, {"spec": {"taints": [{"key": "example.com/down", "effect": "NoExecute"}]}})
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=0)
        assert (uids(daemonsets(cluster).values()), written(cluster, "daemonsets")) == (before, [])

        edit_container(cluster, image="example.invalid/other:1")
        wait_for(lambda: containers(plugin(cluster))[CONTAINER]["image"] == image)
        assert engine.settle(60)
        assert (uids(daemonsets(cluster).values()), written(cluster, "daemonsets")) == (before, [PLUGIN])

        cluster.delete(plugin(cluster))
        wait_for(lambda: plugin(cluster))
        assert engine.settle(60)
        assert written(cluster, "daemonsets") == [PLUGIN, PLUGIN]


def test_what_the_spec_drops_is_removed(cluster, steward):
    spec = only("devicePlugin", "gfd")
    spec["devicePlugin"] |= {"env": [{"name": "EXTRA", "value": "1"}], "resources": {"limits": {"cpu": 1}}}
    policy = cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", spec))
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=2)
        cluster.patch(policy, {"spec": {"gfd": {"enabled": False}, "devicePlugin": {"env": None, "resources": None}}})
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)

    assert {labels_of(obj)[marks.OPERAND] for obj in operands(cluster, kinds.CLUSTER_POLICY)} == {
        "device-plugin",
        "owner-link",
        "runtime-classes",
    }
    container = containers(plugin(cluster))[CONTAINER]
    assert ("EXTRA" in env_of(container), container["resources"]) == (False, {})


def test_other_peoples_objects_are_neither_taken_nor_pruned(cluster, steward):
    metadata = {"name": "nvidia-dcgm-exporter", "namespace": NS}
    service = cluster.create(
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 1}]}}
    )
    runtime_class = cluster.create(
        {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}, "handler": "nvidia"}
    )
    policy = cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", only("dcgmExporter", "migManager")))
    with steward.running(*BOTH):
        message = wait_for_reason(cluster, "ClusterPolicy", "p", "Ready", "NameTaken")["message"]
        assert f"Service {NS}/nvidia-dcgm-exporter" in message
        assert "RuntimeClass" not in message
        assert cluster.get(SERVICE, name_of(service), NS) == service

        cluster.delete(service)
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)

        backup = copy.deepcopy(cluster.get(CONFIG_MAP, "nvidia-mig-manager-gpu-clients", NS))
        backup = cluster.create(backup | {"metadata": {"name": "copy", "namespace": NS, "labels": labels_of(backup)}})
        cluster.patch(policy, {"spec": {"migManager": {"enabled": False}}})
        wait_for(lambda: not daemonsets(cluster, "mig-manager"))
        cluster.delete(policy)
        wait_for(lambda: not ours(cluster, "ClusterPolicy", "p"))
    assert cluster.get(CONFIG_MAP, "copy", NS) == backup
    assert cluster.all(RUNTIME_CLASS) == [runtime_class]


def test_an_object_that_appears_just_before_ours_is_not_taken(cluster):
    cluster.create(resource("ClusterPolicy", "p", only()))
    decision = preview(reconcilers(Settings()), Snapshot.of_cluster(cluster.client), datetime.now(UTC))
    theirs = cluster.create(
        {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}, "handler": "nvidia"}
    )
    with pytest.raises(ApiError) as refusal:
        Executor(cluster.client).perform(decision.actions)
    assert (refusal.value.code, cluster.get(RUNTIME_CLASS, "nvidia")) == (409, theirs)


def test_a_refused_object_is_named_and_blocks_no_other(cluster, steward):
    spec = only("devicePlugin", "gfd", "dcgmExporter")
    too_much = {"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}}
    policy = cluster.create(
        gpu_node("a"), resource("ClusterPolicy", "p", spec | {"devicePlugin": too_much, "gfd": too_much})
    )
    with steward.running(*BOTH) as engine:
        message = wait_for_reason(cluster, "ClusterPolicy", "p", "Ready", "ApplyRefused")["message"]
        assert f"DaemonSet {NS}/{PLUGIN}" in message
        assert "must be less than or equal to cpu limit" in message
        assert list(daemonsets(cluster)) == ["nvidia-dcgm-exporter"]
        assert engine.settle(60), "two refusals must not take turns in the status"

        cluster.patch(policy, {"spec": {"devicePlugin": {"resources": None}, "gfd": {"resources": None}}})
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=3)
    assert condition(cluster, "ClusterPolicy", "p", "Ready")["status"] == "True"


def test_being_throttled_is_no_refusal(cluster):
    cluster.create(resource("ClusterPolicy", "p", only()))
    decision = preview(reconcilers(Settings()), Snapshot.of_cluster(cluster.client), datetime.now(UTC))
    apply = next(action for action in decision.actions if action.verb == "apply")
    with pytest.raises(ApiError):
        apply.if_refused(ApiError("PATCH", 429, {}))


def test_a_short_digest_is_refused_and_a_whole_one_reaches_the_pods(cluster, steward):
    policy = cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", only("devicePlugin")))
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)
        cluster.forget_requests()
        short = f"sha256:{'a' * 63}"
        for fields in ({"version": short}, {"version": f"v1@{short}"}, {"image": f"plugin@{short}"}):
            with pytest.raises(ApiError, match=r"spec\.devicePlugin\.(version|image)"):
                cluster.patch(policy, {"spec": {"devicePlugin": fields}})
        with pytest.raises(ApiError, match="whole reference"):
            cluster.patch(policy, {"spec": {"devicePlugin": {"image": "plugin:v1", "version": "v2"}}})
        assert written(cluster, "daemonsets") == []

        pinned = {"repository": "registry.example:5000/gpu", "version": f"v0.20.0@{short}a"}
        cluster.patch(policy, {"spec": {"devicePlugin": pinned}})
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)
    (pod,) = placed_pods(cluster)
    assert pod["spec"]["containers"][0]["image"] == f"registry.example:5000/gpu/k8s-device-plugin:v0.20.0@{short}a"
    assert pod_spec(plugin(cluster))["containers"][0]["image"] == pod["spec"]["containers"][0]["image"]


@pytest.mark.slow
def test_a_new_chart_and_operator_version_restarts_no_operand(bare, tmp_path):
    version = str(semver.Version.parse(__version__).bump_patch())
    newer = shutil.copytree(main_chart(), tmp_path / "gpusteward")
    (newer / "Chart.yaml").write_text((newer / "Chart.yaml").read_text().replace(__version__, version))
    install = ("upgrade", "--install", "gpusteward", "-n", NS, "--create-namespace", "--wait", "--timeout=120s")
    bare.create(gpu_node("a"))
    bare.run("helm4", *install, main_chart())
    wait_until_rolled_out(bare, "ClusterPolicy", "cluster-policy", pods=6)
    before = operand_state(bare)
    assert __version__ not in json.dumps([pod["metadata"] for pod in placed_pods(bare, marks.OPERAND)])

    bare.run("helm4", *install, newer)
    policy = ours(bare, "ClusterPolicy", "cluster-policy")
    assert labels_of(policy)["helm.sh/chart"] == f"gpusteward-{version}"
    # Only a controller that has looked at the operands since the upgrade can bring this back.
    bare.delete(bare.get(SERVICE, "nvidia-dcgm-exporter", NS))
    wait_for(lambda: bare.get(SERVICE, "nvidia-dcgm-exporter", NS))
    assert operand_state(bare) == before
    assert not [request for request in bare.writes() if dig(request, "objectRef", "subresource") == "eviction"]


def operand_state(cluster):
    generations = {name: daemonset["metadata"]["generation"] for name, daemonset in daemonsets(cluster).items()}
    return generations, uids(placed_pods(cluster, marks.OPERAND))
