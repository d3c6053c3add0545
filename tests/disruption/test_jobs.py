"""A Job is over when its pods are, or when the machine has rebooted or gone."""

import pytest

from gpusteward.runtime.kube.kinds import NODE_SETUP, POD, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import dig, is_deleting, name_of
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.disruption.operations import CONDITION, KINDS


def some_slow(*kinds):
    return [kind if kind == "reset" else pytest.param(kind, marks=pytest.mark.slow) for kind in kinds]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ending", ["deleted", pytest.param("doomed", marks=pytest.mark.slow)])
def test_nothing_else_happens_on_a_node_until_the_pod_of_its_job_has_stopped(fleet, kind, ending):
    job = fleet.hang(kind)
    made = fleet.jobs_made()
    fleet.linger(job)
    if ending == "deleted":
        fleet.cluster.delete(job)
    fleet.ask_again()
    fleet.gpus.report("a", CONDITION, "False")
    fleet.settle()
    assert (fleet.is_held(), fleet.jobs_made()) == (True, made)

    fleet.uncordon()
    fleet.settle()
    assert fleet.is_held(), "not even for a person"

    fleet.let_go()
    fleet.until(fleet.is_untouched)


@pytest.mark.parametrize("kind", some_slow("reset", "setup"))
def test_a_reboot_ends_a_job_whose_pod_is_never_seen_to_stop(fleet, kind):
    fleet.linger(job := fleet.hang(kind))
    fleet.cluster.delete(job)
    fleet.ask_again()
    assert fleet.jobs_made() == 1
    fleet.boot("second")
    fleet.fate = None
    fleet.until(fleet.is_untouched)
    assert fleet.jobs_made() == 2


def test_a_pod_that_ran_again_after_a_reboot_is_still_waited_for(fleet):
    job = fleet.hang("reset")
    fleet.boot("second")
    fleet.settle()
    fleet.linger(job)
    fleet.ask_again()
    assert (fleet.is_held(), fleet.jobs_made()) == (True, 1)


@pytest.mark.parametrize("kind", some_slow("reset", "setup"))
def test_a_holder_that_goes_leaves_the_node_cordoned_under_a_lingering_pod(fleet, kind):
    fleet.linger(job := fleet.hang(kind))
    fleet.cluster.delete(job)
    (holder,) = fleet.cluster.all(NODE_SETUP if kind == "setup" else RECOVERY_PLAN)
    fleet.cluster.delete(fleet.cluster.patch(holder, {"metadata": {"finalizers": None}}))
    fleet.settle()
    assert fleet.is_held()
    fleet.let_go()
    assert "was deleted" in fleet.until(lambda: not fleet.is_held() and fleet.isolation())


@pytest.mark.parametrize("kind", some_slow(*KINDS))
def test_a_job_for_a_node_that_is_recreated_is_deleted(fleet, kind):
    job = fleet.hang(kind, Fate(waiting="ContainerCreating"))
    fleet.cluster.delete(fleet.node())
    fleet.cluster.create(node("a"))
    fleet.until(lambda: name_of(job) not in [name_of(left) for left in fleet.all_jobs() if not is_deleting(left)])


def test_a_job_cannot_act_on_another_machine_of_its_name_though_nobody_deletes_it(fleet):
    job = fleet.hang("reset")
    fleet.cluster.delete(fleet.node())
    fleet.cluster.create(node("a"))
    template = job["spec"]["template"]
    late = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "late", "namespace": job["metadata"]["namespace"]}}
    fleet.cluster.create(late | {"spec": template["spec"]})
    wait_for(lambda: any(dig(pod, "status", "reason") == "NodeAffinity" for pod in fleet.cluster.all(POD)))
