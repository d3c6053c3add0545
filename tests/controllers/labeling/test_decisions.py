"""What the recorded cases do not cover: time, elections and warnings."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from gpusteward.controllers.labeling.nodes import decide_node
from gpusteward.controllers.labeling.report import decide_report
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.objects import annotations_of, format_time, labels_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_sandbox.fleet import gpu_node, node
from tests.support.cli import gpusteward
from tests.support.objects import resource

NOW = datetime(2030, 1, 1, tzinfo=UTC)
POLICY = resource("ClusterPolicy", "policy")


def after(subject, *others):
    decision = decide_node(Settings(), Snapshot.of_objects([subject, *others]), subject["metadata"]["name"], NOW)
    return merged(subject, decision.actions[0].changes) if decision.actions else subject


def vanished(name, mark=None):
    return merged(node(name, {keys.PRESENT: "true"}), {"metadata": {"annotations": {keys.DISCOVERY_MISSING: mark}}})


def ago(seconds):
    return format_time(NOW - timedelta(seconds=seconds))


@pytest.mark.parametrize(
    ("mark", "missing", "fleet", "present", "new_mark"),
    [
        (None, 1, 1, "true", ago(0)),
        (ago(299), 1, 1, "true", ago(299)),
        (ago(300), 1, 1, "false", None),
        ("not a time", 1, 1, "true", ago(0)),
        (ago(9999), 2, 20, "false", None),
        (ago(9999), 3, 20, "true", keys.DISCOVERY_OUTAGE),
        (ago(9999), 21, 500, "true", keys.DISCOVERY_OUTAGE),
        (keys.DISCOVERY_OUTAGE, 1, 20, "true", ago(0)),
    ],
)
def test_grace_period_and_discovery_outage(mark, missing, fleet, present, new_mark):
    others = [vanished(f"v{n}") for n in range(missing - 1)] + [gpu_node(f"g{n}") for n in range(fleet - missing)]
    result = after(vanished("subject", mark), POLICY, *others)
    assert (labels_of(result)[keys.PRESENT], annotations_of(result).get(keys.DISCOVERY_MISSING)) == (present, new_mark)


@pytest.mark.parametrize("grace", [0, 300])
def test_a_discovery_outage_is_reported_only_where_there_is_a_grace_period(grace):
    fleet = [POLICY, vanished("a"), vanished("b")]
    report = decide_report(Settings(discovery_grace_seconds=grace), Snapshot.of_objects(fleet), "", NOW)
    plan = gpusteward("plan", "labeling", f"--discovery-grace-seconds={grace}", "-f", "-", stdin=json.dumps(fleet))
    assert any("DiscoveryLost" in action.why for action in report.actions) == bool(grace)
    assert ("their GPU labels are kept" in plan.stderr) == bool(grace)


def test_the_oldest_policy_that_is_not_being_deleted_decides():
    def policy(name, year, workload, **metadata):
        spec = {"sandboxWorkloads": {"enabled": True, "defaultWorkload": workload}}
        return resource("ClusterPolicy", name, spec, creationTimestamp=f"{year}-01-01T00:00:00Z", **metadata)

    policies = [
        policy("a", 2022, "container"),
        policy("b", 2021, "vm-vgpu"),
        policy("c", 2020, "container", deletionTimestamp=ago(0)),
    ]
    assert keys.VGPU_MANAGER in labels_of(after(gpu_node("gpu"), *policies))


@pytest.mark.parametrize(
    ("subject", "warning"),
    [
        (gpu_node("n", {keys.MODE: "DRA"}), "node n has the unknown mode 'DRA'"),
        (gpu_node("n", {keys.MODE: "dra", keys.OPT_OUT: "false"}), "which a DRA node ignores"),
        (gpu_node("n", {keys.MODE: "device-plugin"}), "there is no ClusterPolicy to serve it"),
        (node("n", {keys.OWNER: "gold"}), "node n has the driver owner 'gold' but no GPU"),
        (vanished("n"), "only after the grace period"),
    ],
)
def test_plan_warns_about_what_the_rules_let_pass(subject, warning):
    result = gpusteward("plan", "labeling", "-f", "-", stdin=json.dumps([resource("GPUCluster", "dra"), subject]))
    assert result.exit_code == 0
    assert warning in result.stderr


def test_a_driver_does_not_go_on_claiming_to_be_labeled_once_no_policy_is_left():
    conditions = [{"type": "Labeling", "status": "True"}, ready := {"type": "Ready", "status": "True"}]
    pools = [resource("NVIDIADriver", "old") | {"status": {"conditions": conditions}}, resource("NVIDIADriver", "new")]

    (patch,) = decide_report(Settings(), Snapshot.of_objects(pools), "", NOW).actions

    assert patch.changes == {"status": {"conditions": [ready]}}
