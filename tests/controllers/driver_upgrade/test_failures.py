"""A driver that does not work, and an upgrade that is cancelled."""

from datetime import timedelta

import pytest

from gpusteward.controllers.driver_upgrade.decide import decide_upgrades
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.slots import SLOT, Slot
from gpusteward.fleet.holds import ISOLATED
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.upgrade_marks import REQUESTED, SKIP
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, POD, VENDOR_CLUSTER_POLICY
from gpusteward.runtime.kube.objects import annotations_of, labels_of
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.proxy import Refuse
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import CAPABILITIES, NEW, OLD, gpu_pod, policy, runs
from tests.disruption.stored import hold_on
from tests.support.objects import NS, open_crd

CRASHING = Fate(waiting="CrashLoopBackOff", restarts=11)


def slots(cluster):
    return dict(Ledger(Snapshot.of_cluster(cluster.client), NS).entries(SLOT, Slot))


def test_a_crashing_driver_stops_the_rollout_and_a_rollback_recovers_the_node(cluster, site, engine):
    site.build(3, policy())
    cluster.kubelet.scripts.append(lambda p: CRASHING if runs(p, NEW) else None)
    site.change_driver(version=NEW)
    site.wait_until_told("UpgradeFailed", "has restarted over 10 times")

    site.change_driver(upgradePolicy={"maxParallelUpgrades": 3, "maxUnavailable": 3})
    assert engine.settle(60)
    assert "no other node starts until that is fixed" in site.condition()["message"]
    (failed,) = site.cordoned()
    assert site.on_version(NEW) == [failed]
    assert site.states()[failed] == "upgrade-failed"
    assert "DriverUpgradeFailed" in site.events(failed)
    untouched = {node: pod["metadata"]["uid"] for node, pod in site.drivers().items() if node != failed}

    site.change_driver(version=OLD)
    site.wait_for_version(OLD)
    assert site.cordoned() == []
    assert ISOLATED not in annotations_of(site.node(failed))
    assert untouched.items() < {node: pod["metadata"]["uid"] for node, pod in site.drivers().items()}.items()


@pytest.mark.slow
def test_no_other_node_starts_while_a_failed_one_is_tried_again(cluster, site, engine):
    site.build(2, policy())
    fates = [CRASHING]
    cluster.kubelet.scripts.append(lambda p: fates[-1] if runs(p, NEW) else None)
    site.change_driver(version=NEW)
    site.wait_until_told("UpgradeFailed", "has restarted over 10 times")
    (failed,) = site.cordoned()

    fates.append(Fate(ready=False))
    site.change_driver(upgradePolicy={"maxParallelUpgrades": 2, "maxUnavailable": 2})
    site.patch_node(failed, metadata={"annotations": {REQUESTED: "true"}})
    site.wait_until_told("Upgrading", f"{failed} waits for the driver pod")
    assert site.cordoned() == [failed]

    fates.append(None)
    cluster.kubelet.revisit()
    site.wait_for_version(NEW)


@pytest.mark.slow
def test_a_driver_pod_that_fits_on_no_node_is_replaced_once_the_spec_is_fixed(cluster, site, engine):
    site.build(1, policy())
    site.change_driver(resources={"requests": {"cpu": "100000"}})
    wait_for(lambda: any("Insufficient cpu" in str(p["status"]) for p in cluster.all(POD, NS)), "the scheduler")

    site.change_driver(resources=None)
    site.wait_for_version(OLD)
    assert site.cordoned() == []


def test_a_failed_node_that_is_skipped_stays_cordoned_and_the_rest_go_on(cluster, site, engine):
    site.build(2, policy(maxUnavailable=2))
    site.patch_node("gpu-01", metadata={"labels": {SKIP: "true"}})
    cluster.kubelet.scripts.append(lambda p: CRASHING if runs(p, NEW) and p["spec"]["nodeName"] == "gpu-00" else None)
    site.change_driver(version=NEW)
    site.wait_for_state("gpu-00", "upgrade-failed")

    site.patch_node("gpu-01", metadata={"labels": {SKIP: None}})
    site.patch_node("gpu-00", metadata={"labels": {SKIP: "true"}})
    site.wait_for_version(NEW, ["gpu-01"])
    assert site.cordoned() == ["gpu-00"]
    assert "has restarted over 10 times" in annotations_of(site.node("gpu-00"))[ISOLATED]


def test_validation_waits_for_the_operands_fails_after_ten_minutes_and_may_still_pass(cluster, site, steward):
    gate = keys.deploy("operator-validator")
    with steward.running(*CAPABILITIES):
        site.build(1, policy(validator=True))
        cluster.kubelet.scripts.append(lambda p: Fate(ready=False) if runs(p, NEW) else None)
        site.change_driver(version=NEW)
        # The sandbox's driver manager would end a pause that it found.
        wait_for(lambda: any(runs(p, NEW) and p["status"]["phase"] == "Running" for p in cluster.all(POD, NS)))
        site.patch_node("gpu-00", metadata={"labels": {gate: "paused-for-driver-upgrade"}})
        cluster.kubelet.scripts.pop()
        cluster.kubelet.revisit()
        site.wait_until_told("Upgrading", "waits for the driver manager to resume the other operands")
        cluster.kubelet.scripts.append(lambda p: None if runs(p, NEW) else Fate(ready=False))
        cluster.kubelet.revisit()
        site.patch_node("gpu-00", metadata={"labels": {gate: "true"}})
        site.wait_until_told("Upgrading", "waits for the validator to be ready")

    assert hold_on(site.node("gpu-00")).disruptive, "an uninstall would not wait"
    since = hold_on(site.node("gpu-00")).step_since
    for seconds, state in ((599, "validation-required"), (600, "upgrade-failed")):
        view, now = Snapshot.of_cluster(cluster.client), since + timedelta(seconds=seconds)
        Executor(cluster.client).perform(decide_upgrades(CLUSTER_POLICY, steward.settings, view, "main", now).actions)
        assert site.states() == {"gpu-00": state}

    with steward.running(*CAPABILITIES) as engine:
        assert engine.settle(60)
        assert site.states() == {"gpu-00": "upgrade-failed"}
        assert not hold_on(site.node("gpu-00")).disruptive
        cluster.kubelet.scripts.clear()
        cluster.kubelet.revisit()
        site.wait_for_version(NEW)
    assert site.cordoned() == []


def start_and_linger(cluster, site):
    site.build(1, policy(waitForCompletion={"podSelector": "job"}))
    cluster.create(gpu_pod("train", "gpu-00", {"job": "train"}))
    site.change_driver(version=NEW)
    site.wait_until_told("Upgrading", "default/train")


def assert_returned_to_service(cluster, site):
    wait_for(lambda: not slots(cluster), "the slot to be freed")
    assert site.cordoned() == []
    assert hold_on(site.node("gpu-00")) is None
    assert site.states() == {"gpu-00": None}
    assert "DriverUpgradeStopped" in site.events("gpu-00")


@pytest.mark.parametrize(
    "cancel",
    [
        lambda cluster, site: site.change_driver(upgradePolicy={"autoUpgrade": False}),
        lambda cluster, site: cluster.delete(cluster.get(CLUSTER_POLICY, "main")),
        lambda cluster, site: site.patch_node("gpu-00", metadata={"labels": {keys.deploy("driver"): "pre-installed"}}),
    ],
    ids=["autoUpgrade off", "policy deleted", "driver not wanted"],
)
def test_the_node_returns_to_service_when_the_upgrade_is_cancelled(cluster, site, engine, cancel):
    start_and_linger(cluster, site)
    cancel(cluster, site)
    assert_returned_to_service(cluster, site)


def test_the_node_returns_to_service_when_nvidias_operator_takes_over(cluster, site, engine):
    start_and_linger(cluster, site)
    cluster.create_crds([open_crd("ClusterPolicy", "nvidia.com", "Cluster")])
    cluster.create(
        {"apiVersion": VENDOR_CLUSTER_POLICY.api_version, "kind": "ClusterPolicy", "metadata": {"name": "n"}}
    )

    assert_returned_to_service(cluster, site)
    wait_for(lambda: site.condition() == {})


def test_turning_auto_upgrade_off_removes_the_state_label(site, engine):
    site.build(1, policy())
    site.change_driver(version=NEW, upgradePolicy={"autoUpgrade": False})

    wait_for(lambda: site.states() == {"gpu-00": None} and site.condition() == {})
    assert engine.settle(60)
    assert site.on_version(OLD) == ["gpu-00"]


def test_edits_to_a_held_node_skip_no_step_and_its_deletion_frees_the_slot(cluster, site, engine):
    start_and_linger(cluster, site)
    edits = {"metadata": {"labels": {keys.UPGRADE_STATE: "pod-restart-required"}}, "spec": {"unschedulable": None}}
    site.patch_node("gpu-00", **edits)

    wait_for(lambda: labels_of(site.node("gpu-00"))[keys.UPGRADE_STATE] == "wait-for-jobs-required")
    assert (site.cordoned(), site.on_version(OLD)) == (["gpu-00"], ["gpu-00"])

    cluster.delete(site.node("gpu-00"))
    wait_for(lambda: not slots(cluster), "the slot to be freed")


def test_a_write_refused_for_one_node_is_told_and_holds_up_no_other(cluster, steward, site, proxy):
    fates = [Fate(ready=False)]
    cluster.kubelet.scripts.append(lambda p: fates[-1] if runs(p, NEW) else None)
    with steward.running(*CAPABILITIES, proxy=proxy):
        site.build(2, policy(maxParallelUpgrades=2, maxUnavailable=2))
        site.change_driver(version=NEW)
        wait_for(lambda: site.on_version(NEW) == site.names)

        proxy.intercept = lambda request: Refuse(403) if request.path.endswith("/nodes/gpu-00") else None
        fates.append(Fate())
        cluster.kubelet.revisit()

        site.wait_until_told("WriteRefused", "a write for node gpu-00 is refused: injected 403")
        site.wait_for_version(NEW, ["gpu-01"])
        assert site.cordoned() == ["gpu-00"]

        proxy.intercept = lambda request: None
        site.wait_for_version(NEW)
