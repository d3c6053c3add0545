"""With NVIDIA's own defaults and CRDs, and with the labels that its controller was recorded to give."""

import json
import re

import pytest

from gpusteward.runtime.kube.kinds import NODE, VENDOR_CLUSTER_POLICY, Kind
from gpusteward.runtime.kube.objects import is_deleting, labels_of, name_of
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.api.registry import definitions
from gpusteward_render.documents import parse_objects, read_objects
from gpusteward_sandbox.proxy import Refuse
from tests.controllers.labeling.test_recorded_cases import CASES
from tests.lifecycle.import_.vendors import INTEL, VERSIONS, imported, leaves, run_import, theirs
from tests.support.charts import template
from tests.support.cli import gpusteward
from tests.support.objects import vendor_file

CRD_FILES = {"ClusterPolicy": "clusterpolicies", "GPUCluster": "gpuclusters", "NVIDIADriver": "nvidiadrivers"}


@pytest.fixture(scope="module")
def defaults():
    return [read_objects(vendor_file(f"nvidia-{name}.yaml"))[0] for name in ("clusterpolicy", "gpucluster", "driver")]


def crd_of(kind):
    return read_objects(vendor_file(f"nvidia.com_{CRD_FILES[kind]}.yaml"))[0]


def test_every_field_is_either_carried_over_or_named(defaults):
    for original in defaults:
        (resource,), notes = imported(original)
        named, ours = re.findall(r": (spec\S+) is not carried over", notes), leaves(resource["spec"])
        for path, value in leaves(original["spec"]).items():
            is_named = any(f"{path}.".startswith(f"{name}.") for name in named)
            assert (ours.get(path) == value) is not is_named, path


@pytest.mark.parametrize("kind", CRD_FILES)
def test_a_field_left_out_gets_the_default_of_nvidias_crd(kind):
    def defaults_in(schema, path="spec"):
        yield from [(path, schema["default"])] if not isinstance(schema.get("default", {}), dict) else []
        for name, field in schema.get("properties", {}).items():
            yield from defaults_in(field, f"{path}.{name}")

    schema = crd_of(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    # A CRD's default counts only where the field's parent is there.
    parents = {"ClusterPolicy": {"migManager": {"config": {}}}, "GPUCluster": {"draDriver": {"computeDomains": {}}}}
    (resource,), _ = imported(theirs(kind, parents.get(kind, {})))
    ours = leaves(definitions()[kind].spec.from_input(resource["spec"]).to_obj())
    if kind == "NVIDIADriver":
        ours["spec.image"] = f"{ours['spec.repository']}/{ours['spec.image']}"
    shared = {path: value for path, value in defaults_in(schema) if path in ours}
    assert shared
    assert {path: ours[path] for path in shared} == shared


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_the_values_pass_the_schema_and_give_the_same_resources(defaults, helm, tmp_path):
    (tmp_path / "values.yaml").write_text(run_import(*defaults, args=("--to", "values")).stdout)
    objects = template(helm=helm, flags=("-f", str(tmp_path / "values.yaml")))
    made = {(obj["kind"], name_of(obj)): obj["spec"] for obj in objects if obj["apiVersion"] == API_VERSION}
    assert made == {(obj["kind"], name_of(obj)): obj["spec"] for obj in imported(*defaults)[0]}


def test_from_the_cluster_they_apply_unchanged_beside_the_originals(cluster, defaults):
    assert "nothing to import" in gpusteward("import", cluster=cluster).stderr
    cluster.create_crds([crd_of(kind) for kind in CRD_FILES])
    cluster.create(*defaults)
    result = gpusteward("import", cluster=cluster)
    assert result.exit_code == 0
    assert cluster.writes() == []

    plan = run_import(theirs("GPURecoveryPlan", INTEL | {"approvals": [{"selector": {}, "persistent": True}]}))
    manifest = f"{result.stdout}---\n{plan.stdout}"
    cluster.run("kubectl", "apply", "--validate=strict", "-f", "-", stdin=manifest)
    resources = parse_objects(manifest, "the output")
    assert [resource["kind"] for resource in resources] == list(VERSIONS)
    for resource in resources:
        assert cluster.get(Kind.of(resource), name_of(resource))["spec"] == resource["spec"]


def test_a_kind_that_may_not_be_read_is_an_error_and_not_an_omission(cluster, proxy):
    proxy.intercept = lambda request: Refuse(403) if request.path == VENDOR_CLUSTER_POLICY.path() else None
    kubeconfig = cluster.plane.write_kubeconfig("import", {"token": cluster.plane.admin_token}, proxy.url)
    result = gpusteward("import", "--kubeconfig", kubeconfig)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "cannot read clusterpolicies.nvidia.com" in result.stderr


def split(case):
    items = case["dump"]["items"]
    return [o for o in items if o["apiVersion"] == API_VERSION], [o for o in items if o["apiVersion"] != API_VERSION]


def test_the_default_policy_gives_the_labels_that_nvidias_controller_gave(steward, defaults):
    case = next(case for case in CASES if case["name"] == "mig-config-default-fills-absent-or-empty")
    (recorded,), nodes = split(case)
    # The recording differs from the defaults in one field, which decides an annotation and no label.
    differing = [p for p, value in leaves(recorded["spec"]).items() if leaves(defaults[0]["spec"])[p] != value]
    assert differing == ["spec.driver.upgradePolicy.autoUpgrade"]

    steward.cluster.create(*nodes, *imported(defaults[0])[0])
    steward.reconcile("labeling")
    labels = {name_of(node): labels_of(node) for node in steward.cluster.all(NODE)}
    assert labels == {node["name"]: node["labels"] for node in case["expect"]["nodes"]}


@pytest.mark.slow
def test_every_recorded_case_gives_the_same_nodes_after_an_import():
    usable = [case for case in CASES if split(case)[0] and not any(map(is_deleting, split(case)[0]))]
    assert len(usable) > 200
    for case in usable:
        resources, rest = split(case)
        ours, _ = imported(*(resource | {"apiVersion": VERSIONS[resource["kind"]]} for resource in resources))
        args = ("plan", "labeling", "-f", "-", "-o", "json", "--default-mode", case["defaultMode"])
        nodes = json.loads(gpusteward(*args, stdin=json.dumps([*ours, *rest])).stdout)["nodes"]
        assert nodes == sorted(case["expect"]["nodes"], key=lambda node: node["name"]), case["name"]
