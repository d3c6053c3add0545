from datetime import UTC, datetime, timedelta

import pytest

from gpusteward.fleet.holds import MAINTENANCE, Hold
from gpusteward.lifecycle.uninstall import controller
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.kinds import CRON_JOB, DAEMON_SET, JOB, NODE, POD
from gpusteward.runtime.kube.objects import condition_of, format_time
from gpusteward.runtime.settings import Settings
from gpusteward_render.node_jobs import PLAN_LABEL
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.proxy import Refuse
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.node_setup.builders import Packages, package
from tests.controllers.operands.builders import DRA_PLUGIN, allow_admin_access, placed_pods
from tests.disruption.stored import hold_on
from tests.lifecycle.uninstall.installation import PLUGIN_ONLY, RESETTING, SMALL, operands
from tests.support.cli import gpusteward
from tests.support.objects import NS, hold_claim, needs_dra, open_crd, pod, resource

UPGRADING = Hold(format=2, holder="ClusterPolicy/cluster-policy", disruptive="its driver is restarting")
DRA = {"clusterPolicy": {"enabled": False}, "gpuCluster": {"enabled": True}}
CONTROLLER = {f"app.kubernetes.io/{key}": "gpusteward" for key in ("name", "instance")} | {
    "app.kubernetes.io/component": "controller"
}


def begin_work(cluster, hold=UPGRADING):
    marks = {"labels": {MAINTENANCE: "active"}, "annotations": {MAINTENANCE: hold.stored()}}
    cluster.patch(cluster.get(NODE, "gpu"), {"metadata": marks})


def assert_blocked(installation, reason):
    result = installation.pre_delete()
    assert result.exit_code == 1
    assert reason in result.stderr
    assert installation.cluster.writes() == []


def test_a_running_reset_blocks_before_any_change(cluster, steward, install):
    cluster.create(gpu_node("gpu"))
    installation, hardware = install(SMALL | {"recoveryPlans": {"plan": RESETTING}}), gpus.Gpus(cluster)
    hardware.let_resets("gpu", gpus.HANG)
    hardware.report_xid("gpu", 119)
    with steward.running("recovery"):
        wait_for(lambda: cluster.all(POD, NS, PLAN_LABEL), "the reset")

    assert_blocked(
        installation, "node gpu is being worked on by GPURecoveryPlan/plan: the gpu-reset of GPU 0000:04:00.0"
    )


def test_operands_in_another_namespace_block_since_the_hook_cannot_remove_them(cluster, steward, install):
    cluster.create(gpu_node("gpu"), resource("ClusterPolicy", "cluster-policy", PLUGIN_ONLY))
    steward.reconcile("labeling", "operands")
    installation = install(SMALL | {"operandNamespace": "default"})

    assert_blocked(installation, f"the operands run in namespace {NS}")


def test_a_setup_job_blocks_only_while_it_runs_though_no_controller_sees_it_end(cluster, steward, install):
    cluster.create(gpu_node("gpu"))
    packages = Packages(cluster, {"do a": Fate()})
    installation = install(SMALL | {"nodeSetups": {"base": {"packages": [package()]}}})
    with steward.running("nodesetup"):
        wait_for(lambda: packages.ran)
    assert_blocked(installation, "node gpu is being worked on by NodeSetup/base")

    packages.finish()
    wait_for(lambda: all(condition_of(job, "Complete") for job in cluster.all(JOB, NS)))
    installation.uninstall()

    assert (hold_on(cluster.get(NODE, "gpu")), cluster.all(JOB, NS)) == (None, [])


@needs_dra
def test_the_dra_plugin_outlives_an_operands_claim_and_a_dry_run_says_that_it_goes(cluster, steward, install, proxy):
    allow_admin_access(cluster)
    crds = [open_crd(kind, "resource.nvidia.com") for kind in ("ComputeDomain", "ComputeDomainClique")]
    for crd in crds:
        crd["spec"]["versions"][0]["name"] = "v1beta1"
    cluster.create_crds(crds)
    cluster.create(gpu_node("gpu"))
    installation = install(DRA)
    steward.reconcile("labeling", "operands")
    assert any(name.startswith("Deployment") for name in operands(cluster))
    wait_for(lambda: placed_pods(cluster, f"app={DRA_PLUGIN}"))

    validator = pod("validator", "gpu", NS, {"gpusteward.dev/operand": "validator"})
    claim = hold_claim(cluster, cluster.create(validator), admin_access=True)
    preview = gpusteward("uninstall", "--dry-run", cluster=cluster)
    assert (preview.exit_code, preview.stderr) == (0, "")
    assert f"delete DaemonSet {NS}/{DRA_PLUGIN}" in preview.stdout

    trainer = cluster.create(pod("trainer", "gpu"))
    in_use = hold_claim(cluster, trainer, "gpu-1")
    assert "claim default/trainer-gpu-1 on gpu" in gpusteward("uninstall", "--dry-run", cluster=cluster).stderr
    cluster.patch(in_use, {"status": {"reservedFor": None}}, "status")
    plugins_seen = []

    def end_the_claim_on_the_third_look(request):
        if request.path.endswith("/resourceclaims") and any(r.method == "DELETE" for r in proxy.requests):
            plugins_seen.append(bool(cluster.get(DAEMON_SET, DRA_PLUGIN, NS)))
            if len(plugins_seen) == 3:
                cluster.patch(claim, {"status": {"reservedFor": None}}, "status")

    proxy.intercept = end_the_claim_on_the_third_look
    installation.uninstall(proxy=proxy)
    assert plugins_seen[:3] == [True] * 3
    assert operands(cluster) == {}


@needs_dra
def test_a_claim_that_none_of_our_plugins_serves_does_not_block(cluster, install):
    hold_claim(cluster, cluster.create(gpu_node("gpu"), pod("trainer", "gpu")))
    install().uninstall()


def test_work_that_starts_as_the_controller_stops_restarts_it_and_leaves_helm_no_conflict(cluster, install, proxy):
    cluster.create(gpu_node("gpu"))
    installation = install()
    proxy.intercept = lambda request: begin_work(cluster) if request.is_write else None

    result = installation.pre_delete(proxy=proxy)

    assert result.exit_code == 1
    assert UPGRADING.disruptive in result.stderr
    assert [write["objectRef"]["resource"] for write in cluster.writes()] == ["deployments", "deployments"]
    deployment = installation.controller()
    assert deployment["spec"]["replicas"] == 1
    deployment |= {"metadata": {"name": "gpusteward", "namespace": NS}, "spec": deployment["spec"] | {"replicas": 3}}
    assert cluster.client.apply(deployment, manager="helm", force=False)["spec"]["replicas"] == 3


def test_a_blocked_run_restarts_the_controller_that_a_dead_run_stopped_but_not_an_admins(cluster, install, proxy):
    cluster.create(gpu_node("gpu"))
    installation = install()
    proxy.intercept = lambda request: None if installation.controller()["spec"]["replicas"] else Refuse(403)
    assert "may be left stopped" in installation.pre_delete(proxy=proxy).stderr
    begin_work(cluster)

    assert installation.pre_delete().exit_code == 1
    assert installation.controller()["spec"]["replicas"] == 1

    cluster.patch(installation.controller(), {"spec": {"replicas": 0}})
    assert_blocked(installation, UPGRADING.disruptive)


def test_the_cronjob_is_suspended_and_its_job_ended_before_anything_else(cluster, steward, install):
    cluster.create(gpu_node("gpu"))
    cluster.kubelet.scripts.append(lambda pod: Fate())
    installation = install(SMALL | {"controller": {"enabled": False}})
    steward.reconcile("labeling")
    cluster.run("kubectl", "create", "job", "now", "-n", NS, "--from=cronjob/gpusteward")
    wait_for(lambda: cluster.all(POD, NS))

    installation.uninstall()

    assert cluster.get(CRON_JOB, "gpusteward", NS)["spec"]["suspend"]
    assert cluster.all(JOB, NS) == []
    assert list(dict.fromkeys(w["objectRef"]["resource"] for w in cluster.writes())) == ["cronjobs", "jobs", "nodes"]


def test_a_controller_that_will_not_stop_ends_the_hook_with_nothing_removed(cluster, install):
    cluster.create(gpu_node("gpu"), pod("stray", "gpu", NS, CONTROLLER))
    installation = install()

    result = installation.pre_delete("--budget-seconds=1")

    assert result.exit_code == 1
    assert "the controller's pod stray has not stopped" in result.stderr
    assert installation.controller()["spec"]["replicas"] == 1


@pytest.mark.parametrize(("seconds_overdue", "is_awaited"), [(-20, True), (5, True), (11, False)])
def test_a_pod_on_a_dead_node_is_given_up_soon_after_its_grace_period(seconds_overdue, is_awaited):
    now, stuck = datetime(2030, 1, 1, tzinfo=UTC), pod("stuck", "dead", NS, CONTROLLER)
    stuck["metadata"]["deletionTimestamp"] = format_time(now - timedelta(seconds=seconds_overdue))
    release = UninstallTarget("gpusteward", "gpusteward", frozenset(), False, Settings())
    assert bool(controller.stop(release, Snapshot.of_objects([stuck]), now).warnings) == is_awaited
