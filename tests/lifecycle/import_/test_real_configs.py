"""Compares the output of `import` and `render` with what NVIDIA's operator deployed for the same file."""

import json
import re
from functools import cache

import pytest

from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NVIDIA_DRIVER
from gpusteward.runtime.kube.objects import name_of
from gpusteward_render.operands.needs import needed_by
from tests.lifecycle.import_.real import ALL, FOR_OPENSHIFT, WITH_A_SUMMARY, expected, real_file, summary
from tests.support.charts import template
from tests.support.cli import gpusteward

# Every intended difference, as a pattern over `file daemonset container: what`, with its reason.
INTENDED = {
    r"selects adds \S+allocation.mode": "it keeps this stack off the nodes of the DRA stack",
    r"selects lacks \S+kernel-version": "it is an affinity, which a node that loses the label still meets",
    r"^(?!09|10|17)\S+ \S+mps-control-daemon: absent": "without a plugin configuration no node can share by MPS",
    r"os-check: added": "it keeps a driver of another system or kernel from starting",
    r"-manager(-daemonset)?: update OnDelete|mps-control-daemon: update OnDelete": "we replace these on idle nodes",
    r"sandbox-device-plugin-daemonset (\S+-validation: absent|devices-wait: added)": "one container does both waits",
    r"^(03|18)\S+ \S+ cc-manager-validation: absent": "outside mode kata no manager would end its wait",
    r"^06.* (image |has VALIDATOR_IMAGE=)nvcr.io/nvidia/gpu-operator:": "the old name never had that tag",
    r"^03.* image vgpu-manager$": "the file names no image, and the controller waits for one",
    r"adds DRIVER_CONFIG_DIGEST": "the summaries leave this variable out",
    r"driver-validation: env adds (HOST_ROOT|DRIVER_INSTALL_DIR)": "these are the program's defaults, spelled out",
    r"adds (USE_HOST_MOFED=false|NVIDIA_VISIBLE_DEVICES=void)": "likewise",
    r"cc-manager-validation: env adds DEFAULT_GPU_WORKLOAD|peermem-ctr: env adds GPU_DIRECT": "its neighbours do",
    r"config-manager\S*: env lacks \w+=$": "an empty variable is as good as none",
    r"toolkit-validation: mounts (lacks /run/nvidia=|adds /run/nvidia/validations=)": "the wait needs only that folder",
    r"vfio-pci-validation: mounts adds /run/nvidia/driver": "it shares its mounts with the next step",
    r"mounts lacks \S+\.sh=configMap": "our scripts are in the command",
    r"mounts has \S+=configMap:nvidia-\S+-(fallback|gpu-clients)|has DEFAULT_CONFIG_FILE": "ours have our names",
}
# Ours wait in containers of other names.
WAITS = {"toolkit-validation": "toolkit-wait", "vgpu-manager-validation": "vgpu-manager-wait"}


def imported(name, *flags):
    accepted = ["--accept-unsupported"] * (name in FOR_OPENSHIFT)
    result = gpusteward("import", "-f", real_file(name), *accepted, *flags)
    assert result.exit_code == 0, result.stderr
    return result


@cache
def rendered(name):
    result = gpusteward("render", "-f", "-", "-o", "json", "--kernel", "6.8.0-45-generic", stdin=imported(name).stdout)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["items"]


def differences(name):
    ours = {found["name"]: found for found in (summary(o) for o in rendered(name) if o["kind"] == "DaemonSet")}
    for theirs in expected(name)["daemonSets"]:
        subject = re.sub(r"-6\.8.*", "", theirs["name"])
        mine = ours.pop(subject, None)
        if mine is None:
            yield f"{name} {subject}: absent"
            continue
        for field in ("update", "runtimeClass", "hostPID", "hostNetwork", "tolerates"):
            yield from [f"{name} {subject}: {field} {mine[field]}"] * (mine[field] != theirs[field])
        yield from _of_maps(f"{name} {subject}: selects", theirs["nodeSelector"], mine["nodeSelector"])
        containers = {container["name"]: container for container in mine["containers"]}
        for container in theirs["containers"]:
            own = containers.pop(container["name"], None) or containers.pop(WAITS.get(container["name"]), None)
            where = f"{name} {subject} {container['name']}:"
            if own is None:
                yield f"{where} absent"
                continue
            yield from [f"{where} image {own['image']}"] * (own["image"] != container["image"])
            for part in ("env", "mounts"):
                yield from _of_maps(f"{where} {part}", container[part], own[part])
        yield from (f"{name} {subject} {extra}: added" for extra in containers)
    yield from (f"{name} {extra}: added" for extra in ours)


def _of_maps(where, theirs, ours):
    for key in theirs | ours:
        if key not in ours or key not in theirs:
            yield f"{where} {'lacks' if key in theirs else 'adds'} {key}={(theirs | ours)[key]}"
        elif ours[key] != theirs[key]:
            yield f"{where} has {key}={ours[key]}"


@pytest.mark.parametrize("name", WITH_A_SUMMARY)
def test_the_import_deploys_what_nvidias_operator_did(name):
    assert [line for line in differences(name) if not any(re.search(pattern, line) for pattern in INTENDED)] == []


def test_every_intended_difference_occurs():
    lines = [line for name in WITH_A_SUMMARY for line in differences(name)]
    assert [pattern for pattern in INTENDED if not any(re.search(pattern, line) for line in lines)] == []


@pytest.mark.parametrize("name", ALL)
def test_whatever_a_pod_needs_is_rendered_or_named(name):
    report = imported(name).stderr
    assert [needed for needed in needed_by(rendered(name)) if f"the {needed} is not carried over" not in report] == []


@pytest.mark.parametrize("name", FOR_OPENSHIFT)
def test_openshift_is_refused(name):
    result = gpusteward("import", "-f", real_file(name))
    assert (result.exit_code, result.stdout, "OpenShift" in result.stderr) == (2, "", True)


@pytest.mark.parametrize("name", ["07-aks-rdma", "14-rke2-helmchart"])
def test_a_plain_file_gets_no_report(name):
    assert imported(name).stderr == imported(name, "--to", "values").stderr == ""


@pytest.mark.slow
def test_the_chart_renders_the_values_of_each_and_the_controller_accepts_the_resources(cluster, steward):
    kinds = (CLUSTER_POLICY, NVIDIA_DRIVER)
    for name in ALL:
        objects = template(json.loads(imported(name, "--to", "values", "-o", "json").stdout))
        wanted = {(obj["kind"], name_of(obj)): obj for obj in objects if obj["kind"] in [kind.name for kind in kinds]}
        # As `helm upgrade` would, at a fraction of its cost.
        for obj in wanted.values():
            cluster.client.apply(obj, manager="helm")
        for obj in (obj for kind in kinds for obj in cluster.all(kind)):
            if (obj["kind"], name_of(obj)) not in wanted:
                cluster.delete(obj)
        steward.reconcile("operands")
        stored = {r["kind"]: r for kind in kinds for r in cluster.all(kind)}
        for resource in json.loads(imported(name, "-o", "json").stdout)["items"]:
            found = stored[resource["kind"]]
            ready = next(c for c in found["status"]["conditions"] if c["type"] == "Ready")
            assert (found["spec"], ready["status"]) == (resource["spec"], "True"), (name, name_of(found), ready)
