from datetime import timedelta
from pathlib import Path

import pytest

from gpusteward.diagnosis.events import probe_failures
from gpusteward.diagnosis.findings import Episodes, diagnose
from gpusteward.diagnosis.jobs import ending_of, keep_job
from gpusteward.diagnosis.pods import PODS_NOT_READY, SCHEDULING_BLOCKED, without_output
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.view import Snapshot, Unreadable
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.objects import parse_time
from gpusteward_render.documents import read_objects
from tests.diagnosis.builders import at, event, exited, placed, running, stamp, unplaced, waiting


def diagnosed(pods, now, **earlier):
    return diagnose(map(Pod.of, pods), now, **earlier)


def explained(view, pods, now):
    diagnosis = diagnosed(pods, now)
    return diagnosis.with_probe_failures(probe_failures(view, diagnosis.stuck)).blocked


@pytest.mark.parametrize(
    ("name", "reason", "cause"),
    [
        ("unschedulable", SCHEDULING_BLOCKED, "(1 of 1 pods unschedulable): 0/1 nodes are available: 1 Insufficient"),
        ("imagepullbackoff", PODS_NOT_READY, "container c is waiting: ImagePullBackOff: Back-off pulling image"),
        ("createcontainerconfigerror", PODS_NOT_READY, 'CreateContainerConfigError: secret "absent" not found'),
        ("crashloopbackoff", PODS_NOT_READY, "CrashLoopBackOff: back-off 10s restarting failed container"),
        ("crashloopbackoff", PODS_NOT_READY, "it last exited with code 3 (Error)"),
        ("unhealthy", PODS_NOT_READY, "on node1 (1 of 1 pods not Ready): Readiness probe failed: Get"),
        ("init-running", PODS_NOT_READY, "PodInitializing; init container init is running and not ready"),
    ],
)
def test_pods_recorded_from_a_real_kubelet_are_explained_once_past_the_grace_period(name, reason, cause):
    pod, *events = read_objects(Path(__file__).parent / "recorded" / f"{name}.json")
    view, created = Snapshot.of_objects(events), parse_time(pod["metadata"]["creationTimestamp"])
    assert explained(view, [pod], created + timedelta(seconds=299)) is None
    blocked = explained(view, [pod], created + timedelta(seconds=302))
    assert blocked.reason == reason
    assert cause in blocked.message


@pytest.mark.parametrize(
    "pod",
    [
        unplaced("gated", reason="SchedulingGated"),
        unplaced("leaving", deletionTimestamp=stamp(1)),
        unplaced("placed-since") | {"spec": {"nodeName": "gpu-1"}},
        placed("pulling", waiting("ContainerCreating"), phase="Pending"),
        placed("initializing", waiting("PodInitializing"), init=[waiting("PodInitializing")], phase="Pending"),
        placed("pulling-after-init", waiting("PodInitializing"), init=[exited(0)], phase="Pending"),
        placed("ready", running(ready=True)),
        placed("half-done", exited(0), running(ready=True, name="other")),
        placed("terminating", waiting("CrashLoopBackOff"), deletionTimestamp=stamp(1)),
        placed("failed", exited(1), phase="Failed"),
        placed("succeeded", exited(0), phase="Succeeded"),
        placed("never-reported", running()) | {"status": {}},
    ],
    ids=lambda pod: pod["metadata"]["name"],
)
def test_pods_that_never_count(pod):
    diagnosis = diagnosed([pod], at(86400))
    assert (diagnosis.blocked, diagnosis.again_at, diagnosis.episodes) == (None, None, Episodes())


@pytest.mark.parametrize(
    ("pod", "episodes", "due"),
    [
        (unplaced("own-time", since=50), None, 350),
        (unplaced("episode", since=50), Episodes(unschedulable=at(10)), 310),
        (placed("waiting", waiting("ErrImagePull"), since=50, phase="Pending"), None, 350),
        (placed("waiting-episode", waiting("ErrImagePull"), since=50), Episodes(not_ready=at(10)), 310),
        (placed("between-restarts", exited(1), since=50), None, 350),
        (placed("after-slow-pull", running(since=900)), Episodes(not_ready=at(0)), 1200),
        (placed("init", waiting("PodInitializing"), init=[running(since=900)], phase="Pending"), None, 1200),
        (placed("ran-well-at-first", running(since=0), since=5000), None, 5300),
    ],
    ids=lambda value: value["metadata"]["name"] if isinstance(value, dict) else "",
)
def test_when_the_grace_period_runs_out(pod, episodes, due):
    before = diagnosed([pod], at(due - 1), episodes=episodes)
    assert (before.blocked, before.again_at) == (None, at(due))
    assert diagnosed([pod], at(due), episodes=episodes).blocked


def test_a_stuck_pod_stays_stuck_through_a_restart():
    pod = placed("looping", running(since=900, restarts=4))
    assert not diagnosed([pod], at(901)).blocked
    assert diagnosed([pod], at(901), stuck_uids=["uid-looping"]).blocked


def test_unschedulable_comes_first_but_only_once_past_its_grace_period():
    pods = [placed("a", waiting("ErrImagePull")), unplaced("z", since=100)]
    assert diagnosed(pods, at(300)).blocked.reason == PODS_NOT_READY
    assert diagnosed(pods, at(400)).blocked.message == "pod z (1 of 2 pods unschedulable): 0/3 nodes are available"


def test_the_message_is_about_the_first_stuck_pod_by_name_and_counts_the_live_ones():
    pods = [
        placed("d", waiting("ErrImagePull")),
        placed("c", waiting("InvalidImageName", "bad")),
        placed("b", running(ready=True)),
        placed("a", exited(1), phase="Failed"),
    ]
    expected = "pod c on gpu-1 (2 of 3 pods not Ready): container main is waiting: InvalidImageName: bad"
    assert diagnosed(pods, at(300)).blocked.message == expected


def test_a_pending_pod_is_explained_by_its_init_containers_first_and_never_by_a_probe():
    pod = placed("a", waiting("ErrImagePull"), init=[waiting("CrashLoopBackOff", name="fetch")], phase="Pending")
    blocked = explained(Snapshot.of_objects([event(pod, "probe failed")]), [pod], at(300))
    assert blocked.message.endswith("init container fetch is waiting: CrashLoopBackOff")


def test_a_running_pod_is_explained_by_its_newest_probe_failure_else_its_waiting_reason_else_the_condition():
    pod = placed("a", waiting("CrashLoopBackOff"))
    namesake = placed("a", running(), uid="an-earlier-pod")
    events = [
        event(pod, "newest", name="a", eventTime=stamp(1), series={"lastObservedTime": stamp(30)}),
        event(pod, "older", name="b", lastTimestamp=stamp(20)),
        event(pod, "no probe", reason="BackOff", name="c", lastTimestamp=stamp(40)),
        event(namesake, "another pod's", name="d", lastTimestamp=stamp(50)),
    ]
    for pods in ([pod], [pod, placed("b", running())]):
        assert explained(Snapshot.of_objects(events), pods, at(300)).message.endswith(": newest")
    nothing = Snapshot.of_objects(events[2:])
    assert explained(nothing, [pod], at(300)).message.endswith("is waiting: CrashLoopBackOff")
    assert explained(nothing, [placed("a", running())], at(300)).message.endswith("with unready status: [main]")


@pytest.mark.parametrize("padding", range(3))
def test_the_message_is_cut_at_one_kibibyte_on_a_character_boundary(padding):
    message = diagnosed([placed("a", waiting("ErrImagePull", "x" * padding + "€" * 999))], at(300)).blocked.message
    assert 1022 <= len(message.encode()) <= 1024
    assert message.endswith("€")
    assert "(1 of 1 pods not Ready)" in message


@pytest.mark.parametrize(("code", "remembered"), [(403, {"uid-a": ""}), (500, {})])
def test_unreadable_events_are_asked_for_again_only_if_the_fault_may_pass(code, remembered):
    def refuse(source):
        raise Unreadable(source, ApiError("list", code, {}))

    pods = [placed("a", running())]
    assert probe_failures(Snapshot(refuse), diagnosed(pods, at(300)).stuck) == remembered
    assert explained(Snapshot(refuse), pods, at(300)).reason == PODS_NOT_READY


def job_with(**conditions):
    listed = [
        {"type": name, "status": status, "reason": "BackoffLimitExceeded", "lastTransitionTime": stamp(9)}
        for name, status in conditions.items()
    ]
    return keep_job({"metadata": {"name": "j"}, "status": {"conditions": listed}})


@pytest.mark.parametrize("conditions", [{}, {"Failed": "False"}, {"FailureTarget": "True"}, {"Suspended": "True"}])
def test_a_job_that_may_still_have_running_pods_has_no_ending(conditions):
    assert ending_of(job_with(**conditions)) is None


def test_an_ending_says_how_the_newest_pod_failed():
    assert ending_of(job_with(Complete="True")).succeeded
    pods = [
        placed("a", exited(2, "no GPU\n"), phase="Failed", creationTimestamp=stamp(5)),
        placed("b", exited(1), phase="Failed", creationTimestamp=stamp(0)),
    ]
    ending = ending_of(job_with(Failed="True"), map(Pod.of, pods))
    assert (ending.succeeded, ending.reason, ending.at) == (False, "BackoffLimitExceeded", at(9))
    assert ending.message.endswith("pod a: container main exited with code 2: no GPU")
    pods[0]["status"] |= {"reason": "Evicted", "message": "low on memory"}
    assert ending_of(job_with(Failed="True"), map(Pod.of, pods)).message.endswith("pod a: Evicted: low on memory")


@pytest.mark.parametrize(
    ("output", "shown"), [("token=hunter2", ""), ("gpusteward: no GPU\ntoken=hunter2", ": no GPU")]
)
def test_only_a_termination_message_that_is_marked_as_public_leaves_its_namespace(output, shown):
    crashing = waiting("CrashLoopBackOff") | {"lastState": exited(1, output)["state"]}
    for pod in (placed("a", exited(1, output)), placed("a", crashing), placed("a", running(), init=[crashing])):
        message = diagnose([without_output(Pod.of(pod))], at(300)).blocked.message
        assert message.endswith(f"exited with code 1{shown}")
