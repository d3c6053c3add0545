"""A MIG manager that leaves the gates paused. The sandbox plays it as NVIDIA's source has it."""

from datetime import timedelta

import pytest

from gpusteward.controllers.operands.reconcilers import reconcilers
from gpusteward.disruption.ledger import empty_ledger
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.preview import preview
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.objects import annotations_of, condition_of, dig, format_time, labels_of, uid_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_render.operands import marks
from gpusteward_sandbox.node_software import FAIL, MIG_LAYOUT
from gpusteward_sandbox.podstatus import Fate, status_for
from tests.controllers.driver_upgrade.site import gpu_pod
from tests.controllers.operands.builders import PLUGIN, condition, only, placed_pods
from tests.controllers.operands.test_status import NOW, a_node, decide
from tests.disruption.rollout.scene import Scene, maintenance
from tests.support.objects import NS, pod, resource

PAUSE, GATE = "paused-for-mig-change", keys.deploy("device-plugin")
RESTARTED = "gpusteward.dev/mig-manager-restarted"
RESTART = ["patch Node", "delete Pod", "announce Node"]


def mig_node(labels=None, restarted=None):
    stuck = {keys.MIG_MANAGER: "true", keys.MIG_CONFIG: "small", keys.MIG_STATE: "success", GATE: PAUSE}
    return merged(a_node(stuck), {"metadata": {"labels": labels or {}, "annotations": {RESTARTED: restarted}}})


def manager(age=3600, ready=True, operand=marks.MIG_MANAGER, **metadata):
    made = pod("manager", mig_node()["metadata"]["name"], NS, {marks.OPERAND: operand} if operand else {})
    status = status_for(made, Fate(ready=ready), format_time(NOW - timedelta(seconds=age)))
    return merged(made, {"metadata": {"uid": "pod-1", **metadata}, "status": status})


JOB = gpu_pod("train", mig_node()["metadata"]["name"])
PAUSED_LEDGER = merged(empty_ledger(NS), {"data": {"pause.all": "{}"}})
CASES = {
    "it had nothing to do": (mig_node(), manager(), RESTART),
    "it has failed": (mig_node({keys.MIG_STATE: "failed"}), manager(), RESTART),
    "it has failed under a job": (mig_node({keys.MIG_STATE: "failed"}), manager(), JOB, []),
    "it has failed, and all is paused": (mig_node({keys.MIG_STATE: "failed"}), manager(), PAUSED_LEDGER, []),
    "it had nothing to do under a job": (mig_node(), manager(), JOB, RESTART),
    "in mid-change": (mig_node({keys.MIG_STATE: "pending"}), manager(), []),
    "it reboots the node": (mig_node({keys.MIG_STATE: "rebooting"}), manager(), []),
    "it has said nothing": (mig_node({keys.MIG_STATE: None}), manager(), []),
    "the gates are open": (mig_node({GATE: "true"}), manager(), []),
    "the driver manager is at work": (mig_node({GATE: f"{PAUSE}_paused-for-driver-upgrade"}), manager(), []),
    "a reset is at work": (mig_node({keys.deploy("dcgm"): "paused-for-gpu-reset"}), manager(), []),
    "the pod has just started": (mig_node(), manager(age=59), []),
    "the pod is not ready": (mig_node(), manager(ready=False), []),
    "the pod is going": (mig_node(), manager(deletionTimestamp=format_time(NOW)), []),
    "the pod is NVIDIA's own": (mig_node(), manager(operand=None), []),
    "we died before the deletion": (mig_node(restarted="small pod-1"), manager(), ["require Node", *RESTART[1:]]),
    "a restart has not helped": (mig_node(restarted="small pod-0"), manager(), []),
    "that was for another layout": (mig_node(restarted="large pod-0"), manager(), RESTART),
    "a restart has helped": (mig_node({GATE: "true"}, "small pod-0"), manager(), ["patch Node"]),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_restarted_once_and_only_when_it_has_finished(case):
    *objects, expected = CASES[case]
    view = Snapshot.of_objects([resource("ClusterPolicy", "policy", uid="1", generation=1), *objects])
    actions = preview(reconcilers(Settings()), view, NOW).actions
    assert [f"{a.verb} {a.target['kind']}" for a in actions if a.target["kind"] in ("Node", "Pod")] == expected


@pytest.mark.parametrize(
    ("labels", "state", "reason"),
    [
        ({}, "notReady", "MIGManagerStuck"),
        ({keys.MIG_STATE: "pending"}, "notReady", "MIGChanging"),
        ({GATE: "true"}, "ready", "NoGPUNodes"),
    ],
)
def test_the_policy_is_not_rolled_out_meanwhile_and_blocks_no_install(labels, state, reason):
    status, _ = decide("ClusterPolicy", only(), mig_node(labels))
    assert (status["status"]["state"], condition_of(status, "RolledOut")["reason"]) == (state, reason)
    assert condition_of(status, "Ready")["status"] == "True"


@pytest.mark.slow
def test_going_back_to_the_old_layout_after_a_failure_ends_with_gpus(cluster, steward):
    def serving(app):
        found = placed_pods(cluster, f"app={app}")
        return {uid_of(pod) for pod in found if dig(condition_of(pod, "Ready"), "status") == "True"}

    scene = Scene(steward, "labeling", "operands", "maintenance")
    scene.add_nodes("a", **{keys.MIG_CAPABLE: "true"})
    cluster.create(resource("ClusterPolicy", "policy", only("devicePlugin", "migManager")))
    scene.until(lambda: serving(PLUGIN) and serving("nvidia-mig-manager"))
    scene.reach(cluster.create(maintenance("first", migConfig="all-1g.10gb")), "Complete")
    first = serving("nvidia-mig-manager")

    cluster.patch(scene.node("a"), {"metadata": {"annotations": {MIG_LAYOUT + "all-7g.80gb": FAIL}}})
    work = cluster.create(maintenance(migConfig="all-7g.80gb"))
    scene.until(lambda: condition(cluster, "ClusterPolicy", "policy", "RolledOut")["reason"] == "MIGManagerStuck")
    scene.skip(60)
    scene.reach(work, "Failed", "the MIG manager has failed")
    assert labels_of(scene.node("a"))[GATE] == "true"
    second = serving("nvidia-mig-manager")

    cluster.kubelet.scripts.append(lambda pod: Fate(ready=False) if labels_of(pod).get("app") == PLUGIN else None)
    cluster.kubelet.revisit()
    scene.until(lambda: placed_pods(cluster, f"app={PLUGIN}") and not serving(PLUGIN))
    scene.edit(work, migConfig="all-1g.10gb")
    scene.reach(work, "UnderWay", "waiting for device-plugin")
    cluster.kubelet.scripts.pop()
    cluster.kubelet.revisit()
    scene.reach(work, "Complete")
    scene.until(lambda: condition(cluster, "ClusterPolicy", "policy", "RolledOut")["status"] == "True")
    assert (len(serving(PLUGIN)), scene.cordoned()) == (1, [])
    assert first != second == serving("nvidia-mig-manager")
    assert RESTARTED not in annotations_of(scene.node("a"))
