"""Ordinary commands of Helm and kubectl, with the hooks and the controller run by the sandbox."""

import json
import shlex

import pytest

from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CLUSTER_ROLE, DEPLOYMENT, JOB, POD, SECRET
from gpusteward.runtime.kube.objects import condition_of, dig
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.charts import main_chart
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.lifecycle.uninstall.installation import SMALL
from tests.safety.busy import BOTH, SPEC, stack_on, start_a_job
from tests.support.charts import HelmRefused, template
from tests.support.cli import gpusteward
from tests.support.objects import NS, resource

HELMS = pytest.mark.parametrize(("helm", "atomic"), [("helm3", "--atomic"), ("helm4", "--rollback-on-failure")])
VALUES = SMALL | {"crds": {"enabled": False}}
TOO_MUCH = {"devicePlugin": {"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}}}


def upgrade(cluster, helm, values, *flags):
    command = ("upgrade", "--install", "gpusteward", main_chart(), "-n", NS, "-f", "-", "--timeout=120s", *flags)
    return cluster.run(helm, *command, stdin=json.dumps(merged(VALUES, values)), check=False)


@pytest.mark.slow
def test_applied_manifests_install_and_upgrade_and_remove_nothing(cluster):
    cluster.create(gpu_node("gpu"))

    def apply(values):
        manifest = cluster.run(
            "helm4", "template", "gpusteward", main_chart(), "-n", NS, "-f", "-", stdin=json.dumps(values)
        )
        cluster.run("kubectl", "apply", "-f", "-", stdin=manifest.stdout)
        wait_for(lambda: all(condition_of(job, "Complete") for job in cluster.all(JOB, NS)), "the Jobs", 60)
        return wait_for(lambda: stack_on(cluster, "gpu"), "the stack", 30)

    before = apply(VALUES)
    assert apply(VALUES | {"labeling": {"discoveryGraceSeconds": 7}}) == before

    assert [deployment["spec"]["replicas"] for deployment in cluster.all(DEPLOYMENT)] == [1]
    logs = [cluster.kubelet.log_of(pod) for pod in cluster.all(POD, NS, "app.kubernetes.io/component=pre-delete")]
    assert [log.startswith("Nothing was changed, because no uninstall is under way") for log in logs] == [True, True]


@pytest.mark.slow
@HELMS
def test_a_first_install_without_its_operand_namespace_works_once_that_is_made(cluster, helm, atomic):
    cluster.create(gpu_node("gpu"))
    assert upgrade(cluster, helm, {"operandNamespace": "late"}, atomic).returncode
    cluster.create_namespace("late")
    result = upgrade(cluster, helm, {"operandNamespace": "late"}, atomic)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
@HELMS
def test_where_no_hook_can_run_the_advice_works(cluster, helm, atomic):
    cluster.create(gpu_node("gpu"))
    assert upgrade(cluster, helm, {"nodeSelector": {"pool": "none"}}, atomic, "--timeout=3s").returncode
    report = json.loads(gpusteward("release", "check", "gpusteward", "-o", "json", cluster=cluster).stdout)
    assert report["status"] == "uninstalling"

    program, *words = shlex.split(report["repair"])
    assert (program, gpusteward(*words, cluster=cluster).exit_code) == ("gpusteward", 0)

    assert cluster.all(SECRET, NS) + cluster.all(JOB, NS) == []
    assert cluster.all(CLUSTER_ROLE, labels="app.kubernetes.io/name=gpusteward") == []
    assert upgrade(cluster, helm, {}, atomic).returncode == 0


# The hook decides the outcome, and the two Helms run it alike, so each takes one case.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("helm", "atomic", "has_controller"), [("helm3", "--atomic", False), ("helm4", "--rollback-on-failure", True)]
)
def test_a_refused_spec_fails_the_release_and_a_corrected_one_succeeds(cluster, helm, atomic, has_controller):
    cluster.create(gpu_node("gpu"))
    base = {"controller": {"enabled": has_controller}}
    assert upgrade(cluster, helm, base).returncode == 0

    assert upgrade(cluster, helm, base | {"clusterPolicy": {"spec": TOO_MUCH}}).returncode

    (hook,) = cluster.all(POD, NS, "app.kubernetes.io/component=post-upgrade")
    assert "ClusterPolicy cluster-policy is refused" in cluster.kubelet.log_of(hook)
    assert "must be less than or equal to cpu limit" in cluster.kubelet.log_of(hook)
    assert upgrade(cluster, helm, base, atomic).returncode == 0
    assert condition_of(cluster.get(CLUSTER_POLICY, "cluster-policy"), "Stalled") is None


@pytest.mark.parametrize("has_namespace", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_install_fails_on_a_refused_spec_with_the_cause(bare, has_namespace):
    bare.create(gpu_node("gpu"))
    if has_namespace:
        bare.create_namespace(NS)
    values = json.dumps(merged(SMALL, {"clusterPolicy": {"spec": TOO_MUCH}}))
    result = gpusteward("install", "-f", "-", cluster=bare, stdin=values)
    assert (result.exit_code, "must be less than or equal to cpu limit" in result.stderr) == (1, True)
    assert (bare.all(SECRET, NS) == []) == has_namespace


@pytest.mark.parametrize(
    ("capability", "kind", "spec"),
    [
        ("operands", "ClusterPolicy", merged(SPEC, TOO_MUCH)),
        ("operands", "ClusterPolicy", {"toolkit": {"env": [{"name": "RUNTIME", "value": "podman"}]}}),
        (
            "recovery",
            "GPURecoveryPlan",
            {"vendor": "nvidia", "maintenanceWindows": [{"start": "01:00", "end": "02:00", "timeZone": "Mars"}]},
        ),
    ],
)
def test_for_flux_a_new_resource_is_not_yet_ready_and_a_refused_one_has_failed(
    cluster, steward, capability, kind, spec
):
    made = cluster.create(gpu_node("gpu"), resource(kind, "x", spec))
    assert dig(made, "status", "observedGeneration") == -1
    with steward.running("labeling", capability):
        stalled = wait_for(lambda: condition_of(cluster.patch(made, {}), "Stalled"), "the refusal", 30)
    assert stalled["status"] == "True"


@pytest.mark.parametrize("change", ["clusterPolicy.enabled=false", "clusterPolicy.spec.driver.enabled=false"])
def test_a_dry_run_names_the_pods_that_a_removal_would_wait_for(cluster, steward, change):
    flags = ("-n", NS, "--no-hooks", "-f", "-")
    idle = {"crds": {"enabled": False}, "clusterPolicy": {"spec": SPEC}, "image": {"repository": "example.invalid/a"}}
    cluster.run(
        "helm4",
        "install",
        "gpusteward",
        main_chart(),
        *flags,
        "--take-ownership",
        "--force-conflicts",
        stdin=json.dumps(idle),
    )
    with steward.running(*BOTH):
        start_a_job(cluster)
    cluster.forget_requests()

    result = gpusteward("install", "--dry-run", "--set", change, cluster=cluster)

    assert (result.exit_code, cluster.writes()) == (0, [])
    assert "for pod default/trainer on busy" in result.stderr


@pytest.mark.parametrize(
    ("helm", "character"), [("helm3", "\x85"), *(("helm4", each) for each in "\x7f\x80\x85\x9d\ufeff\uffff")]
)
def test_text_that_yaml_cannot_hold_fails_the_render_with_its_path(helm, character):
    spec = {"driver": {"enabled": False, "env": [{"name": "A", "value": f"it{character}s"}]}}
    with pytest.raises(HelmRefused, match=r"clusterPolicy\.spec\.driver\.env\[0\]\.value"):
        template({"clusterPolicy": {"spec": spec}}, helm=helm)
    with pytest.raises(HelmRefused, match=r"podAnnotations\.a"):
        template({"podAnnotations": {f"a{character}": "b"}}, helm=helm)


def test_all_other_text_is_kept():
    refused = {*range(0x7F, 0xA0), *range(0xD800, 0xE000), 0xFEFF, 0xFFFE, 0xFFFF}
    text = "".join(chr(code) for code in range(0x10000) if code not in refused)
    notes = {f"n{start}": text[start : start + 64] for start in range(0, len(text), 64)}
    objects = template({"clusterPolicy": {"spec": {"daemonsets": {"annotations": notes}}}})
    assert [obj["spec"]["daemonsets"]["annotations"] for obj in objects if obj["kind"] == "ClusterPolicy"] == [notes]
