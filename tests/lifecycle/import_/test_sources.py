"""NVIDIA's values in each form that people keep them in."""

import json

import pytest

from gpusteward.lifecycle.helm.assignments import assigned
from gpusteward.lifecycle.helm.program import Helm
from gpusteward_render.api.kinds.clusterpolicy import ClusterPolicySpec
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.tools import tool
from tests.lifecycle.import_.vendors import leaves
from tests.lifecycle.migrate.nvidia import HOME, install_their_chart
from tests.support.cli import gpusteward

SHARING = {"four": "version: v1\nsharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}"}
VALUES = {
    "driver": {"version": 590},
    "toolkit": {"enabled": "false"},
    "devicePlugin": {"config": {"create": True, "name": "sharing", "default": "four", "data": SHARING}},
}
SPEC = {
    "driver": {"version": "590", "upgradePolicy": {"autoUpgrade": True}},
    "toolkit": {"enabled": False},
    "devicePlugin": {"config": {"name": "sharing", "default": "four"}},
    "configMaps": {"sharing": SHARING},
    "dcgm": {"enabled": False},
    "dcgmExporter": {"serviceMonitor": {"enabled": True}},
    "migManager": {"config": {"default": "all-disabled"}},
}


def wrapper(api_version, kind, spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "gpus", "namespace": "ci"}, "spec": spec}


def flux(**spec):
    return wrapper("helm.toolkit.fluxcd.io/v2", "HelmRelease", {"chart": {"spec": {"chart": "gpu-operator"}}} | spec)


def argo(**helm):
    sources = [{"repoURL": "https://git.example.com/a", "ref": "values"}, {"chart": "gpu-operator", "helm": helm}]
    return wrapper("argoproj.io/v1alpha1", "Application", {"sources": sources})


def rke2(**spec):
    return wrapper("helm.cattle.io/v1", "HelmChart", {"chart": "nvidia/gpu-operator", "version": "v26.7.0"} | spec)


def run(*documents, args=()):
    text = documents[0] if isinstance(documents[0], str) else dump_yaml(*documents)
    return gpusteward("import", "-f", "-", "-o", "json", *args, stdin=text)


def as_values(*documents):
    result = run(*documents, args=("--to", "values"))
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout), result.stderr


def parts_of(report):
    parts = {}
    for line in report.splitlines():
        if line.startswith(" "):
            parts[next(reversed(parts))] += line
        else:
            parts[line] = ""
    return parts


OLDER = {**VALUES, "driver": {"version": "1"}}
IN_A_CONFIG_MAP = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "v"},
    "data": {"values.yaml": dump_yaml(OLDER)},
}
FORMS = {
    "values": [VALUES],
    "layers": [OLDER, {"driver": {"version": 590}}],
    "helm get values": [f"USER-SUPPLIED VALUES:\n{dump_yaml(VALUES)}"],
    "parent": [{"global": {}, "gpu-operator": VALUES | {"enabled": True}}],
    "parent, by an alias": [{"platform-gpus": {"nvidia": VALUES}}],
    "HelmRelease": [flux(values=VALUES)],
    "HelmRelease, valuesFrom": [
        flux(valuesFrom=[{"kind": "ConfigMap", "name": "v"}], values={"driver": {"version": 590}}),
        IN_A_CONFIG_MAP,
    ],
    "HelmRelease, chartRef": [flux(chart=None, chartRef={"name": "nvidia"}, values=VALUES)],
    "Application, values": [argo(values=dump_yaml(VALUES))],
    "Application, valuesObject": [argo(values="toolkit: {installDir: /x}", valuesObject=VALUES)],
    "Application, parameters": [argo(valuesObject=OLDER, parameters=[{"name": "driver.version", "value": "590"}])],
    "HelmChart": [rke2(valuesContent=dump_yaml(OLDER), set={"driver.version": 590})],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_policy_with_the_charts_defaults_and_no_report(form):
    assert as_values(*FORMS[form]) == ({"clusterPolicy": {"enabled": True, "spec": SPEC}}, "")


def test_the_output_renders_the_config_map_that_the_pods_mount():
    rendered = json.loads(gpusteward("render", "-f", "-", "-o", "json", stdin=run(VALUES).stdout).stdout)["items"]
    assert [obj["data"] for obj in rendered if obj["metadata"]["name"] == "sharing"] == [SHARING]


def test_the_report_has_three_parts():
    values = (
        "dcgm: {}\ndcgm: {tolerations: [a]}\nvalidator: {version: v24.9.2}\noperator: {resources: {limits: {cpu: 1}}}"
    )
    parts = parts_of(as_values(argo(values=values, valueFiles=["$values/gpu.yaml"]))[1])
    assert list(parts) == ["Will act differently:", "Left out:", "Had no effect anyway:"]
    named = (
        ["gpu-operator-validator"],
        ["operator.resources", "$values/gpu.yaml"],
        ["dcgm.tolerations", "given twice"],
    )
    assert all(word in text for words, text in zip(named, parts.values(), strict=True) for word in words)


def test_an_older_chart_has_other_default_images():
    report = as_values(rke2(version="v25.3.0"))[1]
    assert f"driver ({ClusterPolicySpec().driver.version})" in parts_of(report)["Will act differently:"]


@pytest.mark.parametrize(
    ("part", "given", "image"),
    [
        (
            "validator",
            {"image": "gpu-operator-validator", "repository": "nvcr.io/nvidia/cloud-native"},
            "nvcr.io/nvidia/gpu-operator:v26.7.0",
        ),
        ("validator", {"repository": "nvcr.io/nvidia/cloud-native"}, "nvcr.io/nvidia/gpu-operator:v26.7.0"),
        ("validator", {"version": "v25.3.4"}, "nvcr.io/nvidia/cloud-native/gpu-operator-validator:v25.3.4"),
        ("validator", {"version": "v25.10.0"}, "nvcr.io/nvidia/gpu-operator:v25.10.0"),
        (
            "validator",
            {"repository": "example.com/m", "version": "v24.3.0"},
            "example.com/m/gpu-operator-validator:v24.3.0",
        ),
        ("validator", {"image": "renamed", "version": "v24.3.0"}, "nvcr.io/nvidia/renamed:v24.3.0"),
        ("gfd", {"version": "v0.8.2-ubi8"}, "nvcr.io/nvidia/gpu-feature-discovery:v0.8.2-ubi8"),
        ("gfd", {"image": "gpu-feature-discovery"}, "nvcr.io/nvidia/k8s-device-plugin:v0.20.0"),
        (
            "vfioManager",
            {"enabled": True, "repository": "nvcr.io/nvidia", "image": "cuda"},
            "nvcr.io/nvidia/cloud-native/k8s-driver-manager:v0.12.0",
        ),
    ],
)
def test_an_images_name_and_tag_belong_to_the_same_release(part, given, image):
    spec = ClusterPolicySpec.from_input(as_values({"toolkit": {}, part: given})[0]["clusterPolicy"]["spec"]).to_obj()
    assert "{repository}/{image}:{version}".format(**spec[part]) == image


@pytest.mark.parametrize(
    ("given", "path", "value"),
    [
        ({"driver": {"upgradePolicy": None}}, "clusterPolicy.spec.driver.upgradePolicy.autoUpgrade", None),
        (
            {"driver": {"upgradePolicy": {"gpuPodDeletion": {"force": True}}}},
            "clusterPolicy.spec.driver.upgradePolicy.podDeletion.force",
            True,
        ),
        ({"sandboxWorkloads": {"enabled": True}}, "clusterPolicy.spec.vfioManager.enabled", True),
        (
            {"migManager": {"config": {"name": "default-mig-parted-config"}}},
            "clusterPolicy.spec.migManager.config.name",
            None,
        ),
        (
            {"dcgmExporter": {"serviceMonitor": {"relabelings": [{"target_label": "a"}]}}},
            "clusterPolicy.spec.dcgmExporter.serviceMonitor.relabelings",
            [{"targetLabel": "a"}],
        ),
        (
            {"driver": {"nvidiaDriverCRD": {"enabled": True}, "repoConfig": {"configMapName": "r"}}},
            "drivers.default.repoConfig.name",
            "r",
        ),
        (
            {"gpuCluster": {"deployCR": True}, "clusterPolicy": {"deployCR": False}},
            "gpuCluster.spec.draDriver.computeDomains.enabled",
            True,
        ),
        ({"node-feature-discovery": {"gc": {"enable": False}}}, "nodeFeatureDiscovery.values.gc.enable", False),
        ({"nfd": {"enabled": False}}, "nodeFeatureDiscovery.enabled", False),
        ({"operator": {"tolerations": [{"operator": "Exists"}]}}, "tolerations", [{"operator": "Exists"}]),
    ],
)
def test_a_value_is_converted_to_its_equivalent(given, path, value):
    assert leaves(as_values(given)[0], "values").get(f"values.{path}") == value


@pytest.mark.parametrize(
    ("documents", "words"),
    [
        ([{"platform": {"openshift": True}}], "OpenShift"),
        (["driver: {version: 580.10}"], "the values cannot be imported: driver.version"),
        ([{"driver": ["a"]}], "driver must be a map"),
        ([{"driver": {"rdma": "yes please"}}], "driver.rdma"),
        ([{"replicaCount": 1}], "nothing to import"),
        ([{"clusterPolicy": {"spec": {}}}], "gpusteward's own chart"),
        ([{"devicePlugin": {"config": {"create": True, "data": SHARING}}}], "no name"),
        (
            [flux(chart={"spec": {"chart": "platform"}}, valuesFrom=[{"kind": "Secret", "name": "v"}])],
            "valuesFrom Secret v",
        ),
        ([{"devicePlugin": {"config": {"create": True, "name": "a", "data": {"any": {"b": 1}}}}}], "configMaps.a.any"),
        ([flux(), argo()], "give one of them"),
        ([argo(parameters=[{"name": "[0]", "value": "a"}])], "not the path of a value"),
    ],
)
def test_bad_input_is_named_and_nothing_is_printed(documents, words):
    result = run(*documents)
    assert (result.exit_code, result.stdout, words in result.stderr) == (2, "", True), result.stderr


def test_a_flag_accepts_what_cannot_work():
    result = run({"platform": {"openshift": True}}, args=["--accept-unsupported"])
    assert (result.exit_code, "OpenShift" in parts_of(result.stderr)["Cannot work here:"]) == (0, True)


@pytest.mark.parametrize(
    "flag",
    [r"--set=a.b[1].c=0", r"--set=a\.b.c={1,x\,y,TRUE}", "--set-string=a=true", "--set=a[0][1]=007", r"--set=a=x=\,y"],
)
def test_a_parameter_is_read_as_helm_reads_it(flag, monkeypatch):
    monkeypatch.setenv("PATH", str(tool("helm4").parent))
    assert assigned({}, flag) == Helm().merged_values([flag])


def test_a_release_gives_what_it_rendered_and_the_values_of_its_discovery(cluster, tmp_path):
    spec = {"driver": {"version": "570.1"}, "devicePlugin": {"config": {"name": "sharing"}}}
    install_their_chart(cluster, tmp_path, spec, values={"node-feature-discovery": {"gc": {"enable": False}}})
    cluster.create(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sharing", "namespace": HOME}, "data": SHARING}
    )
    result = gpusteward("import", "--from-release", "gpu-operator", "--to", "values", "-o", "json", cluster=cluster)
    values = json.loads(result.stdout)
    assert values["nodeFeatureDiscovery"] == {"values": {"gc": {"enable": False}}}
    assert values["clusterPolicy"]["spec"].items() >= (spec | {"configMaps": {"sharing": SHARING}}).items()
    assert cluster.writes() == []
    assert "none is found" in gpusteward("import", "--from-release", "other", cluster=cluster).stderr
