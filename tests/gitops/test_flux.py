import json
import re
import shlex

import pytest

from gpusteward.fleet.vendors.nvidia.keys import PRESENT
from gpusteward.runtime.kube.kinds import CONFIG_MAP, CRD, JOB, NODE, POD, SECRET
from gpusteward.runtime.kube.objects import annotations_of, labels_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.fleet import gpu_node
from tests.gitops.examples import example
from tests.gitops.flux import MANAGER, Flux, FluxCrashed, FluxFailed
from tests.lifecycle.crds.versions import DRIVERS, FUTURE_FIELD, NEWER, crds_at
from tests.lifecycle.crds.widgets import chart_of, root_schema
from tests.support.cli import gpusteward
from tests.support.objects import NS

DEFAULT_STORAGE = {"storageNamespace": None}
APP = """
{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}
{{ with .Values.failing }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, namespace: absent, annotations: {helm.sh/hook: {{ . }} } }
{{ end }}"""
LOGGED_HOOK = """
apiVersion: batch/v1
kind: Job
metadata: {name: hook, annotations: {helm.sh/hook: pre-install, helm.sh/hook-output-log-policy: hook-failed}}
spec:
  activeDeadlineSeconds: 1
  template: {spec: {restartPolicy: Never, nodeSelector: {pool: none}, containers: [{name: hook, image: hook}]}}"""


@pytest.fixture
def flux(bare, tmp_path):
    bare.create(gpu_node("gpu"), example("flux/namespace"))
    return Flux(bare, tmp_path)


def log_of_pre_upgrade(cluster):
    uid = cluster.get(JOB, "gpusteward-pre-upgrade", NS)["metadata"]["uid"]
    (pod,) = cluster.all(POD, NS, f"batch.kubernetes.io/controller-uid={uid}")
    return cluster.kubelet.log_of(pod)


@pytest.mark.slow
def test_the_examples_install_without_a_warning_and_install_leaves_both_releases_to_flux(flux, bare):
    flux.reconcile(example("flux/gpusteward-crds"))
    crds = bare.all(CRD)
    result = gpusteward("install", "--dry-run", "--set=crds.enabled=true", cluster=bare)
    assert (result.exit_code, f"since Flux manages release {NS}/gpusteward-crds" in result.stdout) == (0, True)
    assert "gpusteward-crds would be" not in result.stdout

    flux.reconcile(example("flux/gpusteward"))

    assert "Warning" not in log_of_pre_upgrade(bare)
    assert labels_of(bare.get(NODE, "gpu"))[PRESENT] == "true"
    assert bare.all(CRD) == crds
    for crd in crds:
        assert [m["manager"] for m in crd["metadata"]["managedFields"] if "f:spec" in m["fieldsV1"]] == [MANAGER]

    records = bare.all(SECRET, NS)
    result = gpusteward("install", cluster=bare)
    assert (result.exit_code, "HelmRelease flux-system/gpusteward instead" in result.stderr) == (1, True)
    assert bare.all(SECRET, NS) == records


@pytest.mark.slow
def test_the_example_writes_no_older_schema_even_with_crds_enabled(flux, bare):
    def has_the_newer_field():
        return FUTURE_FIELD in root_schema(bare.get(CRD, DRIVERS))["properties"]["spec"]["properties"]

    bare.create_crds(crds_at(NEWER))
    quick = {"disableHooks": True, "disableWait": True}
    values = {"crds": None, "controller": {"enabled": False}}
    release = example("flux/gpusteward", {"spec": {"values": values, "install": quick, "upgrade": quick}})
    for _ in ("install", "upgrade"):
        flux.reconcile(release)
        assert has_the_newer_field()
    flux.reconcile(merged(release, {"spec": {"upgrade": {"crds": None}}}))
    assert not has_the_newer_field()


@pytest.mark.slow
def test_a_failed_hook_does_not_crash_flux_and_install_stores_none_that_would(flux, bare):
    assert gpusteward("install", "--set=controller.enabled=false", cluster=bare).exit_code == 0
    # Flux's rollback and uninstall run the hooks that an earlier installer has stored.
    assert "log-policy" not in bare.run("helm4", "get", "hooks", "gpusteward", "-n", NS).stdout

    refused = {"values": {"operandNamespace": "default"}}
    with pytest.raises(FluxFailed, match="pre-upgrade"):
        flux.reconcile(example("flux/gpusteward", {"spec": refused}))


def test_flux_crashes_on_a_failed_hook_that_asks_for_its_log(cluster, tmp_path):
    flux = Flux(cluster, tmp_path, {"app": chart_of(tmp_path, files={"templates/hook.yaml": LOGGED_HOOK})})
    with pytest.raises(FluxCrashed):
        flux.reconcile({"metadata": {"name": "app", "namespace": NS}, "spec": {"chart": {"spec": {"chart": "app"}}}})


@pytest.fixture
def app(cluster, tmp_path):
    """Flux, and the HelmRelease of somebody's chart whose hooks fail as long as its values say so."""
    files = {"templates/app.yaml": APP}
    spec = {"chart": {"spec": {"chart": "app"}}, "targetNamespace": NS, "releaseName": "app", "storageNamespace": NS}
    release = {"metadata": {"name": "widgets", "namespace": "default"}, "spec": spec}
    return Flux(cluster, tmp_path, {"app": chart_of(tmp_path, files=files)}), release


def advice(cluster):
    result = gpusteward("release", "check", "app", "-ojson", cluster=cluster)
    return json.loads(result.stdout), result.stderr


def test_a_failed_release_is_left_to_flux_by_name_even_with_its_records_in_its_own_namespace(cluster, app):
    flux, release = app
    flux.reconcile(release)
    with pytest.raises(FluxFailed):
        flux.reconcile(merged(release, {"spec": {"values": {"failing": "pre-upgrade"}}}))
    assert advice(cluster)[0]["repair"] == "flux reconcile helmrelease widgets -n default --force"


@pytest.mark.parametrize("storage", [NS, "default"])
@pytest.mark.parametrize("wish", ["keep", "finish"])
def test_the_advice_ends_an_uninstall_that_flux_retries(cluster, app, storage, wish):
    flux, release = app
    release = merged(release, {"spec": {"values": {"failing": "pre-delete"}, "storageNamespace": storage}})
    flux.reconcile(release)
    uid = cluster.get(CONFIG_MAP, "app", NS)["metadata"]["uid"]
    with pytest.raises(FluxFailed):
        flux.delete(release)
    report, words = advice(cluster)
    assert report["status"] == "uninstalling"
    assert "rollback" not in words

    if wish == "keep":
        suspend, forget = re.findall("`(.+?)`", words)
        assert suspend == "flux suspend helmrelease widgets -n default"
        flux.delete(merged(release, {"spec": {"suspend": True}}))
        cluster.run(*forget.split())
        flux.reconcile(release)
        assert (advice(cluster)[0]["status"], cluster.get(CONFIG_MAP, "app", NS)["metadata"]["uid"]) == (
            "deployed",
            uid,
        )
        return
    program, *arguments = shlex.split(report["repair"])
    if program == "helm":
        assert "--no-hooks" in words
        cluster.run("helm4", *arguments, "--no-hooks")
    else:
        assert arguments[:5] == ["patch", "helmrelease", "widgets", "-n", "default"]
        release = merged(release, json.loads(arguments[-1]))
    flux.delete(release)
    assert (advice(cluster)[0]["status"], cluster.get(CONFIG_MAP, "app", NS)) == ("absent", None)


@pytest.mark.slow
def test_a_record_in_another_namespace_is_a_warning_until_the_hook_may_read_it(flux, bare):
    flux.digests = True
    flux.reconcile(example("flux/gpusteward-crds", {"spec": DEFAULT_STORAGE}))
    assert bare.all(SECRET, NS, "owner=helm") == []
    crds = bare.all(CRD)

    flux.reconcile(example("flux/gpusteward", {"spec": DEFAULT_STORAGE}))
    assert "releaseCheck.namespaces" in log_of_pre_upgrade(bare)

    values = {"releaseCheck": {"namespaces": ["flux-system"]}}
    flux.reconcile(example("flux/gpusteward", {"spec": DEFAULT_STORAGE | {"values": values}}))
    assert "Warning" not in log_of_pre_upgrade(bare)
    assert "owns the CRDs" in log_of_pre_upgrade(bare)
    assert bare.all(CRD) == crds


@pytest.mark.slow
def test_flux_takes_the_crds_over_from_the_main_chart(flux, bare):
    def identities():
        return [crd["metadata"]["uid"] for crd in bare.all(CRD)]

    alone = {"values": {"crds": {"enabled": True}}, "install": {"crds": "Create"}}
    flux.reconcile(example("flux/gpusteward", {"spec": alone}))
    before = identities()

    flux.reconcile(example("flux/gpusteward-crds"))
    flux.reconcile(example("flux/gpusteward"))

    assert identities() == before
    assert {annotations_of(crd)["meta.helm.sh/release-name"] for crd in bare.all(CRD)} == {"gpusteward-crds"}
