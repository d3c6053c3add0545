"""`gpusteward install`."""

import json
from functools import partial

import pytest

from gpusteward.lifecycle.install.values import BY_INSTALL, BY_USER, crds_manager
from gpusteward.runtime.kube.kinds import CLUSTER_ROLE, CRD, NAMESPACE, SECRET
from gpusteward.runtime.kube.objects import name_of
from gpusteward_render import __version__
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_render.crds import SCHEMA_VERSION, our_crds
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import only
from tests.lifecycle.crds.versions import NEWER, OLDER, crds_at, crds_chart_at, live_annotations, marked, owners
from tests.lifecycle.crds.widgets import OPEN, chart_of, crd_of, stored
from tests.lifecycle.helm.records import record
from tests.support.cli import gpusteward
from tests.support.objects import NS, resource

OFF, ON = {"crds": {"enabled": False}}, {"crds": {"enabled": True}}


def install(cluster, *args, **options):
    quick = ["--timeout-seconds=120", "--set", "controller.enabled=false"]
    return gpusteward("install", *quick, *args, cluster=cluster, **options)


def releases(cluster):
    return sorted({secret["metadata"]["labels"]["name"] for secret in cluster.all(SECRET, labels="owner=helm")})


def skip_the_hooks(cluster):
    """Makes every pod succeed at once. The hooks are tested elsewhere, and take most of an install's time."""
    cluster.create(node("cpu"))
    cluster.kubelet.scripts.append(lambda pod: Fate(exit_code=0))


@pytest.mark.parametrize(
    ("said_now", "kept", "label", "is_owner", "manager"),
    [
        ({}, {}, None, False, BY_INSTALL),
        (OFF, {}, BY_INSTALL, True, BY_USER),
        (ON, OFF, BY_USER, False, BY_INSTALL),
        ({}, OFF, BY_USER, True, BY_USER),
        ({}, OFF, BY_INSTALL, False, BY_INSTALL),
        ({}, OFF, None, False, BY_USER),
        ({}, OFF, None, True, BY_INSTALL),
    ],
)
def test_who_manages_the_crds(said_now, kept, label, is_owner, manager):
    assert crds_manager(said_now, kept, label, crds_release_owns_them=is_owner) == manager


@pytest.mark.slow
def test_install_adopts_what_kubectl_made_and_a_rerun_keeps_values_and_writes_nothing(bare):
    helm = "helm4"
    skip_the_hooks(bare)
    bare.run("kubectl", "apply", "-f", "-", stdin=dump_yaml(*crds_at(OLDER)))
    bare.await_crds()
    bare.create(resource("NVIDIADriver", "gold"))
    before = stored(bare, *our_crds())

    result = install(bare, "-f", "-", stdin="clusterPolicy: {enabled: false}", helm=helm)
    assert result.exit_code == 0, result.stderr
    assert f"Installing or upgrading release {NS}/gpusteward-crds" in result.stderr
    assert (live_annotations(bare, SCHEMA_VERSION), owners(bare)) == ({__version__}, {"gpusteward-crds"})

    bare.forget_requests()
    result = install(bare, helm=helm)
    assert (result.exit_code, bare.writes()) == (0, [])
    assert f"Release {NS}/gpusteward-crds is deployed" in result.stdout
    values = json.loads(bare.run(helm, "get", "values", "gpusteward", "-n", NS, "-ojson").stdout)
    assert values["crds"]["enabled"] is values["clusterPolicy"]["enabled"] is False
    assert stored(bare, *our_crds()) == before


@pytest.mark.slow
def test_a_failed_hook_is_quoted(bare):
    bare.create(node("cpu"))
    bare.kubelet.scripts.append(lambda pod: Fate(exit_code=1, message="out of luck"))
    result = install(bare)
    assert (result.exit_code, "gpusteward-pre-upgrade says: out of luck" in result.stderr) == (1, True)
    assert releases(bare) == ["gpusteward", "gpusteward-crds"]


@pytest.mark.slow
def test_crds_that_the_user_manages_are_left_alone_in_later_runs_too(bare):
    helm = "helm3"
    skip_the_hooks(bare)
    bare.create_crds(our_crds())
    for flags in (["--set", "crds.enabled=false"], ["--dry-run"]):
        result = install(bare, *flags, helm=helm)
        assert (result.exit_code, "left alone" in result.stdout) == (0, True), result.stderr
        assert (releases(bare), [w["objectRef"]["resource"] for w in bare.writes()]) == (["gpusteward"], ["namespaces"])
    assert install(bare, "--set", "crds.enabled=true", helm=helm).exit_code == 0
    assert owners(bare) == {"gpusteward-crds"}


@pytest.mark.slow
def test_another_owner_stops_it_before_any_change(bare):
    bare.create_crds(marked(crds_at(__version__), "other", "default"))
    bare.create(record("other", 1, "deployed", "default"))
    result = install(bare)
    assert (result.exit_code, "release default/other (deployed)" in result.stderr) == (1, True)
    for revision, status in enumerate(("failed", "pending-upgrade"), 2):
        bare.create(record("other", revision, status, "default"))
        result = install(bare, "--set", "crds.enabled=false")
        assert (result.exit_code, f"has been {status}" in result.stderr) == (1, True)
    assert (releases(bare), bare.writes(), bare.get(NAMESPACE, NS)) == (["other"], [], None)


@pytest.mark.parametrize(
    ("chart", "flags"),
    [
        ("widgets", ["--crds-release=taken"]),
        ("widgets", ["--release=taken"]),
        ("gpusteward-crds", ["--release=taken", "--from-release=taken"]),
    ],
)
def test_install_does_not_replace_a_release_of_another_chart(bare, tmp_path, chart, flags):
    files = {"Chart.yaml": f"{{apiVersion: v2, name: {chart}, version: 1.0.0}}"}
    bare.run("helm4", "install", "taken", chart_of(tmp_path, crd_of(OPEN), files=files), "-n", NS, "--create-namespace")
    skip_the_hooks(bare)
    result = install(bare, *flags)
    assert [name_of(crd) for crd in bare.all(CRD)] == ["widgets.example.com"]
    assert (result.exit_code, f"{NS}/taken is of the chart {chart}" in result.stderr) == (1, True)


@pytest.mark.slow
def test_an_old_charts_release_is_replaced_once_it_is_named(bare):
    bare.create_namespace(NS)
    bare.create_crds(marked(crds_at(OLDER), "gpusteward", NS))
    bare.create(record("gpusteward", 1, "deployed", NS))
    flags = ("--dry-run", "--reset-values", "--set=clusterPolicy.enabled=false")
    result = install(bare, *flags)
    assert (result.exit_code, f"add --from-release {NS}/gpusteward" in result.stderr) == (1, True)
    result = install(bare, *flags, f"--from-release={NS}/gpusteward")
    assert (result.exit_code, f"hand to release {NS}/gpusteward-crds" in result.stdout) == (0, True), result.stderr


def limited_to(cluster, *, rbac, admission):
    """The kubeconfig of someone who may read everything, and has only these other verbs in two API groups."""
    verbs_in = {
        "*": ["get", "list", "watch"],
        **{group: ["*"] for group in ("", "apps", "batch", CRD.group, "gpusteward.dev")},
        CLUSTER_ROLE.group: rbac,
        "admissionregistration.k8s.io": admission,
    }
    rules = [{"apiGroups": [group], "resources": ["*"], "verbs": verbs} for group, verbs in verbs_in.items()]
    head = {"apiVersion": CLUSTER_ROLE.api_version, "metadata": {"name": "limited"}}
    role, account = {"kind": "ClusterRole", "name": "limited"}, {"kind": "ServiceAccount", "name": "limited"}
    cluster.create_namespace(NS)
    cluster.create(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "limited", "namespace": NS}},
        head | {"kind": "ClusterRole", "rules": rules},
        head | {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [account | {"namespace": NS}]},
    )
    kubeconfig = cluster.plane.write_kubeconfig("limited", {"token": cluster.token_of("limited", NS)})
    wait_for(lambda: not cluster.run("kubectl", "get", "nodes", "--kubeconfig", kubeconfig, check=False).returncode)
    return kubeconfig


@pytest.mark.parametrize(
    ("rbac", "admission", "words"),
    [
        (["*"], ["get"], 'cannot create resource "validatingadmissionpolicies"'),
        pytest.param(["create", "patch"], ["*"], "RBAC permissions not currently held", marks=pytest.mark.slow),
    ],
)
def test_a_missing_permission_stops_it_before_any_change(bare, rbac, admission, words):
    bare.create_crds(our_crds())
    result = install(bare, "--kubeconfig", limited_to(bare, rbac=rbac, admission=admission))
    assert (bare.writes(), releases(bare)) == ([], [])
    assert (result.exit_code, "nothing was changed" in result.stderr, words in result.stderr) == (1, True, True)


@pytest.mark.slow
def test_a_failure_after_adoption_says_where_it_stopped_and_how_to_go_on(bare):
    skip_the_hooks(bare)
    bare.create_crds(crds_at(OLDER))
    bare.create(resource("NVIDIADriver", "gold"))
    before = stored(bare, *our_crds())

    # Helm 4 creates by a patch.
    result = install(bare, "--kubeconfig", limited_to(bare, rbac=["*"], admission=["create"]))

    assert (result.exit_code, "The CRDs and their objects are safe" in result.stderr) == (1, True), result.stderr
    assert result.stderr.endswith(f"with --from-release {NS}/gpusteward-crds.\n")
    result = install(bare, f"--from-release={NS}/gpusteward-crds")
    assert result.exit_code == 0, result.stderr
    assert before.items() <= stored(bare, *our_crds()).items()


def test_operands_in_another_namespace_stop_it_and_the_hook(cluster, steward):
    cluster.create(gpu_node("gpu"), resource("ClusterPolicy", "p", only("driver")))
    steward.reconcile("labeling", "operands")
    cluster.forget_requests()
    hook = partial(gpusteward, "hook", "pre-upgrade", "--crds-enabled=false", cluster=cluster)
    for result in (
        hook("--operand-namespace=default"),
        install(cluster, "--dry-run", "--set=operandNamespace=default"),
    ):
        assert (result.exit_code, f"the operands run in namespace {NS}" in result.stderr) == (1, True)
    assert (hook().exit_code, cluster.writes()) == (0, [])


def test_one_release_cannot_hold_both_charts(cluster):
    for flags in (["--crds-release=gpusteward"], ["--set", "crds.adopt.release=gpusteward"]):
        result = install(cluster, "--dry-run", *flags)
        assert (result.exit_code, "cannot hold both charts" in result.stderr) == (2, True)


@pytest.mark.slow
def test_crds_that_flux_installs_are_left_to_it(bare):
    # Flux has its labels in the stored manifest too. On the CRDs alone, they may be left from an earlier one.
    labels = {"helm.toolkit.fluxcd.io/name": "crds", "helm.toolkit.fluxcd.io/namespace": "flux-system"}
    flags = ("-n", NS, "--create-namespace", "-f", "-")
    bare.run("helm4", "install", "crds", crds_chart(), *flags, stdin=json.dumps({"commonLabels": labels}))
    by_hand = ["--no-hooks", "--set", "crds.enabled=false,controller.enabled=false,clusterPolicy.enabled=false"]
    bare.run("helm4", "install", "gpusteward", main_chart(), "-n", NS, *by_hand)
    result = install(bare, "--dry-run")
    assert (result.exit_code, "left alone" in result.stdout) == (0, True), result.stderr


@pytest.mark.slow
def test_after_a_failed_upgrade_install_reuses_the_values_of_the_deployed_revision(cluster):
    skip_the_hooks(cluster)
    assert install(cluster, "--set", "crds.enabled=false,clusterPolicy.enabled=false").exit_code == 0
    mistake = ["--reuse-values", "--set", "operandNamespace=absent"]
    assert cluster.run("helm4", "upgrade", "gpusteward", main_chart(), "-n", NS, *mistake, check=False).returncode

    result = install(cluster)

    assert result.exit_code == 0, result.stderr
    values = json.loads(cluster.run("helm4", "get", "values", "gpusteward", "-n", NS, "-ojson").stdout)
    assert ("operandNamespace" in values, values["clusterPolicy"]) == (False, {"enabled": False})


def test_newer_crds_are_left_to_their_release(bare, tmp_path):
    bare.run("helm4", "install", "crds", crds_chart_at(NEWER, tmp_path))
    result = install(bare, "--dry-run")
    assert (result.exit_code, "newer than this version" in result.stdout) == (0, True)
    assert "more than one minor version ahead" in result.stderr


@pytest.mark.slow
def test_a_dry_run_bad_values_and_a_missing_helm_change_nothing(bare, tmp_path):
    (old_helm := tmp_path / "helm").write_text("#!/bin/sh\necho v3.9.4")
    old_helm.chmod(0o700)
    for flags, options, code, words in (
        (["--dry-run"], {}, 0, "gpusteward/gpusteward would be installed"),
        (["--set", "controller.replicaz=2"], {}, 2, "replicaz"),
        (["--set", "nonsense"], {}, 2, "nonsense"),
        (["-f", "-"], {"stdin": "[a list]"}, 2, "must hold a map"),
        (["--set", "operandNamespace=absent", "--dry-run"], {}, 0, "Namespace absent would be created"),
        (["--set", "rbac.namespaces={absent}"], {}, 1, '"absent" not found'),
        ([], {"env": {"PATH": ""}}, 1, "none on PATH"),
        ([], {"env": {"PATH": str(tmp_path)}}, 1, "the one on PATH is 3.9.4"),
    ):
        result = install(bare, *flags, **options)
        assert (result.exit_code, words in result.output) == (code, True), result.output
    assert (bare.all(CRD), releases(bare), bare.get(NAMESPACE, NS)) == ([], [], None)
