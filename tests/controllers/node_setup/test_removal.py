import pytest

from gpusteward.disruption import ledger
from gpusteward.runtime.kube.kinds import EVENT, JOB, NODE, NODE_SETUP
from gpusteward.runtime.kube.objects import dig
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.node_setup.builders import (
    TAINT,
    UNDO,
    Packages,
    marks_on,
    node_setup,
    package,
    reaches,
    summary,
    tainted,
    taints_on,
)
from tests.support.objects import NS


def test_deletion_uninstalls_in_reverse_removes_the_marks_and_writes_status_before_it_goes(cluster, steward):
    packages, pool = Packages(cluster), {"pool": "gpu"}
    setup = node_setup(package("a", uninstall=UNDO), package("b"), package("c", uninstall=UNDO), nodeSelector=pool)
    setup = cluster.create(node("n1", pool), setup)
    with steward.running("nodesetup"):
        reaches(cluster, "Complete")
        cluster.patch(cluster.get(NODE, "n1"), {"metadata": {"labels": {"pool": None}}})
        assert not any("ownerReferences" in job["metadata"] for job in cluster.all(JOB, NS))
        cluster.delete(setup)
        wait_for(lambda: not cluster.get(NODE_SETUP, "base"))
    assert packages.ran[3:] == ["n1 undo c:1", "n1 undo a:1"]
    assert (marks_on(cluster, "n1"), cluster.all(JOB, NS)) == ([], [])
    landed = [write["objectRef"] for write in cluster.writes() if write["responseStatus"]["code"] < 300]
    landed = [ref for ref in landed if ref.get("name") != ledger.NAME]
    assert [(ref["resource"], ref.get("subresource")) for ref in landed[-2:]] == [
        ("nodesetups", "status"),
        ("nodesetups", None),
    ]


def test_deleting_midway_lets_the_job_end_and_names_the_nodes_that_stay_tainted(cluster, steward):
    packages = Packages(cluster, {"do a": Fate()})
    cluster.create(tainted("n1"), tainted("n2"), tainted("n3", labels={"has": "other"}))
    cluster.create(node_setup(name="other", nodeSelector={"has": "other"}, runtimeRequired=True, maxUnavailable=0))
    setup = cluster.create(node_setup(package("a", uninstall=UNDO), package("b"), runtimeRequired=True))
    with steward.running("nodesetup"):
        wait_for(lambda: packages.ran)
        cluster.delete(setup)
        leaving = reaches(cluster, "Uninstalling")
        assert leaving["status"]["taintedNodes"] == ["n1", "n2"]
        assert summary(leaving, "message").endswith("on: n1, n2")
        packages.finish()
        (event,) = wait_for(lambda: [e for e in cluster.all(EVENT, "default") if e["reason"] == "NodesStayTainted"])
        wait_for(lambda: not cluster.get(NODE_SETUP, "base"))
    assert event["message"].endswith("on: n1, n2")
    assert packages.ran == ["n1 do a:1", "n1 undo a:1"]
    assert (taints_on(cluster, "n1"), marks_on(cluster, "n1")) == ([TAINT], [])


@pytest.mark.slow
def test_a_failed_uninstall_step_blocks_the_deletion_until_it_is_taken_out(cluster, steward):
    Packages(cluster, {"undo": Fate(exit_code=1)})
    setup = cluster.create(node("n1"), node_setup(package(uninstall=UNDO)))
    with steward.running("nodesetup"):
        reaches(cluster, "Complete")
        cluster.delete(setup)
        assert "the uninstall step of a" in summary(reaches(cluster, "PackageFailed"), "message")
        cluster.patch(setup, {"spec": {"packages": [package()]}})
        wait_for(lambda: not cluster.get(NODE_SETUP, "base"))
    assert marks_on(cluster, "n1") == []


@pytest.mark.slow
def test_a_node_returns_to_service_after_its_job_even_if_the_finalizer_was_removed_by_force(cluster, steward):
    packages = Packages(cluster, {"do": Fate()})
    setup = cluster.create(node("n1"), node_setup(package(drain=True)))
    with steward.running("nodesetup"):
        wait_for(lambda: packages.ran)
    cluster.delete(cluster.patch(setup, {"metadata": {"finalizers": None}}))
    steward.reconcile("nodesetup")
    assert dig(cluster.get(NODE, "n1"), "spec", "unschedulable")
    with steward.running("nodesetup"):
        packages.finish()
        wait_for(lambda: not marks_on(cluster, "n1"))
    assert not dig(cluster.get(NODE, "n1"), "spec", "unschedulable")
