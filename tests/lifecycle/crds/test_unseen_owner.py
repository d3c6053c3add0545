"""Owners that are installed and have no record in the cluster, as with Helm's SQL storage."""

import pytest

from gpusteward.runtime.kube.kinds import CRD, SECRET
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_render.crds import KEEP_ANNOTATIONS, SCHEMA_VERSION
from gpusteward_sandbox.fleet import node
from tests.lifecycle.crds.test_handover import reason_of_the_hook
from tests.lifecycle.crds.versions import OLDER, crds_chart_at, live_annotations, owners
from tests.lifecycle.crds.widgets import OPEN, chart_of, crd_of
from tests.support.cli import gpusteward
from tests.support.objects import NS

SQL = {"HELM_DRIVER": "sql", "HELM_DRIVER_SQL_CONNECTION_STRING": "host=/nonexistent"}
ACCOUNT = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}"


def hide_the_records(cluster):
    for record in cluster.all(SECRET, labels="owner=helm"):
        cluster.delete(record)


@pytest.mark.parametrize(
    ("annotations", "files", "env", "words"),
    [
        ({}, {}, {}, "its CustomResourceDefinition widgets.example.com is still there"),
        (KEEP_ANNOTATIONS, {"templates/a.yaml": ACCOUNT}, {}, "its ServiceAccount default/app is still there"),
        (KEEP_ANNOTATIONS, {}, SQL, "HELM_DRIVER=sql keeps"),
    ],
    ids=["a CRD that an uninstall would delete", "another object", "the user's storage"],
)
def test_the_crds_of_such_an_owner_are_taken_only_once_it_is_named(bare, tmp_path, annotations, files, env, words):
    chart = chart_of(tmp_path, crd_of(OPEN, annotations=annotations), files=files)
    bare.run("helm4", "install", "old", chart)
    hide_the_records(bare)
    adopt = ["crds", "adopt", "--chart", chart, "--release=successor"]

    result = gpusteward(*adopt, cluster=bare, env=env)

    assert (result.exit_code, words in result.stderr, bare.writes()) == (1, True, []), result.stderr
    assert gpusteward(*adopt, "--from-release=old", cluster=bare, env=env).exit_code == 0


def test_an_owner_whose_namespace_was_deleted_is_gone(bare, tmp_path):
    marks = {"meta.helm.sh/release-name": "old", "meta.helm.sh/release-namespace": "deleted"}
    bare.create_crds([crd_of(OPEN, annotations=marks)])
    chart = chart_of(tmp_path, crd_of(OPEN))
    assert gpusteward("crds", "adopt", "--chart", chart, "--release=successor", cluster=bare).exit_code == 0


@pytest.mark.slow
def test_install_takes_our_crds_from_no_such_owner_and_starts_no_second_history(bare):
    bare.run("helm4", "install", "crds", crds_chart())
    hide_the_records(bare)
    for env, words in (({}, "its ValidatingAdmissionPolicy"), (SQL, "outside the cluster")):
        result = gpusteward("install", "--timeout-seconds=5", cluster=bare, env=env)
        assert (result.exit_code, words in result.stderr, bare.writes()) == (1, True, []), result.stderr


@pytest.mark.slow
def test_the_hook_writes_no_crd_of_such_an_owner(bare, tmp_path):
    bare.create(node("cpu"))
    bare.create_namespace(NS)
    bare.run("helm4", "install", "crds", crds_chart_at(OLDER, tmp_path), "-n", NS, "--set=guard.enabled=false")
    bare.await_crds()
    crds = bare.all(CRD)
    bare.kubelet.scripts.append(lambda pod: hide_the_records(bare))

    values = "--set=controller.enabled=false,crds.enabled=false,crds.adopt.release=successor"
    assert bare.run("helm4", "install", "gpusteward", main_chart(), "-n", NS, values, check=False).returncode

    assert "of the chart gpusteward-crds first" in reason_of_the_hook(bare)
    assert (bare.all(CRD), live_annotations(bare, SCHEMA_VERSION), owners(bare)) == (crds, {OLDER}, {"crds"})
