"""What `gpusteward install` does with the values of earlier runs."""

import json

import pytest

from gpusteward.lifecycle.helm.records import list_records, read_values
from gpusteward.runtime.kube.kinds import CRON_JOB, RECOVERY_PLAN, SECRET
from tests.lifecycle.crds.test_install import install, skip_the_hooks
from tests.lifecycle.crds.widgets import chart_of
from tests.lifecycle.helm.records import record
from tests.support.cli import gpusteward
from tests.support.objects import NS

HELMS = [pytest.param(helm, marks=pytest.mark.slow) for helm in ("helm3", "helm4")]
PLAN = {"vendor": "nvidia", "approvals": [{"id": "hunter2", "selector": {"nodeName": "gpu"}, "persistent": True}]}
BASE = {"crds": {"enabled": False}, "clusterPolicy": {"enabled": False}}
WITH, WITHOUT = ({"recoveryPlans": {"nv": plan}} for plan in (PLAN, {"vendor": "nvidia"}))


def from_file(cluster, values, *flags, **options):
    result = install(cluster, "-f", "-", *flags, stdin=json.dumps(BASE | values), **options)
    assert "hunter2" not in result.output
    return result


def revisions(cluster):
    return len(cluster.all(SECRET, NS, "owner=helm"))


@pytest.mark.parametrize("helm", HELMS)
def test_an_approval_that_left_the_file_goes_or_stays_only_as_told(cluster, helm):
    def approvals():
        return cluster.get(RECOVERY_PLAN, "nv")["spec"].get("approvals", [])

    skip_the_hooks(cluster)
    result = from_file(cluster, WITH, helm=helm)
    assert result.exit_code == 0, result.stderr

    result = from_file(cluster, WITHOUT, helm=helm)
    assert (result.exit_code, revisions(cluster)) == (1, 1)
    assert "no longer given:\n  recoveryPlans.nv.approvals\nAdd --reset-values" in result.stderr

    result = from_file(cluster, WITHOUT, "--reuse-values", helm=helm)
    assert ("kept from earlier runs:\n  recoveryPlans.nv.approvals\n" in result.stdout, len(approvals())) == (True, 1)

    result = from_file(cluster, WITHOUT | {"crds": {}}, "--reset-values", helm=helm)
    assert ("dropped:\n  recoveryPlans.nv.approvals\n" in result.stdout, approvals()) == (True, [])
    assert "since you manage them" in result.stdout


@pytest.mark.parametrize("helm", HELMS)
def test_null_removes_and_what_is_kept_stays_exact(cluster, helm):
    skip_the_hooks(cluster)
    plans = {"recoveryPlans": {"nv": PLAN, "other": PLAN}, "podAnnotations": {"note": "🚀 ’"}}  # noqa: RUF001
    toleration = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 2**53 + 1}
    big = "--set=" + ",".join(f"tolerations[0].{key}={value}" for key, value in toleration.items())
    result = from_file(cluster, plans, big, helm=helm)
    assert result.exit_code == 0, result.stderr

    result = install(cluster, "--set=recoveryPlans.nv=null,controller.resources.limits.cpu=null", helm=helm)

    assert result.exit_code == 0, result.stderr
    kept, dropped = result.stdout.split("Values that are dropped:")
    assert ("podAnnotations.note" in kept, "recoveryPlans.nv.approvals" in dropped) == (True, True)
    assert [plan["metadata"]["name"] for plan in cluster.all(RECOVERY_PLAN)] == ["other"]
    pod = cluster.get(CRON_JOB, "gpusteward", NS)["spec"]["jobTemplate"]["spec"]["template"]
    assert pod["metadata"]["annotations"]["note"] == plans["podAnnotations"]["note"]
    assert list(pod["spec"]["containers"][0]["resources"]["limits"]) == ["memory"]
    latest = max(list_records(cluster.client, NS), key=lambda found: found.revision)
    assert read_values(cluster.client, latest)["tolerations"] == [toleration]

    result = from_file(cluster, {"recoveryPlans": {"other": None}}, "--reuse-values", helm=helm)
    assert (result.exit_code, cluster.all(RECOVERY_PLAN)) == (0, [])


def earlier_run(values, **options):
    body = {"namespace": NS, "chart": {"metadata": {"name": "gpusteward"}}, "config": values}
    return record("gpusteward", 1, "deployed", NS, packed=json.dumps(body).encode(), **options)


def test_a_dry_run_stops_too_and_not_for_what_install_set_itself(cluster):
    cluster.create(earlier_run(WITH | {"crds": {"enabled": False, "adopt": {"release": ""}}}))
    result = from_file(cluster, WITHOUT | {"crds": {}}, "--dry-run")
    assert (result.exit_code, result.stderr.splitlines()[2:-1]) == (1, ["  recoveryPlans.nv.approvals"])
    result = install(cluster, "--dry-run", "--set=recoveryPlans.nv.approvals=null")
    assert result.exit_code == 0, result.stderr
    assert result.stdout.splitlines()[:4] == [
        "Values that are kept from earlier runs:",
        "  recoveryPlans.nv.vendor",
        "Values that are dropped:",
        "  recoveryPlans.nv.approvals",
    ]


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_the_charts_own_complaint_about_a_control_character_is_what_the_user_sees(cluster, tmp_path, monkeypatch, helm):
    check = (
        r'{{ if eq .Values.podAnnotations.note "a\x7f\u0085\u009f" }}{{ fail "podAnnotations.note is odd" }}{{ end }}'
    )
    chart = chart_of(tmp_path, files={"templates/check.yaml": check, "values.yaml": "podAnnotations: {}"})
    monkeypatch.setattr("gpusteward.lifecycle.install.installation.main_chart", lambda: chart)
    by_flag = install(cluster, "--set=podAnnotations.note=a\x7f\x85\x9f", helm=helm)
    by_file = install(cluster, "-f", "-", stdin=r'podAnnotations: {note: "a\x7f\x85\x9f"}', helm=helm)
    by_json = install(cluster, "-f", "-", stdin='{"podAnnotations": {"note": "a\x7f\x85\x9f"}}', helm=helm)
    cluster.create(earlier_run({"podAnnotations": {"note": "a\x7f\x85\x9f"}}))
    for result in (by_flag, by_file, by_json, install(cluster, helm=helm)):
        assert (result.exit_code, "podAnnotations.note is odd" in result.stderr) == (2, True), result.stderr


def test_records_that_helm_would_not_see_stop_it(cluster):
    cluster.create(earlier_run(WITH, kind="ConfigMap"))
    result = install(cluster, "--dry-run")
    assert (result.exit_code, "needs HELM_DRIVER=configmap" in result.stderr) == (1, True)


def test_both_answers_at_once_are_bad_usage():
    result = gpusteward("install", "--reset-values", "--reuse-values")
    assert (result.exit_code, "not both" in result.stderr) == (2, True)
