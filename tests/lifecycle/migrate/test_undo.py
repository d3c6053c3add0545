"""`--undo` restarts none of NVIDIA's pods, whatever has happened since `migrate`."""

import json
from contextlib import suppress

import pytest

from gpusteward.cli.oneshot import Journal
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import (
    CLUSTER_POLICY,
    CONFIG_MAP,
    DAEMON_SET,
    DEPLOYMENT,
    NODE,
    POD,
    VENDOR_CLUSTER_POLICY,
    VENDOR_DRIVER,
)
from gpusteward.runtime.kube.objects import REVISION_HASH, annotations_of, condition_of, dig, labels_of, uid_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import BOTH
from tests.lifecycle.migrate.nvidia import (
    SMALL,
    rolled_out,
    run_their_stack,
    running,
    servers,
    their_chart,
    their_specs,
)
from tests.lifecycle.migrate.operator import HOME, is_steady, reconcile
from tests.lifecycle.migrate.steps import STACK, migrate, wait_until_in_charge
from tests.support.cli import gpusteward
from tests.support.objects import NS, resource

pytestmark = pytest.mark.slow


def prepare(cluster, folder, has_pools, **options):
    run_their_stack(cluster, folder, has_pools=has_pools, **options)
    cluster.create(resource("ClusterPolicy", "p", merged(STACK, {"driver": {"useNvidiaDriverCRD": has_pools}})))
    if has_pools:
        cluster.create(resource("NVIDIADriver", "default", {"default": True, "upgradePolicy": {"autoUpgrade": False}}))


def their_resources(cluster):
    return [*cluster.all(VENDOR_CLUSTER_POLICY), *cluster.all(VENDOR_DRIVER)]


def annotated(cluster):
    return [keys.AUTO_UPGRADE in annotations_of(node) for node in cluster.all(NODE, labels=keys.PRESENT)]


def recreate_their_pods(cluster, node):
    def there():
        pods = cluster.all(POD, HOME, REVISION_HASH)
        return {uid_of(p): p for p in pods if p["spec"].get("nodeName") == node and p["status"]["phase"] == "Running"}

    wait_for(lambda: all(map(is_steady, cluster.all(DAEMON_SET, HOME))))
    old = there()
    for pod in old.values():
        cluster.delete(pod)
    wait_for(lambda: len(there().keys() - old.keys()) == len(SMALL), "their new pods")


def assert_their_operator_and_helm_carry_on(cluster, folder, has_pools, pods):
    reconcile(cluster, SMALL)
    assert running(cluster) == pods
    found = cluster.all(DAEMON_SET, HOME, "app")
    assert [d["status"]["updatedNumberScheduled"] for d in found] == [2, 2]
    assert sorted(d["spec"]["updateStrategy"]["type"] for d in found) == ["OnDelete", "RollingUpdate"]
    assert all(d["metadata"].get("ownerReferences") for d in found)

    cluster.run("helm4", "upgrade", "gpu-operator", their_chart(folder, *their_specs(has_pools, "2")), "-n", HOME)
    assert {dig(one, "spec", "driver", default=one["spec"])["version"] for one in their_resources(cluster)} == {"2"}


def leave_it_as_0_2_0_did(cluster):
    """Version 0.2.0 deleted NVIDIA's resources and recorded no UID, and its controller removed the annotation."""
    # They own nothing by now. Orphaning would only wait for the garbage collector to discover their new CRDs.
    for one in their_resources(cluster):
        cluster.delete(one)
    stored = cluster.get(CONFIG_MAP, "gpusteward-migration", NS)
    record = merged(json.loads(stored["data"]["record.json"]), {"uids": None, "rename": None})
    cluster.patch(stored, {"data": {"record.json": json.dumps(record)}})
    for node in cluster.all(NODE):
        cluster.patch(node, {"metadata": {"annotations": {keys.AUTO_UPGRADE: None}}})
    wait_for(lambda: not their_resources(cluster))


@pytest.mark.parametrize("has_pools", [False, True], ids=["ClusterPolicy", "NVIDIADriver"])
def test_their_resources_stay_and_no_pod_restarts(cluster, steward, tmp_path, has_pools):
    prepare(cluster, tmp_path, has_pools)
    uids = list(map(uid_of, their_resources(cluster)))
    with steward.running(*BOTH) as engine:
        migrate(cluster, "--yes")
        wait_until_in_charge(cluster)
        recreate_their_pods(cluster, "n00")
        assert engine.settle(60)
        pods, annotations = running(cluster), annotated(cluster)
        status = json.loads(gpusteward("status", "-o", "json", cluster=cluster).stdout)
        migrate(cluster, "--undo", "--yes")

    assert_their_operator_and_helm_carry_on(cluster, tmp_path, has_pools, pods)
    assert list(map(uid_of, their_resources(cluster))) == uids
    assert (annotations, status["fleet"]["counts"]) == ([True, True], {"ready": 2})


def test_a_migration_that_0_2_0_began_is_undone_with_a_crash_after_every_write(cluster, tmp_path, monkeypatch):
    class Crash(BaseException):
        pass

    def crash(_journal, _action):
        raise Crash

    prepare(cluster, tmp_path, has_pools=True)
    migrate(cluster, "--yes")
    leave_it_as_0_2_0_did(cluster)
    migrate(cluster, "--yes")
    assert annotated(cluster) == [True, True]
    recreate_their_pods(cluster, "n00")
    pods = running(cluster)

    monkeypatch.setattr(Journal, "record", crash)
    for _ in range(100):
        with suppress(Crash):
            migrate(cluster, "--undo", "--yes")
            break
        assert running(cluster) == pods
    assert not cluster.get(CONFIG_MAP, "gpusteward-migration", NS)
    assert_their_operator_and_helm_carry_on(cluster, tmp_path, True, pods)


def test_a_migration_that_0_2_0_began_is_finished(cluster, steward, tmp_path):
    prepare(cluster, tmp_path, has_pools=True, nodes=1, busy=False)
    migrate(cluster, "--yes")
    leave_it_as_0_2_0_did(cluster)
    with steward.running(*BOTH):
        cluster.patch(cluster.get(NODE, "n00"), {"metadata": {"labels": {"gpusteward.dev/served-by": "nobody"}}})
        wait_for(lambda: rolled_out(cluster.get(CLUSTER_POLICY, "p")) == "PodsReady")
        migrate(cluster, "--finish", "--yes")
    assert (cluster.all(DAEMON_SET, HOME, "app"), servers(cluster)) == ([], {"n00": None})


def test_a_pod_that_was_outdated_before_is_not_called_current(cluster, tmp_path):
    prepare(cluster, tmp_path, has_pools=False)
    driver = cluster.get(DAEMON_SET, SMALL[0]["name"], HOME)
    cluster.patch(driver, {"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}})
    migrate(cluster, "--yes")
    recreate_their_pods(cluster, "n00")
    migrate(cluster, "--undo", "--yes")

    pods = cluster.all(POD, HOME, f"app={SMALL[0]['name']}")
    assert len({labels_of(pod)[REVISION_HASH] for pod in pods}) == 2
    assert cluster.get(DAEMON_SET, SMALL[0]["name"], HOME)["status"]["updatedNumberScheduled"] == 1


def test_we_pause_while_their_operator_is_back_and_a_deleted_policy_removes_no_pod(cluster, steward, tmp_path):
    def labeling():
        return condition_of(cluster.get(CLUSTER_POLICY, "p"), "Labeling")

    prepare(cluster, tmp_path, has_pools=False)
    pods = running(cluster)
    with steward.running(*BOTH):
        migrate(cluster, "--yes")
        wait_until_in_charge(cluster)
        cluster.patch(cluster.get(DEPLOYMENT, "gpu-operator", HOME), {"spec": {"replicas": 1}})
        wait_for(lambda: "was started again" in labeling()["message"])
        assert "still in charge" in migrate(cluster, "--finish", "--yes", code=1)

        migrate(cluster, "--yes")
        wait_for(lambda: labeling()["status"] == "True")
        assert not any(d["metadata"].get("ownerReferences") for d in cluster.all(DAEMON_SET, HOME))
        cluster.delete(cluster.get(VENDOR_CLUSTER_POLICY, "cluster-policy"))
        migrate(cluster, "--undo", "--yes")
    assert_their_operator_and_helm_carry_on(cluster, tmp_path, False, pods)
