"""A run's clock and status, stepped through by hand. Each look sees only what the last one stored."""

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


class Story:
    def __init__(self, **spec):
        self.run = merged(
            workload_run(**{"grace": 300, "timeoutPerJob": "1000s"} | spec),
            {"metadata": {"uid": "uid-run", "generation": 1}},
        )
        self.job = merged(job_for(self.run), {"metadata": {"uid": "uid-job", "creationTimestamp": stamp(0)}})
        self.announced, self.event_lists = [], 0

    def look(self, seconds, *pods, events=(), fails=None):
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
    story = Story()
    assert story.look(999, HEALTHY) == RUNNING
    assert story.decision.again_at == at(1000)
    assert story.look(1000, HEALTHY) == "TimedOut"
    assert condition_of(story.run, "Failed")["status"] == "True"
    assert not any(isinstance(action, Delete) for action in story.decision.actions)
    story.look(1001, HEALTHY)
    assert [type(action) for action in story.decision.actions if action.target["kind"] == "Job"] == [Delete]


def test_without_a_limit_a_run_never_times_out():
    story = Story(timeoutPerJob=None)
    assert story.look(10**8, unplaced("a")) == SCHEDULING_BLOCKED
    assert story.decision.again_at is None


def test_the_limit_pauses_while_suspended():
    story = Story()
    story.look(10, HEALTHY)
    story.job["spec"]["suspend"] = True
    story.job["status"] = {"conditions": [{"type": "Suspended", "status": "True", "lastTransitionTime": stamp(100)}]}
    assert story.look(50_000) == RUNNING
    assert "suspended" in state(story.run, "message")
    assert story.decision.again_at is None
    story.job["spec"]["suspend"] = False
    story.look(50_100, HEALTHY)
    assert story.decision.again_at == at(51_000)


def test_the_limit_pauses_for_each_unschedulable_episode():
    story = Story()
    assert story.look(800, unplaced("a")) == SCHEDULING_BLOCKED
    assert story.look(900, HEALTHY) == RUNNING
    assert "schedulingBlockedSince" not in story.status
    assert story.look(1500, unplaced("b", since=1000)) == SCHEDULING_BLOCKED
    assert story.look(1900, HEALTHY) == RUNNING
    assert story.decision.again_at == at(2800)


def test_one_unschedulable_episode_is_bounded_by_the_limit_even_as_its_pods_are_replaced():
    story = Story()
    story.look(600, unplaced("a", since=500))
    assert story.look(1499, unplaced("b", since=1400)) == SCHEDULING_BLOCKED
    assert story.status["schedulingBlockedSince"] == stamp(500)
    assert story.look(1500, unplaced("b", since=1400)) == "TimedOut"
    assert "0/3 nodes are available" in state(story.run, "message")


def test_the_limit_keeps_running_while_pods_are_not_ready():
    story = Story()
    assert story.look(400, NO_IMAGE) == PODS_NOT_READY
    assert story.decision.again_at == at(1000)
    assert story.look(1000, NO_IMAGE) == "TimedOut"
    assert blocked_line(story.run) is None


def test_a_run_stuck_from_the_first_look_gets_its_start_time_in_the_same_write_as_the_reason():
    story = Story()
    assert story.look(400, NO_IMAGE) == PODS_NOT_READY
    (write,) = (action for action in story.decision.actions if isinstance(action, Patch))
    assert write.changes["status"]["workloadStartTime"] == stamp(0)
    assert blocked_line(story.run).startswith("Blocked: WorkloadPodsNotReady: pod a on gpu-1 (1 of 1 pods not Ready)")


def test_a_limit_shorter_than_the_grace_time_still_says_what_it_was_spent_on():
    story = Story(timeoutPerJob="1m")
    assert story.look(60, NO_IMAGE) == "TimedOut"
    assert "ImagePullBackOff" in state(story.run, "message")


@pytest.mark.parametrize("code", [403, 500])
def test_a_failed_pod_list_resets_nothing_and_stops_nothing(code):
    story = Story()
    story.look(400, NO_IMAGE, unplaced("b", since=50))
    before = {name: value for name, value in story.status.items() if name != "conditions"}
    assert {"workloadStartTime", "workloadPodsNotReadySince", "schedulingBlockedSince"} <= before.keys()
    if code == 403:
        assert story.look(5000, fails=(POD, code)) == "Forbidden"
    else:
        with pytest.raises(Unreadable):
            story.look(5000, fails=(POD, code))
    assert before.items() <= story.status.items()


def test_an_ending_is_recorded_even_if_pods_cannot_be_listed():
    story = Story()
    story.job["status"] = {"conditions": [{"type": "Complete", "status": "True", "lastTransitionTime": stamp(20)}]}
    assert story.look(5000, fails=(POD, 500)) == "Completed"
    assert story.status["completionTime"] == stamp(20)


def test_one_warning_on_entering_each_stuck_reason():
    story = Story()
    for seconds, pod in enumerate([unplaced("a"), unplaced("a", message="other"), NO_IMAGE, NO_IMAGE, HEALTHY], 300):
        story.look(seconds, pod)
    assert story.announced == [(SCHEDULING_BLOCKED, True), (PODS_NOT_READY, True)]


def test_events_are_listed_once_an_episode_and_their_text_outlives_them():
    story, pod = Story(timeoutPerJob="9h"), placed("a", running())
    story.look(299, pod)
    assert story.event_lists == 0
    story.look(300, pod, events=[event(pod, "probe said 503")])
    story.look(4000, pod)
    assert state(story.run, "message").endswith("probe said 503")
    assert (story.event_lists, story.decision.actions) == (1, [])
    story.look(4001, HEALTHY)
    story.look(5000, placed("a", running(), since=4500), events=[event(pod, "probe timed out")])
    assert state(story.run, "message").endswith("probe timed out")


def test_forbidden_events_degrade_the_message_but_not_the_detection():
    story, pod = Story(), placed("a", running())
    for seconds in (300, 301):
        assert story.look(seconds, pod, fails=(EVENT, 403)) == PODS_NOT_READY
    assert state(story.run, "message").endswith("containers with unready status: [main]")
    assert story.event_lists == 1


def test_status_stays_bounded_with_two_thousand_stuck_pods():
    pods = [placed(f"p{number:04}", running()) for number in range(2000)]
    story = Story()
    story.look(300, *pods, events=[event(pod, "x" * 5000, name=pod["metadata"]["name"]) for pod in pods[:50]])
    assert "pod p0000 on gpu-1 (2000 of 2000 pods not Ready)" in state(story.run, "message")
    assert (story.status["stuckPodCount"], len(story.status["stuckPods"]), story.event_lists) == (2000, 10, 1)
    assert len(json.dumps(story.status)) < 25_000


def test_a_job_that_gets_no_pod_is_stuck_once_past_the_grace_time():
    story = Story()
    refusal = event(story.job, "exceeded quota: gpus", reason="FailedCreate")
    assert story.look(299, events=[refusal]) == RUNNING
    assert story.decision.again_at == at(300)
    story.look(300, events=[refusal])
    assert story.look(900) == PODS_NOT_READY
    assert state(story.run, "message") == "Job train has no pod: exceeded quota: gpus"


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
    story = Story()
    stale = Snapshot.of_objects([story.run])
    story.look(1000, HEALTHY)
    stale.fetch = Snapshot.of_objects([story.run]).fetch
    assert not decide_run(Settings(), stale, "default/train", at(1001)).actions


def refused_at(story, seconds):
    return [event(story.job, "exceeded quota: gpus", reason="FailedCreate", lastTimestamp=stamp(seconds))]


def test_a_job_that_gets_only_some_of_its_pods_is_stuck_while_the_refusal_stands():
    story = Story(job=job_spec(parallelism=2))
    story.job["status"] = {"active": 1}
    assert story.look(299, HEALTHY, events=refused_at(story, 1)) == RUNNING
    assert (story.decision.again_at, story.event_lists) == (at(300), 0)
    story.look(300, HEALTHY, events=refused_at(story, 1))
    assert story.look(400, HEALTHY) == PODS_NOT_READY
    assert state(story.run, "message") == "Job train cannot make a pod: exceeded quota: gpus"
    assert story.event_lists == 1
    story.job["status"] = {"active": 2}
    assert story.look(500, HEALTHY) == RUNNING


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
    story, ended = Story(job=job_spec(**spec)), placed("a", exited(1), phase="Failed", since=100)
    story.job["status"] = status
    assert story.look(399, ended, events=refused_at(story, refused)) == RUNNING
    assert story.look(400, ended, events=refused_at(story, refused)) == reason
    story.look(1000, ended, events=refused_at(story, refused))
    assert ("exceeded quota" in state(story.run, "message")) == (reason == PODS_NOT_READY)
