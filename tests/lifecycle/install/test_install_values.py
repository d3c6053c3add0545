"""What `gpusteward install` does with the values of earlier runs."""

import json

import pytest

from gpusteward.lifecycle.helm.records import list_records, read_values
from gpusteward.runtime.kube.kinds import CRON_JOB, RECOVERY_PLAN, SECRET
from tests.lifecycle.crds.widgets import chart_of
from tests.lifecycle.helm.records import record
from tests.lifecycle.install.test_install import install, skip_the_hooks
from tests.support.cli import gpusteward
from tests.support.objects import NS

PLAN = {"vendor": "nvidia", "approvals": [{"id": "hunter2", "selector": {"nodeName": "gpu"}, "persistent": True}]}
BASE = {"crds": {"enabled": False}, "clusterPolicy": {"enabled": False}}
WITH, WITHOUT = ({"recoveryPlans": {"nv": plan}} for plan in (PLAN, {"vendor": "nvidia"}))


def from_file(cluster, values, *flags, **options):
    result = install(cluster, "-f", "-", *flags, stdin=json.dumps(BASE | values), **options)
    assert "hunter2" not in result.output
    return result


def revisions(cluster):
    return len(cluster.all(SECRET, NS, "owner=helm"))


@pytest.mark.slow
def test_an_approval_that_left_the_file_is_dropped_or_kept_only_as_the_flags_say(cluster):
    def approvals():
        return cluster.get(RECOVERY_PLAN, "nv")["spec"].get("approvals", [])

    skip_the_hooks(cluster)
    result = from_file(cluster, WITH)
    assert result.exit_code == 0, result.stderr

    result = from_file(cluster, WITHOUT)
    assert (result.exit_code, revisions(cluster)) == (1, 1)
    assert "no longer given:\n  recoveryPlans.nv.approvals\nAdd --reset-values" in result.stderr

    result = from_file(cluster, WITHOUT, "--reuse-values")
    assert ("kept from earlier runs:\n  recoveryPlans.nv.approvals\n" in result.stdout, len(approvals())) == (True, 1)

    result = from_file(cluster, WITHOUT | {"crds": {}}, "--reset-values")
    assert ("dropped:\n  recoveryPlans.nv.approvals\n" in result.stdout, approvals()) == (True, [])
    assert "since you manage them" in result.stdout


# The two Helms treat null differently.
@pytest.mark.slow
@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_null_removes_a_value_and_kept_values_stay_exact(cluster, helm):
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


def test_a_dry_run_also_stops_for_values_no_longer_given_but_not_for_those_that_install_set(cluster):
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


def test_records_in_another_storage_driver_stop_install(cluster):
    cluster.create(earlier_run(WITH, kind="ConfigMap"))
    result = install(cluster, "--dry-run")
    assert (result.exit_code, "needs HELM_DRIVER=configmap" in result.stderr) == (1, True)


def test_reset_values_with_reuse_values_is_bad_usage():
    result = gpusteward("install", "--reset-values", "--reuse-values")
    assert (result.exit_code, "not both" in result.stderr) == (2, True)
