from itertools import count

import pytest

from gpusteward.controllers.node_setup.reconcilers import reconcilers
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import EVENT, JOB, NODE, NODE_SETUP, POD
from gpusteward.runtime.kube.objects import condition_of, uid_of
from gpusteward.runtime.settings import Settings
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.proxy import DropReply
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import controlled
from tests.controllers.node_setup.builders import (
    TAINT,
    Packages,
    marks_on,
    node_setup,
    package,
    packages_on,
    reaches,
    summary,
    tainted,
    taints_on,
)
from tests.support.objects import NS, is_cordoned, pod
from tests.support.steward import Steward

FOREIGN = {"key": "example.com/reserved", "effect": "NoSchedule"}


def test_packages_run_in_order_one_node_at_a_time_once_a_version(cluster, steward):
    packages = Packages(cluster)
    pool = {"pool": "gpu"}
    cluster.create(node("n1", pool), tainted("n2", labels=pool), node("other"))
    setup = cluster.create(node_setup(package("a"), package("b"), nodeSelector=pool))
    with steward.running("nodesetup"):
        assert reaches(cluster, "Complete")["status"]["completeNodes"] == 2
        assert packages.ran == ["n2 do a:1", "n2 do b:1", "n1 do a:1", "n1 do b:1"]
        assert taints_on(cluster, "n2") == [TAINT], "it is not runtimeRequired"
        for version in ("2", "1"):
            changed = [package("a", version), package("b", command=["changed"])]
            cluster.patch(setup, {"spec": {"packages": changed, "maxUnavailable": "100%"}})
            reaches(cluster, "Complete")
        assert sorted(packages.ran[4:]) == ["n1 do a:1", "n1 do a:2", "n2 do a:1", "n2 do a:2"]
        wait_for(lambda: all(job["spec"].get("ttlSecondsAfterFinished") for job in cluster.all(JOB, NS)))
    assert (marks_on(cluster, "n1"), marks_on(cluster, "other")) == (["gpusteward.dev/setup.base"], [])

    for job in cluster.all(JOB, NS):
        cluster.delete(job)
    cluster.forget_requests()
    steward.reconcile("nodesetup")
    assert cluster.writes() == []


def test_a_failure_stops_the_rollout_says_why_and_can_be_retried(cluster, steward):
    packages = Packages(cluster, {"n1": Fate(exit_code=3, message="no such module")})
    setup = cluster.create(tainted("n1"), tainted("n2"), node_setup(runtimeRequired=True))
    with steward.running("nodesetup") as engine:
        failed = reaches(cluster, "PackageFailed")
        assert engine.settle(60)
        assert "Node n1: package a 1: " in summary(failed, "message")
        assert "exited with code 3 (Error)" in summary(failed, "message")
        assert "no such module" not in str([failed, cluster.all(NODE), cluster.all(EVENT, "default")])
        assert condition_of(failed, "Ready")["status"] == "True"
        assert (packages.ran, taints_on(cluster, "n1"), is_cordoned(cluster.get(NODE, "n1"))) == (
            ["n1 do a:1"],
            [TAINT],
            False,
        )
        assert [e["reason"] for e in cluster.all(EVENT, "default") if e["involvedObject"]["name"] == "base"] == [
            "PackageFailed"
        ]
        (job,) = cluster.all(JOB, NS)
        assert "ttlSecondsAfterFinished" not in job["spec"], "its log is kept"

        packages.finish()
        cluster.patch(setup, {"metadata": {"annotations": {"gpusteward.dev/retry": "1"}}})
        wait_for(lambda: not taints_on(cluster, "n1") and not taints_on(cluster, "n2"))
    assert packages.ran == ["n1 do a:1", "n1 do a:1", "n2 do a:1"]


def test_the_taint_waits_for_every_required_setup_and_other_taints_survive(cluster, proxy):
    ours = {"key": "example.com/new", "value": "yes", "effect": "NoSchedule"}
    same_key = ours | {"effect": "PreferNoSchedule"}
    steward = Steward(cluster, settings=Settings(runtime_required_taint=ours["key"]))
    packages, pool, slipped = Packages(cluster, {"slow": Fate()}), {"pool": "gpu"}, []

    def slip_in_a_taint(request):
        if request.method == "PATCH" and b'"taints"' in request.body and not slipped:
            slipped.append(cluster.patch(cluster.get(NODE, "n1"), {"spec": {"taints": [same_key, ours, FOREIGN]}}))

    proxy.intercept = slip_in_a_taint
    cluster.create(
        node("n1", pool) | {"spec": {"taints": [same_key, ours]}},
        node("unselected") | {"spec": {"taints": [ours]}},
        node_setup(nodeSelector=pool, runtimeRequired=True),
        node_setup(name="paused-and-optional", maxUnavailable=0),
    )
    second = cluster.create(
        node_setup(package("slow"), name="second", nodeSelector=pool, runtimeRequired=True, maxUnavailable=0)
    )
    with steward.running("nodesetup", proxy=proxy) as engine:
        reaches(cluster, "Complete")
        reaches(cluster, "Paused", "second")
        cluster.patch(second, {"spec": {"maxUnavailable": 1}})
        wait_for(lambda: "n1 do slow:1" in packages.ran)
        assert engine.settle(60)
        assert ours in taints_on(cluster, "n1")
        packages.finish()
        wait_for(lambda: ours not in taints_on(cluster, "n1"))
    assert slipped
    assert (taints_on(cluster, "n1"), taints_on(cluster, "unselected")) == ([same_key, FOREIGN], [ours])


def test_a_drained_node_stays_cordoned_after_a_failure_and_returns_once_the_package_is_fixed(cluster, steward):
    packages = Packages(cluster, {"do b": Fate(exit_code=1)})
    cluster.create(node("n1"), controlled(pod("work", "n1")))
    cluster.kubelet.holds_termination = lambda pod: True
    setup = cluster.create(node_setup(package("a"), package("b", drain=True)))
    with steward.running("nodesetup"):
        wait_for(lambda: "default/work (terminating)" in (summary(cluster.get(NODE_SETUP, "base"), "message") or ""))
        assert (packages.ran, is_cordoned(cluster.get(NODE, "n1"))) == (["n1 do a:1"], True)
        cluster.kubelet.holds_termination = lambda pod: False
        cluster.kubelet.revisit()
        reaches(cluster, "PackageFailed")
        assert not cluster.all(POD, "default")
    steward.reconcile("nodesetup")
    assert is_cordoned(cluster.get(NODE, "n1"))
    with steward.running("nodesetup"):
        cluster.patch(setup, {"spec": {"packages": [package("a"), package("b", drain=True, command=["fix"])]}})
        reaches(cluster, "Complete")
    assert packages.ran == ["n1 do a:1", "n1 do b:1", "n1 fix b:1"]
    assert (is_cordoned(cluster.get(NODE, "n1")), marks_on(cluster, "n1")) == (False, ["gpusteward.dev/setup.base"])


@pytest.mark.slow
def test_two_writers_that_lose_replies_keep_the_limit_and_run_nothing_twice(cluster, steward, proxy):
    packages, writes = Packages(cluster, {"do a": Fate()}), count()
    proxy.intercept = lambda request: DropReply() if request.is_write and next(writes) % 3 == 0 else None
    cluster.create(*(tainted(f"n{i}") for i in range(4)), node_setup(runtimeRequired=True, maxUnavailable=2))
    with steward.running("nodesetup", proxy=proxy), steward.running("nodesetup") as engine:
        wait_for(lambda: len(packages.ran) >= 2)
        assert engine.settle(60)
        assert len(cluster.all(JOB, NS)) == 2
        packages.finish()
        wait_for(lambda: not any(taints_on(cluster, f"n{i}") for i in range(4)))
    assert sorted(packages.ran) == [f"n{i} do a:1" for i in range(4)]


@pytest.mark.slow
def test_a_job_that_is_refused_or_deleted_is_a_failure(cluster, steward):
    packages = Packages(cluster, {"n1": Fate()})
    impossible = {"requests": {"cpu": 2}, "limits": {"cpu": 1}}
    setup = cluster.create(node("n1"), node_setup(package(resources=impossible)))
    with steward.running("nodesetup"):
        assert "must be less than or equal to cpu limit" in summary(reaches(cluster, "PackageFailed"), "message")
        cluster.patch(setup, {"spec": {"packages": [package()]}})
        wait_for(lambda: packages.ran)
    steward.reconcile("nodesetup")
    cluster.delete(*cluster.all(JOB, NS))
    # The garbage collector may not have caught up with a new sandbox.
    for orphan in cluster.all(POD, NS):
        cluster.delete(orphan)
    with steward.running("nodesetup"):
        assert "was deleted before it was seen to end" in summary(reaches(cluster, "PackageFailed"), "message")
    assert (packages.ran, packages_on(cluster, "n1")) == (["n1 do a:1"], {})


@pytest.mark.slow
def test_a_job_that_pod_security_gives_no_pod_says_so_and_keeps_saying_so_when_its_time_is_up(cluster):
    cluster.create_namespace("locked", {"pod-security.kubernetes.io/enforce": "baseline"})
    steward = Steward(cluster, {"operandNamespace": "locked"}, Settings(operand_namespace="locked"))
    cluster.create(node("n1"), node_setup(package(privileged=True)))
    with steward.running("nodesetup"):
        assert "violates PodSecurity" in summary(reaches(cluster, "PackageStuck"), "message")
        first = cluster.patch(*cluster.all(JOB, "locked"), {"spec": {"activeDeadlineSeconds": 1}})
        wait_for(lambda: {uid_of(job) for job in cluster.all(JOB, "locked")} - {uid_of(first)}, "its successor")
        assert "violates PodSecurity" in summary(reaches(cluster, "PackageStuck"), "message")


def test_without_a_setup_neither_all_full_nodes_nor_any_pod_is_cached(steward):
    caches = steward.reconcile(reconcilers=reconcilers(steward.settings)).caches.running()
    assert {(c.source.kind.name, c.source.labels) for c in caches if not c.source.metadata_only} == {
        ("NodeSetup", ""),
        ("Node", "gpusteward.dev/maintenance"),
        ("ConfigMap", ""),
        ("Job", ""),
    }


@pytest.mark.parametrize(
    ("setup", "complaint"),
    [
        (node_setup(package("a"), package("a", "2")), "Duplicate value"),
        (node_setup(packages=[]), "give a package or migConfig"),
        (node_setup(package(version="1 2")), "version"),
        (node_setup(name="x" * 58), "57"),
    ],
)
def test_the_api_refuses(cluster, setup, complaint):
    with pytest.raises(ApiError, match=complaint):
        cluster.create(setup)
