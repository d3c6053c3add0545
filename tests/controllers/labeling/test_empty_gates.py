"""NVIDIA's driver manager writes "" for the gates that a node lacks. Such a gate must count as absent everywhere."""

import pytest

from gpusteward.controllers.labeling.migration import has_gates
from gpusteward.controllers.labeling.runtimes import RuntimeLabeler
from gpusteward.controllers.operands.node_groups import NodeGroups
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.objects import annotations_of, labels_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.operands import marks
from gpusteward_sandbox.fleet import gpu_node
from tests.controllers.driver_upgrade.site import gpu_pod
from tests.controllers.labeling.test_decisions import NOW, POLICY, after
from tests.support.objects import pod, resource

JOB = gpu_pod("train", "gpu")
DRA = resource("GPUCluster", "dra")
VMS = resource("ClusterPolicy", "policy", {"sandboxWorkloads": {"enabled": True}})
OTHER_PLUGIN = pod(
    "nvidia-device-plugin-x",
    "gpu",
    "kube-system",
    containers=[{"name": "main", "image": "example.invalid/nvidia/k8s-device-plugin:1"}],
)


def labeled(node, labels):
    return merged(node, {"metadata": {"labels": labels}})


def emptied(node):
    # NVIDIA's rules count an empty gate of the MIG manager, which the driver manager never writes.
    return labeled(node, dict.fromkeys(keys.DEPLOY_LABELS - {keys.MIG_MANAGER} - labels_of(node).keys(), ""))


def outcome(node):
    return {key: value for key, value in labels_of(node).items() if value}, annotations_of(node)


SERVED = after(gpu_node("gpu"), POLICY)
CASES = {
    "a job on the device plugin's stack": (SERVED, POLICY, JOB),
    "a job on the DRA stack": (after(gpu_node("gpu"), DRA), DRA, JOB),
    "a job on a node that opts out": (labeled(SERVED, {keys.OPT_OUT: "false"}), POLICY, JOB),
    "a job on a node that is to run VMs": (labeled(SERVED, {keys.WORKLOAD: "vm-vgpu"}), VMS, JOB),
    "a new node on CRI-O": (gpu_node("gpu", runtime="cri-o://1.33.0"), POLICY),
    "another stack's node": (gpu_node("gpu", {keys.MODE: keys.DEVICE_PLUGIN}), POLICY, OTHER_PLUGIN),
}


@pytest.mark.parametrize("case", CASES)
def test_labeling_decides_as_if_they_were_absent(case):
    node, *others = CASES[case]
    assert outcome(after(emptied(node), *others)) == outcome(after(node, *others))


def test_a_migration_finds_no_gates_on_such_a_node():
    assert not has_gates(labels_of(emptied(gpu_node("gpu"))))


def test_the_operands_deploy_nothing_for_them():
    node = labeled(SERVED, dict.fromkeys(keys.DEPLOY_LABELS))
    fleet = NodeGroups.read(Snapshot.of_objects([emptied(node)]))
    assert (fleet.vgpu_systems, fleet.systems_needing_driver("")) == (set(), set())


@pytest.mark.parametrize(("gate", "expected"), [("true", ["crio"]), ("", [])])
def test_only_a_node_with_a_toolkit_is_labeled_with_its_runtime(gate, expected):
    node = gpu_node("other", {keys.deploy("container-toolkit"): gate}, "cri-o://1.33.0")
    patches = RuntimeLabeler()(Snapshot.of_objects([POLICY, SERVED, node]), "", NOW).actions
    assert [patch.changes["metadata"]["labels"][marks.RUNTIME] for patch in patches] == expected
