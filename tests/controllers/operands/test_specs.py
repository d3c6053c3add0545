import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpusteward.runtime.kube.objects import labels_of, name_of
from gpusteward_render.api.driver import Driver
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks
from gpusteward_render.operands.site import System
from tests.controllers.operands.builders import containers, env_of, manifests_of, only, pod_spec

DIGEST = f"sha256:{'0' * 64}"


@pytest.mark.parametrize(
    ("fields", "reference"),
    [
        ({}, "nvcr.io/nvidia/driver:595.91.07-os1"),
        ({"repository": "localhost:5000/a", "version": "7"}, "localhost:5000/a/driver:7-os1"),
        ({"version": DIGEST}, f"nvcr.io/nvidia/driver@{DIGEST}"),
        ({"version": f"7@{DIGEST}"}, f"nvcr.io/nvidia/driver:7@{DIGEST}"),
        ({"image": f"localhost:5000/d:7@{DIGEST}"}, f"localhost:5000/d:7@{DIGEST}"),
        ({"image": "localhost:5000/d", "repository": "", "version": ""}, "localhost:5000/d"),
    ],
)
def test_image_references(fields, reference):
    assert Driver.from_input(fields).reference("-os1") == reference


@pytest.mark.parametrize(
    ("os", "suffix"),
    [("ubuntu 22.04", "-ubuntu22.04"), ("rhel 9.4", "-rhel9"), ("rocky 10.0", "-rocky10"), ("sles 15.6", "-sles15.6")],
)
def test_the_suffix_of_a_drivers_tag(os, suffix):
    assert System(*os.split()).image_suffix == suffix


@pytest.mark.parametrize(
    ("spec", "fault"),
    [
        ({"gfd": {"version": DIGEST[:-1]}}, "spec.gfd.version"),
        ({"gfd": {"image": "gfd:1", "version": "2"}}, "whole reference"),
        ({"toolkit": {"installDir": "relative"}}, "spec.toolkit.installDir"),
        ({"toolkit": {"env": [{"name": "CONTAINERD_SOCKET", "value": "containerd.sock"}]}}, "CONTAINERD_SOCKET"),
        ({"toolkit": {"env": [{"name": "RUNTIME_CONFIG", "value": "/config.toml"}]}}, "RUNTIME_CONFIG"),
    ],
)
def test_a_bad_spec_names_its_fault(spec, fault):
    with pytest.raises(InputError, match=fault):
        manifests_of("ClusterPolicy", spec)


@pytest.mark.parametrize(
    ("kind", "field", "component"),
    [
        *(("ClusterPolicy", name, name) for name in ("driver", "toolkit", "validator", "gfd", "dcgm")),
        *(("GPUCluster", name, name) for name in ("validator", "dcgm")),
        ("ClusterPolicy", "devicePlugin", "device-plugin"),
        ("ClusterPolicy", "migManager", "mig-manager"),
        ("ClusterPolicy", "dcgmExporter", "dcgm-exporter"),
        ("GPUCluster", "dcgmExporter", "dcgm-exporter"),
        ("GPUCluster", "draDriver", "dra-plugin"),
    ],
)
def test_every_component_takes_the_common_fields(kind, field, component):
    def objects(settings):
        return [obj for obj in manifests_of(kind, {field: settings}) if labels_of(obj)[marks.OPERAND] == component]

    fields = {
        "enabled": True,
        "image": "mirror.example/x:1",
        "imagePullPolicy": "Never",
        "imagePullSecrets": ["mirror"],
        "env": [{"name": "NODE_NAME", "value": "fixed"}],
        "resources": {"limits": {"cpu": "1"}},
    }
    workload = objects(fields)[-1]
    main = pod_spec(workload)["containers"][0]
    assert (main["image"], main["imagePullPolicy"], main["resources"]["limits"]) == (
        "mirror.example/x:1",
        "Never",
        {"cpu": "1"},
    )
    assert [variable for variable in main["env"] if variable["name"] == "NODE_NAME"] == fields["env"]
    assert pod_spec(workload)["imagePullSecrets"] == [{"name": "mirror"}]
    assert objects({"enabled": False}) == []


@settings(max_examples=25)
@given(st.text(st.characters(exclude_categories=["Cs"])) | st.sampled_from(["{{ 1 }}", "a: b\n---\n", "yes", "'\"\\"]))
def test_a_users_text_stays_text(text):
    spec = {"env": [{"name": "NOTE", "value": text}], "args": [text], "annotations": {"note": text}}
    driver = manifests_of("NVIDIADriver", spec)[-1]
    container = containers(driver)["nvidia-driver-ctr"]
    assert env_of(container)["NOTE"] == container["args"][-1] == driver["metadata"]["annotations"]["note"] == text


def test_a_users_labels_cannot_replace_ours():
    labels = {"app": "x", marks.OPERAND: "x", "app.kubernetes.io/managed-by": "x", "team": "ml"}
    plain, labeled = (
        manifests_of("ClusterPolicy", only("gfd") | {"daemonsets": {"labels": extra}})[-1] for extra in ({}, labels)
    )
    assert labels_of(labeled) == labels_of(plain) | {"team": "ml"}


def test_systems_that_read_alike_get_daemonsets_of_their_own():
    systems = (System("os1", "2.3"), System("os", "12.3"), System("OS", "12_3"))
    objects = manifests_of("NVIDIADriver", systems=systems)
    assert len({name_of(obj) for obj in objects if obj["kind"] == "DaemonSet"}) == 3
