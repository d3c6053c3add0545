import json
from datetime import timedelta
from pathlib import Path

import pytest

from gpusteward.reports.why.catalog import Catalog
from gpusteward.reports.why.survey import survey_all
from gpusteward.runtime.engine.view import Snapshot, Unreadable
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import EVENT, POD, WORKLOAD_RUN
from gpusteward.runtime.kube.objects import condition_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.workload_run.builders import job_spec, state, workload_run
from tests.diagnosis.builders import at, event, placed, stamp, unplaced, waiting
from tests.support.cli import gpusteward
from tests.support.objects import pod

RECORDED = sorted((Path(__file__).parents[2] / "diagnosis" / "recorded").glob("*.json"))


def controller(kind, name, namespace="default"):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name)["spec"]}
    spec = job_spec() if kind == "Job" else {"selector": {"matchLabels": {"app": name}}, "template": template}
    version = "batch/v1" if kind == "Job" else "apps/v1"
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec}


def stuck(cluster, *args):
    result = gpusteward("why", *args, "-o", "json", cluster=cluster)
    report = json.loads(result.stdout)
    assert result.exit_code == report["stuck"]
    return {f"{found['kind']}/{found['name']}": found["message"] for found in report["workloads"] if found["stuck"]}


def test_any_workload_is_explained_where_nothing_of_ours_is_installed(bare):
    bare.kubelet.scripts.append(lambda p: None if p["metadata"]["name"] == "fine" else Fate(waiting="ErrImagePull"))
    bare.create_namespace("locked", {"pod-security.kubernetes.io/enforce": "restricted"})
    kinds = ("Job", "DaemonSet", "Deployment", "StatefulSet")
    bare.create(node("gpu-1"), pod("fine"), pod("lone", nodeSelector={"no": "where"}))
    bare.create(*(controller(kind, kind.lower()) for kind in kinds), controller("Job", "refused", "locked"))
    expected = {"Pod/lone", *(f"{kind}/{kind.lower()}" for kind in kinds)}
    wait_for(lambda: stuck(bare, "-A").keys() == expected | {"Job/refused"})

    found = stuck(bare, "-n", "default")
    assert found.keys() == expected
    assert "didn't match Pod's node affinity/selector" in found["Pod/lone"]
    for subject in expected - {"Pod/lone"}:
        assert stuck(bare, subject, "-n", "default") == {subject: found[subject]}
        assert "ErrImagePull" in found[subject]
    assert "violates PodSecurity" in stuck(bare, "ns/locked")["Job/refused"]
    assert "violates PodSecurity" in stuck(bare, "job.batch/refused", "-n", "locked")["Job/refused"]
    assert stuck(bare, "-A", "--grace-seconds", 3600) == {}

    fine = gpusteward("why", "po/fine", "-n", "default", cluster=bare)
    assert (fine.exit_code, fine.stdout) == (0, "Nothing is stuck in Pod default/fine.\n")
    for args, complaint in ((["job/absent"], "there is no Job gpusteward/absent"), (["-n", "typo"], "no namespace")):
        result = gpusteward("why", *args, cluster=bare)
        assert (result.exit_code, complaint in result.stderr) == (1, True)
    assert bare.writes() == []


def test_a_run_gets_a_blocked_line_and_later_its_outcome(cluster, steward):
    cluster.create(workload_run(grace=300))
    with steward.running("workloads"):
        wait_for(lambda: any(condition_of(p, "PodScheduled") for p in cluster.all(POD, "default")))
        for args in (["workloadrun/train"], []):
            result = gpusteward("why", *args, "-n", "default", cluster=cluster)
            assert result.exit_code == 1
            assert result.stdout.startswith("WorkloadRun default/train\n  Blocked: WorkloadSchedulingBlocked: pod ")
        cluster.create(node("gpu-1"))
        wait_for(lambda: state(cluster.get(WORKLOAD_RUN, "train", "default")) == "Completed")
    result = gpusteward("why", "gswr/train", "-n", "default", cluster=cluster)
    assert (result.exit_code, "Succeeded: Job train completed" in result.stdout) == (0, True)


def test_a_dump_of_real_pods_is_explained():
    result = gpusteward("why", "-A", *(f"--file={path}" for path in RECORDED))
    assert (result.exit_code, result.stdout.count("  Blocked: ")) == (1, 6)
    assert "Readiness probe failed" in result.stdout


def test_a_slow_start_is_noted_but_is_not_stuck():
    mounting = placed("a", waiting("ContainerCreating"), phase="Pending")
    dump = [mounting, event(mounting, "secret \x1b[2Jkeys not found", reason="FailedMount")]
    result = gpusteward("why", "-A", "-f", "-", stdin=json.dumps([*dump, unplaced("b", reason="SchedulingGated")]))
    assert result.exit_code == 0
    assert "Starting: pod a; its last warning: secret \\x1b[2Jkeys not found" in result.stdout
    assert "Waiting: pod b has a scheduling gate" in result.stdout


def test_a_dump_of_another_namespace_is_not_good_news():
    dump = json.dumps(unplaced("a", namespace="team-a"))
    result = gpusteward("why", "-f", "-", stdin=dump)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "nothing in namespace gpusteward: name one with -n, or look at all with -A" in result.stderr
    assert "Blocked: " in gpusteward("why", "-f", "-", "-n", "team-a", stdin=dump).stdout


@pytest.mark.parametrize(
    ("kind", "status", "seconds", "is_stuck"),
    [
        ("Job", {}, 60, True),
        ("Job", {}, 59, False),
        ("Job", {"failed": 1}, 600, False),
        ("DaemonSet", {"desiredNumberScheduled": 2}, 60, True),
        ("DaemonSet", {"desiredNumberScheduled": 2, "currentNumberScheduled": 1}, 600, False),
        ("DaemonSet", {"desiredNumberScheduled": 0}, 600, False),
        ("StatefulSet", {}, 60, True),
    ],
)
def test_a_workload_that_gets_no_pod_is_found_without_the_right_to_list_events(kind, status, seconds, is_stuck):
    owner = merged(controller(kind, "a"), {"metadata": {"uid": "u", "creationTimestamp": stamp(0)}, "status": status})

    def load(source):
        if source.kind == EVENT:
            raise Unreadable(source, ApiError("list", 403, {}))
        return source.kind, [source.read(owner)] if source.selects(owner) else []

    findings = survey_all(Snapshot(load), Catalog.of_dump(), None, at(seconds), timedelta()).findings
    assert [finding.blocked.message for finding in findings] == [f"{kind} a has no pod"] * is_stuck


@pytest.mark.parametrize("args", [["train"], ["nokind/a", "-f", RECORDED[0]], ["job/"], ["job/a,b=c"], ["job/a", "-A"]])
def test_bad_arguments_are_usage_errors(args):
    result = gpusteward("why", *args)
    assert (result.exit_code, "KIND/NAME" in result.stderr) == (2, True)
