import json
import re

import pytest

from gpusteward.lifecycle.import_.fields import FieldAdvice, known_fields
from gpusteward.lifecycle.import_.report import ImportNotes, Part
from gpusteward.runtime.kube.objects import name_of
from gpusteward_render.api.base import Model
from gpusteward_render.api.kinds.nvidiadriver import NVIDIADriverSpec
from tests.lifecycle.import_.vendors import INTEL, imported, leaves, run_import, spec_from, theirs
from tests.support.charts import template

GPU_TOLERATION = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}


def left_out(notes):
    return re.findall(r": (spec\S+).* is not carried over", notes)


def test_a_field_added_to_a_model_is_carried_over_with_no_other_change():
    class Item(Model):
        fresh_field: int = 0

    class Later(Model):
        items: list[Item] | None = None

    notes = ImportNotes()
    assert known_fields({"items": [{"freshField": 1, "x": 2}]}, Later, "spec", notes, FieldAdvice()) == {
        "items": [{"freshField": 1}]
    }
    assert left_out(f": {notes.lines[Part.LEFT_OUT][0]}") == ["spec.items[0].x"]


def test_unknown_fields_are_named_at_any_depth_without_their_values():
    env = [{"name": "A", "value": "1"}, {"name": "B", "valueFrom": {"key": "hunter2"}}]
    spec, notes = spec_from("ClusterPolicy", {"toolkit": {"env": env, "hostUsers": True}, "psp": {"enabled": False}})
    assert spec["toolkit"] == {"env": [env[0], {"name": "B"}]}
    assert left_out(notes) == ["spec.toolkit.env[1].valueFrom", "spec.toolkit.hostUsers", "spec.psp"]
    assert "hunter2" not in notes


@pytest.mark.parametrize(
    ("kind", "given", "path", "value"),
    [
        ("ClusterPolicy", {}, "spec.dcgm.enabled", True),
        ("ClusterPolicy", {"dcgm": {"enabled": False}}, "spec.dcgm.enabled", False),
        ("ClusterPolicy", {}, "spec.dcgmExporter.serviceMonitor.enabled", False),
        ("ClusterPolicy", {"migManager": {"config": {"default": ""}}}, "spec.migManager.config.default", ""),
        ("ClusterPolicy", {"daemonsets": {"priorityClassName": ""}}, "spec.daemonsets.priorityClassName", None),
        ("ClusterPolicy", {"daemonsets": {"tolerations": []}}, "spec.daemonsets.tolerations", None),
        ("ClusterPolicy", {"toolkit": {"imagePullPolicy": ""}}, "spec.toolkit.imagePullPolicy", None),
        ("GPUCluster", {}, "spec.dcgm.enabled", None),
        ("GPUCluster", {"draDriver": {}}, "spec.draDriver.computeDomains.enabled", False),
        ("GPUCluster", {"draDriver": {"computeDomains": {}}}, "spec.draDriver.computeDomains.enabled", None),
        ("NVIDIADriver", {"tolerations": [{"key": "a"}]}, "spec.tolerations", [GPU_TOLERATION, {"key": "a"}]),
        ("NVIDIADriver", {"tolerations": [GPU_TOLERATION]}, "spec.tolerations", [GPU_TOLERATION]),
        ("NVIDIADriver", {"nodeSelector": {"role": ""}}, "spec.nodeSelector.role", ""),
    ],
)
def test_the_meaning_of_a_field_or_its_absence_is_kept_and_dropped_fields_are_reported(kind, given, path, value):
    spec, notes = spec_from(kind, given)
    assert leaves(spec).get(path) == value
    assert (f"{path} " in notes) is (path in leaves(given) and value is None)


@pytest.mark.parametrize(
    ("given", "reference"),
    [
        ({"image": "nvcr.io/nvidia/driver", "version": "570.1"}, "nvcr.io/nvidia/driver:570.1"),
        ({"image": "example.com/d:570", "repository": "", "version": ""}, "example.com/d:570"),
        ({"image": "team/d", "repository": "example.com", "version": "570"}, "example.com/team/d:570"),
    ],
)
def test_an_image_keeps_its_address(given, reference):
    spec, _ = spec_from("NVIDIADriver", given)
    assert NVIDIADriverSpec.from_input(spec).reference() == reference


@pytest.mark.parametrize(
    ("kind", "given", "words"),
    [
        ("NVIDIADriver", {}, f"default runs in place of the operator's: spec ({NVIDIADriverSpec().version})"),
        ("NVIDIADriver", {"nodeAffinity": {"key": "a"}}, "goes to every node that nodeSelector matches"),
        ("ClusterPolicy", {"driver": {"usePrecompiled": True}}, "spec.driver.version is set to 595"),
        ("ClusterPolicy", {"driver": {"licensingConfig": {"secretName": "s"}}}, "nlsEnabled is true when left out"),
        ("ClusterPolicy", {"driver": {"useOpenKernelModules": True}}, "becomes kernelModuleType: open"),
        ("GPURecoveryPlan", INTEL | {"subDeviceId": "0x1100"}, "covers every GPU with its deviceId"),
        ("GPURecoveryPlan", INTEL, "maxUnavailable is 1 when left out"),
        ("GPURecoveryPlan", INTEL | {"firmware": {"file": "f", "source": {"volumeSource": {"name": "v"}}}}, "reflash"),
    ],
)
def test_what_will_behave_differently_is_reported(kind, given, words):
    assert words in spec_from(kind, given)[1]


def test_only_a_persistent_approval_that_is_not_consumed_is_carried_over():
    standing = {"id": "standing", "selector": {"recoveryType": "slot"}, "persistent": True, "comment": "policy"}
    approvals = [
        {"id": "spent", "selector": {}, "consumed": True},
        {"id": "unspent-in-git", "selector": {}},
        {"eventId": "evt-node03-slot-0000-02-00-0"},
        standing,
        {"id": "switched-off", "selector": {}, "persistent": True, "consumed": True},
    ]
    spec, notes = spec_from("GPURecoveryPlan", INTEL | {"approvals": approvals})
    assert spec == INTEL | {"approvals": [standing]}
    assert left_out(notes) == [f"spec.approvals[{index}]" for index in (0, 1, 2, 4)]
    assert "delete Intel's plan first" in notes


def test_a_note_counts_approvals_as_the_original_does():
    spent, standing = {"selector": {}, "consumed": True}, {"selector": {"rack": "a"}, "persistent": True}
    _, notes = spec_from("GPURecoveryPlan", INTEL | {"approvals": [spent, standing]})
    assert sorted(left_out(notes)) == ["spec.approvals[0]", "spec.approvals[1].selector.rack"]
    _, notes = spec_from("GPURecoveryPlan", INTEL | {"approvals": [spent]})
    assert left_out(notes) == ["spec.approvals[0]"]


def test_only_the_active_resources_are_imported():
    resources, notes = imported(
        theirs("ClusterPolicy", {}, "a-newer", creationTimestamp="2026-02-01T00:00:00Z"),
        theirs("ClusterPolicy", {}, "b-older", creationTimestamp="2026-01-01T00:00:00Z", labels={"team": "x"}),
        theirs("NVIDIADriver", {}, "leaving", deletionTimestamp="2026-01-01T00:00:00Z"),
        theirs("ClusterPolicy", {}) | {"apiVersion": "intel.com/v1alpha1"},
    )
    assert [resource["metadata"] for resource in resources] == [{"name": "b-older"}]
    for words in ("a-newer is not carried", "leaving is not carried", "(intel.com/v1alpha1)", "labels (team)"):
        assert words in notes


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([theirs("ClusterPolicy", {"mig": {"strategy": "both"}})], "theirs cannot be imported: spec.mig.strategy"),
        ([theirs("NVIDIADriver", {"version": 580.10})], "spec.version"),
        ([theirs("NVIDIADriver", {"driverType": "vgpu-host-manager"})], "--accept-unsupported"),
        (
            [theirs("NVIDIADriver", {"usePrecompiled": True, "version": "1", "gds": {"enabled": True}})],
            "gds and gdrcopy",
        ),
        ([theirs("GPUCluster", ["x"])], "spec: Input should be"),
        ([theirs("NVIDIADriver", {}, "n" * 64)], "longer than 63"),
        ([theirs("NVIDIADriver", {}), theirs("NVIDIADriver", {"default": True})], "given twice"),
        ([theirs("GPURecoveryPlan", None)], "spec.deviceId is missing"),
        ([theirs("GPURecoveryPlan", INTEL | {"approvals": [{"persistent": True}]})], "needs a selector"),
        ([{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}], "nothing to import"),
    ],
)
def test_bad_input_is_named_and_nothing_is_printed(objects, words):
    result = run_import(*objects)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize(
    ("kinds", "enabled"), [(["GPUCluster"], False), (["GPUCluster", "ClusterPolicy"], True), (["NVIDIADriver"], None)]
)
def test_values_switch_the_default_policy_off_only_for_the_other_stack(kinds, enabled):
    result = run_import(*(theirs(kind, {}) for kind in kinds), args=("--to", "values", "-o", "json"))
    assert json.loads(result.stdout).get("clusterPolicy", {}).get("enabled") is enabled
    assert ("clusterPolicy.enabled=false" in result.stderr) is (enabled is None)


def test_a_name_that_the_chart_would_refuse_is_refused_here():
    result = run_import(theirs("NVIDIADriver", {}, "pool.a"), args=("--to", "values"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "values.drivers.pool.a" in result.stderr


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_helm_reads_strings_as_strings(helm, tmp_path):
    texts = ["y", "on", "1e3", "0x10", "017", "1_000", "null", "~", "2026-01-01", "1:30", "{{ .x }}", "a\nb"]
    driver = {"version": "570.10", "env": [{"name": f"V{n}", "value": text} for n, text in enumerate(texts)]}
    result = run_import(theirs("NVIDIADriver", driver), theirs("GPURecoveryPlan", INTEL), args=("--to", "values"))
    (tmp_path / "values.yaml").write_text(result.stdout)
    objects = template(helm=helm, flags=("-f", str(tmp_path / "values.yaml")))
    assert [obj["spec"] for obj in objects if name_of(obj) == "theirs"] in ([driver, INTEL], [INTEL, driver])
