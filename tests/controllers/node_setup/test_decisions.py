"""The rules that turn on time or on rare states, stepped through without a cluster."""

import json

import pytest

from gpusteward.controllers.node_setup.reconcilers import reconcilers
from gpusteward.controllers.node_setup.taints import decide_taints
from gpusteward.disruption.ledger import NAME
from gpusteward.fleet.history.journal import journal_of
from gpusteward.fleet.holds import MAINTENANCE, Hold
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.objects import condition_of, dig, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.kinds.nodesetup import NodeSetupSpec, NodeSetupStatus
from gpusteward_render.node_jobs import NodeJob
from gpusteward_render.setup_jobs import setup_job
from gpusteward_sandbox.fleet import node
from tests.controllers.driver_upgrade.site import controlled
from tests.controllers.node_setup.builders import UNDO, node_setup, package, summary, tainted
from tests.diagnosis.builders import at, placed, stamp, waiting
from tests.disruption.stored import hold_on
from tests.support.cli import gpusteward
from tests.support.memory import Memory, Workers
from tests.support.objects import NS, pod

RECORD = "gpusteward.dev/setup.base"
DELETED = {"metadata": {"deletionTimestamp": stamp(0)}}
RETRIED = {"metadata": {"annotations": {"gpusteward.dev/retry": "1"}}}


class Story(Memory):
    def __init__(self, *objects):
        super().__init__(*objects)
        self._workers = Workers(self, reconcilers(Settings()))

    def settle(self, seconds=0):
        assert any(not self._workers.step(self.view, at(seconds)) for _ in range(40)), "it never settles"
        NodeSetupStatus.from_input(self.setup["status"])
        return summary(self.setup)

    def end(self, job, condition):
        self.put(job, {"status": {"conditions": [{"type": condition, "status": "True", "message": "as told"}]}})

    def finish(self, *conditions):
        """Ends the next Jobs in turn."""
        for condition in conditions:
            self.settle()
            self.end(self.jobs[-1], condition)
        return self.settle()

    @property
    def setup(self):
        return self.objects["NodeSetup", "base"]

    @property
    def jobs(self):
        return [obj for obj in self.objects.values() if obj["kind"] == "Job"]

    def node(self, name="n1"):
        return self.objects["Node", name]


@pytest.mark.parametrize(("limit", "jobs"), [(0, 0), (1, 1), (3, 3), ("1%", 1), ("25%", 3), ("100%", 10)])
def test_max_unavailable(limit, jobs):
    story = Story(node_setup(maxUnavailable=limit), *(node(f"n{i}") for i in range(10)))
    assert story.settle() == ("RollingOut" if jobs else "Paused")
    assert len(story.jobs) == jobs


def test_nodes_that_cannot_be_taken_are_passed_over_and_named():
    down = merged(node("n1"), {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})
    busy = merged(
        node("n2"), {"metadata": {"annotations": {MAINTENANCE: Hold(format=2, holder="GPURecoveryPlan/x").stored()}}}
    )
    story = Story(node_setup(), down, busy, node("n3"))
    story.settle()
    story.end(*story.jobs, "Complete")
    assert story.settle() == "RollingOut"
    assert [entry["message"] for entry in story.setup["status"]["nodes"]] == [
        "package a 1: the node is not Ready",
        "package a 1: the node is held by GPURecoveryPlan/x",
    ]


def test_a_drain_that_times_out_uncordons_the_node_and_runs_nothing():
    story = Story(node_setup(package(drain=True, timeoutSeconds=60)), node("n1"), controlled(pod("work", "n1")))
    story.settle(0)
    assert story.settle(59) == "RollingOut"
    assert story.evictions
    assert story.settle(60) == "PackageFailed"
    assert "the drain timed out, waiting for pod default/work" in summary(story.setup, "message")
    assert (story.jobs, story.node()["spec"], hold_on(story.node())) == ([], {}, None)


def test_a_package_without_drain_neither_cordons_nor_evicts():
    story = Story(node_setup(), node("n1"), pod("work", "n1"))
    story.settle()
    assert (len(story.jobs), story.node()["spec"], story.evictions) == (1, {}, 0)


def test_a_stuck_pod_is_explained_and_still_is_when_its_job_runs_out_of_time():
    story = Story(node_setup(), node("n1"))
    story.settle()
    (job,) = story.jobs
    labels = job["metadata"]["labels"] | {"batch.kubernetes.io/job-name": name_of(job)}
    story.put(placed("p", waiting("ImagePullBackOff"), phase="Pending", namespace=NS, labels=labels))
    assert story.settle(60) == "PackageStuck"
    del story.objects["Pod", "p"]
    story.end(job, "Failed")
    assert story.settle(3600) == "PackageFailed"
    assert "it was stuck: pod p on gpu-1 (1 of 1 pods not Ready)" in summary(story.setup, "message")


def test_after_a_failure_elsewhere_a_running_job_ends_and_no_other_starts():
    story = Story(node_setup(package("a"), package("b"), maxUnavailable=2), node("n1"), node("n2"), node("n3"))
    story.settle()
    first, second = story.jobs
    story.end(first, "Complete")
    story.end(second, "Failed")
    assert story.settle() == "PackageFailed"
    assert len(story.jobs) == 2
    assert json.loads(story.node()["metadata"]["annotations"][RECORD])["packages"] == {"a": "1"}
    assert hold_on(story.node()) is None


def test_going_back_after_a_failed_upgrade_runs_the_old_version_again_before_the_node_returns():
    story = Story(node_setup(package(drain=True)), node("n1"))
    for version, ending, outcome in (
        ("1", "Complete", "Complete"),
        ("2", "Failed", "PackageFailed"),
        ("1", "Complete", "Complete"),
    ):
        story.put(story.setup, {"spec": {"packages": [package(version=version, drain=True)]}})
        assert story.settle() == "RollingOut"
        assert story.node()["spec"] == {"unschedulable": True}
        story.end(story.jobs[-1], ending)
        assert story.settle() == outcome
    assert (len(story.jobs), story.node()["spec"]) == (3, {})


def test_a_running_job_is_recorded_as_the_version_that_it_ran():
    story = Story(node_setup(runtimeRequired=True), tainted("n1"))
    story.settle()
    story.put(story.setup, {"spec": {"packages": [package(version="2")]}})
    story.settle()
    story.end(*story.jobs, "Complete")
    assert story.settle() == "RollingOut"
    assert len(story.jobs) == 2
    assert story.node()["spec"]["taints"]


@pytest.mark.parametrize("uninstall", [None, UNDO])
def test_deletion_leaves_a_half_changed_node_cordoned_with_the_reason(uninstall):
    story = Story(node_setup(package("a", uninstall=uninstall), package("b", drain=True)), node("n1"))
    story.finish("Complete", "Failed")
    story.put(story.setup, DELETED)
    assert story.finish(*["Complete"] * bool(uninstall)) == "Removed"
    assert story.node()["spec"] == {"unschedulable": True}
    assert list(story.node()["metadata"]["annotations"]) == ["gpusteward.dev/journal", "gpusteward.dev/isolated"]
    assert "package b" in story.node()["metadata"]["annotations"]["gpusteward.dev/isolated"]


def test_a_node_returns_once_its_failed_uninstall_step_has_succeeded():
    story = Story(node_setup(package(drain=True, uninstall=UNDO)), node("n1"))
    story.finish("Complete")
    story.put(story.setup, DELETED)
    assert story.finish("Failed") == "PackageFailed"
    assert story.node()["spec"] == {"unschedulable": True}
    story.put(story.setup, RETRIED)
    assert story.finish("Complete") == "Removed"
    assert (story.node()["spec"], list(story.node()["metadata"]["annotations"])) == ({}, ["gpusteward.dev/journal"])
    assert [entry.outcome for entry in journal_of(Node.of(story.node()))] == ["succeeded", "failed", "succeeded"]


def test_a_half_changed_node_that_is_deselected_during_a_retry_stays_cordoned():
    story = Story(node_setup(package(drain=True), nodeSelector={"pool": "gpu"}), node("n1", {"pool": "gpu"}))
    story.finish("Failed")
    story.put(controlled(pod("work", "n1")))
    story.put(story.setup, RETRIED)
    assert story.settle() == "RollingOut"
    story.put(story.node(), {"metadata": {"labels": {"pool": None}}})
    assert story.settle() == "Complete"
    assert (story.node()["spec"], hold_on(story.node())) == ({"unschedulable": True}, None)


def test_a_job_whose_node_went_down_is_stuck_until_the_node_is_back():
    story = Story(node_setup(), node("n1"))
    story.settle()
    story.put(*story.jobs, {"status": {"active": 1}})
    story.put(story.node(), {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})
    assert story.settle(86400) == "PackageStuck"
    assert summary(story.setup, "message").endswith("cannot run: the node is not Ready (no time limit).")
    story.put(story.node(), {"status": node("n1")["status"]})
    assert story.finish("Complete") == "Complete"


def test_a_node_that_is_deleted_under_its_package_stops_the_rollout_until_a_retry():
    story = Story(node_setup(), node("n1"), node("n2"))
    story.settle()
    del story.objects["Node", "n1"]
    assert (story.settle(), hold_on(story.node("n2"))) == ("PackageFailed", None)
    story.put(story.setup, RETRIED)
    story.settle()
    assert hold_on(story.node("n2"))


def test_a_node_that_is_deleted_in_its_drain_frees_its_slot():
    story = Story(node_setup(package(drain=True)), node("n1"), node("n2"), controlled(pod("web", "n1")))
    story.put(controlled(pod("other", "n2")))
    story.settle()
    del story.objects["Node", "n1"]
    story.settle()
    assert hold_on(story.node("n2"))


@pytest.mark.parametrize("text", ["", "[]", '{"format":2,"packages":{"a":"1"}}', '{"format":1}'])
def test_an_unreadable_record_runs_nothing_and_keeps_the_taint(text):
    story = Story(
        node_setup(runtimeRequired=True), merged(tainted("n1"), {"metadata": {"annotations": {RECORD: text}}})
    )
    assert story.settle() == "PackageFailed"
    assert (story.jobs, bool(story.node()["spec"]["taints"])) == ([], True)


def test_status_stays_bounded_on_a_large_fleet():
    down = {"status": {"conditions": []}}
    story = Story(node_setup(runtimeRequired=True), *(merged(tainted(f"n{i}"), down) for i in range(500)))
    story.settle()
    assert len(story.setup["status"]["nodes"]) == 20
    story.put(story.setup, DELETED)
    story.settle()
    assert len(story.setup["status"]["taintedNodes"]) == 100
    assert summary(story.setup, "message").endswith("and 495 more")


@pytest.mark.parametrize(
    ("image", "pulled"),
    [("host:5000/a", "host:5000/a:1"), ("a:dev", "a:dev"), (f"a@sha256:{'0' * 64}", f"a@sha256:{'0' * 64}")],
)
def test_the_version_is_the_tag_only_of_an_image_that_has_none(image, pulled):
    spec = NodeSetupSpec.from_input({"packages": [package(image=image)]})
    job = setup_job(NodeJob("j", NS, "n1", "uid"), "base", spec, spec.packages[0])
    assert dig(job, "spec", "template", "spec", "containers")[0]["image"] == pulled


def test_plan_reads_a_setup_from_a_file_and_refuses_a_bad_one():
    assert gpusteward("plan", "nodesetup", "-f", "-", stdin=json.dumps([node_setup(), node("n1")])).exit_code == 0
    result = gpusteward("plan", "-f", "-", stdin=json.dumps(node_setup(package(), package())))
    assert (result.exit_code, "two packages have the same name" in result.stderr) == (2, True)


def test_the_taint_stays_for_a_setup_that_the_cache_does_not_show_yet():
    done = merged(tainted("n1"), {"metadata": {"annotations": {RECORD: '{"format":1,"packages":{"a":"1"}}'}}})
    known = node_setup(runtimeRequired=True)
    view = Snapshot.of_objects([known, done])
    assert decide_taints(Settings(), view, "", at(0)).actions
    view.fetch = Snapshot.of_objects([known, node_setup(name="new", runtimeRequired=True)]).fetch
    assert not decide_taints(Settings(), view, "", at(0)).actions


def test_a_node_that_cannot_be_uncordoned_is_named_and_keeps_its_slot():
    story = Story(node_setup(package(drain=True), maxUnavailable=2), *(node(f"n{i}") for i in range(1, 5)))
    story.settle()
    for job in story.jobs:
        story.end(job, "Complete")
    story.refuses = lambda name, changes: name == "n1" and "spec" in changes and 403
    assert story.settle() == "PackageStuck"
    assert "a webhook says no" in summary(story.setup, "message")
    assert story.node("n2")["spec"] == {}
    assert sum(bool(hold_on(story.node(f"n{i}"))) for i in range(1, 5)) <= 2
    story.refuses = lambda name, changes: None
    for job in story.jobs:
        story.put(job, {"status": {"active": 1}})
    assert story.settle(10) == "RollingOut"


def test_a_ledger_that_cannot_be_read_is_named_in_the_status():
    story = Story(node_setup(), node("n1"))
    story.settle()
    story.put(story.objects["ConfigMap", NAME], {"data": {"slot.x": "{"}})
    story.settle()
    assert "the entry slot.x" in condition_of(story.setup, "Ready")["message"]


def test_a_running_job_counts_against_the_limit_though_the_ledger_is_lost():
    story = Story(node_setup(), node("n1"), node("n2"))
    story.settle()
    del story.objects["ConfigMap", NAME]
    story.settle()
    assert len(story.jobs) == 1
    assert story.finish("Complete", "Complete") == "Complete"


def after_nine_successes(**spec):
    story = Story(node_setup(package(drain=True), runtimeRequired=True, **spec), *(node(f"n{i}") for i in range(11)))
    assert story.finish(*["Complete"] * 9, "Failed") == "PackageFailed"
    return story


def test_after_a_failure_new_nodes_get_a_package_that_has_worked_and_the_others_wait():
    story = after_nine_successes()
    story.put(tainted("joined"))
    story.put(merged(node("joined-plain"), {"metadata": {"creationTimestamp": stamp(1)}}))
    assert story.finish("Complete", "Complete") == "PackageFailed"
    assert (story.node("joined")["spec"], len(story.jobs)) == ({}, 12)
    assert (story.setup["status"]["completeNodes"], story.setup["status"]["selectedNodes"]) == (11, 13)


@pytest.mark.parametrize(("spec", "failures"), [({}, 3), ({"maxFailedNodes": 1}, 1)])
def test_new_nodes_stop_too_once_enough_nodes_have_failed(spec, failures):
    story = after_nine_successes(**spec)
    for number in range(5):
        story.put(tainted(f"joined-{number}"))
    story.finish(*["Failed"] * (failures - 1))
    assert (story.setup["status"]["failedNodes"], len(story.jobs)) == (failures, 9 + failures)


def test_a_new_node_does_not_get_a_version_that_has_only_failed():
    story = Story(node_setup(), node("n1"), node("n2"))
    story.finish("Complete", "Complete")
    story.put(story.setup, {"spec": {"packages": [package(version="2")]}})
    story.finish("Failed")
    story.put(tainted("joined"))
    story.finish("Complete")
    assert [job["spec"]["template"]["spec"]["containers"][0]["image"] for job in story.jobs[3:]] == [
        "example.invalid/a:1"
    ]
