import json

import pytest

from gpusteward.runtime.kube.kinds import CONFIG_MAP, DEPLOYMENT, NAMESPACE, POD, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import annotations_of, condition_of, is_deleting
from gpusteward_render.charts import main_chart
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import only
from tests.controllers.recovery.fleet import ONCE, STANDING, Fleet, plan_of
from tests.lifecycle.uninstall.installation import RESETTING, SMALL, operands
from tests.support.cli import gpusteward
from tests.support.objects import NS, needs_dra, resource


def run(cluster, *args):
    return gpusteward(*args, cluster=cluster)


@pytest.fixture
def resetting(cluster, steward):
    cluster.create_namespace("other")
    cluster.create(gpu_node("gpu"), resource("GPURecoveryPlan", "plan", RESETTING))
    hardware = gpus.Gpus(cluster)
    hardware.let_resets("gpu", gpus.HANG)
    hardware.report_xid("gpu", 119)
    with steward.running("recovery"):
        return wait_for(lambda: cluster.all(POD, NS, "gpusteward.dev/recovery-plan"), "the reset")


@pytest.mark.parametrize("command", ["reconcile", "reconcile labeling", "hook post-upgrade", "install", "uninstall"])
def test_another_namespace_is_refused_in_the_middle_of_a_reset(cluster, resetting, command):
    cluster.forget_requests()
    result = run(cluster, *command.split(), "-n", "other")
    assert (result.exit_code, cluster.writes()) == (1, [])
    assert f"belongs to release gpusteward in namespace {NS}" in result.stderr
    assert not any(map(is_deleting, cluster.all(POD, NS)))


def test_the_controller_and_a_run_with_another_operand_namespace_are_refused_too(cluster, resetting):
    assert "belongs to release gpusteward" in run(cluster, "run", "--port=0", "-n", "other").stderr
    assert f"Add --operand-namespace {NS}" in run(cluster, "reconcile", "--operand-namespace=other").stderr


@pytest.mark.slow
def test_a_ledger_or_operands_show_the_owner_until_their_namespace_goes(cluster):
    for name in ("first", "tenant"):
        cluster.create_namespace(name)
    cluster.create(gpu_node("gpu"), resource("ClusterPolicy", "p", only("devicePlugin")))
    assert run(cluster, "reconcile", "-n", "first").exit_code == 0
    ledger = cluster.get(CONFIG_MAP, "gpusteward-ledger", "first")
    assert "in namespace first" in run(cluster, "reconcile").stderr

    forged = cluster.create(ledger | {"metadata": {"name": "gpusteward-ledger", "namespace": "tenant"}})
    assert run(cluster, "reconcile", "-n", "first").exit_code == 0

    cluster.delete(forged)
    cluster.delete(ledger)
    assert "operands run in namespace first" in run(cluster, "reconcile").stderr

    cluster.delete(cluster.get(NAMESPACE, "first"))
    wait_for(lambda: not cluster.get(NAMESPACE, "first"))
    assert run(cluster, "reconcile").exit_code == 0
    assert "DaemonSet gpusteward/nvidia-device-plugin-daemonset" in operands(cluster)


@needs_dra
def test_a_successor_inherits_spent_approvals_and_pauses(cluster):
    hardware = gpus.Gpus(cluster)
    cluster.create_namespace("next")
    plans = plan_of(name="once", approvals=[ONCE]), plan_of(name="paused", nodeSelector={"a": "b"})
    cluster.create(node("a"), gpus.intel_slice("a"), *plans)
    hardware.inject("a")

    def states(namespace):
        assert run(cluster, "reconcile", "recovery", "-n", namespace).exit_code == 0
        return [event["state"] for event in cluster.get(RECOVERY_PLAN, "once")["status"].get("events", ())]

    wait_for(lambda: states(NS) == ["succeeded"])
    assert run(cluster, "recovery", "pause", "paused", "--reason=power").exit_code == 0
    assert run(cluster, "uninstall").exit_code == 0
    for plan in plans:
        cluster.delete(plan)
    cluster.create(*plans)
    hardware.inject("a")

    assert states("next") == ["waiting-approval"]
    assert annotations_of(cluster.get(RECOVERY_PLAN, "paused"))["gpusteward.dev/paused"] == "power"
    assert "in namespace next" in run(cluster, "reconcile").stderr


@needs_dra
@pytest.mark.parametrize("restraint", [["pause"], ["revoke", "standing"]])
def test_a_plan_that_is_recreated_stays_paused_or_revoked_until_someone_lifts_that(cluster, steward, restraint):
    fleet = Fleet(steward)
    fleet.intel("a", fault=None, approvals=[STANDING])
    fleet.settle()
    assert run(cluster, "recovery", *restraint).exit_code == 0
    fleet.delete_plan()
    cluster.create(plan_of(approvals=[STANDING]))
    fleet.gpus.inject("a")

    fleet.settle()
    assert (fleet.jobs(), fleet.is_untouched()) == ([], True)

    cluster.patch(fleet.plan(), {"metadata": {"annotations": None}})
    fleet.reach("succeeded")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("helm", "atomic", "namespace"), [("helm3", "--atomic", "other"), ("helm4", "--rollback-on-failure", NS)]
)
def test_a_second_release_is_refused_and_its_cleanup_touches_nothing_of_the_first(bare, helm, atomic, namespace):
    bare.create(gpu_node("gpu"))
    flags = (main_chart(), "--create-namespace", "--timeout=120s", "-f", "-")
    bare.run(helm, "install", "gpusteward", *flags, "-n", NS, stdin=json.dumps(SMALL))
    before = wait_for(lambda: operands(bare))
    second = json.dumps({"clusterPolicy": {"enabled": False}, "crds": {"enabled": False}})

    assert bare.run(helm, "install", "second", *flags, "-n", namespace, atomic, stdin=second, check=False).returncode

    (hook,) = (
        pod
        for pod in bare.all(POD, namespace, "app.kubernetes.io/instance=second")
        if "upgrade" in pod["metadata"]["name"]
    )
    assert f"belongs to release gpusteward in namespace {NS}" in bare.kubelet.log_of(hook)
    assert bare.run(helm, "status", "second", "-n", namespace, check=False).returncode
    assert operands(bare) == before
    assert [condition_of(d, "Available")["status"] for d in bare.all(DEPLOYMENT)] == ["True"]
