"""No program opens a held node. The API server, the chart's admission policy and the scheduler are real."""

import threading

import pytest

from gpusteward.fleet.holds import ISOLATED
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import NODE, POD, Ref
from gpusteward.runtime.kube.objects import condition_of, dig, labels_of
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.machines import Machines
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.node_setup.builders import node_setup, package
from tests.controllers.recovery.fleet import ONCE, Fleet
from tests.disruption.rollout.scene import Scene
from tests.support.charts import template
from tests.support.objects import NS, is_cordoned, needs_dra, pod

pytestmark = needs_dra

KURED = "kube-system/kured"
QUARANTINE = {"enable": True, "maxNodes": 5}
CORDON, UNCORDON = ({"spec": {"unschedulable": value}} for value in (True, None))


@pytest.fixture
def fleet(steward):
    return Fleet(steward)


def refusal(client, name, manager="kured", dry_run=True):
    try:
        client.patch(Ref(NODE, name), UNCORDON, manager=manager, dry_run=dry_run)
    except ApiError as error:
        assert error.code == 403, error
        return error.message
    return ""


def install_guard(cluster, **values):
    cluster.create(*(obj for obj in template(values) if obj["metadata"]["name"].endswith("hold-guard")))
    probe = node("probe") | CORDON
    probe["metadata"]["annotations"] = {ISOLATED: "a test"}
    cluster.create(probe)
    kured = cluster.plane.client_as(KURED)
    wait_for(lambda: refusal(kured, "probe"), "the policy to take effect")
    cluster.delete(probe)


def run_a_driver(cluster, name):
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "nvidia-driver", "namespace": NS}}
    manager = [{"name": "k8s-driver-manager", "image": "example.invalid/nvidia:1"}]
    gate = {keys.deploy("driver"): "true"}
    cluster.patch(cluster.get(NODE, name), {"metadata": {"labels": gate}})
    cluster.create(
        account, pod("driver", name, NS, initContainers=manager, serviceAccountName="nvidia-driver", nodeSelector=gate)
    )
    wait_for(lambda: keys.DRA_DRIVER in labels_of(cluster.get(NODE, name)), "the driver manager")


def boot(fleet, name):
    cluster = fleet.cluster
    cluster.patch(cluster.get(NODE, name), {"metadata": {"labels": {keys.DRA_DRIVER: None}}})
    Machines(cluster, fleet.gpus).boot(name)
    wait_for(lambda: keys.DRA_DRIVER in labels_of(cluster.get(NODE, name)), "the driver manager")


def test_only_a_user_a_trusted_account_or_gpusteward_may_uncordon_a_held_node(fleet):
    cluster, as_account = fleet.cluster, fleet.cluster.plane.client_as
    install_guard(cluster, maintenance={"trustedServiceAccounts": ["ops/on-call"]})
    fleet.intel("a", quarantine=QUARANTINE)
    cluster.create(node("other") | CORDON)
    fleet.until(fleet.isolation)

    message = refusal(as_account(KURED), "a")
    assert "GPURecoveryPlan/plan of gpusteward holds this node" in message
    assert "`gpusteward status a` says why, and what returns the node to service" in message
    assert not refusal(as_account(KURED), "other"), "a node that we do not hold"
    assert not refusal(cluster.client, "a", "kubectl")
    assert not refusal(as_account("ops/on-call"), "a", "kubectl")
    assert not refusal(as_account("ci/own-account"), "a", "gpusteward")
    as_account(KURED).patch(Ref(NODE, "a"), {"metadata": {"labels": {"any": "other-write"}}}, manager="kured")

    fleet.delete_plan()
    assert "left this node cordoned for manual action" in refusal(as_account(KURED), "a")


def test_work_that_needs_no_cordon_leaves_a_programs_cordon_to_that_program(steward):
    scene = Scene(steward, "nodesetup")
    install_guard(scene.cluster)
    scene.let(a=Fate())
    scene.cluster.create(node("a") | CORDON, node_setup(package("tuning")))
    scene.until(lambda: scene.ran)

    assert not refusal(scene.cluster.plane.client_as(KURED), "a")


def test_no_pending_pod_reaches_a_held_node_beside_a_neighbour_that_uncordons_in_a_loop(fleet):
    cluster, is_over, refusals = fleet.cluster, threading.Event(), []
    install_guard(cluster)
    fleet.intel("a", quarantine=QUARANTINE, verify={"image": "example.invalid/burn-in:1"})
    fleet.until(fleet.isolation)
    cluster.create(*(pod(f"pending-{number}") for number in range(3)))
    wait_for(
        lambda: all(dig(condition_of(p, "PodScheduled"), "status") == "False" for p in cluster.all(POD, "default"))
    )

    def uncordon_in_a_loop():
        kured = cluster.plane.client_as(KURED)
        while not is_over.wait(0.01):
            refusals.append(refusal(kured, "a", dry_run=False))

    def is_repaired_with_no_pod():
        is_any_bound = any(dig(found, "spec", "nodeName") for found in cluster.all(POD, "default"))
        is_repaired = fleet.events()[0]["state"] == "succeeded"
        assert is_repaired or not is_any_bound
        return is_repaired

    neighbour = threading.Thread(target=uncordon_in_a_loop)
    neighbour.start()
    try:
        fleet.until(lambda: len(refusals) > 10 and not is_repaired_with_no_pod())
        fleet.edit(approvals=[ONCE])
        fleet.until(is_repaired_with_no_pod)
    finally:
        is_over.set()
        neighbour.join()
    wait_for(lambda: all(dig(found, "spec", "nodeName") == "a" for found in cluster.all(POD, "default")))


@pytest.mark.parametrize("cordon", ["an admin's", "a quarantine"])
def test_a_cordon_outlasts_the_driver_manager_at_a_boot(fleet, cordon):
    install_guard(fleet.cluster)
    fleet.intel("a", fault=None, quarantine=QUARANTINE)
    run_a_driver(fleet.cluster, "a")
    if cordon == "an admin's":
        fleet.cluster.run("kubectl", "cordon", "a")
    else:
        fleet.gpus.inject("a", gpus.WEDGED)
        fleet.until(fleet.isolation)

    boot(fleet, "a")

    assert is_cordoned(fleet.node())


@pytest.mark.parametrize("account", ["nvidia-driver", "nvidia-driver-pool-a", "nvidia-gpu-driver-ubuntu24.04"])
def test_the_driver_manager_lifts_its_own_cordon_and_no_other(cluster, account):
    install_guard(cluster)
    manager = cluster.plane.client_as(f"gpu-operator/{account}")
    cluster.create(node("own"), node("admins") | CORDON)
    manager.patch(Ref(NODE, "own"), CORDON, manager="driver-manager")

    assert not refusal(manager, "own", "driver-manager")
    assert "may lift only a cordon of its own" in refusal(manager, "admins", "driver-manager")


@pytest.mark.parametrize("is_guarded", [True, False])
def test_an_uncordon_just_after_a_boot_is_a_persons_only_under_the_guard(fleet, is_guarded):
    if is_guarded:
        install_guard(fleet.cluster)
    fleet.nvidia({"a": {}}, quarantine=QUARANTINE)
    run_a_driver(fleet.cluster, "a")
    boot(fleet, "a")
    fleet.gpus.inject("a", gpus.xid(119))
    fleet.until(fleet.isolation)

    fleet.uncordon()
    fleet.settle()

    assert is_cordoned(fleet.node()) == (not is_guarded)
