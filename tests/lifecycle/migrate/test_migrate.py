import itertools
from contextlib import contextmanager, suppress

import pytest

from gpusteward.cli.oneshot import Journal
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.lifecycle.uninstall.discovery import MADE_AS
from gpusteward.runtime.kube.kinds import (
    CLUSTER_POLICY,
    CONFIG_MAP,
    DAEMON_SET,
    DEPLOYMENT,
    NODE,
    POD,
    SECRET,
    VENDOR_CLUSTER_POLICY,
)
from gpusteward.runtime.kube.objects import dig, labels_of, name_of, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.operands import marks
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import BOTH, daemonsets, only
from tests.lifecycle.import_.real import expected
from tests.lifecycle.migrate.nvidia import (
    GPU_TOLERATION,
    SMALL,
    discovery_chart,
    rolled_out,
    run_their_stack,
    running,
    servers,
    write_chart,
)
from tests.lifecycle.migrate.operator import HOME, is_steady
from tests.lifecycle.migrate.steps import ROLLING, STACK, migrate, their_state, wait_until_in_charge
from tests.support.cli import gpusteward
from tests.support.objects import NS, open_crd, resource

NFD = "node-feature-discovery"


def changes_since(cluster, kind, version):
    """Every state that an object of the kind has been in, from the API server's own history."""
    watch = cluster.client.watch(kind, None, {"resourceVersion": version}, seconds=1, metadata_only=False)
    return list(watch)


@contextmanager
def never_two_stacks(cluster, most_cordoned):
    pods, version = {p["metadata"]["uid"]: p for p in cluster.all(POD)}, str(cluster.etcd.revision())
    yield
    for change, changed in changes_since(cluster, POD, version):
        pods[changed["metadata"]["uid"]] = changed
        if change == "DELETED":
            del pods[changed["metadata"]["uid"]]
        node = changed["spec"].get("nodeName")
        here = {p["metadata"]["namespace"] for p in pods.values() if node and p["spec"].get("nodeName") == node}
        assert not {HOME, NS} <= here or labels_of(changed).get("app") == "gpu-operator", node
        if (
            changed["metadata"]["namespace"] == HOME
            and changed["metadata"].get("deletionTimestamp")
            and "nodeSelector" in changed["spec"]
        ):
            assert "default" not in here, f"{name_of(changed)} left {node} under a job"
    cordoned = set()
    for _, node in changes_since(cluster, NODE, version):
        cordoned = cordoned - {name_of(node)} | ({name_of(node)} if dig(node, "spec", "unschedulable") else set())
        assert len(cordoned) <= most_cordoned


def migrate_undo_and_finish(cluster, steward, names):
    cluster.create(resource("ClusterPolicy", "p"))
    pods, theirs = running(cluster), their_state(cluster)
    with steward.running(*BOTH):
        assert "No node moves by itself" in migrate(cluster, "--yes")
        wait_until_in_charge(cluster)
        assert (running(cluster), set(servers(cluster).values())) == (pods, {"nvidia"})
        assert not cluster.all(POD, HOME, "app=gpu-operator")

        migrate(cluster, "--undo", "--yes")
        wait_for(lambda: all(map(is_steady, cluster.all(DAEMON_SET))))
        assert (running(cluster), their_state(cluster), daemonsets(cluster)) == (pods, theirs, {})
        assert set(servers(cluster).values()) == {None}
        assert all(
            d["status"].get("updatedNumberScheduled", 0) == d["status"]["numberReady"] for d in cluster.all(DAEMON_SET)
        )

        migrate(cluster, "--yes")
        assert "must move first" in migrate(cluster, "--finish", "--yes", code=1)
        with never_two_stacks(cluster, most_cordoned=2):
            cluster.patch(cluster.get(CLUSTER_POLICY, "p"), {"spec": ROLLING})
            wait_for(
                lambda: (
                    len(cluster.all(NODE, labels=f"{keys.UPGRADE_STATE}=upgrade-done,{marks.SERVED_BY}=gpusteward"))
                    == len(names)
                ),
                seconds=200,
            )
        assert "too late" in migrate(cluster, "--undo", "--yes", code=1)

        wait_for(lambda: rolled_out(cluster.get(CLUSTER_POLICY, "p")) == "PodsReady")
        pods, templates = running(cluster), {n: d["spec"] for n, d in daemonsets(cluster).items()}
        migrate(cluster, "--finish", "--yes")
    steward.reconcile(*BOTH)
    assert (running(cluster), {n: d["spec"] for n, d in daemonsets(cluster).items()}) == (pods, templates)
    assert set(their_state(cluster)) == {("DaemonSet", "nfd-worker"), ("RuntimeClass", "nvidia")}
    assert cluster.run("helm4", "list", "-q", "-n", HOME).stdout.split() == ["node-feature-discovery"]
    assert not cluster.get(CONFIG_MAP, "cleanup", HOME)
    assert cluster.get(CONFIG_MAP, "nfd-rules", HOME)["data"] == {"rule": "{{ range .x }}"}
    assert set(servers(cluster).values()) == {None}


@pytest.mark.slow
def test_a_cluster_is_migrated_restored_migrated_again_and_finished(cluster, steward, tmp_path):
    # Every DaemonSet that NVIDIA's operator deploys, and more nodes than may move at once.
    names = run_their_stack(cluster, tmp_path, 4, expected("14-rke2-helmchart")["daemonSets"])
    migrate_undo_and_finish(cluster, steward, names)

    cluster.run("helm4", "upgrade", NFD, discovery_chart(tmp_path), "-n", HOME, "--reset-then-reuse-values")
    (worker,) = cluster.all(DAEMON_SET, HOME)
    assert (name_of(worker), worker["spec"]["template"]["spec"]["tolerations"]) == (f"{NFD}-worker", [GPU_TOLERATION])


@pytest.mark.slow
def test_discovery_outlives_the_upgrade_of_a_parent_chart_and_then_moves_to_its_own(cluster, tmp_path):
    run_their_stack(cluster, tmp_path, nodes=0, chart="platform")
    cluster.create(resource("ClusterPolicy", "p", STACK))
    cluster.client.apply(
        pick(cluster.get(CONFIG_MAP, "nfd-rules", HOME), "apiVersion", "kind", "data")
        | {"metadata": {"name": "nfd-rules", "namespace": HOME}},
        manager="helm-controller",
    )
    migrate(cluster, "--yes")
    # Otherwise --finish would wait up to 30 s for the garbage collector to discover the new CRD.
    cluster.delete(cluster.get(VENDOR_CLUSTER_POLICY, "cluster-policy"))
    printed = migrate(cluster, "--finish", "--yes")
    assert "helm-controller" not in str(cluster.get(CONFIG_MAP, "nfd-rules", HOME)["metadata"]["managedFields"])

    cluster.run("helm4", "upgrade", "gpu-operator", write_chart(tmp_path / "parent", "platform"), "-n", HOME)
    assert list(map(name_of, cluster.all(DAEMON_SET, HOME))) == ["nfd-worker"]
    annotate, upgrade = (line.split() for line in printed.splitlines() if line.startswith(("  kubectl", "  helm")))
    cluster.run(*annotate)
    cluster.run("helm4", *(discovery_chart(tmp_path) if word.startswith("oci:") else word for word in upgrade[1:]))
    assert list(map(name_of, cluster.all(DAEMON_SET, HOME))) == [f"{NFD}-worker"]


@pytest.mark.slow
def test_migrate_survives_a_crash_after_every_write(cluster, steward, tmp_path, monkeypatch):
    class Crash(BaseException):
        pass

    def crash_after(writes):
        """Makes every later command crash after that many writes. With 0, none crashes."""
        counter = itertools.count(1)

        def record(_journal, _action):
            if writes and next(counter) % writes == 0:
                raise Crash

        monkeypatch.setattr(Journal, "record", record)

    def crashes_of(*flags):
        crash_after(1)
        for count in range(100):
            with suppress(Crash):
                migrate(cluster, "--yes", *flags, helm="helm3")
                return count
            assert running(cluster) == pods
        raise AssertionError("it never ends")

    run_their_stack(cluster, tmp_path)
    cluster.create(resource("ClusterPolicy", "p", STACK))
    pods, theirs = running(cluster), their_state(cluster)
    with steward.running(*BOTH):
        assert crashes_of() >= 9
        wait_until_in_charge(cluster)
        assert crashes_of("--undo") >= 12
        assert (running(cluster), their_state(cluster)) == (pods, theirs)

        # An undo works from each point of an interrupted migration, too.
        for writes in range(1, 9):
            crash_after(writes)
            with pytest.raises(Crash):
                migrate(cluster, "--yes")
            crash_after(0)
            migrate(cluster, "--undo", "--yes")
            assert (running(cluster), their_state(cluster)) == (pods, theirs)

        crashes_of()
        cluster.patch(cluster.get(CLUSTER_POLICY, "p"), {"spec": ROLLING})
        wait_for(lambda: rolled_out(cluster.get(CLUSTER_POLICY, "p")) == "PodsReady", seconds=60)
        pods = running(cluster)
        assert crashes_of("--finish") >= 10
    assert set(their_state(cluster)) == {("DaemonSet", "nfd-worker"), ("RuntimeClass", "nvidia")}


@pytest.mark.slow
def test_with_a_host_driver_only_idle_nodes_move_and_a_new_node_is_ours(cluster, steward, tmp_path):
    run_their_stack(cluster, tmp_path, daemonsets=SMALL[1:])
    cluster.create(resource("ClusterPolicy", "p", merged(only("toolkit"), ROLLING)))
    with steward.running(*BOTH) as engine, never_two_stacks(cluster, most_cordoned=0):
        assert "once its GPUs are free" in migrate(cluster, "--yes")
        wait_until_in_charge(cluster)
        assert gpusteward("pause", cluster=cluster).exit_code == 0
        cluster.create(gpu_node("new", {keys.deploy("dcgm"): "false"}))
        assert engine.settle(60)
        cluster.delete(cluster.get(POD, "job-n01", "default"))
        wait_for(lambda: not cluster.get(POD, "job-n01", "default"))
        assert engine.settle(60) and servers(cluster)["n01"] == "nvidia"
        assert gpusteward("resume", cluster=cluster).exit_code == 0
        wait_for(lambda: servers(cluster) == {"n00": "nvidia", "n01": "gpusteward", "new": "gpusteward"})
        wait_for(lambda: {p["spec"].get("nodeName") for p in cluster.all(POD, NS)} == {"n01", "new"})
        assert "Still to move: n00" in migrate(cluster)


@pytest.mark.slow
def test_an_uninstall_halfway_leaves_nvidias_pods_and_undo_still_works(cluster, steward, tmp_path):
    run_their_stack(cluster, tmp_path)
    chart = {
        "app.kubernetes.io/name": "gpusteward",
        "app.kubernetes.io/component": "configuration",
        "app.kubernetes.io/instance": "gpusteward",
    }
    cluster.create(resource("ClusterPolicy", "p", STACK, labels=chart, annotations={MADE_AS: "ClusterPolicy/p"}))
    pods, theirs = running(cluster), their_state(cluster)
    with steward.running(*BOTH):
        migrate(cluster, "--yes")
        wait_until_in_charge(cluster)
    assert gpusteward("uninstall", "--yes", cluster=cluster).exit_code == 0
    assert (running(cluster), daemonsets(cluster), set(servers(cluster).values())) == (pods, {}, {None})

    assert "must move first" in migrate(cluster, "--finish", "--yes", code=1)
    assert "--undo" in migrate(cluster, "--yes", code=1)
    migrate(cluster, "--undo", "--yes")
    assert (running(cluster), their_state(cluster)) == (pods, theirs)


@pytest.mark.slow
def test_migrate_names_its_blockers_asks_first_and_copies_what_our_pods_need(cluster, tmp_path):
    def refusal():
        cluster.forget_requests()
        output = migrate(cluster, "--yes", code=1)
        assert cluster.writes() == []
        return output

    assert "nothing to migrate" in refusal()
    run_their_stack(cluster, tmp_path, nodes=1, busy=False)
    assert "has no ClusterPolicy" in refusal()

    cluster.create_crds(
        [
            open_crd("HelmRelease", "helm.toolkit.fluxcd.io", version="v2"),
            open_crd("Application", "argoproj.io", version="v1alpha1"),
        ]
    )
    here = {"name": "gpu-operator", "namespace": HOME}
    flux = cluster.create(
        {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": here, "spec": {}}
    )
    argo = cluster.create(
        {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": here,
            "spec": {"syncPolicy": {"automated": {}}},
        }
    )
    by_flux = {f"helm.toolkit.fluxcd.io/{part}": value for part, value in here.items()}
    cluster.patch(cluster.get(DEPLOYMENT, "gpu-operator", HOME), {"metadata": {"labels": by_flux}})
    node = cluster.patch(cluster.get(NODE, "n00"), {"metadata": {"labels": {keys.UPGRADE_STATE: "drain-required"}}})
    cluster.create(resource("ClusterPolicy", "p", merged(STACK, {"driver": {"secretEnv": "proxy"}})))
    output = refusal()
    for words in (
        "flux suspend helmrelease gpu-operator -n gpu-operator",
        "--sync-policy none",
        "driver of n00",
        "Secret proxy",
    ):
        assert words in output

    cluster.patch(flux, {"spec": {"suspend": True}})
    cluster.patch(argo, {"spec": {"syncPolicy": None}})
    cluster.patch(node, {"metadata": {"labels": {keys.UPGRADE_STATE: None}}})
    cluster.create({"apiVersion": "v1", "kind": "Secret", "metadata": here | {"name": "proxy"}, "data": {"a": "Yg=="}})
    assert "Copy Secret proxy" in migrate(cluster, "--dry-run")
    assert "Go ahead?" in migrate(cluster, stdin="n\n", code=1)
    assert cluster.writes() == []
    assert "Yg==" not in migrate(cluster, stdin="y\n")
    assert cluster.get(SECRET, "proxy", NS)["data"] == {"a": "Yg=="}
