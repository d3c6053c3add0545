"""A wait for its turn, a wait that can never end, and a person's hold."""

import pytest

from gpusteward.runtime.kube.kinds import JOB, WORKLOAD_RUN
from gpusteward.runtime.kube.objects import dig, uid_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.workload_run.builders import job_spec, state, workload_run
from tests.diagnosis.builders import stamp, unplaced
from tests.reports.why.builders import GPU, condition, conditions, gpu_node, only, owned, pending, thing, why
from tests.support.objects import open_crd

SUSPENDED = thing("Job", "train", spec={"suspend": True})
VOLCANO, KAI = "scheduling.volcano.sh/v1beta1", "scheduling.run.ai/v2alpha2"
TOO_MUCH, NOT_NOW = "in flavor a, request (16) > maximum capacity (8)", "insufficient unused quota in flavor b"
EVICTED = condition("Evicted", reason="PodsReadyTimeout", message="Exceeded the PodsReady timeout")


def no_quota(reason, message="as Kueue says"):
    return condition("QuotaReserved", "False", reason, message)


def checked(state):
    return conditions(condition("QuotaReserved")) | {"admissionChecks": [{"name": "provision", "state": state}]}


@pytest.mark.parametrize(
    ("spec", "status", "state", "text"),
    [
        ({}, conditions(no_quota("Inadmissible", "LocalQueue a doesn't exist")), "stuck", "LocalQueue a doesn't exist"),
        ({}, conditions(no_quota("Suspended", "ClusterQueue a is inactive")), "stuck", "is inactive"),
        ({}, conditions(no_quota("NoMatchingFlavor")), "stuck", "as Kueue says"),
        ({}, conditions(no_quota("WaitingForQuota")), "queued", "as Kueue says"),
        ({}, conditions(no_quota("Pending", TOO_MUCH)), "stuck", TOO_MUCH),
        ({}, conditions(no_quota("Pending", f"{TOO_MUCH}, {NOT_NOW}")), "queued", NOT_NOW),
        ({}, {}, "queued", "has not looked at it yet"),
        ({}, checked("Pending"), "queued", "the admission check provision is Pending"),
        ({}, checked("Rejected"), "stuck", "the admission check provision is Rejected"),
        (
            {},
            conditions(no_quota("Pending"), EVICTED) | {"requeueState": {"requeueAt": stamp(9)}},
            "queued",
            "backs off until",
        ),
        (
            {"active": False},
            conditions(EVICTED | {"reason": "DeactivatedDueToRequeuingLimitExceeded"}),
            "stuck",
            "deactivated",
        ),
        ({"active": False}, conditions(EVICTED | {"reason": "Deactivated"}), "suspended", "deactivated"),
        ({}, conditions(condition("Admitted")), "suspended", "it is suspended"),
    ],
)
def test_kueue(spec, status, state, text):
    dump = SUSPENDED, thing("Workload", "job-train-1", SUSPENDED, {"queueName": "a", **spec}, status)
    found = only(*dump, about="job/train")
    assert (found["state"], found["stuck"], text in found["message"]) == (state, state == "stuck", True)
    assert [one["state"] for one in why(*dump, about="ns/default")] == [state] * (text != "it is suspended")


def test_a_job_that_a_user_has_suspended_is_neither():
    assert (why(SUSPENDED), only(SUSPENDED, about="job/train")["state"]) == ([], "suspended")


def test_a_gated_pod_is_explained_by_its_workload_in_the_older_version_too():
    gated = unplaced("a", reason="SchedulingGated")
    workload = thing(
        "Workload", "group", gated, status=conditions(no_quota("Inadmissible")), version="kueue.x-k8s.io/v1beta1"
    )
    assert all(only(gated, workload, about=about)["stuck"] for about in ("-A", "pod/a", "wl/group"))


def queue(name="team", state="Open", most=64):
    made = thing("Queue", name, spec={"capability": {GPU: most}}, status={"state": state}, version=VOLCANO)
    return merged(made, {"metadata": {"namespace": None}})


@pytest.mark.parametrize(
    ("phase", "queues", "state", "text"),
    [
        ("Pending", [], "queued", "2/2 tasks in gang"),
        ("Pending", [queue()], "queued", "2/2 tasks in gang"),
        ("Pending", [queue("other")], "stuck", "there is no such queue"),
        ("Pending", [queue(state="Closed")], "stuck", "the queue is Closed"),
        ("Pending", [queue(most=8)], "stuck", "it needs 16 of nvidia.com/gpu, and the queue allows 8"),
        ("Inqueue", [queue()], "stuck", "2/2 tasks in gang"),
        ("Running", [queue()], "fine", ""),
    ],
)
def test_volcano(phase, queues, state, text):
    job = thing("Job", "llm", version="batch.volcano.sh/v1alpha1")
    status = conditions(
        condition("Unschedulable", reason="NotEnoughResources", message="2/2 tasks in gang unschedulable")
    )
    group = thing(
        "PodGroup", "llm", job, {"queue": "team", "minResources": {GPU: "16"}}, status | {"phase": phase}, VOLCANO
    )
    found = only(job, group, *queues, about="vcjob/llm")
    assert (found["state"], text in found["message"]) == (state, True)


def quota(asked):
    return {"queueDetails": {"podGroupRequestedResources": {GPU: asked}, "queueResourceLimits": {GPU: "16"}}}


@pytest.mark.parametrize(
    ("reason", "gpus", "topics"),
    [
        ({"reason": "OverLimit", "details": quota("8")}, 8, []),
        ({"reason": "OverLimit", "details": quota("32")}, 8, ["Queue"]),
        ({"reason": "QueueDoesNotExist"}, 8, ["Queue"]),
        ({"reason": "NonPreemptibleOverQuota"}, 9, ["Unschedulable"]),
        ({"reason": "PodSchedulingErrors"}, 8, ["Queue", "Unschedulable"]),
    ],
)
def test_kai(reason, gpus, topics):
    job = thing("PyTorchJob", "llm")
    refusal = {"type": "UnschedulableOnNodePool", "reasons": [reason | {"message": "as KAI says"}]}
    group = thing("PodGroup", "pg-llm", job, status={"schedulingConditions": [refusal]}, version=KAI)
    worker = merged(pending("a", job, gpus=gpus), {"metadata": {"annotations": {"pod-group-name": "pg-llm"}}})
    found = only(job, group, worker, gpu_node("a"))
    assert [cause["topic"] for cause in found["causes"] if cause["stuck"]] == topics
    assert any("as KAI says" in cause["message"] for cause in found["causes"])


def test_a_runs_status_has_the_message_of_its_queue(cluster, steward):
    cluster.create_crds([open_crd("Workload", "kueue.x-k8s.io", version="v1beta1")])
    cluster.create(workload_run(job=job_spec(suspend=True), grace=0))
    steward.reconcile("workloads")
    job = cluster.get(JOB, "train", "default")
    workload = thing(
        "Workload", "job-train", status=conditions(no_quota("Inadmissible")), version="kueue.x-k8s.io/v1beta1"
    )
    cluster.create(
        merged(owned(workload, job), {"metadata": {"uid": None, "labels": {"kueue.x-k8s.io/job-uid": uid_of(job)}}})
    )
    steward.reconcile("workloads")
    run = wait_for(lambda: cluster.get(WORKLOAD_RUN, "train", "default"))
    assert (state(run), dig(run, "status", "causes")[0]["topic"]) == ("WorkloadSchedulingBlocked", "Queue")
