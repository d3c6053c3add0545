"""Pods, edits and people that meet a drain, or a drained node, in mid-work. The cluster is in memory."""

import pytest

from gpusteward.controllers.held_nodes.conditions import decide_conditions
from gpusteward.fleet.nodes import Node
from gpusteward.reports.review.mistakes import mistake_in
from gpusteward.reports.status.next_steps import next_steps, rollout_waits
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.kinds import PLANNED_MAINTENANCE, POD, RECOVERY_PLAN, Ref
from gpusteward.runtime.kube.objects import labels_of, name_of, uid_of
from gpusteward.runtime.kube.patches import merged
from tests.controllers.recovery.stage import QUARANTINE, standing
from tests.disruption.drain_work import RESOURCES, ROLLOUTS, Work, each_operation, on_n1, with_a_gpu
from tests.disruption.machine.hardware import LOST
from tests.disruption.machine.objects import workload
from tests.disruption.stored import hold_on
from tests.support.objects import is_cordoned

VERIFIED = {"verify": {"image": "example.invalid/burn-in:1"}, "reboot": {"enable": True}}
HELD = {"packages": None, "hold": True}
SLOW = {"labels": {"slow": "true"}}
SCRATCH = {"volumes": [{"name": "data", "emptyDir": {}}]}


def jobs(work):
    return [name_of(job).split("-")[0] for job in work.kubernetes.running_jobs()]


def events(work):
    return work.cluster.get(RECOVERY_PLAN, name_of(work.resource))["status"]["events"]


def hang(name):
    def before(work):
        work.cluster.delete(Ref.of(work.cluster.get(POD, name)), grace_seconds=30)
        work.skip(86400)

    return before


@pytest.mark.parametrize(
    ("pod", "edit", "cause"),
    [
        (with_a_gpu("bare"), {}, "force is off"),
        (on_n1("train"), {"protect": {"podSelector": "train"}}, "spec.protect covers it"),
        (on_n1("train"), {"approvals": []}, "the approval is withdrawn"),
        (on_n1("train"), {"paused": True}, "the plan is paused"),
        (on_n1("train"), {"dryRun": True}, "the plan is a dry run"),
    ],
    ids=["bare", "protected", "revoked", "paused", "dry run"],
)
def test_a_late_pod_that_may_not_be_evicted_delays_the_verify_job_and_fails_no_repair(pod, edit, cause):
    work = Work("reset", spec=VERIFIED)
    work.edit(**edit)
    work.start(pod)
    work.finish_job()
    work.run(86400)
    (event,) = events(work)
    assert (work.evicted, jobs(work), event["state"]) == ([], [], "blocked")
    assert cause in event["stateMessage"]

    work.end(name_of(pod))
    work.edit(paused=False, dryRun=False)
    assert jobs(work) == ["verify"]


def test_a_paused_maintenance_evicts_no_late_pod():
    work = Work("maintenance", spec=HELD)
    work.edit(rollout={"paused": True})
    work.start(on_n1("web"))
    assert (work.evicted, hold_on(work.node("n1")).drain.is_done) == ([], False)
    work.edit(rollout={"paused": False})
    assert (work.evicted, hold_on(work.node("n1")).drain.is_done) == (["web"], True)


@pytest.mark.parametrize("force", [False, True])
def test_a_debug_pod_stays_on_a_node_that_is_held_for_manual_work(force):
    work = Work("maintenance", spec=HELD, force=force)
    work.start(on_n1("bare"))
    assert work.evicted == []
    assert "maintenance finish" in work.status


@pytest.mark.parametrize("operation", ROLLOUTS)
def test_a_pod_that_is_stuck_terminating_costs_no_other_pod(operation):
    work = Work(operation, on_n1("slow"), on_n1("train"), before=hang("slow"))
    work.run(7200)
    assert ("train" in work.evicted, is_cordoned(work.node("n1"))) == (False, False)
    assert "default/slow (it is still terminating after its grace period)" in work.status


def test_a_hung_pod_without_a_gpu_turns_no_reset_into_a_reboot():
    work = Work(
        "reset", on_n1("web", metadata=SLOW), on_n1("train"), spec=VERIFIED, before=hang("web"), noticeSeconds=60
    )
    work.start(with_a_gpu("budgeted"))
    work.run(1000)
    work.run(1000)
    assert "Its gpu-reset is approved by any, but it waits for pod default/budgeted" in work.status


@pytest.mark.parametrize("changes", [{"spec": SCRATCH}, {"metadata": {"labels": {"budgeted": "true"}}}], ids=str)
def test_a_pod_that_came_back_still_blocks_if_it_may_not_be_evicted(changes):
    work = Work("reboot", merged(workload("tolerant", "a", "n1"), {"metadata": SLOW}))
    work.kubernetes.start(merged(workload("tolerant", "b", "n1"), changes))
    work.end("a")
    assert (work.evicted, work.has_started) == (["a"], False)


def test_consent_by_uid_covers_no_later_pod_of_that_name():
    work = Work("reset", with_a_gpu("scratch"), with_a_gpu("budgeted"), spec={"approvals": []})
    seen = f"default/scratch/{uid_of(work.cluster.get(POD, 'scratch'))}"
    work.edit(approvals=[{"id": "once", "eventId": events(work)[0]["id"], "forcePods": [seen]}])
    assert "default/scratch" not in events(work)[0]["stateMessage"]
    work.end("scratch")
    work.start(with_a_gpu("scratch"))
    work.end("budgeted")
    assert "default/scratch (it has an emptyDir" in events(work)[0]["stateMessage"]


@pytest.mark.parametrize("operation", ["reset", "setup", "maintenance"])
def test_a_notice_can_be_shortened_while_it_runs(operation):
    work = Work(operation, on_n1("train"), noticeSeconds=86400)
    work.edit(drain={"noticeSeconds": 600})
    work.run(599)
    assert work.evicted == []
    work.run(1)
    assert work.evicted == ["train"]


@each_operation
def test_pods_get_the_whole_time_limit_after_a_blocker_has_left(operation):
    work = Work(operation, on_n1("slow"), noticeSeconds=600)
    work.start(with_a_gpu("budgeted"))
    work.run(600 + 295)
    work.end("budgeted")
    work.run(200)
    work.end("slow")
    assert (work.workloads_evicted, work.has_started) == (["slow"], True)


def test_an_isolated_node_is_not_called_drained():
    work = Work("reset", on_n1("train"), spec={"maxRetries": 0})
    work.finish_job("fails")
    work.edit(approvals=[])
    (patch,) = decide_conditions(Snapshot.of_objects([work.node("n1")]), "", work.cluster.time).actions
    assert [condition["type"] for condition in patch.changes["status"]["conditions"]] == ["MaintenanceInProgress"]


def test_no_selector_reboots_a_node_that_a_person_has_taken_over_and_cordoned():
    work = Work("reset", spec=QUARANTINE | {"approvals": standing("reboot"), "reboot": {"enable": True}})
    for value in (None, True):
        work.cluster.change(work.node("n1"), {"spec": {"unschedulable": value}})
        work.run()
    work.hardware.break_gpu("n1", 1, LOST)
    work.run()
    assert jobs(work) == []
    assert "someone has taken the node over and cordoned it" in work.status

    work.cluster.change(work.node("n1"), {"spec": {"unschedulable": None}})
    work.run()
    assert (jobs(work), is_cordoned(work.node("n1"))) == (["recovery"], True)


@pytest.mark.parametrize("seconds", [0, 300])
def test_an_upgrade_checks_an_awaited_job_only_if_it_may_have_to_evict_it(seconds):
    policy = {"waitForCompletion": {"podSelector": "job", "timeoutSeconds": seconds}, "drain": {"enable": True}}
    work = Work("upgrade", on_n1("job", spec=SCRATCH), on_n1("scratch"), spec={"driver": {"upgradePolicy": policy}})
    work.run(400)
    state = "upgrade-required" if seconds else "wait-for-jobs-required"
    assert (work.evicted, labels_of(work.node("n1"))["nvidia.com/gpu-driver-upgrade-state"]) == ([], state)


@pytest.mark.parametrize(
    ("windows", "fits"),
    [
        ([("04:00", "05:00")], False),
        ([("04:00", "06:00")], False),
        ([("04:00", "06:01")], True),
        ([("23:00", "00:30"), ("00:30", "02:00")], True),
        ([("01:00", "02:30"), ("03:00", "04:30")], False),
    ],
    ids=str,
)
@each_operation
def test_a_notice_that_no_window_can_hold_is_a_mistake(operation, windows, fits):
    windows = {"maintenanceWindows": [{"start": start, "end": end} for start, end in windows]}
    rollout = {"rollout": windows}
    spec = {"upgrade": {"driver": {"upgradePolicy": rollout}}}.get(
        operation, rollout if operation in ROLLOUTS else windows
    )
    resource = merged(RESOURCES[operation]({"noticeSeconds": 7200}), {"spec": spec})
    mistake = mistake_in(resource["kind"], resource["spec"])
    assert mistake == "" if fits else "none is longer than the drain's noticeSeconds" in mistake


@pytest.mark.parametrize(
    ("operation", "options", "command"),
    [
        ("maintenance", {"spec": HELD}, "gpusteward maintenance finish work n1"),
        ("maintenance", {"noticeSeconds": 600}, "gpusteward rollout pause PlannedMaintenance/work"),
        ("reset", {"spec": QUARANTINE | {"approvals": []}}, "kubectl uncordon n1"),
        ("reset", {"noticeSeconds": 600}, "gpusteward recovery pause nvidia"),
    ],
    ids=["held", "rollout", "quarantined", "repair"],
)
def test_a_held_node_names_the_command_that_ends_its_hold(operation, options, command):
    work = Work(operation, on_n1("train"), **options)
    assert f"`{command}`" in next_steps(Node.of(work.node("n1")), [])[-1]


def test_a_node_names_the_pod_that_keeps_a_rollout_from_it():
    work = Work("maintenance", on_n1("bare"))
    (why,) = rollout_waits([work.cluster.get(PLANNED_MAINTENANCE, "work")], Node.of(work.node("n1")))
    assert why.startswith("PlannedMaintenance/work: cannot be drained of pod default/bare")
