"""`gpusteward release check`."""

import gzip
import json
import re
import subprocess
import time

import pytest

from gpusteward.lifecycle.helm.records import MAX_RECORD_BYTES, BadRecord, decode
from gpusteward.runtime.kube.kinds import JOB, SECRET
from gpusteward.runtime.kube.objects import parse_time
from gpusteward_sandbox.proxy import Refuse
from gpusteward_sandbox.tools import tool
from gpusteward_sandbox.waiting import wait_for
from tests.lifecycle.crds.widgets import chart_of, through
from tests.lifecycle.helm.records import record
from tests.support.cli import gpusteward
from tests.support.objects import NS

ROLL_BACK = f"helm rollback app 9 -n {NS}"
# With no node in the cluster, this hook never ends.
ENDLESS_HOOK = """{{ if .Values.hang }}
apiVersion: batch/v1
kind: Job
metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.invalid/hook}]}}}
{{ end }}"""


def check(cluster, *args):
    result = gpusteward("release", "check", "app", "-o", "json", *args, cluster=cluster)
    assert "hunter2" not in result.output
    return result.exit_code, json.loads(result.stdout)


@pytest.mark.parametrize(
    ("status", "repair"),
    [
        ("deployed", ""),
        ("uninstalled", ""),
        ("failed", ROLL_BACK),
        ("unknown", ROLL_BACK),
        ("pending-install", ROLL_BACK),
        ("pending-upgrade", ROLL_BACK),
        ("pending-rollback", ROLL_BACK),
        ("superseded", f"helm rollback app 10 -n {NS}"),
        ("uninstalling", f"helm uninstall app -n {NS}"),
    ],
)
def test_every_status(cluster, status, repair):
    cluster.create(record("app", 9, "superseded", NS), record("app", 10, status, NS))
    code, report = check(cluster)
    assert (code, report["status"], report["revision"], report["repair"]) == (status != "deployed", status, 10, repair)
    assert cluster.writes() == []


@pytest.mark.parametrize(("kind", "prefix"), [("Secret", ""), ("ConfigMap", "HELM_DRIVER=configmap ")])
def test_every_command_advises_our_own_uninstall_for_our_main_chart(cluster, kind, prefix):
    cluster.create(record("app", 1, "uninstalling", NS, kind=kind, chart="gpusteward"))
    repair = f"{prefix}gpusteward uninstall -n {NS} --release app"
    assert check(cluster)[1]["repair"] == repair
    assert json.loads(gpusteward("status", "-ojson", cluster=cluster).stdout)["releases"][0]["repair"] == repair
    assert gpusteward("install", "--release=app", cluster=cluster).stderr.endswith(f": {repair}\n")


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_both_ways_out_of_an_uninstall_whose_hook_cannot_run(cluster, tmp_path, helm):
    def advice():
        assert cluster.run(helm, "uninstall", "app", "-n", NS, check=False).returncode
        return gpusteward("release", "check", "app", cluster=cluster).stderr

    def run(command):
        subprocess.run(command, shell=True, env=cluster.environment(helm), check=True)

    hook = {"name": "hook", "namespace": "absent", "annotations": {"helm.sh/hook": "pre-delete"}}
    files = {"templates/hook.yaml": json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": hook})}
    cluster.run(helm, "install", "app", chart_of(tmp_path, files=files), "-n", NS)

    run(advice().split("`")[1])
    assert check(cluster)[1]["status"] == "deployed"
    assert "with --no-hooks if a hook cannot run" in advice()
    run(f"{check(cluster)[1]['repair']} --no-hooks")
    assert check(cluster)[1]["status"] == "absent"


@pytest.mark.parametrize("status", ["failed", "pending-upgrade"])
@pytest.mark.parametrize(("name", "is_fluxs"), [("widgets", True), ("a; echo b", False)])
def test_flux_is_known_by_its_labels_in_the_stored_manifest(cluster, status, name, is_fluxs):
    labels = {"helm.toolkit.fluxcd.io/name": name, "helm.toolkit.fluxcd.io/namespace": "apps"}
    body = {"namespace": NS, "manifest": f"---\n# Source: a\n{json.dumps({'metadata': {'labels': labels}})}"}
    cluster.create(record("app", 9, "deployed", NS), record("app", 10, status, NS, packed=json.dumps(body).encode()))
    assert check(cluster)[1]["repair"] == (
        "flux reconcile helmrelease widgets -n apps --force" if is_fluxs else ROLL_BACK
    )


def test_a_stuck_release_is_shown_with_its_age(cluster):
    cluster.create(record("app", 1, "pending-install", NS))
    result = gpusteward("release", "check", "app", cluster=cluster)
    assert re.match(rf"app +{NS} +1 +pending-install +\d+ s +widgets-1.0.0 ", result.stdout.splitlines()[1])
    assert re.search(r"pending-install for \d+ s, at revision 1", result.stderr)
    assert "hunter2" not in result.output


@pytest.mark.parametrize("modified_days_ago", [1, -1])
def test_a_revision_dates_from_the_later_of_its_creation_and_its_label(cluster, modified_days_ago):
    """Helm copies modifiedAt from the previous revision, so in a new record it can be old."""
    modified = int(time.time()) - modified_days_ago * 86400
    cluster.create(record("app", 1, "deployed", NS, chart="gpusteward"))
    cluster.create(record("app", 2, "pending-upgrade", NS, chart="gpusteward", modifiedAt=str(modified)))
    created = parse_time(cluster.get(SECRET, "sh.helm.release.v1.app.v2", NS)["metadata"]["creationTimestamp"])
    (shown,) = json.loads(gpusteward("status", "-ojson", cluster=cluster).stdout)["releases"]
    assert parse_time(shown["since"]).timestamp() == max(modified, created.timestamp())
    assert (shown["health"], shown["repair"]) == ("notice", None)


def test_records_in_another_namespace_count_only_if_they_are_about_this_one(cluster):
    cluster.create(record("app", 1, "failed", "default"))
    assert check(cluster)[1]["status"] == "absent"
    cluster.create_namespace("flux-system")
    cluster.create(record("app", 1, "deployed", "flux-system", target=NS))
    for flags in ([], ["--storage-namespace=flux-system"], ["-n", "flux-system"]):
        code, report = check(cluster, *flags)
        assert (code, report["namespace"], report["storage"]["namespace"]) == (0, NS, "flux-system")


def test_helm_is_not_the_repair_for_records_in_another_namespace(cluster):
    cluster.create(record("app", 1, "deployed", "default", target=NS), record("app", 2, "failed", "default", target=NS))
    assert check(cluster, "-n", "default")[1]["repair"].startswith("flux reconcile helmrelease")
    cluster.create(record("app", 3, "pending-upgrade", "default", target=NS))
    cluster.run(*check(cluster)[1]["repair"].split())
    assert check(cluster)[1]["revision"] == 2


def test_forbidden_is_not_absent(cluster, proxy):
    proxy.intercept = lambda request: Refuse(403)
    code, report = check(cluster, "--kubeconfig", through(proxy, cluster))
    assert (code, report["status"]) == (1, "unreadable")


@pytest.mark.parametrize(("helm", "driver"), [("helm3", "configmap"), ("helm4", "secret")])
def test_the_printed_command_repairs_a_helm_that_was_killed_in_a_hook(cluster, tmp_path, helm, driver):
    chart = chart_of(tmp_path, files={"templates/hook.yaml": ENDLESS_HOOK})
    upgrade, env = ["upgrade", "--install", "app", chart, "-n", NS], {"HELM_DRIVER": driver}
    for status in ("pending-install", "pending-upgrade"):
        with subprocess.Popen([tool(helm), *upgrade, "--set=hang=true"], env=cluster.environment() | env) as process:
            try:
                job = wait_for(lambda: cluster.get(JOB, "hook", NS), "the hook")
            finally:
                process.kill()
        cluster.delete(job)
        assert "in progress" in cluster.run(helm, *upgrade, env=env, check=False).stderr

        code, report = check(cluster)
        assert (code, report["status"], report["storage"]["kind"].lower()) == (1, status, driver)
        subprocess.run(report["repair"], shell=True, env=cluster.environment(helm), check=True)
        cluster.run(helm, *upgrade, env=env)
        assert check(cluster)[0] == 0
    assert cluster.writes() == []
    assert bool(cluster.all(SECRET, NS)) == (driver == "secret")


def test_a_record_that_unpacks_beyond_the_limit_is_refused(cluster):
    cluster.create(record("app", 1, "deployed", NS, packed=gzip.compress(bytes(MAX_RECORD_BYTES + 1)) * 20))
    result = gpusteward("release", "check", "app", cluster=cluster)
    assert (result.exit_code, "more than the limit of 32 MiB" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    "packed",
    [b"hunter2", b'["hunter2"]', b"[" * 100_000, gzip.compress(b"{}")[:-6], b"\x1f\x8b\x08" + bytes(range(99))],
    ids=["not JSON", "a list", "deep", "cut short", "not gzip"],
)
def test_a_broken_record_is_refused_without_being_quoted(packed):
    with pytest.raises(BadRecord, match=r"does not hold a Helm release that can be decoded$"):
        decode(record("app", 1, "deployed", NS, packed=packed))


def test_a_record_need_not_be_compressed():
    assert decode(record("app", 1, "deployed", NS, packed=b'{"namespace": "a"}')).namespace == "a"
