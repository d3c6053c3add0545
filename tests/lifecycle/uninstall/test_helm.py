"""`helm uninstall`, with the controller and the hooks run by the sandbox."""

import json

import pytest

from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import (
    CLUSTER_POLICY,
    CLUSTER_ROLE,
    CRD,
    CRON_JOB,
    EVENT,
    JOB,
    LEASE,
    NODE,
    POD,
    ROLE,
    SECRET,
)
from gpusteward.runtime.kube.objects import dig
from gpusteward_render.charts import main_chart
from gpusteward_render.node_jobs import PLAN_LABEL
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.waiting import wait_for
from tests.disruption.stored import hold_on
from tests.lifecycle.uninstall.installation import RESETTING, SMALL, finalizers_of, node_states, operands
from tests.support.cli import gpusteward
from tests.support.labels import node_labels
from tests.support.objects import NS

WITHOUT_CRDS = {"crds": {"enabled": False}}


def helm_install(cluster, helm, values):
    flags = ("-n", NS, "--create-namespace", "--wait", "--timeout=120s", "-f", "-")
    cluster.run(helm, "install", "gpusteward", main_chart(), *flags, stdin=json.dumps(values))


def helm_uninstall(cluster, helm, *flags, check=True):
    return cluster.run(helm, "uninstall", "gpusteward", "-n", NS, "--timeout=120s", *flags, check=check)


def status(cluster, helm):
    return json.loads(cluster.run(helm, "status", "gpusteward", "-n", NS, "-o", "json").stdout)["info"]["status"]


@pytest.mark.slow
def test_the_nodes_are_as_before_the_install_and_only_the_crds_stay(bare):
    special = gpu_node("special", {keys.deploy("device-plugin"): "true", "nvidia.com/rack": "7"})
    special["spec"] = {"unschedulable": True, "taints": [{"key": "team", "effect": "NoSchedule"}]}
    opted_out = gpu_node("opted-out", {keys.OPT_OUT: "false"})
    bare.create_many([special, opted_out, gpu_node("gpu"), *(node(f"cpu-{number}") for number in range(17))])
    before = node_states(bare)
    helm_install(bare, "helm4", SMALL)
    wait_for(lambda: operands(bare))
    assert node_states(bare) != before
    crds = bare.all(CRD)

    helm_uninstall(bare, "helm4", "--wait")

    assert node_states(bare) == before
    assert bare.all(CRD) == crds
    assert (operands(bare), bare.all(CLUSTER_POLICY), bare.all(LEASE, NS), bare.all(JOB)) == ({}, [], [], [])
    assert [
        r for kind in (ROLE, CLUSTER_ROLE) for r in bare.all(kind, labels="app.kubernetes.io/name=gpusteward")
    ] == []
    wait_for(lambda: not bare.all(POD), "the pods to go")


@pytest.mark.slow
def test_with_the_controller_down_our_finalizer_is_removed_and_the_other_is_named(cluster):
    cluster.create(gpu_node("gpu"))
    helm_install(cluster, "helm4", SMALL | WITHOUT_CRDS)
    cluster.run("kubectl", "scale", "deployment/gpusteward", "-n", NS, "--replicas=0")
    both = [*finalizers_of(cluster, "ClusterPolicy", "cluster-policy"), "example.com/backup"]
    assert len(both) == 2
    cluster.patch(cluster.get(CLUSTER_POLICY, "cluster-policy"), {"metadata": {"finalizers": both}})

    helm_uninstall(cluster, "helm4")

    assert finalizers_of(cluster, "ClusterPolicy", "cluster-policy") == ["example.com/backup"]
    (event,) = (event for event in cluster.all(EVENT, "default") if event.get("reason") == "ForeignFinalizer")
    assert "example.com/backup" in event["message"]
    assert keys.PRESENT not in node_labels(cluster, "gpu")
    assert operands(cluster) == {}


@pytest.mark.slow
@pytest.mark.parametrize(("helm", "flags"), [("helm3", []), ("helm4", ["--force-conflicts"])])
def test_a_rollback_resumes_the_cronjob_that_a_dead_hook_has_suspended(cluster, helm, flags):
    cluster.create(node("cpu"))
    values = "controller.enabled=false,crds.enabled=false,clusterPolicy.enabled=false"
    cluster.run(helm, "install", "gpusteward", main_chart(), "-n", NS, "--no-hooks", "--set", values)
    (record,) = cluster.all(SECRET, NS, "owner=helm")
    cluster.patch(record, {"metadata": {"labels": {"status": "uninstalling"}}})
    assert gpusteward("hook", "pre-delete", cluster=cluster).exit_code == 0
    assert cluster.get(CRON_JOB, "gpusteward", NS)["spec"]["suspend"]

    cluster.run(helm, "rollback", "-n", NS, "gpusteward", "1", *flags)

    assert not cluster.get(CRON_JOB, "gpusteward", NS)["spec"]["suspend"]


@pytest.mark.slow
def test_a_blocked_uninstall_can_be_rolled_back_or_repeated(cluster):
    helm = "helm4"
    cluster.create(gpu_node("gpu"), node("system", {"pool": "system"}))
    hardware = gpus.Gpus(cluster)
    values = {"recoveryPlans": {"plan": RESETTING}, "nodeSelector": {"pool": "system"}}
    helm_install(cluster, helm, SMALL | WITHOUT_CRDS | values)
    hardware.let_resets("gpu", gpus.HANG)
    hardware.report_xid("gpu", 119)
    wait_for(lambda: cluster.all(POD, NS, PLAN_LABEL), "the reset")

    assert helm_uninstall(cluster, helm, check=False).returncode
    assert status(cluster, helm) == "uninstalling"
    (pod,) = cluster.all(POD, NS, "app.kubernetes.io/component=pre-delete")
    message = dig(pod["status"]["containerStatuses"][0], "state", "terminated", "message")
    assert "node gpu is being worked on by GPURecoveryPlan/plan: the gpu-reset" in message
    _, *check = message.split("`")[1].split()
    assert f"To keep it, run `helm rollback gpusteward 1 -n {NS}`" in gpusteward(*check, cluster=cluster).stderr

    cluster.run(helm, "rollback", "-n", NS, "gpusteward", "1", "--timeout=120s")
    assert status(cluster, helm) == "deployed"
    assert helm_uninstall(cluster, helm, check=False).returncode

    hardware.let_resets("gpu", None)
    wait_for(lambda: not hold_on(cluster.get(NODE, "gpu")), "the reset to end")
    helm_uninstall(cluster, helm, "--wait")
    assert (cluster.all(JOB), operands(cluster)) == ([], {})
    assert keys.PRESENT not in node_labels(cluster, "gpu")


@pytest.mark.slow
@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_an_uninstall_works_without_its_operand_namespace(cluster, helm):
    cluster.create(node("cpu"))
    values = "controller.enabled=false,crds.enabled=false,clusterPolicy.enabled=false,operandNamespace=gone"
    cluster.create_namespace("gone")
    cluster.run(helm, "install", "gpusteward", main_chart(), "-n", NS, "--no-hooks", "--set", values)
    cluster.run("kubectl", "delete", "namespace", "gone", "--timeout=120s")

    helm_uninstall(cluster, helm)

    assert cluster.all(CLUSTER_ROLE, labels="app.kubernetes.io/name=gpusteward") == []
