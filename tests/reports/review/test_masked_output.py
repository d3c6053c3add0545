"""No secret leaves `diff`, `snapshot` or `doctor`. Every secret here is made up."""

import base64
import json
import re
import shutil

import pytest

from gpusteward.reports.review.masking.fingerprints import KEY_VARIABLE
from gpusteward.reports.review.rendering import Assumptions
from gpusteward.reports.review.sides import read_documents, render_files
from gpusteward.reports.review.snapshots import _files
from gpusteward_render.documents import dump_yaml, parse_documents, parse_objects
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.reports.review.test_snapshot import contents
from tests.support.cli import gpusteward
from tests.support.objects import resource

OLD, NEW = "Old7made9Up", "New3made5Up"


def values(secret):
    job = {
        "image": "busybox",
        "env": [{"name": "BMC_PASSWORD", "value": secret}],
        "command": ["sh", "-c", f"ipmitool -U admin -P {secret} power cycle\ncurl https://admin:{secret}@bmc"],
    }
    plan = {"vendor": "nvidia", "reboot": {"enable": True}, "powerCycle": job, "replace": job, "verify": job}
    return {"crds": {"enabled": False}, "recoveryPlans": {"nv": plan}}


def pool(secret, **more):
    proxy = {"name": "HTTPS_PROXY", "value": f"http://me:{secret}@proxy:3128"}
    return resource(
        "NVIDIADriver", "x", {"version": "580.1", "env": [proxy], "upgradePolicy": {"autoUpgrade": True}} | more
    )


def secret_of(text, field="stringData"):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, field: {"a": text}}


def text_of(folder):
    return b"".join(contents(folder).values()).decode()


def digests_of(workspace, side):
    rendered = workspace.run("render", "-f", workspace.file(side)).stdout
    found = set(re.findall(r"DRIVER_CONFIG_DIGEST\s+value: \W?(\w{16})", rendered))
    assert found
    return found


def kinds_of(report):
    return [risk["kind"] for risk in report["risks"]]


@pytest.mark.parametrize("output", ["table", "markdown", "json", "yaml"])
def test_a_new_power_cycle_is_a_risk_that_shows_no_password(workspace, output):
    plans = {"vendor": "nvidia"}, values(NEW)["recoveryPlans"]["nv"]
    result = workspace.diff(*(resource("GPURecoveryPlan", "nv", plan) for plan in plans), "-o", output)
    text = str(parse_documents(result.stdout, "")) if output in ("json", "yaml") else result.stdout
    assert "machines may be switched off" in text and "ipmitool -U admin -P (hidden) power cycle" in text
    assert NEW not in result.output and "(hidden:" not in result.output


def test_a_changed_password_is_a_change_and_no_hash_of_it_shows(workspace):
    report = workspace.report(pool(OLD), pool(NEW))
    assert kinds_of(report) == ["driver"]
    assert report["changes"][-1]["edits"] == [
        {"path": "spec.env[HTTPS_PROXY].value", "lines": [f"{sign} http://(hidden)@proxy:3128" for sign in "-+"]}
    ]
    shown = json.dumps(report) + text_of(workspace.snapshot(pool(NEW)))
    assert [text for text in (OLD, NEW, *digests_of(workspace, pool(NEW))) if text in shown] == []


def test_a_snapshot_of_values_has_no_password_and_knows_when_one_changes(workspace):
    folder = workspace.snapshot(values(OLD))
    written = contents(folder)
    assert OLD not in text_of(folder) and "(hidden:" in text_of(folder)
    assert contents(workspace.snapshot(values(OLD))) == written
    assert workspace.diff(folder, values(OLD)).output == ""
    assert workspace.run("snapshot", folder, "--check", "-f", workspace.file(values(NEW))).exit_code == 1


def test_snapshots_compare_as_their_sources_do(workspace):
    old = workspace.snapshot(pool(OLD), "old")
    shutil.copytree(old, workspace.folder / "new")
    new = workspace.snapshot(pool(NEW), "new")
    expected = workspace.report(pool(OLD), pool(NEW))
    assert [workspace.report(*sides) for sides in ((old, new), (old, pool(NEW)), (pool(OLD), new))] == [expected] * 3

    unrelated = workspace.snapshot(pool(OLD), "unrelated")
    assert not set(re.findall(r"hidden:\w+", text_of(old))) & set(re.findall(r"hidden:\w+", text_of(unrelated)))
    assert "unseen" in kinds_of(workspace.report(old, unrelated))


def test_a_password_that_stays_drains_no_node_of_a_cluster_that_has_it(workspace):
    dump = (
        "-f",
        workspace.file(
            [gpu_node("gpu-1"), resource("ClusterPolicy", "p", {"driver": {"useNvidiaDriverCRD": True}}), pool(OLD)]
        ),
    )
    old, relabelled = workspace.snapshot(pool(OLD), "old"), pool(OLD, labels={"team": "ml"})
    shutil.copytree(old, workspace.folder / "new")
    same = workspace.report(old, workspace.snapshot(relabelled, "new"), *dump)
    assert same == workspace.report(pool(OLD), relabelled, *dump) and same["changes"] and not same["nodes"]
    changed = workspace.report(old, workspace.snapshot(pool(NEW), "new"), *dump)
    assert changed == workspace.report(pool(OLD), pool(NEW), *dump)
    assert [node["name"] for node in changed["nodes"]] == ["gpu-1"] and OLD not in str(changed)


def test_a_secrets_values_are_compared_and_recorded_only_under_a_key(workspace, monkeypatch):
    assert workspace.diff(secret_of(OLD), secret_of(base64.b64encode(OLD.encode()).decode(), "data")).output == ""
    assert workspace.diff(secret_of(OLD), secret_of(NEW)).stdout.endswith("    - (hidden)\n    + (hidden)\n")
    folder = workspace.snapshot(secret_of(OLD))
    assert "hidden:" not in text_of(folder) and workspace.diff(folder, secret_of(OLD)).output == ""

    monkeypatch.setenv(KEY_VARIABLE, "made-up key")
    workspace.snapshot(secret_of(OLD))
    assert workspace.diff(folder, secret_of(OLD)).output == "" and workspace.report(folder, secret_of(NEW))["changes"]
    assert "made-up key" not in text_of(folder)
    monkeypatch.setenv(KEY_VARIABLE, "another")
    assert workspace.report(folder, secret_of(OLD))["changes"]
    monkeypatch.delenv(KEY_VARIABLE)
    lock = folder / "snapshot.lock"
    lock.write_text(lock.read_text().replace("  salt:", "<<<<<<< HEAD\n  salt:"))
    written, result = contents(folder), workspace.run("snapshot", folder, "-f", workspace.file(secret_of(OLD)))
    assert (result.exit_code, KEY_VARIABLE in result.stderr, contents(folder)) == (2, True, written)


def test_a_snapshot_with_its_passwords_in_clear_opens_and_is_rewritten_without_them(workspace):
    # As 0.2.0 wrote them: nothing but a Secret's values is hidden, and the lock has no salt.
    side = [pool(OLD), secret_of(OLD)]
    rendering = render_files(read_documents([workspace.file([pool(OLD), secret_of("(hidden)")])]), Assumptions())
    folder = workspace.folder / "snapshot"
    for name, content in _files(rendering).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"# Written by `gpusteward snapshot` as {name}. Do not edit.\n{dump_yaml(content)}")
    assert OLD in text_of(folder) and workspace.diff(folder, side).output == ""
    assert OLD not in workspace.diff(folder, pool(NEW)).output
    earlier = shutil.copytree(folder, workspace.folder / "earlier")
    assert OLD not in text_of(workspace.snapshot(side)) and workspace.diff(earlier, folder).output == ""


POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n    - name: a\n      "


@pytest.mark.parametrize(
    ("side", "flags"),
    [
        pytest.param(f"image: {{digest: 'https://me:{OLD}@proxy'}}", (), id="Helm's schema"),
        pytest.param(f"{POD}env: https://a-user-whose-name-is-long:{OLD * 2}@proxy", (), id="cut"),
        pytest.param(f"{POD}env: [{{name: PASSWORD, value: 73919375}}]", (), id="a number"),
        pytest.param(f"password: *{OLD}", (), id="an alias"),
        pytest.param(f"password: !{OLD} x", (), id="a tag"),
        pytest.param("{}", (f"--set=clusterPolicy.spec.driver.env[0].value=ab,{OLD}",), id="a comma"),
    ],
)
def test_an_error_quotes_no_secret(workspace, side, flags):
    results = [workspace.run("snapshot", workspace.folder / "out", "-f", workspace.file(side), *flags)]
    results += [] if flags else [workspace.diff(pool(NEW), side)]
    for result in results:
        assert result.exit_code == 2 and OLD[:4] not in result.output and "7391" not in result.output


@pytest.mark.slow
def test_doctor_and_its_bundle_show_no_secret_that_the_cluster_quotes(workspace, cluster, steward):
    name = {"metadata": {"name": "quoting"}, "apiVersion": "admissionregistration.k8s.io/v1"}
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["pods"]}
    check = {"expression": "false", "message": f"no pod may know {OLD}, nor use https://me:{NEW}@proxy"}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]}
    binding = {"policyName": "quoting", "validationActions": ["Deny"]}
    cluster.create(
        gpu_node("gpu-1"),
        resource("ClusterPolicy", "p", {"driver": {"env": pool(OLD)["spec"]["env"]}}),
        name | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
        name | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
    )
    steward.reconcile("labeling", "operands")
    wait_for(lambda: OLD in cluster.run("kubectl", "get", "events", "-A").stdout, "an Event that quotes the refusal")
    live = cluster.run("kubectl", "get", "daemonsets,controllerrevisions", "-A", "-o", "json").stdout
    hashes = set(re.findall(r'(?:applied-template|controller-revision-hash)": "(\w+)"', live))

    bundle = workspace.folder / "bundle.json"
    result = gpusteward("doctor", "-f", workspace.file(values(OLD)), "--bundle", bundle, "-o", "json", cluster=cluster)

    assert "no pod may know (hidden), nor use https://(hidden)@proxy" in str(json.loads(result.stdout))
    assert "no pod may know (hidden)" in bundle.read_text() and parse_objects(bundle.read_text(), "")
    assert hashes and [text for text in (OLD, NEW, *hashes) if text in result.output + bundle.read_text()] == []
    assert gpusteward("plan", "-f", bundle).exit_code == 0
