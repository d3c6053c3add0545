"""The CRDs chart and its guard, on a real API server."""

import itertools

import pytest
from semver import Version

from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import CRD, NVIDIA_DRIVER, Ref
from gpusteward_render import __version__
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_render.crds import KEEP_ANNOTATIONS, SCHEMA_VERSION, UNGUARDED, our_crds
from gpusteward_sandbox.waiting import wait_for
from tests.lifecycle.crds.versions import (
    DRIVERS,
    FUTURE_FIELD,
    NEWER,
    OLDER,
    crds_chart_at,
    live_annotations,
    main_chart_at,
    owners,
)
from tests.lifecycle.crds.widgets import OPEN, crd_of, root_schema, stored
from tests.support.cli import gpusteward
from tests.support.objects import NS, resource

GUARDED = Ref(CRD, DRIVERS)


def refusal(cluster, changes=None, path=None):
    """The message that refuses a dry run of a patch or, without `changes`, of a delete. Empty if it is allowed."""
    try:
        if changes:
            cluster.client.patch(GUARDED, {"metadata": changes}, dry_run=True)
        else:
            cluster.client.request("DELETE", path or GUARDED.path(), body={"dryRun": ["All"]})
    except ApiError as error:
        return error.message
    return ""


def install(cluster, helm="helm4", chart=None, release="crds"):
    cluster.run(helm, "install", release, chart or crds_chart(), "-n", NS, "--create-namespace")
    wait_for(lambda: f"{release}.{NS}" in refusal(cluster), "the guard")


def test_what_the_guard_refuses_and_what_overrides_it(bare):
    install(bare)
    for key, value in KEEP_ANNOTATIONS.items():
        assert live_annotations(bare, key) == {value}
    attempts = {
        "would delete every NVIDIADriver": [None],
        "strip the Helm ownership of release crds": [
            {"annotations": {"meta.helm.sh/release-name": None}},
            {"annotations": {"meta.helm.sh/release-namespace": ""}},
            {"labels": None},
        ],
        "older schema": [{"annotations": {SCHEMA_VERSION: version}} for version in (OLDER, None, "latest")],
    }
    for cause, patches in attempts.items():
        for changes in patches:
            message = refusal(bare, changes)
            assert cause in message
            assert f"kubectl annotate crd {DRIVERS} {UNGUARDED}=true" in message
            assert changes is None or "crds.enabled=false" in message
    assert "would delete" in refusal(bare, path=CRD.path())
    assert refusal(bare, {"labels": {"team": "blue"}}) == ""
    assert refusal(bare, path=Ref.of(bare.create(crd_of(OPEN))).path()) == ""

    bare.run("kubectl", "annotate", "crd", DRIVERS, f"{UNGUARDED}=true")
    assert {refusal(bare, changes) for patches in attempts.values() for changes in patches} == {""}


def test_the_guard_orders_versions_as_semver_does(bare):
    install(bare)
    versions = [
        *(f"7.0.0-{pre}" for pre in ("2", "11", "alpha", "alpha.1", "alpha.beta", "alpha-x", "rc.2", "rc.10")),
        *("7.0.0", "7.0.0+build-1", "7.9.0", "7.10.0", "10.0.0"),
    ]
    # The smallest schema makes each request quick.
    small = [crd_of(OPEN)["spec"]["versions"][0] | {"name": "v1alpha1"}]
    bare.client.patch(GUARDED, {"spec": {"versions": small}})
    for old, group in itertools.groupby(itertools.product(versions, versions), key=lambda pair: pair[0]):
        bare.client.patch(GUARDED, {"metadata": {"annotations": {SCHEMA_VERSION: old}}})
        for _, new in group:
            is_refused = bool(refusal(bare, {"annotations": {SCHEMA_VERSION: new}}))
            assert is_refused == (Version.parse(new) < Version.parse(old)), (old, new)


@pytest.mark.slow
def test_a_rollback_cannot_lose_a_new_field(bare, tmp_path):
    helm = "helm4"
    install(bare)
    bare.run(helm, "upgrade", "crds", crds_chart(), "-n", NS)
    bare.run(helm, "rollback", "crds", "1", "-n", NS)
    bare.run(helm, "upgrade", "crds", crds_chart_at(NEWER, tmp_path), "-n", NS)
    main = ["-n", NS, "--no-hooks", "--set", "crds.enabled=false,controller.enabled=false"]
    bare.run(helm, "install", "gpusteward", main_chart(), *main)
    bare.run(helm, "upgrade", "gpusteward", main_chart_at(NEWER, tmp_path), *main)
    bare.create(resource("NVIDIADriver", "gold", {FUTURE_FIELD: "in use"}))

    bare.run(helm, "rollback", "gpusteward", "1", "-n", NS, "--no-hooks")
    refused = bare.run(helm, "rollback", "crds", "1", "-n", NS, check=False)
    assert refused.returncode
    assert "older schema" in refused.stderr
    assert bare.get(NVIDIA_DRIVER, "gold")["spec"][FUTURE_FIELD] == "in use"

    # The refusal leaves the release failed, and the command that the check prints repairs it.
    repair = gpusteward("release", "check", "crds", cluster=bare).stderr.rpartition(": helm ")[2]
    bare.run(helm, *repair.split())
    assert gpusteward("release", "check", "crds", cluster=bare).exit_code == 0
    assert live_annotations(bare, SCHEMA_VERSION) == {NEWER}


def test_helm_4_cannot_put_the_main_charts_crds_folder_over_the_crds_chart(bare, tmp_path):
    install(bare)
    for chart in (main_chart_at(OLDER, tmp_path), main_chart()):
        result = bare.run("helm4", "install", "gpusteward", chart, "-n", NS, "--no-hooks", check=False)
        assert "crds.enabled=false" in result.stderr
        assert (live_annotations(bare, SCHEMA_VERSION), owners(bare)) == ({__version__}, {"crds"})


@pytest.mark.slow
def test_the_guard_allows_a_handover_and_a_requested_removal(bare):
    helm = "helm4"
    install(bare)
    bare.create(resource("NVIDIADriver", "gold"))
    before = stored(bare, *our_crds())
    assert gpusteward("crds", "adopt", "--release=successor", "--from-release=crds", cluster=bare).exit_code == 0
    bare.run(helm, "install", "successor", crds_chart(), "-n", NS)
    bare.run(helm, "uninstall", "crds", "-n", NS)
    assert (stored(bare, *our_crds()), owners(bare)) == (before, {"successor"})

    wait_for(lambda: f"successor.{NS}" in refusal(bare), "the successor's guard")
    bare.run(helm, "upgrade", "successor", crds_chart(), "-n", NS, "--set", "crds.keep=false")
    bare.run(helm, "uninstall", "successor", "-n", NS)
    wait_for(lambda: not bare.all(CRD), "the CRDs to go")


@pytest.mark.slow
def test_helm_4_applies_new_schemas_after_helm_3_and_our_hook(bare, tmp_path):
    install(bare, "helm3", crds_chart_at(OLDER, tmp_path))
    assert gpusteward("hook", "pre-upgrade", cluster=bare).exit_code == 1
    for chart in (crds_chart(), crds_chart_at(NEWER, tmp_path)):
        bare.run("helm4", "upgrade", "crds", chart, "-n", NS, "--server-side=true")
        assert gpusteward("hook", "pre-upgrade", cluster=bare).exit_code == 0
    assert FUTURE_FIELD in root_schema(bare.client.get(GUARDED))["properties"]["spec"]["properties"]
