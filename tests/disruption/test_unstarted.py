"""A Job that never started is no failure, leads to no stronger repair, and never starts by surprise."""

import pytest

from gpusteward.controllers.recovery.remedies import jobs
from gpusteward.runtime.engine.lane_failures import SECONDS_AFTER_REFUSAL
from gpusteward.runtime.kube.kinds import JOB, NODE_SETUP, PLANNED_MAINTENANCE, POD
from gpusteward.runtime.kube.objects import annotations_of, format_time, labels_of, name_of, uid_of
from gpusteward_render.node_jobs import NODE_NAME
from gpusteward_sandbox.kueue import simulated_kueue
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.recovery.stage import Stage, standing
from tests.disruption import beside_kueue
from tests.disruption.machine.hardware import LOST
from tests.disruption.machine.kubernetes import JOB_NAME, OBSTACLES
from tests.disruption.machine.objects import EVERY_REPAIR_STEP, new_setup
from tests.disruption.rollout.scene import maintenance
from tests.disruption.stored import hold_on, record_on
from tests.lifecycle.install.company import QUOTA, add_quota
from tests.support.objects import NS

XID = "xid taint"
SAYS = {
    "suspended": "such as Kueue with manageJobsWithoutQueueName",
    "no pod": "it has no pod",
    "gated": "a scheduling gate",
    "unschedulable": "0/5 nodes are available",
    "no image": "ImagePullBackOff",
    "refused": "the kubelet refused",
}
APPROVED = {"approvals": standing("gpu-reset", "reboot", "power-cycle", "replace"), **EVERY_REPAIR_STEP}


def with_obstacle(obstacle, remedy=None, *others, **spec):
    stage = Stage(verifies=remedy == "verify", **APPROVED | spec)
    stage.kubernetes.obstacle = lambda job: obstacle if remedy in (None, labels_of(job).get(jobs.TYPE)) else ""
    stage.git |= {name_of(other): other for other in others}
    stage.sync()
    stage.settle()
    return stage


def let_pass(stage, *seconds):
    for each in seconds:
        stage.wait(each)
        stage.wait(4)
        stage.wait(4)


def remove_obstacle(stage):
    stage.kubernetes.obstacle = lambda job: ""
    let_pass(stage, 121)


def made(stage):
    return [labels_of(job).get(jobs.TYPE) for job in stage.cluster.all(JOB)]


@pytest.mark.parametrize(
    ("obstacle", "fault", "remedy"),
    [
        *((obstacle, XID, "gpu-reset") for obstacle in OBSTACLES),
        ("suspended", LOST, "reboot"),
        ("no image", LOST, "reboot"),
    ],
)
def test_a_repair_waits_at_its_step_and_then_runs_as_its_first_attempt(obstacle, fault, remedy):
    stage = with_obstacle(obstacle)
    stage.breaks(fault=fault)
    let_pass(stage, 0, 1000, 1000)
    (event,) = stage.events()
    assert (event["state"], event["recoveryType"]["type"], event.get("retryCount", 0)) == ("blocked", remedy, 0)
    assert "has not started" in stage.says() and SAYS[obstacle] in stage.says() and "running" not in stage.says()
    assert (made(stage), stage.is_out(), event["needsPerson"]) == ([remedy], True, True)

    remove_obstacle(stage)
    stage.ends(remedy)
    assert (stage.position()[0], len(record_on(stage.node("n1")).attempts)) == ("succeeded", 1)


def test_a_power_cycle_that_is_withdrawn_is_no_attempt_and_stays_locked():
    stage = with_obstacle("unschedulable", "power-cycle", reboot={"enable": False})
    stage.breaks()
    let_pass(stage, 0)
    stage.edit(approvals=[])
    (job,) = stage.cluster.all(JOB)
    assert (stage.is_out(), record_on(stage.node("n1")).attempts, job["spec"]["parallelism"]) == (False, (), 0)
    assert (stage.position()[:2], stage.events()[0].get("retryCount", 0)) == (("waiting-approval", "power-cycle"), 0)


def test_a_verify_job_that_cannot_start_keeps_the_node_out_and_asks_for_no_reboot():
    stage = with_obstacle("no image", "verify")
    stage.breaks(fault=XID)
    stage.ends("gpu-reset")
    let_pass(stage, 0, 1000)
    assert (stage.position()[:2], stage.is_out()) == (("blocked", "gpu-reset"), True)
    remove_obstacle(stage)
    stage.ends("verify")
    assert (stage.position()[0], sorted(made(stage))) == ("succeeded", ["gpu-reset", "verify"])


@pytest.mark.parametrize(
    ("kind", "work"),
    [
        (NODE_SETUP, new_setup(1)),
        (PLANNED_MAINTENANCE, maintenance(nodeSelector={"kubernetes.io/os": "linux"}, maxUnavailable=1, reboot=True)),
    ],
    ids=["setup", "maintenance"],
)
@pytest.mark.parametrize("obstacle", ["suspended", "no image"])
def test_a_rollout_waits_on_one_node_and_then_goes_on(kind, work, obstacle):
    stage = with_obstacle(obstacle, None, work)
    let_pass(stage, 0, 4000)
    (stuck,) = stage.cluster.all(JOB)
    name = annotations_of(stuck)[NODE_NAME]
    (told,) = (node for node in stage.cluster.get(kind, name_of(work))["status"]["nodes"] if node["name"] == name)
    assert (told["state"], SAYS[obstacle] in told["message"], hold_on(stage.node(name)).changed) == (
        "Stuck",
        True,
        False,
    )
    remove_obstacle(stage)
    assert list(map(name_of, stage.kubernetes.running_jobs())) == [name_of(stuck)]


def test_a_job_that_is_suspended_in_mid_run_is_never_resumed_and_escalates_nothing():
    stage = with_obstacle("")
    stage.breaks(fault=XID)
    (job,) = stage.cluster.all(JOB)
    stage.cluster.change(job, {"spec": {"suspend": True}})
    stage.settle()
    assert stage.is_out() and "has not stopped" in stage.says()
    stage.kubernetes.stop(*stage.kubernetes.lingering())
    stage.settle()
    assert stage.position()[:2] == ("failed", "gpu-reset") and "suspended it in mid-run" in stage.says()
    assert stage.cluster.get(JOB, name_of(job))["spec"]["parallelism"] == 0


@pytest.mark.parametrize(("fault", "remedy", "jobs_after"), [(XID, "gpu-reset", 2), (LOST, "reboot", 1)])
def test_a_job_that_ran_out_of_time_unseen_escalates_nothing_and_repeats_no_reboot(fault, remedy, jobs_after):
    stage = with_obstacle("no image")
    stage.breaks(fault=fault)
    let_pass(stage, 0)
    stage.kubernetes.time_out(*stage.cluster.all(JOB), waits_for_the_pod=False)
    stage.kubernetes.stop(*(pod for pod in stage.cluster.all(POD) if JOB_NAME in labels_of(pod)))
    let_pass(stage, 400, 100)
    assert (made(stage), stage.is_out()) == ([remedy] * jobs_after, True)


def test_a_suspended_job_that_the_last_release_gave_up_on_is_locked():
    stage = with_obstacle("")
    stage.breaks(fault=XID)
    (job,) = stage.cluster.all(JOB)
    stage.wait(1000)
    assert "past its deadline" in str(stage.status)
    stage.cluster.change(job, {"spec": {"suspend": True}})
    stage.settle()
    assert stage.cluster.get(JOB, name_of(job))["spec"]["parallelism"] == 0


def test_a_job_that_a_quota_refuses_is_waited_for(fleet):
    add_quota(fleet.cluster, NS, {"count/jobs.batch": "0"})
    beside_kueue.a_reset_is_due(fleet)
    fleet.reach("blocked", saying="Raise the quota")
    fleet.skip(1000)
    fleet.settle()
    assert (fleet.events()[0]["state"], fleet.events()[0].get("retryCount", 0)) == ("blocked", 0)
    fleet.cluster.delete(fleet.cluster.get(QUOTA, "budget", NS))
    fleet.until(lambda: (fleet.skip(SECONDS_AFTER_REFUSAL), fleet.jobs())[1])
    fleet.reach("succeeded")


@pytest.mark.slow
@pytest.mark.parametrize("scenario", beside_kueue.REPAIRS)
def test_beside_kueue(fleet, scenario):
    with simulated_kueue(fleet.cluster) as kueue:
        scenario(fleet, kueue)


def test_an_older_kueue_resumes_a_job_before_it_is_recorded_and_it_makes_no_pod(fleet):
    with simulated_kueue(fleet.cluster) as kueue:
        kueue.knows_the_gate = False
        kueue.add_default_queue(NS)
        fleet.fate = Fate()
        beside_kueue.a_reset_is_due(fleet)
        (job,) = fleet.until(fleet.jobs)
        wait_for(lambda: fleet.jobs()[0]["status"].get("startTime"), "the Job controller to see it resumed")
        assert fleet.job_pods() == []
        fleet.let_go()
        fleet.reach("succeeded")
    assert list(map(uid_of, fleet.jobs())) == [uid_of(job)]


def test_a_reboot_whose_second_image_is_missing_leads_to_no_power_cycle():
    stage = with_obstacle("no image")
    stage.breaks(fault=LOST)
    (pod,) = (pod for pod in stage.cluster.all(POD) if JOB_NAME in labels_of(pod))
    (job,) = stage.cluster.all(JOB)
    first = {"name": "this-boot", "state": {"terminated": {"exitCode": 0, "reason": "Completed"}}}
    stage.cluster.change(pod, {"status": {"initContainerStatuses": [first]}})
    stage.settle()
    let_pass(stage, 30)

    stage.skip(job["spec"]["activeDeadlineSeconds"] - 38)
    late = [{"type": name, "status": "True", "reason": "DeadlineExceeded"} for name in ("FailureTarget", "Failed")]
    stage.cluster.change(job, {"status": {"conditions": late, "failed": 1}})
    stage.kubernetes.stop(pod)
    stage.settle()
    let_pass(stage, 100, 400, 400)

    assert (stage.position()[1], made(stage), stage.is_out()) == ("reboot", ["reboot"], True)


def test_a_job_that_may_have_run_during_an_outage_is_not_taken_for_one_that_never_did():
    stage = with_obstacle("gated", approvals=[])
    stage.breaks(fault=XID)
    stage.approve("nvidia", eventId=stage.events()[0]["id"])
    stage.settle()
    (pod,) = (pod for pod in stage.cluster.all(POD) if JOB_NAME in labels_of(pod))
    (job,) = stage.cluster.all(JOB)
    stage.skip(60)
    suspended = {"type": "Suspended", "status": "True", "lastTransitionTime": format_time(stage.cluster.time)}
    stage.cluster.change(
        stage.cluster.change(job, {"spec": {"suspend": True}}), {"status": {"conditions": [suspended]}}
    )
    stage.kubernetes.stop(pod)
    stage.skip(4000)
    stage.settle()

    remove_obstacle(stage)

    assert (stage.kubernetes.running_jobs(), stage.position()[:2]) == ([], ("failed", "gpu-reset"))
    assert stage.is_out()
