"""Whichever installer follows whichever, the cluster ends up with what is declared."""

import json
import shutil

import pytest

from gpusteward.lifecycle.helm.flux import FLUX_NAME
from gpusteward.lifecycle.install.managers import LAST_APPLIED, entries_of
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CLUSTER_ROLE, CRD, CRON_JOB, JOB, NVIDIA_DRIVER, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import ARGO_TRACKING, annotations_of, labels_of, name_of, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.gpus import INTEL_DEVICE_ID, Gpus, intel_slice
from gpusteward_sandbox.waiting import wait_for
from tests.gitops.examples import CHARTS
from tests.gitops.installers import MANAGERS, Installers, declared
from tests.support.cli import gpusteward
from tests.support.objects import NS

pytestmark = pytest.mark.slow

MAIN, CRDS = "gpusteward", "gpusteward-crds"
PLAN = {"deviceId": INTEL_DEVICE_ID, "xpuSmi": {"image": "example.invalid/xpu-smi:1"}}
STANDING = {"approvals": [{"id": "standing", "selector": {}, "persistent": True}]}
BASE = {"crds": {"enabled": False}, "clusterPolicy": {"enabled": False}, "recoveryPlans": {"intel": PLAN}}
# With no controller, the hooks act alone and at known times. Its CronJob finds no node.
QUIET = BASE | {"controller": {"enabled": False}, "nodeSelector": {"pool": "none"}, "hooks": {"nodeSelector": {}}}
APPROVED = merged(QUIET, {"recoveryPlans": {"intel": STANDING}})


@pytest.fixture
def installers(request, tmp_path):
    """On the `bare` cluster if the test asks for it, to install the CRDs chart. Otherwise the CRDs are there."""
    is_bare = "bare" in request.fixturenames
    cluster = request.getfixturevalue("bare" if is_bare else "cluster")
    if is_bare:
        cluster.create_namespace(NS)
    cluster.create(node("system"))
    return Installers(cluster, tmp_path)


@pytest.fixture
def quick(installers, tmp_path_factory):
    """Installers of a chart without the post-upgrade hook, which would take half of the time."""
    folder = tmp_path_factory.mktemp("quick")
    chart = shutil.copytree(CHARTS[MAIN], folder / MAIN, ignore=shutil.ignore_patterns("post-upgrade.yaml"))
    return Installers(installers.cluster, folder, CHARTS | {MAIN: chart})


def values_at(step):
    """Each step changes a value, adds one, and removes those of the step before."""
    marks = {"commonLabels": {f"step-{step}": "x", "step": str(step)}}
    plan = {"xpuSmi": {"image": f"example.invalid/xpu-smi:{step}"}} | (STANDING if step % 2 == 0 else {})
    main = {
        "nodeSelector": {f"step-{step}": "x"},
        "extraEnv": [{"name": f"STEP_{step}", "value": "x"}],
        "resourceQuota": {"enabled": step % 2 == 0},
        "recoveryPlans": {"intel": plan},
    }
    return marks, merged(QUIET, main | marks)


def assert_as_declared(cluster, installer, chart, values):
    for ref, wanted in declared(chart, values).items():
        live = cluster.client.get(ref)
        known = {entry["manager"] for entry in entries_of(live)} & set(MANAGERS.values())
        # A client-side Helm that has nothing to change leaves no entry.
        assert known == {MANAGERS[installer]} or (chart == CRDS and len(known) == 1), ref
        if ref.kind.group == RECOVERY_PLAN.group:
            assert live["spec"] == wanted["spec"], ref
        if ref.kind == CRON_JOB:
            assert pod_settings(live) == pod_settings(wanted), ref
        is_server_side = any(e["operation"] == "Apply" and e["manager"] in known for e in entries_of(live))
        if ref.kind.group != CLUSTER_ROLE.group or is_server_side:
            labels = {key: value for key, value in labels_of(live).items() if key.startswith("step")}
            assert labels == values["commonLabels"], ref
            assert (FLUX_NAME in labels_of(live)) == (installer == "flux"), ref
            assert installer.startswith("argo") or not {ARGO_TRACKING, LAST_APPLIED} & annotations_of(live).keys(), ref


def pod_settings(cron_job):
    pod = cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    return pod["nodeSelector"], sorted(variable["name"] for variable in pod["containers"][0]["env"])


# Once Helm 3 has written a revision, Helm 4 and Flux go on with client-side patches. So the first tour has every move
# between the server-side installers, and the second has every move to and from Helm 3.
@pytest.mark.parametrize(
    "tour",
    ["helm4 flux argo helm4 argo flux helm4", "helm4 helm3 flux helm3 argo helm3 helm4 argo-client-side flux"],
    ids=["server-side", "client-side"],
)
def test_each_change_of_installer_leaves_what_is_declared(quick, bare, tour):
    first, *later = tour.split()
    marks, values = values_at(0)
    quick.apply(first, CRDS, marks)
    quick.apply(first, MAIN, values, hooks=False)
    theirs = {
        "metadata": {"annotations": {"by": "hand"}, "finalizers": ["example.com/hold"]},
        "spec": {"timeZone": "UTC"},
    }
    bare.patch(bare.get(CRON_JOB, MAIN, NS), theirs)
    bare.patch(bare.get(CRD, "nodesetups.gpusteward.dev"), {"metadata": {"labels": {"by": "hand"}}})

    for step, installer in enumerate(later, start=1):
        before = declared(MAIN, values)
        marks, values = values_at(step)
        # The CRDs chart has no hook that could spare Helm 4 a conflict over a changed value.
        marks = merged(marks, {"commonLabels": {"step": None}})
        quick.apply(installer, CRDS, marks)
        quick.apply(installer, MAIN, values)

        assert_as_declared(bare, installer, MAIN, values)
        assert_as_declared(bare, installer, CRDS, marks)
        assert not any(map(bare.client.get, before.keys() - declared(MAIN, values).keys()))
        controller = bare.get(CRON_JOB, MAIN, NS)
        assert merged(controller, theirs) == controller
        assert labels_of(bare.get(CRD, "nodesetups.gpusteward.dev"))["by"] == "hand"


@pytest.mark.parametrize(("second", "third"), [("flux", "flux"), ("argo", "helm3")])
def test_an_approval_that_an_older_release_left_in_force_goes_before_it_can_act(installers, cluster, second, third):
    installers.apply("helm4", MAIN, APPROVED, hooks=False)
    installers.apply(second, MAIN, APPROVED, hooks=False)
    installers.apply(second, MAIN, QUIET, hooks=False)
    assert cluster.get(RECOVERY_PLAN, "intel")["spec"] == PLAN | STANDING
    cluster.create(node("intel"), intel_slice("intel"))
    Gpus(cluster).inject("intel")

    installers.apply(third, MAIN, QUIET)

    plan = cluster.get(RECOVERY_PLAN, "intel")
    assert (plan["spec"], [event["state"] for event in plan["status"]["events"]]) == (PLAN, ["waiting-approval"])
    assert [name_of(job) for job in cluster.all(JOB) if "app.kubernetes.io/instance" not in labels_of(job)] == []


def test_resources_that_left_the_values_with_the_installer_go_but_a_copy_stays(installers, cluster):
    installers.apply("helm4", MAIN, APPROVED | {"drivers": {"old": {}}}, hooks=False)
    old = cluster.get(NVIDIA_DRIVER, "old")
    cluster.create(
        old | {"metadata": pick(old["metadata"], "labels", "annotations", "managedFields") | {"name": "copy"}}
    )

    installers.apply("argo", MAIN, QUIET | {"recoveryPlans": {}})

    wait_for(
        lambda: [name_of(obj) for obj in cluster.all(NVIDIA_DRIVER) + cluster.all(RECOVERY_PLAN)] == ["copy"], "them"
    )


@pytest.mark.parametrize("managed_fields", ["the restore's", "none"])
def test_a_restore_is_one_more_earlier_installer(quick, cluster, managed_fields):
    quick.apply("helm4", MAIN, APPROVED | {"commonLabels": {"step": "1"}}, hooks=False)
    plan = cluster.get(RECOVERY_PLAN, "intel")
    cluster.delete(plan)
    metadata = merged(pick(plan["metadata"], "name", "labels", "annotations"), {"annotations": {"by": "hand"}})
    cluster.run("kubectl", "create", "-f", "-", stdin=json.dumps(plan | {"metadata": metadata}))
    if managed_fields == "none":
        cluster.patch(plan, {"metadata": {"managedFields": [{}]}})

    quick.apply("helm4", MAIN, QUIET | {"commonLabels": {"step": "2"}})

    plan = cluster.get(RECOVERY_PLAN, "intel")
    assert (plan["spec"], labels_of(plan)["step"], annotations_of(plan)["by"]) == (PLAN, "2", "hand")


def test_install_takes_both_releases_from_a_flux_that_has_gone(installers, bare):
    installers.apply("flux", CRDS, {"commonLabels": {"step": "1"}})
    installers.apply("flux", MAIN, APPROVED | {"commonLabels": {"step": "1"}}, hooks=False)
    values = QUIET | {"crds": {"enabled": True}, "commonLabels": {"step": "2"}}

    consent = (f"--from-release={MAIN}", f"--from-release={CRDS}", "--reset-values")
    (file := bare.plane.folder / "values.json").write_text(json.dumps(values))
    result = gpusteward("install", "-f", file, *consent, cluster=bare)

    assert result.exit_code == 0, result.output
    assert_as_declared(bare, "helm4", MAIN, values | {"crds": {"enabled": False}})
    assert_as_declared(bare, "helm4", CRDS, pick(values, "commonLabels"))


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_a_revert_leaves_nothing_of_a_revision_that_failed_after_it_was_applied(installers, cluster, tmp_path, helm):
    once = merged(QUIET, {"recoveryPlans": {"intel": {"approvals": [{"id": "one", "eventId": "abc"}]}}})
    changed = {"intel": STANDING | {"xpuSmi": {"image": "example.invalid/xpu-smi:2"}}, "extra": PLAN | STANDING}
    chart = shutil.copytree(CHARTS[MAIN], tmp_path / "failing" / MAIN)
    hook = {"name": "Not_Valid", "annotations": {"helm.sh/hook": "post-upgrade", "helm.sh/hook-weight": "-99"}}
    (chart / "templates/fail.yaml").write_text(json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": hook}))
    installers.apply(helm, MAIN, once, hooks=False)
    with pytest.raises(RuntimeError, match="Not_Valid"):
        Installers(cluster, tmp_path / "failing", {MAIN: chart}).apply(
            helm, MAIN, merged(once, {"recoveryPlans": changed, "drivers": {"extra": {}}})
        )
    assert len(cluster.all(RECOVERY_PLAN) + cluster.all(NVIDIA_DRIVER)) == 3

    installers.apply(helm, MAIN, once)

    assert [plan["spec"] for plan in cluster.all(RECOVERY_PLAN)] == [once["recoveryPlans"]["intel"]]
    assert cluster.all(NVIDIA_DRIVER) == []


def test_a_persons_field_in_an_empty_spec_stays_and_a_server_side_restore_keeps_no_approval(quick, cluster):
    policy = {"clusterPolicy": {"enabled": True}}
    quick.apply("helm4", MAIN, APPROVED | policy, hooks=False)
    by_hand = {"driver": {"version": "570.1.1"}}
    cluster.patch(cluster.get(CLUSTER_POLICY, "cluster-policy"), {"spec": by_hand})
    plan = cluster.get(RECOVERY_PLAN, "intel")
    cluster.delete(plan)
    restored = plan | {"metadata": pick(plan["metadata"], "name", "labels", "annotations")}
    cluster.run("kubectl", "apply", "--server-side", "-f", "-", stdin=json.dumps(restored))

    quick.apply("argo-client-side", MAIN, QUIET | policy)

    assert cluster.get(CLUSTER_POLICY, "cluster-policy")["spec"] == by_hand
    assert cluster.get(RECOVERY_PLAN, "intel")["spec"] == PLAN
