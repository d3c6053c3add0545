"""`helm test` and the notes of the main chart."""

import json
import re
import shlex

import pytest

from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CRON_JOB, LEASE, POD
from gpusteward_render.charts import main_chart
from gpusteward_sandbox.fleet import gpu_node, node
from tests.support.cli import gpusteward
from tests.support.objects import NS, resource

OURS = {"app.kubernetes.io/instance": "gpusteward"}


def install(cluster, helm, values, *flags):
    command = ("install", "gpusteward", main_chart(), "-n", NS, "--no-hooks", "--skip-crds", "-f", "-", *flags)
    return cluster.run(helm, *command, stdin=json.dumps(values)).stdout.partition("\nNOTES:\n")[2]


def helm_test(cluster, helm):
    result = cluster.run(helm, "test", "gpusteward", "-n", NS, "--timeout=150s", check=False)
    (pod,) = cluster.all(POD, NS, "app.kubernetes.io/component=test")
    return result.returncode, cluster.kubelet.log_of(pod)


def check(cluster):
    return gpusteward("hook", "test", "--wait-seconds=0", cluster=cluster)


def test_helm_test_passes_on_a_working_release_and_only_reads(cluster):
    cluster.create(node("system"), gpu_node("gpu"))
    install(cluster, "helm4", {"recoveryPlans": {"gpus": {"vendor": "nvidia"}}})

    code, log = helm_test(cluster, "helm4")

    assert code == 0, log
    for words in ("controller is running", "ClusterPolicy cluster-policy is Ready", "gpus is Ready", "1 in all"):
        assert words in log
    own = [r for r in cluster.requests() if r["user"]["username"].endswith(":gpusteward-test")]
    assert {request["verb"] for request in own} == {"get", "list"}


@pytest.mark.slow
def test_helm_test_passes_with_the_cronjob_in_place_of_the_controller(cluster):
    cluster.create(node("system"))
    install(cluster, "helm3", {"controller": {"enabled": False}})
    cluster.run("kubectl", "create", "job", "now", "-n", NS, "--from=cronjob/gpusteward")

    code, log = helm_test(cluster, "helm3")

    assert code == 0, log
    assert cluster.get(CRON_JOB, "gpusteward", NS)
    assert "controller is scheduled" in log


@pytest.mark.slow
def test_helm_test_fails_when_the_controller_cannot_start(cluster):
    cluster.create(node("system"))
    install(cluster, "helm3", {"nodeSelector": {"no": "where"}, "hooks": {"nodeSelector": {}, "deadlineSeconds": 60}})

    code, log = helm_test(cluster, "helm3")

    assert code == 1
    assert "Error: the controller is stopped" in log
    assert cluster.get(LEASE, "gpusteward", NS) is None


def test_each_fault_is_named_and_another_releases_resource_is_not_checked(steward):
    cluster = steward.cluster
    cluster.create(resource("ClusterPolicy", "main", labels=OURS), resource("ClusterPolicy", "other"))
    assert "ClusterPolicy main has a spec that the controller has not yet seen" in check(cluster).stderr

    steward.reconcile("labeling", "operands")
    cluster.create(gpu_node("late"))
    result = check(cluster)
    assert result.exit_code == 1
    assert "ok: ClusterPolicy main is Ready" in result.stdout
    assert "these GPU nodes are not labeled: late" in result.stderr
    assert "other" not in result.output

    cluster.patch(cluster.get(CLUSTER_POLICY, "other"), {"metadata": {"labels": OURS}})
    assert "ClusterPolicy other is not Ready: ClusterPolicy main is older" in check(cluster).stderr


def test_missing_crds_are_named(bare):
    result = check(bare)
    assert result.exit_code == 1
    assert "clusterpolicies.gpusteward.dev is missing" in result.stderr


@pytest.mark.parametrize(
    ("values", "said", "unsaid"),
    [
        ({}, "add a plan under the value recoveryPlans", "admin-access"),
        ({"clusterPolicy": {"enabled": False}}, "helm test gpusteward -n gpusteward", "privileged"),
        ({"recoveryPlans": {"gpus": {"vendor": "nvidia"}}}, "gpusteward recovery list", "add a plan"),
        ({"gpuCluster": {"enabled": True}, "operandNamespace": "default"}, "default resource.kubernetes.io", "CronJob"),
        ({"controller": {"enabled": False}, "metrics": {"alerts": {"enabled": True}}}, "has no metrics", "scrape"),
    ],
)
def test_the_notes_fit_the_values_and_their_commands_exist(cluster, values, said, unsaid):
    notes = install(cluster, "helm3", values, "--dry-run")
    assert said in notes
    assert unsaid not in notes
    for command in re.findall(r"^  gpusteward (.*)", notes, re.MULTILINE):
        assert gpusteward(*shlex.split(command), "--help").exit_code == 0
