"""A run's clock and status, stepped through by hand. Each reconcile sees only what the last one stored."""

import json

import pytest

from gpusteward.controllers.workload_run.decide import decide_run
from gpusteward.controllers.workload_run.runs import RUN_LABEL, RUNNING, blocked_line
from gpusteward.controllers.workload_run.start import job_for
from gpusteward.diagnosis.pods import PODS_NOT_READY, SCHEDULING_BLOCKED
from gpusteward.runtime.engine.actions import Announce, Delete, Patch
from gpusteward.runtime.engine.view import Snapshot, Unreadable
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import EVENT, POD
from gpusteward.runtime.kube.objects import condition_of, owner_reference
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.kinds.workloadrun import WorkloadRunSpec, WorkloadRunStatus
from tests.controllers.workload_run.builders import job_spec, state, workload_run
from tests.diagnosis.builders import at, event, exited, placed, running, stamp, unplaced, waiting

HEALTHY = placed("a", running(ready=True))
NO_IMAGE = placed("a", waiting("ImagePullBackOff"), phase="Pending")


class RunHarness:
    def __init__(self, **spec):
        self.run = merged(
            workload_run(**{"grace": 300, "timeoutPerJob": "1000s"} | spec),
            {"metadata": {"uid": "uid-run", "generation": 1}},
        )
        self.job = merged(job_for(self.run), {"metadata": {"uid": "uid-job", "creationTimestamp": stamp(0)}})
        self.announced, self.event_lists = [], 0

    def reconcile(self, seconds, *pods, events=(), fails=None):
        ours = {"metadata": {"labels": {RUN_LABEL: "train"}, "ownerReferences": [owner_reference(self.job)]}}
        objects = [self.run, self.job, *(merged(pod, ours) for pod in pods), *events]

        def load(source):
            self.event_lists += source.kind == EVENT
            if fails and source.kind == fails[0]:
                raise Unreadable(source, ApiError("list", fails[1], {}))
            return source.kind, [source.read(obj) for obj in objects if source.selects(obj)]

        self.decision = decide_run(Settings(), Snapshot(load), "default/train", at(seconds))
        for action in self.decision.actions:
            if isinstance(action, Patch) and action.target["kind"] == self.run["kind"]:
                self.run = merged(self.run, action.changes)
            elif isinstance(action, Announce):
                self.announced.append((action.reason, action.warning))
        WorkloadRunStatus.from_input(self.status)
        return state(self.run)

    @property
    def status(self):
        return self.run["status"]


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("1h30m", 5400), ("2h0m5s", 7205)])
def test_durations(text, seconds):
    assert WorkloadRunSpec.from_input(workload_run(timeoutPerJob=text)["spec"]).time_limit.total_seconds() == seconds


def test_the_job_is_deleted_at_the_limit_but_only_after_the_outcome_is_stored():
    harness = RunHarness()
    assert harness.reconcile(999, HEALTHY) == RUNNING
    assert harness.decision.again_at == at(1000)
    assert harness.reconcile(1000, HEALTHY) == "TimedOut"
    assert condition_of(harness.run, "Failed")["status"] == "True"
    assert not any(isinstance(action, Delete) for action in harness.decision.actions)
    harness.reconcile(1001, HEALTHY)
    assert [type(action) for action in harness.decision.actions if action.target["kind"] == "Job"] == [Delete]


def test_without_a_limit_a_run_never_times_out():
    harness = RunHarness(timeoutPerJob=None)
    assert harness.reconcile(10**8, unplaced("a")) == SCHEDULING_BLOCKED
    assert harness.decision.again_at is None


def test_the_limit_pauses_while_suspended():
    harness = RunHarness()
    harness.reconcile(10, HEALTHY)
    harness.job["spec"]["suspend"] = True
    harness.job["status"] = {"conditions": [{"type": "Suspended", "status": "True", "lastTransitionTime": stamp(100)}]}
    assert harness.reconcile(50_000) == RUNNING
    assert "suspended" in state(harness.run, "message")
    assert harness.decision.again_at is None
    harness.job["spec"]["suspend"] = False
    harness.reconcile(50_100, HEALTHY)
    assert harness.decision.again_at == at(51_000)


def test_the_limit_pauses_for_each_unschedulable_episode():
    harness = RunHarness()
    assert harness.reconcile(800, unplaced("a")) == SCHEDULING_BLOCKED
    assert harness.reconcile(900, HEALTHY) == RUNNING
    assert "schedulingBlockedSince" not in harness.status
    assert harness.reconcile(1500, unplaced("b", since=1000)) == SCHEDULING_BLOCKED
    assert harness.reconcile(1900, HEALTHY) == RUNNING
    assert harness.decision.again_at == at(2800)


def test_one_unschedulable_episode_is_bounded_by_the_limit_even_as_its_pods_are_replaced():
    harness = RunHarness()
    harness.reconcile(600, unplaced("a", since=500))
    assert harness.reconcile(1499, unplaced("b", since=1400)) == SCHEDULING_BLOCKED
    assert harness.status["schedulingBlockedSince"] == stamp(500)
    assert harness.reconcile(1500, unplaced("b", since=1400)) == "TimedOut"
    assert "0/3 nodes are available" in state(harness.run, "message")


def test_the_limit_keeps_running_while_pods_are_not_ready():
    harness = RunHarness()
    assert harness.reconcile(400, NO_IMAGE) == PODS_NOT_READY
    assert harness.decision.again_at == at(1000)
    assert harness.reconcile(1000, NO_IMAGE) == "TimedOut"
    assert blocked_line(harness.run) is None


def test_a_run_stuck_from_the_first_look_gets_its_start_time_in_the_same_write_as_the_reason():
    harness = RunHarness()
    assert harness.reconcile(400, NO_IMAGE) == PODS_NOT_READY
    (write,) = (action for action in harness.decision.actions if isinstance(action, Patch))
    assert write.changes["status"]["workloadStartTime"] == stamp(0)
    assert blocked_line(harness.run).startswith("Blocked: WorkloadPodsNotReady: pod a on gpu-1 (1 of 1 pods not Ready)")


def test_a_limit_shorter_than_the_grace_period_still_says_what_it_was_spent_on():
    harness = RunHarness(timeoutPerJob="1m")
    assert harness.reconcile(60, NO_IMAGE) == "TimedOut"
    assert "ImagePullBackOff" in state(harness.run, "message")


@pytest.mark.parametrize("code", [403, 500])
def test_a_failed_pod_list_resets_nothing_and_stops_nothing(code):
    harness = RunHarness()
    harness.reconcile(400, NO_IMAGE, unplaced("b", since=50))
    before = {name: value for name, value in harness.status.items() if name != "conditions"}
    assert {"workloadStartTime", "workloadPodsNotReadySince", "schedulingBlockedSince"} <= before.keys()
    if code == 403:
        assert harness.reconcile(5000, fails=(POD, code)) == "Forbidden"
    else:
        with pytest.raises(Unreadable):
            harness.reconcile(5000, fails=(POD, code))
    assert before.items() <= harness.status.items()


def test_an_ending_is_recorded_even_if_pods_cannot_be_listed():
    harness = RunHarness()
    harness.job["status"] = {"conditions": [{"type": "Complete", "status": "True", "lastTransitionTime": stamp(20)}]}
    assert harness.reconcile(5000, fails=(POD, 500)) == "Completed"
    assert harness.status["completionTime"] == stamp(20)


def test_one_warning_on_entering_each_stuck_reason():
    harness = RunHarness()
    for seconds, pod in enumerate([unplaced("a"), unplaced("a", message="other"), NO_IMAGE, NO_IMAGE, HEALTHY], 300):
        harness.reconcile(seconds, pod)
    assert harness.announced == [(SCHEDULING_BLOCKED, True), (PODS_NOT_READY, True)]


def test_events_are_listed_once_an_episode_and_their_text_outlives_them():
    harness, pod = RunHarness(timeoutPerJob="9h"), placed("a", running())
    harness.reconcile(299, pod)
    assert harness.event_lists == 0
    harness.reconcile(300, pod, events=[event(pod, "probe said 503")])
    harness.reconcile(4000, pod)
    assert state(harness.run, "message").endswith("probe said 503")
    assert (harness.event_lists, harness.decision.actions) == (1, [])
    harness.reconcile(4001, HEALTHY)
    harness.reconcile(5000, placed("a", running(), since=4500), events=[event(pod, "probe timed out")])
    assert state(harness.run, "message").endswith("probe timed out")


def test_forbidden_events_degrade_the_message_but_not_the_detection():
    harness, pod = RunHarness(), placed("a", running())
    for seconds in (300, 301):
        assert harness.reconcile(seconds, pod, fails=(EVENT, 403)) == PODS_NOT_READY
    assert state(harness.run, "message").endswith("containers with unready status: [main]")
    assert harness.event_lists == 1


def test_status_stays_bounded_with_two_thousand_stuck_pods():
    pods = [placed(f"p{number:04}", running()) for number in range(2000)]
    harness = RunHarness()
    harness.reconcile(300, *pods, events=[event(pod, "x" * 5000, name=pod["metadata"]["name"]) for pod in pods[:50]])
    assert "pod p0000 on gpu-1 (2000 of 2000 pods not Ready)" in state(harness.run, "message")
    assert (harness.status["stuckPodCount"], len(harness.status["stuckPods"]), harness.event_lists) == (2000, 10, 1)
    assert len(json.dumps(harness.status)) < 25_000


def test_a_job_that_gets_no_pod_is_stuck_once_past_the_grace_period():
    harness = RunHarness()
    refusal = event(harness.job, "exceeded quota: gpus", reason="FailedCreate")
    assert harness.reconcile(299, events=[refusal]) == RUNNING
    assert harness.decision.again_at == at(300)
    harness.reconcile(300, events=[refusal])
    assert harness.reconcile(900) == PODS_NOT_READY
    assert state(harness.run, "message") == "Job train has no pod: exceeded quota: gpus"


@pytest.mark.parametrize("field", ["serviceAccountName", "serviceAccount"])
def test_a_run_cannot_borrow_an_account_beside_ours(field):
    run = merged(workload_run(job=job_spec({field: "driver"})), {"metadata": {"uid": "u", "generation": 1}})

    def verbs(settings):
        return [
            action.verb for action in decide_run(settings, Snapshot.of_objects([run]), "default/train", at(0)).actions
        ]

    assert "create" in verbs(Settings())
    assert verbs(Settings(namespace="default")) == verbs(Settings(operand_namespace="default")) == ["patch", "announce"]


def test_a_stale_cache_does_not_start_a_finished_run_again():
    harness = RunHarness()
    stale = Snapshot.of_objects([harness.run])
    harness.reconcile(1000, HEALTHY)
    stale.fetch = Snapshot.of_objects([harness.run]).fetch
    assert not decide_run(Settings(), stale, "default/train", at(1001)).actions


def refused_at(harness, seconds):
    return [event(harness.job, "exceeded quota: gpus", reason="FailedCreate", lastTimestamp=stamp(seconds))]


def test_a_job_that_gets_only_some_of_its_pods_is_stuck_while_the_refusal_stands():
    harness = RunHarness(job=job_spec(parallelism=2))
    harness.job["status"] = {"active": 1}
    assert harness.reconcile(299, HEALTHY, events=refused_at(harness, 1)) == RUNNING
    assert (harness.decision.again_at, harness.event_lists) == (at(300), 0)
    harness.reconcile(300, HEALTHY, events=refused_at(harness, 1))
    assert harness.reconcile(400, HEALTHY) == PODS_NOT_READY
    assert state(harness.run, "message") == "Job train cannot create a pod: exceeded quota: gpus"
    assert harness.event_lists == 1
    harness.job["status"] = {"active": 2}
    assert harness.reconcile(500, HEALTHY) == RUNNING


@pytest.mark.parametrize(
    ("spec", "status", "refused", "reason"),
    [
        ({}, {"failed": 1}, 110, PODS_NOT_READY),
        ({"completions": 2}, {"succeeded": 1}, 100, PODS_NOT_READY),
        # In back-off, with a refusal from before its last pod.
        ({}, {"failed": 1}, 5, RUNNING),
        # These want no other pod.
        ({"parallelism": 2}, {"succeeded": 1, "active": 1}, 110, RUNNING),
        ({"parallelism": 2, "completions": 2}, {"succeeded": 1, "active": 1}, 110, RUNNING),
        ({"suspend": True}, {"failed": 1}, 110, RUNNING),
    ],
)
def test_a_refusal_of_a_later_pod_counts_from_the_end_of_the_last(spec, status, refused, reason):
    harness, ended = RunHarness(job=job_spec(**spec)), placed("a", exited(1), phase="Failed", since=100)
    harness.job["status"] = status
    assert harness.reconcile(399, ended, events=refused_at(harness, refused)) == RUNNING
    assert harness.reconcile(400, ended, events=refused_at(harness, refused)) == reason
    harness.reconcile(1000, ended, events=refused_at(harness, refused))
    assert ("exceeded quota" in state(harness.run, "message")) == (reason == PODS_NOT_READY)


def test_a_refusal_counts_from_the_end_of_a_pod_that_succeeded():
    harness, ended = RunHarness(job=job_spec(completions=2)), placed("a", exited(0), phase="Succeeded", since=100)
    harness.job["status"] = {"succeeded": 1}
    assert harness.reconcile(399, ended, events=refused_at(harness, 110)) == RUNNING
    assert harness.reconcile(400, ended, events=refused_at(harness, 110)) == PODS_NOT_READY


def test_a_long_refusal_is_kept_whole_and_one_that_comes_late_is_still_found():
    harness, text = RunHarness(), "violates PodSecurity " + "x" * 800
    harness.reconcile(300)
    assert state(harness.run, "message") == "Job train has no pod"
    harness.reconcile(301, events=[event(harness.job, text, reason="FailedCreate")])
    harness.reconcile(900)
    assert state(harness.run, "message") == f"Job train has no pod: {text}"
    assert (harness.event_lists, harness.decision.actions) == (2, [])
