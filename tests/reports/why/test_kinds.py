"""Any kind, and one finding for one cause."""

import json

import pytest

from gpusteward.runtime.kube.objects import owner_reference
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.waiting import wait_for
from tests.diagnosis.builders import event, exited, placed, stamp, waiting
from tests.reports.why.builders import (
    asking,
    condition,
    conditions,
    gpu_node,
    holding,
    only,
    owned,
    pending,
    subject,
    thing,
    why,
)
from tests.support.cli import gpusteward
from tests.support.objects import open_crd, pod, resource

VOLCANO = "batch.volcano.sh/v1alpha1"


@pytest.mark.parametrize(
    "kinds",
    [
        "TrainJob JobSet Job",
        "PyTorchJob",
        "MPIJob Job",
        "RayJob RayCluster",
        "CronJob Job",
        "LeaderWorkerSet StatefulSet Pod StatefulSet",
    ],
)
def test_ownership_is_followed_down_to_the_pods_and_the_top_is_reported_once(kinds):
    line = []
    for number, kind in enumerate(kinds.split()):
        above = line[-1] if line else None
        leader = merged(
            holding("leader", "a", above), {"metadata": {"labels": {"leaderworkerset.sigs.k8s.io/name": "a"}}}
        )
        line.append(leader if kind == "Pod" else thing(kind, f"level-{number}", above))
    dump = [*line, pending("a", line[-1]), pending("b", line[-1]), holding("c", "a", line[-1])]
    found = only(*dump)
    assert (found["kind"], found["name"], found["stuckPodCount"]) == (line[0]["kind"], "level-0", 2)
    assert f"2 of {3 + ('Pod' in kinds.split())} pods unschedulable" in found["message"]
    assert all(only(*dump, about=subject(one))["stuckPodCount"] == 2 for one in line)


def test_an_owner_that_cannot_be_read_is_still_the_finding():
    absent = thing("Trainer", "llm", version="example.com/v1")
    assert only(pending("a", absent), pending("b", absent))["kind"] == "Trainer"


@pytest.mark.parametrize("word", ["vcjob", "job", "jobs.batch.volcano.sh", "Job.v1alpha1.batch.volcano.sh"])
def test_two_kinds_may_have_one_name(word):
    job = thing("Job", "llm", version=VOLCANO)
    assert only(job, pending("a", job), about=f"{word}/llm")["apiVersion"] == VOLCANO


@pytest.mark.parametrize(
    ("job", "state", "text"),
    [
        (thing("JobSet", "a", spec={"suspend": True}), "suspended", "it is suspended"),
        (thing("JobSet", "a", status=conditions(condition("Completed"))), "succeeded", "Succeeded"),
        (thing("PyTorchJob", "a", spec={"runPolicy": {"suspend": True}}), "suspended", "it is suspended"),
        (thing("MPIJob", "a", status=conditions(condition("Failed", message="launcher died"))), "failed", "launcher"),
        (
            thing("TrainJob", "a", status=conditions(condition("Failed", reason="DeadlineExceeded"))),
            "failed",
            "Deadline",
        ),
        (thing("LeaderWorkerSet", "a", status=conditions(condition("Available"))), "fine", ""),
        (
            thing("RayJob", "a", status={"jobDeploymentStatus": "ValidationFailed", "message": "no spec"}),
            "failed",
            "no spec",
        ),
        (thing("RayCluster", "a", status=conditions(condition("ReplicaFailure", message="quota"))), "stuck", "quota"),
        (thing("Job", "a", status={"state": {"phase": "Aborted"}}, version=VOLCANO), "suspended", "suspended"),
        (thing("Odd", "a", status={"conditions": "none"}, version="example.com/v1"), "fine", ""),
    ],
)
def test_each_project_keeps_its_state_in_its_own_place(job, state, text):
    found = only(job, about=subject(job))
    assert (found["state"], text in found["message"]) == (state, True)


def test_a_clusters_own_names_for_a_kind_count_and_an_absent_project_costs_no_request(bare):
    crd = merged(open_crd("Trainer", "example.com"), {"spec": {"names": {"plural": "coaches", "shortNames": ["tr"]}}})
    bare.create_crds([merged(crd, {"metadata": {"name": "coaches.example.com"}})])
    body = {"apiVersion": "example.com/v1", "kind": "Trainer", "metadata": {"name": "llm"}}
    job = bare.client.request("POST", "/apis/example.com/v1/namespaces/default/coaches", body=body)
    bare.create(
        gpu_node("a", 4), merged(asking(pod("worker")), {"metadata": {"ownerReferences": [owner_reference(job)]}})
    )
    wait_for(lambda: gpusteward("why", "tr/llm", "-n", "default", cluster=bare).stdout.count("Blocked"))
    bare.forget_requests()
    for about in ("coaches/llm", "trainer.example.com/llm", "-A"):
        result = gpusteward("why", about, "-n", "default", cluster=bare)
        assert (result.exit_code, result.stderr) == (1, "")
        assert result.stdout.startswith("Trainer default/llm\n")
        assert "Insufficient nvidia.com/gpu" in result.stdout
        assert "no node that it may use has more than 4" in result.stdout
    assert not [request for request in bare.requests() if "kueue" in request["requestURI"]]


def test_many_pods_and_many_workloads_with_one_cause_are_reported_once():
    job = thing("PyTorchJob", "llm")
    pulls = (
        placed(f"pull-{n}", waiting("ImagePullBackOff", f'pod pull-{n}: back-off {n}0s, image "a:1"')) for n in range(3)
    )
    crash = owned(placed("crash", exited(3)), job)
    dump = [job, crash, *(pending(f"llm-{n:02}", job) for n in range(11)), *pulls]
    causes = only(*dump, about="pytorchjob/llm")["causes"]
    assert [(cause["topic"], cause["podCount"], len(cause["pods"])) for cause in causes] == [
        ("Unschedulable", 11, 3),
        ("NotReady", 1, 1),
    ]
    text = why(*dump, output="table")
    assert (text.count("nodes are available"), text.count("ImagePullBackOff")) == (1, 1)
    assert "Pods: llm-00, llm-01, llm-02 and 8 more" in text
    assert "The same for 2 more: Pod default/pull-1, Pod default/pull-2" in text


def refused(name, owner):
    status = {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": f"Allocate failed for {name}"}
    return owned(placed(name), owner) | {"status": status}


def test_a_pile_of_pods_that_a_kubelet_has_refused_is_one_finding_for_as_long_as_they_are_wanted():
    top = thing("Deployment", "web")
    replicas = thing("ReplicaSet", "web-1", top, status={"replicas": 1})
    pile = [refused(f"web-{number}", replicas) for number in range(20)]
    found = only(top, replicas, *pile)
    (cause,) = found["causes"]
    assert (found["stuck"], found["stuckPodCount"], cause["nodes"]) == (True, 20, ["gpu-1"])
    assert "the kubelet of gpu-1 has refused 20 pods: UnexpectedAdmissionError" in found["message"]
    assert not only(top, replicas, *pile, holding("well", "a", replicas))["stuck"]
    assert not only(top, replicas | {"spec": {"replicas": 0}}, *pile)["stuck"]


@pytest.mark.parametrize(
    ("reason", "count", "is_pulling", "step"),
    [
        ("FailedPrepareDynamicResources", 57, False, "DRA driver"),
        ("FailedCreatePodSandBox", 57, False, "RuntimeClass"),
        ("FailedMount", 57, True, None),
        ("FailedMount", 1, False, None),
        ("DNSConfigForming", 57, False, None),
    ],
)
def test_creating_for_long_is_stuck_only_under_a_repeated_warning_that_still_stands(reason, count, is_pulling, step):
    job = thing("MPIJob", "ring")
    worker = owned(placed("worker", waiting("ContainerCreating"), phase="Pending"), job)
    text = 'no runtime for "nvidia" is configured' if "SandBox" in reason else "it failed"
    events = [event(worker, text, reason, count=count, lastTimestamp=stamp(7000))]
    events += [event(worker, "", "Pulling", "later", lastTimestamp=stamp(7100), type="Normal")] * is_pulling
    found = only(job, worker, *events, about="mpijob/ring")
    assert found["stuck"] == bool(step)
    assert not step or (reason in found["message"] and step in found["causes"][0]["nextStep"])


@pytest.mark.parametrize(("start", "end", "is_blamed"), [(1060, 5000, True), (0, 900, False), (2000, 5000, False)])
def test_a_failure_is_attributed_only_to_a_gpu_fault_of_the_same_time(start, end, is_blamed):
    job = thing("PyTorchJob", "llm", status=conditions(condition("Failed")))
    ended = merged(exited(1), {"state": {"terminated": {"finishedAt": stamp(1000)}}})
    fault = {"id": "e", "kind": "fault", "reason": "xid-79", "start": stamp(start), "end": stamp(end)}
    dump = (
        job,
        asking(owned(placed("worker", ended, phase="Failed"), job)),
        resource("NodeHistory", "gpu-1", {"entries": [fault]}),
    )
    found = only(*dump, about="pytorchjob/llm")
    assert (found["state"], "gpu-1 had the GPU fault xid-79" in json.dumps(found["causes"])) == ("failed", is_blamed)
    assert ("xid-79" in why(*dump, output="table")) == is_blamed


def test_a_pod_that_looks_well_on_a_node_with_an_open_fault_is_noted():
    fault = {"id": "e", "kind": "fault", "reason": "xid-119", "start": stamp(0)}
    found = only(holding("worker", "a"), resource("NodeHistory", "a", {"entries": [fault]}))
    assert (found["stuck"], "may hang: node a has had the GPU fault xid-119" in found["message"]) == (False, True)


@pytest.mark.parametrize(
    ("container", "next_step"),
    [
        (waiting("ErrImagePull"), "Check the image's name"),
        (waiting("CreateContainerConfigError"), "Create the Secret"),
        (merged(exited(137), {"state": {"terminated": {"reason": "OOMKilled"}}}), "Raise its memory limit"),
        (waiting("CrashLoopBackOff") | {"lastState": exited(1)["state"]}, "Read its log"),
        (exited(1, "my ImagePull helper has crashed"), "Read its log"),
    ],
)
def test_the_next_step_follows_from_the_containers_state(container, next_step):
    (cause,) = only(placed("a", container))["causes"]
    assert cause["nextStep"].startswith(next_step)
