import pytest

from gpusteward.controllers.workload_run.runs import RUN_LABEL, RUNNING
from gpusteward.diagnosis.pods import PODS_NOT_READY, SCHEDULING_BLOCKED
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import EVENT, JOB, POD, WORKLOAD_RUN
from gpusteward.runtime.kube.objects import condition_of, dig, name_of
from gpusteward.runtime.settings import Settings
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.proxy import DropReply
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.workload_run.builders import job_spec, state, workload_run
from tests.diagnosis.builders import event
from tests.support.steward import Steward


def reaches(cluster, reason, name="train", namespace="default"):
    def probe():
        run = cluster.get(WORKLOAD_RUN, name, namespace)
        return run if state(run) == reason else None

    return wait_for(probe, f"run {name} to be {reason}")


def job_creations(cluster):
    return [w for w in cluster.writes() if w["verb"] == "create" and w["objectRef"]["resource"] == "jobs"]


def test_a_run_succeeds_and_is_not_started_again_when_its_job_expires(cluster, steward):
    cluster.create(node("gpu-1"), workload_run(job=job_spec(ttlSecondsAfterFinished=0), grace=300))
    cluster.kubelet.scripts.append(lambda _pod: Fate())
    steward.reconcile("workloads")
    # With nobody looking, the Job ends. It must still be there to be read.
    cluster.kubelet.scripts.clear()
    cluster.kubelet.revisit()
    wait_for(lambda: condition_of(cluster.get(JOB, "train", "default"), "Complete"))
    with steward.running("workloads"):
        run = reaches(cluster, "Completed")
        wait_for(lambda: not cluster.get(JOB, "train", "default"), "the Job to expire")
    assert {c["type"] for c in run["status"]["conditions"] if c["status"] == "True"} == {"Ready", "Succeeded"}
    assert len(job_creations(cluster)) == 1
    cluster.forget_requests()
    steward.reconcile("workloads")
    assert cluster.writes() == []


def test_a_failed_run_says_how_and_its_job_goes_with_it(cluster, steward):
    cluster.kubelet.scripts.append(lambda pod: Fate(exit_code=7, message="CUDA out of memory"))
    cluster.create(node("gpu-1"), workload_run(job=job_spec(backoffLimit=0), grace=300))
    with steward.running("workloads"):
        run = reaches(cluster, "BackoffLimitExceeded")
    assert "exited with code 7 (Error): CUDA out of memory" in condition_of(run, "Failed")["message"]
    (owner,) = cluster.get(JOB, "train", "default")["metadata"]["ownerReferences"]
    assert owner["uid"] == run["metadata"]["uid"]


def test_each_stuck_pod_is_given_with_its_cause_across_a_restart_and_cleared_on_recovery(cluster, steward):
    # In the order in which the pods are placed.
    fates, placed = [Fate(waiting="ImagePullBackOff", message="no such tag"), Fate(ready=False), Fate()], {}
    cluster.kubelet.scripts.append(lambda pod: fates[placed.setdefault(name_of(pod), len(placed))])
    small = node("gpu-1")
    small["status"]["allocatable"] = {"pods": "2"}
    cluster.create(small, workload_run(job=job_spec(parallelism=3, completions=3), grace=300))
    steward.reconcile("workloads")
    unready = wait_for(lambda: [pod for pod in cluster.all(POD, "default") if pod["status"]["phase"] == "Running"])[0]
    probe = cluster.create(event(unready, "Readiness probe failed: 503"))
    cluster.patch(cluster.get(WORKLOAD_RUN, "train", "default"), {"spec": {"schedulingStallGraceSeconds": 0}})

    def status():
        return cluster.get(WORKLOAD_RUN, "train", "default")["status"]

    with steward.running("workloads") as engine:
        wait_for(lambda: status().get("stuckPodCount") == 3)
        assert engine.settle(60)
    before = status()
    causes = [(pod["reason"], pod["message"].split(": ")[-1]) for pod in before["stuckPods"] if pod["since"]]
    assert causes[0][0] == state({"status": before}) == SCHEDULING_BLOCKED
    assert "Too many pods" in before["stuckPods"][0]["message"]
    assert sorted(causes[1:]) == [(PODS_NOT_READY, "503"), (PODS_NOT_READY, "no such tag")]

    cluster.delete(probe)
    cluster.forget_requests()
    steward.reconcile("workloads")
    assert (status(), cluster.writes()) == (before, [])
    assert not [
        request
        for request in cluster.requests()
        if dig(request, "objectRef", "resource") == "events" and request["userAgent"].startswith("gpusteward/")
    ]

    with steward.running("workloads"):
        cluster.create(node("gpu-2"))
        reaches(cluster, PODS_NOT_READY)
        fates[:2] = Fate(), Fate()
        cluster.kubelet.revisit()
        recovered = reaches(cluster, RUNNING)["status"]
    assert not {"stuckPods", "stuckPodCount", "workloadPodsNotReadySince", "schedulingBlockedSince"} & recovered.keys()
    assert recovered["workloadStartTime"] == before["workloadStartTime"]
    warnings = [e["reason"] for e in cluster.all(EVENT, "default") if e["involvedObject"]["kind"] == "WorkloadRun"]
    assert warnings.count(SCHEDULING_BLOCKED) == 1


def test_a_run_that_never_fits_times_out_and_its_job_is_deleted(cluster, steward):
    cluster.create(workload_run(grace=300))
    with steward.running("workloads"):
        run = wait_for(
            lambda: (r := cluster.get(WORKLOAD_RUN, "train", "default")) and dig(r, "status", "pausedSince") and r
        )
        cluster.patch(run, {"spec": {"timeoutPerJob": "1s"}})
        run = reaches(cluster, "TimedOut")
        wait_for(lambda: not cluster.all(JOB, "default"))
    assert f"stuck on {SCHEDULING_BLOCKED}" in condition_of(run, "Failed")["message"]
    assert len(job_creations(cluster)) == 1


def test_a_job_is_made_once_though_the_reply_is_lost_and_not_again_when_deleted(cluster, steward, proxy):
    proxy.intercept = lambda request: DropReply() if request.method == "POST" and "/jobs" in request.path else None
    cluster.create(workload_run(grace=300))
    with steward.running("workloads", proxy=proxy):
        reaches(cluster, RUNNING)
        cluster.delete(cluster.get(JOB, "train", "default"))
        reaches(cluster, "JobDeleted")
    assert cluster.all(JOB, "default") == []


def test_runs_that_cannot_start_say_why(cluster, steward):
    foreign = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "taken", "namespace": "default"}}
    foreign = cluster.create(foreign | {"spec": job_spec()})
    cluster.create_namespace("frozen")
    # The status is set here, so that nothing waits for the quota controller.
    hard = {"hard": {"count/jobs.batch": "0"}}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none", "namespace": "frozen"}}
    quota = cluster.patch(cluster.create(quota | {"spec": hard}), {"status": hard | {"used": hard["hard"]}}, "status")
    cluster.create(
        workload_run("taken"),
        workload_run("invalid", job=job_spec({"restartPolicy": "Always"})),
        workload_run("typo", job=job_spec(paralelism=2)),
        workload_run("garbled", job={"template": "text", "parallelism": "many"}),
        workload_run(namespace="frozen", grace=300),
    )
    steward.reconcile("workloads")
    assert "restartPolicy" in condition_of(reaches(cluster, "InvalidJob", "invalid"), "Failed")["message"]
    reaches(cluster, "InvalidJob", "garbled")
    assert 'unknown field "spec.paralelism"' in state(reaches(cluster, "InvalidJob", "typo"), "message")
    assert condition_of(reaches(cluster, "JobNameTaken", "taken"), "Ready")["status"] == "False"
    assert [job["metadata"]["uid"] for job in cluster.all(JOB)] == [foreign["metadata"]["uid"]]
    assert "exceeded quota" in state(reaches(cluster, "JobRefused", namespace="frozen"), "message")

    cluster.delete(quota)
    steward.reconcile("workloads")
    reaches(cluster, RUNNING, namespace="frozen")


@pytest.mark.parametrize(("namespaces", "reason"), [(("team",), "NamespaceNotAllowed"), (None, "Forbidden")])
def test_a_run_out_of_reach_names_the_chart_value(cluster, namespaces, reason):
    cluster.create_namespace("team")
    steward = Steward(cluster, {"rbac": {"namespaces": ["team"]}}, Settings(workload_namespaces=namespaces))
    cluster.create(workload_run(), workload_run(namespace="team"))
    steward.reconcile("workloads")
    assert "add default to the chart value rbac.namespaces" in state(reaches(cluster, reason), "message")
    if namespaces:
        assert [name_of(job) for job in cluster.all(JOB, "team")] == ["train"]
        assert not [request for request in cluster.requests() if dig(request, "responseStatus", "code") == 403]


def test_only_labelled_pods_and_jobs_are_cached_and_none_without_a_run(cluster, steward):
    def sources():
        return {(c.source.kind.name, c.source.labels) for c in steward.reconcile("workloads").caches.running()}

    assert sources() == {("WorkloadRun", "")}
    cluster.create(workload_run())
    assert sources() == {("WorkloadRun", ""), ("Job", RUN_LABEL), ("Pod", RUN_LABEL), ("ConfigMap", "")}


def test_the_api_refuses_a_changed_template_and_a_bad_limit(cluster):
    run = cluster.create(workload_run())
    with pytest.raises(ApiError, match="jobTemplate cannot change"):
        cluster.patch(run, {"spec": {"jobTemplate": {"spec": {"parallelism": 2}}}})
    for limit in ("0s", "1d", "soon", ""):
        with pytest.raises(ApiError, match="timeoutPerJob"):
            cluster.patch(run, {"spec": {"timeoutPerJob": limit}})
