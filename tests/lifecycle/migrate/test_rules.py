"""The rules of a migration, in memory."""

from types import SimpleNamespace

import pytest

from gpusteward.controllers.labeling.migration import with_nvidias_annotation, with_served_by
from gpusteward.controllers.labeling.policy import read_policy
from gpusteward.fleet.active_policy import why_nvidia_operator_is_active
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.nvidia_daemonsets import OFF_OUR_NODES
from gpusteward.fleet.readiness import Operands, unready_operands_by_node
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.lifecycle.helm.installers import ByHelm
from gpusteward.lifecycle.migrate.discovery_values import values_of
from gpusteward.lifecycle.migrate.nodes import restore_annotation
from gpusteward.lifecycle.migrate.renaming import name_under
from gpusteward.reports.doctor.fleet import other_stack
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.operands import marks
from gpusteward_render.operands.placement import only_on
from gpusteward_sandbox.fleet import gpu_node
from tests.lifecycle.migrate.nvidia import GPU_TOLERATION
from tests.lifecycle.migrate.operator import HOME, workload
from tests.support.objects import NS, pod, resource

GATE = {keys.deploy("container-toolkit"): "true"}
OPERATOR = pod("operator", namespace=HOME, labels={"app": "gpu-operator"})
ON = {keys.AUTO_UPGRADE: "true"}


def theirs(kind="ClusterPolicy", spec=None, **metadata):
    version = "v1" if kind == "ClusterPolicy" else "v1alpha1"
    return {"apiVersion": f"nvidia.com/{version}", "kind": kind, "metadata": {"name": "x"} | metadata, "spec": spec}


def served(server, name="n", labels=None):
    return gpu_node(name, GATE | {marks.SERVED_BY: server} | (labels or {}))


TAKEN_OVER = theirs(annotations={keys.TAKEN_OVER: "true"})


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([theirs()], "`gpusteward migrate` takes over"),
        ([theirs("GPUCluster")], "needs a maintenance window"),
        ([TAKEN_OVER, theirs("GPUCluster")], "GPUCluster x"),
        ([TAKEN_OVER, OPERATOR], "was started again"),
        ([TAKEN_OVER, OPERATOR | {"status": {"phase": "Failed"}}], None),
        ([TAKEN_OVER], None),
        ([OPERATOR], None),
    ],
)
def test_who_is_in_charge(objects, words):
    why = why_nvidia_operator_is_active(Snapshot.of_objects(objects))
    assert (words in why and "delet" not in why) if words else why is None


@pytest.mark.parametrize(
    ("objects", "is_installed", "state", "words"),
    [
        ([theirs()], False, "problem", "gpusteward import --to values"),
        ([theirs()], True, "problem", "gpusteward migrate --dry-run"),
        ([theirs("GPUCluster")], True, "problem", "clusterPolicy.enabled=false"),
        ([TAKEN_OVER, OPERATOR, served("nvidia")], True, "problem", "gpusteward migrate"),
        ([TAKEN_OVER, served("nvidia"), served("gpusteward", "m")], True, "notice", "yet to move n;"),
        ([TAKEN_OVER, served("gpusteward")], True, "notice", "migrate --finish"),
    ],
)
def test_doctor_names_the_next_step(objects, is_installed, state, words):
    patient = SimpleNamespace(
        view=Snapshot.of_objects(objects), has_a_stack=True, installer=ByHelm(), controller=is_installed
    )
    (result,) = other_stack(patient)
    assert result.state == state and words in (result.command or result.message)


@pytest.mark.parametrize(
    ("server", "their_pod", "lacking"),
    [
        ("nvidia", "True", []),
        ("nvidia", "False", ["toolkit"]),
        ("nvidia", None, ["toolkit"]),
        ("nobody", "True", ["toolkit"]),
        ("gpusteward", None, ["toolkit"]),
    ],
)
def test_a_node_is_judged_by_the_pods_that_serve_it(server, their_pod, lacking):
    ours = workload("DaemonSet", "ours", {marks.OPERAND: marks.TOOLKIT}, {"nodeSelector": GATE})
    owner = {"kind": "DaemonSet", "name": "theirs", "controller": True}
    ready = {"conditions": [{"type": "Ready", "status": their_pod}]}
    running = merged(pod("p", "n", HOME), {"metadata": {"ownerReferences": [owner]}, "status": ready})
    node = Node.of(served(server))
    view = Snapshot.of_objects(
        [
            merged(ours, {"metadata": {"namespace": NS}}),
            only_on(workload("DaemonSet", "theirs", {"app": "theirs"}, {"nodeSelector": GATE}), OFF_OUR_NODES),
            *[running] * bool(their_pod),
        ]
    )
    assert Operands(view, NS).lacking(node) == unready_operands_by_node(view, NS, [node]).get("n", []) == lacking


@pytest.mark.parametrize(
    ("server", "before", "wanted", "after"),
    [
        ("nvidia", ON, {}, ON),
        ("nobody", ON, {}, ON),
        ("gpusteward", ON, {}, {}),
        ("nvidia", {}, ON, ON),
        ("nvidia", {}, {}, {}),
    ],
)
def test_the_upgrade_annotation_stays_until_the_node_moves(server, before, wanted, after):
    node = Node.of(merged(served(server), {"metadata": {"annotations": before}}))
    assert with_nvidias_annotation(node, wanted) == after


@pytest.mark.parametrize(
    ("policy", "pool", "names"),
    [
        ({"driver": {"upgradePolicy": {"autoUpgrade": True}}}, {}, ["n"]),
        ({"driver": {"upgradePolicy": {"autoUpgrade": True}}, "sandboxWorkloads": {"enabled": True}}, {}, []),
        ({"driver": {"enabled": False, "upgradePolicy": {"autoUpgrade": True}}}, {}, []),
        ({}, {}, []),
        ({"driver": {"useNvidiaDriverCRD": True}}, {}, ["n"]),
        ({"driver": {"useNvidiaDriverCRD": True}}, {"upgradePolicy": {"autoUpgrade": False}}, []),
    ],
)
def test_the_upgrade_annotation_is_restored_only_where_their_operator_had_set_it(policy, pool, names):
    view = Snapshot.of_objects([served("nvidia", "n", {keys.OWNER: "x"}), served("gpusteward", "m", {keys.OWNER: "x"})])
    patches = restore_annotation(view, [theirs("NVIDIADriver", pool), theirs(spec=policy)])
    assert [name_of(patch.target) for patch in patches] == names


@pytest.mark.parametrize(("is_precompiled", "suffix"), [(False, "67cc6dbb79"), (True, "59b779bcc5")])
def test_a_drivers_daemonset_gets_the_name_that_their_operator_gives(is_precompiled, suffix):
    """The hashes are those of NVIDIA's operator v26.7.0."""
    driver = theirs("NVIDIADriver", {"usePrecompiled": is_precompiled}, uid="bfac7359-6033-45ce-88d6-53db0078526e")
    kernel = {"nodeSelector": {"feature.node.kubernetes.io/kernel-version.full": "5.15.0-70-generic"}}
    old = workload("DaemonSet", "nvidia-gpu-driver-ubuntu20.04-4567", {}, kernel)
    assert name_under(driver, old) == f"nvidia-gpu-driver-ubuntu20.04-{suffix}"


def test_the_values_of_discovery_are_what_runs_and_what_was_given():
    container = {"name": "w", "image": "mirror.example:5000/nfd:v0.19.0@sha256:ab", "resources": {"limits": {"cpu": 1}}}
    spec = {"containers": [container], "tolerations": [GPU_TOLERATION], "priorityClassName": "high"}
    config = {"metadata": {"name": "c"}, "data": {"nfd-worker.conf": "sources: {pci: {}}", "nfd-master.conf": "null"}}
    given = {"fullnameOverride": "old", "featureGates": {"X": True}}
    assert values_of([workload("DaemonSet", "w", {"role": "worker"}, spec), config], given) == {
        "featureGates": {"X": True},
        "priorityClassName": "high",
        "image": {"repository": "mirror.example:5000/nfd"},
        "worker": {
            "enable": True,
            "tolerations": [GPU_TOLERATION],
            "resources": {"limits": {"cpu": 1}},
            "config": {"sources": {"pci": {}}},
        },
    }


@pytest.mark.parametrize("is_over", [False, True])
def test_a_stale_policy_brings_back_no_label_that_the_end_of_a_migration_has_removed(is_over):
    finished = resource("ClusterPolicy", "p")
    migrating = merged(finished, {"metadata": {"annotations": {keys.MIGRATING: "true"}}})
    node = Node.of(gpu_node("n", {keys.PRESENT: "true", keys.deploy("driver"): "true"}))
    cached = read_policy(Snapshot.of_objects([migrating]), "")
    labels = with_served_by(Snapshot.of_objects([finished if is_over else migrating]), node, dict(node.labels), cached)
    assert labels.get(marks.SERVED_BY) == (None if is_over else marks.OURS)
