"""Drains against the real API server, scheduler, and Deployment and disruption controllers."""

import json
from datetime import UTC, datetime

import pytest

from gpusteward.controllers.held_nodes.conditions import TYPES
from gpusteward.disruption.drain import Drain
from gpusteward.fleet.pods import DO_NOT_DISRUPT
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import EVENT, POD, POD_DISRUPTION_BUDGET, Ref
from gpusteward.runtime.kube.objects import dig, is_deleting, name_of, uid_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.api.drain import DrainPolicy
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import controlled, gpu_pod
from tests.disruption.rollout.scene import VERIFY, Scene, maintenance
from tests.support.objects import pod

NOTEBOOK = pod("notebook", "a", volumes=[{"name": "home", "emptyDir": {}}])


@pytest.fixture
def scene(steward):
    made = Scene(steward)
    made.add_nodes("a")
    return made


def running(scene, *pods):
    scene.cluster.create(*pods)
    wait_for(lambda: all(dig(found, "status", "phase") == "Running" for found in scene.cluster.all(POD, "default")))


def live_pods(scene):
    return [name_of(found) for found in scene.cluster.all(POD, "default") if not is_deleting(found)]


def add_budget(scene, pods, **spec):
    metadata, spec = {"name": "db", "namespace": "default"}, spec | {"selector": {"matchLabels": {"app": "db"}}}
    scene.cluster.create({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec})
    wait_for(lambda: dig(scene.cluster.get(POD_DISRUPTION_BUDGET, "db", "default"), "status", "expectedPods") == pods)


def database(name):
    return controlled(pod(name, "a", labels={"app": "db"}))


def conditions(scene):
    found = scene.node("a")["status"]["conditions"]
    return [each["type"] for type in TYPES for each in found if (each["type"], each["status"]) == (type, "True")]


def test_a_deployment_that_tolerates_every_taint_is_evicted_once(scene):
    template = {"metadata": {"labels": {"app": "x"}}, "spec": pod("x", tolerations=[{"operator": "Exists"}])["spec"]}
    spec = {"selector": {"matchLabels": {"app": "x"}}, "template": template}
    metadata = {"name": "everywhere", "namespace": "default"}
    scene.cluster.create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
    (first,) = wait_for(lambda: [name_of(p) for p in scene.cluster.all(POD, "default") if dig(p, "spec", "nodeName")])

    work = scene.cluster.create(maintenance(hold=True))
    scene.until(lambda: first not in live_pods(scene))
    wait_for(
        lambda: [p for p in scene.cluster.all(POD, "default") if name_of(p) != first and p["spec"].get("nodeName")]
    )
    scene.reach(work, "UnderWay", "held for manual work")

    assert scene.evicted == [first]


def test_a_budget_of_zero_costs_no_training_pod(scene):
    running(scene, database("db-0"), gpu_pod("train", "a"))
    add_budget(scene, 1, minAvailable=1)

    work = scene.cluster.create(maintenance(reboot=True))
    scene.settle()

    assert (live_pods(scene), scene.cordoned()) == (["db-0", "train"], [])
    assert "pod default/db-0 (PodDisruptionBudget db allows no disruption)" in scene.waits(work)["a"]


def test_a_budget_that_cannot_spare_all_its_pods_costs_no_training_pod(scene):
    running(scene, database("db-0"), database("db-1"), gpu_pod("train", "a"))
    add_budget(scene, 2, minAvailable=1)

    work = scene.cluster.create(maintenance(reboot=True))
    scene.reach(work, "UnderWay", "PodDisruptionBudget db allows no disruption")
    scene.settle()

    assert (len(scene.evicted), live_pods(scene)[1:]) == (1, ["train"])


@pytest.mark.parametrize(
    "spec",
    [{"minAvailable": 1}, {"minAvailable": 2}, {"minAvailable": 2, "unhealthyPodEvictionPolicy": "AlwaysAllow"}],
    ids=str,
)
def test_the_verdict_on_an_unready_pod_is_that_of_the_api_server(scene, spec):
    scene.cluster.kubelet.scripts.append(lambda found: Fate(ready=False) if name_of(found) == "unready" else None)
    running(scene, database("ready"), database("unready"))
    add_budget(scene, 2, **spec)
    view = Snapshot.of_cluster(scene.cluster.client)
    blockers = Drain(DrainPolicy()).verdict(view, scene.settings, "a", datetime.now(UTC)).blockers

    for found in reversed(scene.cluster.all(POD, "default")):
        try:
            scene.cluster.client.evict(Ref.of(found), uid_of(found))
            code = 201
        except ApiError as error:
            code = error.code
        assert code == (429 if f"default/{name_of(found)}" in blockers else 201), name_of(found)


@pytest.mark.parametrize(
    "kept",
    [NOTEBOOK, merged(gpu_pod("train", "a"), {"metadata": {"annotations": {DO_NOT_DISRUPT: "true"}}})],
    ids=name_of,
)
def test_a_maintenance_evicts_no_pod_that_would_be_lost_or_asks_to_stay(scene, kept):
    running(scene, kept)
    work = scene.cluster.create(maintenance(reboot=True))
    scene.settle()
    assert (live_pods(scene), list(scene.waits(work))) == ([name_of(kept)], ["a"])


def test_the_previews_name_what_blocks_and_what_is_lost(scene, tmp_path):
    def previews(**drain):
        (old := tmp_path / "old.yaml").write_text(dump_yaml(maintenance("other", nodeSelector={"no": "node"})))
        (new := tmp_path / "new.yaml").write_text(dump_yaml(maintenance(reboot=True, drain=drain)))
        (planned,) = json.loads(scene.cli("rollout", "plan", "-f", new, "-o", "json"))["rollouts"]
        return planned, json.loads(scene.cli("diff", old, new, "--cluster", "-o", "json"))

    running(scene, NOTEBOOK)
    blocker = "pod default/notebook (it has no controller, and drain.force is off; it has an emptyDir, and drain.delete"
    planned, report = previews()
    assert (planned["waves"], report["nodes"]) == ([], [])
    assert blocker in planned["blocked"][0]["why"]
    assert any(blocker in risk["message"] for risk in report["risks"])

    planned, report = previews(force=True, deleteEmptyDir=True)
    loss = "default/notebook: nothing recreates it, and the data in its emptyDir is lost"
    assert planned["waves"][0]["losses"] == report["nodes"][0]["losses"] == [loss]


def test_a_pod_that_reaches_a_drained_node_is_drained_again(scene):
    work = scene.cluster.create(maintenance(hold=True))
    scene.reach(work, "UnderWay", "held for manual work")

    running(scene, gpu_pod("late", "a"))
    scene.settle()

    assert live_pods(scene) == []


def test_the_conditions_follow_the_work_and_each_pod_gets_its_notice(scene):
    running(scene, gpu_pod("train", "a"))
    others = scene.node("a")["status"]["conditions"]
    work = scene.cluster.create(maintenance(hold=True, verify=VERIFY, drain={"noticeSeconds": 600}))
    scene.reach(work, "UnderWay", "the eviction of pod default/train is announced")
    scene.settle()
    (notice,) = scene.cluster.client.items(EVENT, "default", fields="reason=EvictionPlanned")
    assert (notice["involvedObject"]["name"], live_pods(scene)) == ("train", ["train"])
    assert notice["message"].startswith("This pod will be evicted at 20")
    assert conditions(scene) == ["MaintenancePlanned", "DrainInProgress"]

    scene.skip(602)
    scene.reach(work, "UnderWay", "held for manual work")
    scene.settle()
    assert conditions(scene) == ["MaintenanceInProgress", "Drained"]

    scene.cli("maintenance", "finish", "work")
    scene.reach(work, "Complete")
    scene.settle()
    assert scene.node("a")["status"]["conditions"] == others


def test_another_controllers_condition_is_left_alone(scene):
    theirs = {"type": "Drained", "status": "True", "reason": "Theirs"}
    changes = {"status": {"conditions": [theirs]}}
    scene.cluster.client.patch(Ref.of(scene.node("a")), changes, subresource="status", is_strategic=True)
    before = scene.node("a")["status"]["conditions"]

    scene.reach(scene.cluster.create(maintenance(verify=VERIFY)), "Complete")
    scene.settle()

    assert scene.node("a")["status"]["conditions"] == before
