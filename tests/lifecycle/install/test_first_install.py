"""One command, and failures that explain themselves."""

import json

import pytest

from gpusteward.lifecycle.helm.declared import declared_in
from gpusteward.lifecycle.install import discovery
from gpusteward.runtime.kube.kinds import CONFIG_MAP, JOB, NAMESPACE, POD
from gpusteward.runtime.kube.objects import labels_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.charts import CHECKOUT, main_chart
from gpusteward_render.documents import read_objects
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.logs import serving_logs
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.lifecycle.crds.widgets import chart_of
from tests.lifecycle.install.company import ENFORCE
from tests.support.cli import gpusteward
from tests.support.objects import NS

UNLABELED = node("system") | {"metadata": {"name": "system", "labels": {"kubernetes.io/os": "linux"}}}
# A stand-in for the upstream chart of node feature discovery. It stores the values that it was given.
WITNESS = "{apiVersion: v1, kind: ConfigMap, metadata: {name: given}, data: {values: {{ toJson .Values | quote }} } }"


@pytest.mark.slow
def test_install_creates_the_namespaces_and_adds_discovery_once_its_chart_is_available(bare, tmp_path):
    bare.create(UNLABELED)
    flags = (
        "install",
        "--set=operandNamespace=gpus",
        "--set=commonLabels.team=a",
        "--set=clusterPolicy.spec.driver.enabled=false",
    )

    result = gpusteward(*flags, "--nfd-chart", tmp_path / "absent", cluster=bare)

    assert (result.exit_code, "node feature discovery is missing, so no GPU will be found" in result.stderr) == (
        0,
        True,
    ), result.output
    assert [
        (labels_of(found)["team"], labels_of(found).get(ENFORCE))
        for found in (bare.get(NAMESPACE, name) for name in (NS, "gpus"))
    ] == [("a", None), ("a", "privileged")]
    assert (
        "an upgrade does not add it unasked"
        in gpusteward("install", "--dry-run", cluster=bare, env={"GPUSTEWARD_NFD_CHART": None}).stderr
    )

    # The first run has tested the hooks.
    bare.kubelet.scripts.append(lambda pod: Fate(exit_code=0))
    chart = chart_of(tmp_path, files={"templates/given.yaml": WITNESS})
    assert gpusteward("install", "--nfd-chart", chart, cluster=bare).exit_code == 0
    given = json.loads(bare.get(CONFIG_MAP, "given", discovery.NAME)["data"]["values"])
    assert (given["worker"]["tolerations"], given["master"]["labels"]) == ([{"operator": "Exists"}], {"team": "a"})
    assert labels_of(bare.get(NAMESPACE, discovery.NAME))[ENFORCE] == "privileged"


def test_a_cluster_with_discovery_gets_no_second_and_a_chosen_label_stays(bare):
    bare.create_namespace(NS, {ENFORCE: "baseline"})
    bare.create(node("system"))
    result = gpusteward("install", "--dry-run", cluster=bare, env={"GPUSTEWARD_NFD_CHART": None})
    assert (f"Release {discovery.NAME}" in result.output, "be labeled" in result.stdout) == (False, False)
    assert f"kubectl label --overwrite namespace {NS} {ENFORCE}=privileged" in result.stderr


@pytest.mark.parametrize("tool", ["flux", "argocd"])
def test_the_gitops_examples_have_the_same_discovery(tool):
    (release,) = declared_in(read_objects(CHECKOUT / "examples" / tool / f"{discovery.NAME}.yaml"))
    assert (release.version, release.namespace, release.values) == (
        discovery.VERSION,
        discovery.NAME,
        discovery.values_for({}),
    )


def causes(cluster):
    """The output of `status` and of `release check`, each on one line."""
    return [
        " ".join(gpusteward(*args, cluster=cluster).output.split())
        for args in (["status"], ["release", "check", "gpusteward"])
    ]


def helm_install(cluster, helm, values, *flags):
    command = ("upgrade", "--install", "gpusteward", main_chart(), "-n", NS, "--skip-crds", "-f", "-", *flags)
    return cluster.run(helm, *command, stdin=json.dumps({"crds": {"enabled": False}} | values), check=False)


@pytest.mark.slow
def test_a_failed_hooks_cause_is_in_both_commands_and_a_test_has_its_log(cluster):
    # The next test has a failed hook under Helm 4.
    helm = "helm3"
    cluster.create_namespace("first")
    ledger = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "gpusteward-ledger", "namespace": "first"},
        "data": {"format": "1"},
    }
    with serving_logs(cluster) as kubelet:
        cluster.create(merged(node("system"), {"status": kubelet}), ledger)

        result = helm_install(cluster, helm, {})

        assert result.returncode
        for screen in causes(cluster):
            assert "nothing was changed, because" in screen and "first" in screen, screen

        cluster.delete(ledger)
        assert helm_install(cluster, helm, {}).returncode == 0
        assert not any("nothing was changed" in screen for screen in causes(cluster))
        assert "ok: the controller is running" in cluster.run(helm, "test", "gpusteward", "-n", NS, "--logs").stdout
    cluster.run(helm, "uninstall", "gpusteward", "-n", NS)
    wait_for(lambda: not cluster.all(POD, NS), "the test's pod to go")


def test_a_hook_that_cannot_be_scheduled_is_explained_even_once_its_pod_has_gone(cluster):
    cluster.create(node("system"))
    assert helm_install(cluster, "helm4", {"nodeSelector": {"pool": "none"}}, "--timeout=4s").returncode
    wait_for(lambda: all("didn't match Pod's node affinity" in screen for screen in causes(cluster)), "the cause")

    cluster.patch(cluster.get(JOB, "gpusteward-pre-upgrade", NS), {"spec": {"activeDeadlineSeconds": 1}})
    wait_for(lambda: not cluster.all(POD, NS), "the deadline")
    assert all("didn't match Pod's node affinity" in screen for screen in causes(cluster))
