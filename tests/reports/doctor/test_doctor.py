"""Each test breaks one thing, sees that only its check fails, follows the printed fix, and sees it pass."""

import json
import shlex
import subprocess
import sys
from contextlib import suppress

import pytest

from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CRD, NAMESPACE, NODE
from gpusteward.runtime.kube.objects import dig
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.sandbox import start_sandbox
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import only
from tests.lifecycle.crds.widgets import chart_of
from tests.lifecycle.install.company import ENFORCE, QUOTA, add_quota, require_label, webhook
from tests.support.cli import gpusteward
from tests.support.objects import NS, pod


def examine(cluster, *flags, **options):
    result = gpusteward("doctor", "-o", "json", *flags, cluster=cluster, **options)
    checks = json.loads(result.stdout)["checks"]
    problems = [check for check in checks if check["state"] == "problem"]
    assert result.exit_code == bool(problems) and "unknown" not in [check["state"] for check in checks], checks
    return problems


def fails(cluster, check, *flags, **options):
    """Waits, as admission takes a moment to see a change."""
    problems = wait_for(lambda: examine(cluster, *flags, **options), f"a problem with {check}")
    assert {problem["check"] for problem in problems} == {check}, problems
    return problems[0]


def passes(cluster, *flags, **options):
    with suppress(TimeoutError):
        return wait_for(lambda: not examine(cluster, *flags, **options), "every check to pass", 30)
    assert examine(cluster, *flags, **options) == []
    return True


def follow(cluster, problem):
    """Runs the command as printed."""
    env = cluster.environment()
    result = subprocess.run(
        ["bash", "-c", f'gpusteward() {{ "$0" -m gpusteward "$@"; }}; {problem["command"]}', sys.executable],
        env=env,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def flags_of(problem):
    """Before an install, the values of the fix are given to the doctor."""
    program, command, *flags = shlex.split(problem["command"])
    assert (program, command) == ("gpusteward", "install")
    return flags


@pytest.fixture
def fresh(cluster):
    cluster.create(node("system"), gpu_node("gpu"))
    return cluster


@pytest.fixture
def installed(bare):
    bare.create(node("system"), gpu_node("gpu"))
    # With a plan, the trials include a repair's pod, which meets the CRDs chart's guard.
    values = {"clusterPolicy": {"spec": only("devicePlugin")}, "recoveryPlans": {"nvidia": {"vendor": "nvidia"}}}
    result = gpusteward("install", "-f", "-", stdin=dump_yaml(values), cluster=bare)
    assert result.exit_code == 0, result.output
    passes(bare)
    return bare


def test_a_sound_cluster_passes_and_nothing_is_written(fresh):
    assert (examine(fresh), fresh.writes()) == ([], [])


def test_a_missing_helm(fresh):
    assert "Install Helm" in fails(fresh, "versions", env={"PATH": ""})["fix"]
    passes(fresh)


def test_an_old_kubernetes(fresh, monkeypatch):
    """No such server is at hand, so only the answer to /version is made up."""

    def as_of_old(client, method, path, *args, **options):
        return (
            {"gitVersion": "v1.29.4-eks-036c24b"}
            if path == "/version"
            else request(client, method, path, *args, **options)
        )

    request = Client.request
    with monkeypatch.context() as patched:
        patched.setattr(Client, "request", as_of_old)
        result = gpusteward("doctor", "-o", "json", cluster=fresh)
    (found,) = (c for c in json.loads(result.stdout)["checks"] if (c["check"], c["state"]) == ("versions", "problem"))
    assert (result.exit_code, "1.30 or later" in found["fix"]) == (1, True)
    passes(fresh)


def test_a_user_who_may_not_install(fresh):
    def bind(role):
        fresh.run(
            "kubectl",
            "create",
            "clusterrolebinding",
            f"their-{role}",
            f"--clusterrole={role}",
            "--serviceaccount=default:default",
        )

    bind("view")
    as_them = ("--kubeconfig", fresh.plane.write_kubeconfig("viewer", {"token": fresh.token_of("default", "default")}))
    checks = json.loads(gpusteward("doctor", "-o", "json", *as_them, cluster=fresh).stdout)["checks"]
    (problem,) = (check for check in checks if check["state"] == "problem")
    assert (problem["check"], problem["fix"].split()[-1]) == ("rights", "cluster-admin")
    assert "unknown" in [check["state"] for check in checks], "what may not be read or tried is not called fine"
    bind("cluster-admin")
    passes(fresh, *as_them)


def test_a_namespace_that_refuses_privileged_pods(fresh):
    fresh.patch(fresh.get(NAMESPACE, NS), {"metadata": {"labels": {ENFORCE: "baseline"}}})
    follow(fresh, fails(fresh, "namespaces"))
    passes(fresh)


def test_a_quota_that_counts_what_our_pods_do_not_name(fresh):
    add_quota(fresh, NS, {"limits.memory": "1Ti", "cpu": "100"})
    passes(fresh, *flags_of(fails(fresh, "quotas")))


def test_a_quota_that_is_used_up(fresh):
    add_quota(fresh, NS, {"pods": "0"})
    assert fails(fresh, "quotas")["command"] == f"kubectl edit resourcequota budget -n {NS}"
    fresh.patch(fresh.get(QUOTA, "budget", NS), {"spec": {"hard": {"pods": "9"}}})
    passes(fresh)


def test_a_policy_that_demands_a_label(request, fresh):
    require_label(request, fresh, "team")
    assert "commonLabels" in fails(fresh, "webhooks")["fix"]
    passes(fresh, "--set=commonLabels.team=a")


def test_a_webhook_that_is_left_over(fresh):
    fresh.create(webhook("Validating", {"service": {"name": "gone", "namespace": "default"}}, "", "nodes"))
    follow(fresh, fails(fresh, "webhooks"))
    passes(fresh)


def test_a_mesh(fresh):
    fresh.patch(fresh.get(NAMESPACE, NS), {"metadata": {"labels": {"istio-injection": "enabled"}}})
    values = shlex.split(fails(fresh, "webhooks")["command"])[1]
    passes(fresh, "-f", "-", stdin=values)


@pytest.mark.parametrize("tainted", [["gpu"], ["system", "gpu"]])
def test_a_taint(fresh, tainted):
    for name in tainted:
        fresh.patch(fresh.get(NODE, name), {"spec": {"taints": [{"key": "example.com/only", "effect": "NoSchedule"}]}})
    fails(fresh, "placement")
    passes(fresh, *(flag for problem in examine(fresh) for flag in flags_of(problem)))


def test_another_stack(fresh):
    fresh.create(pod("nvidia-device-plugin-x", "gpu"))
    passes(fresh, *flags_of(fails(fresh, "other stacks")))


@pytest.mark.slow
def test_an_ailing_install(installed, tmp_path):
    cluster = installed
    cluster.patch(
        cluster.get(CRD, "nodesetups.gpusteward.dev"),
        {"metadata": {"annotations": {"gpusteward.dev/unguarded": "true"}}},
    )
    cluster.delete(cluster.get(CRD, "nodesetups.gpusteward.dev"))
    follow(cluster, fails(cluster, "versions"))
    passes(cluster)

    cluster.run("kubectl", "delete", "rolebinding", "gpusteward", "-n", NS)
    problems = wait_for(lambda: [problem for problem in examine(cluster) if problem["check"] == "rights"])
    follow(cluster, problems[0])
    passes(cluster)

    cluster.run("kubectl", "scale", "deployment", "gpusteward", "-n", NS, "--replicas=0")
    follow(cluster, fails(cluster, "release"))
    passes(cluster)

    kept = {found["metadata"]["name"]: found["metadata"]["labels"] for found in cluster.all(NODE)}
    for name, labels in kept.items():
        cluster.patch(
            cluster.get(NODE, name),
            {"metadata": {"labels": {key: None for key in labels if key.startswith("feature.")}}},
        )
    problem = fails(cluster, "discovery")
    assert flags_of(problem)[0] == "--nfd-chart"
    follow(cluster, {"command": f"gpusteward install --nfd-chart {chart_of(tmp_path)}"})
    # What its workers would do.
    for name, labels in kept.items():
        cluster.patch(cluster.get(NODE, name), {"metadata": {"labels": labels}})
    passes(cluster)


@pytest.mark.slow
def test_a_cluster_that_wants_a_quota_for_critical_pods_as_gke_does(tmp_path):
    scope = {
        "scopeName": "PriorityClass",
        "operator": "In",
        "values": ["system-node-critical", "system-cluster-critical"],
    }
    limited = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "ResourceQuotaConfiguration",
        "limitedResources": [{"resource": "pods", "matchScopes": [scope]}],
    }
    config = {
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [{"name": "ResourceQuota", "configuration": limited}],
    }
    (tmp_path / "admission.yaml").write_text(dump_yaml(config))
    with start_sandbox(api_flags=[f"--admission-control-config-file={tmp_path / 'admission.yaml'}"]) as cluster:
        cluster.create(node("system"), gpu_node("gpu"))
        assert (
            gpusteward(
                "install",
                "-f",
                "-",
                stdin=dump_yaml({"clusterPolicy": {"spec": only("devicePlugin")}}),
                cluster=cluster,
            ).exit_code
            == 0
        )
        wait_for(
            lambda: "resourceQuota.enabled=true" in str(cluster.get(CLUSTER_POLICY, "cluster-policy")["status"]),
            "the stuck message",
            180,
        )
        follow(cluster, fails(cluster, "quotas"))
        passes(cluster)
        wait_for(lambda: dig(cluster.get(CLUSTER_POLICY, "cluster-policy"), "status", "pods") == "1/1", "the pod", 180)


def test_a_bundle_holds_no_secret_and_is_a_dump(fresh, steward, tmp_path):
    env = [{"name": "TOKEN", "value": "hunter2"}]
    stuck = pod(
        "stuck",
        containers=[{"name": "a", "image": "a", "env": env, "args": ["hunter2"], "command": ["hunter2"]}],
        nodeSelector={"no": "where"},
    )
    fresh.create(
        merged(stuck, {"metadata": {"annotations": {"note": "hunter2"}}}),
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "s", "namespace": NS},
            "stringData": {"a": "hunter2"},
        },
        {
            "apiVersion": "gpusteward.dev/v1alpha1",
            "kind": "ClusterPolicy",
            "metadata": {"name": "p"},
            "spec": merged(only("driver"), {"driver": {"env": env}}),
        },
    )
    steward.reconcile("labeling", "operands")
    wait_for(lambda: "Unschedulable" in str(fresh.run("kubectl", "get", "pod", "stuck", "-o", "json").stdout))
    bundle = tmp_path / "report.json"

    assert gpusteward("doctor", "--bundle", bundle, cluster=fresh).exit_code in (0, 1)

    text = bundle.read_text()
    assert "hunter2" not in text and "aHVudGVyMg" not in text and '"TOKEN"' in text
    assert gpusteward("plan", "labeling", "-f", bundle).stdout == "Nothing would change.\n"
    assert gpusteward("plan", "-f", bundle).exit_code == 0
    assert "didn't match" in gpusteward("why", "pod/stuck", "-n", "default", "-f", bundle).stdout
    assert (gpusteward("doctor", "--bundle", bundle, cluster=fresh).exit_code, bundle.read_text()) == (2, text)
