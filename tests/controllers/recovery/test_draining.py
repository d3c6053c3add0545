import pytest

from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import POD, POD_DISRUPTION_BUDGET, Ref
from gpusteward.runtime.kube.objects import dig, is_deleting, name_of
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import intel_pod
from tests.controllers.recovery.fleet import ONCE
from tests.support.objects import NS, hold_claim, is_cordoned, needs_dra, pod

pytestmark = needs_dra


def running(fleet, *pods):
    fleet.cluster.create(*pods)
    wait_for(lambda: all(dig(found, "status", "phase") == "Running" for found in fleet.cluster.all(POD)))


def budget(name, selector, min_available):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"minAvailable": min_available, "selector": selector},
    }


def test_a_budget_that_allows_nothing_is_named_and_the_next_node_goes_ahead(fleet):
    running(fleet, intel_pod("db-0", "a", labels={"app": "db"}))
    selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": ["db"]}]}
    fleet.cluster.create(budget("keep-db", selector, 1))
    wait_for(lambda: dig(fleet.cluster.get(POD_DISRUPTION_BUDGET, "keep-db", "default"), "status", "currentHealthy"))
    fleet.intel("a", "b", approvals=[ONCE])
    blocker = "pod default/db-0 (PodDisruptionBudget keep-db allows no disruption)"
    with fleet.steward.running("recovery"):
        wait_for(lambda: any(blocker in event["stateMessage"] for event in fleet.events("a")))

    done = fleet.reach("succeeded", "b")
    fleet.reach("blocked", saying=blocker)
    assert list(map(name_of, fleet.jobs())) == [done["jobName"]]
    assert not is_deleting(fleet.cluster.get(POD, "db-0", "default"))
    assert fleet.approvals() == {"once": "active"}


@pytest.mark.slow
def test_a_pod_under_several_budgets_is_named_and_its_neighbours_are_not_evicted_in_vain(fleet):
    running(fleet, intel_pod("db-0", "a", labels={"app": "db"}), intel_pod("neighbour", "a"))
    _, second = (fleet.cluster.create(budget(name, {"matchLabels": {"app": "db"}}, 0)) for name in ("one", "two"))
    covered = fleet.cluster.get(POD, "db-0", "default")
    with pytest.raises(ApiError, match="more than one PodDisruptionBudget"):
        fleet.client.evict(Ref.of(covered), covered["metadata"]["uid"])

    fleet.intel("a", approvals=[ONCE])
    fleet.reach("blocked", saying="db-0 (Kubernetes evicts no pod under several PodDisruptionBudgets: one, two)")
    fleet.settle()
    assert [name_of(found) for found in fleet.cluster.all(POD) if not is_deleting(found)] == ["db-0", "neighbour"]
    fleet.cluster.delete(second)
    wait_for(lambda: dig(fleet.cluster.get(POD_DISRUPTION_BUDGET, "one", "default"), "status", "disruptionsAllowed"))
    fleet.reach("in-progress")
    assert fleet.pods() == []


def test_a_pod_of_the_same_name_on_another_node_is_left_alone(fleet):
    running(fleet, intel_pod("trainer-0", "a"))
    fleet.intel("a", approvals=[ONCE])
    fleet.reach("draining")
    late = fleet.decide()
    fleet.cluster.delete(fleet.cluster.get(POD, "trainer-0", "default"))
    wait_for(lambda: not fleet.pods())
    fleet.cluster.create(node("b"), intel_pod("trainer-0", "b"))
    assert "evict" in [action.verb for action in late.actions]
    fleet.perform(late.actions)
    fleet.reach("succeeded")
    assert not is_deleting(fleet.cluster.get(POD, "trainer-0", "default"))


def test_no_job_exists_until_every_pod_is_gone_and_the_claim_released(fleet):
    held = {"stopping", "unready"}
    fleet.cluster.kubelet.holds_termination = lambda pod: name_of(pod) in held
    fleet.cluster.kubelet.scripts.append(lambda pod: Fate(ready=False) if name_of(pod) == "unready" else None)
    fleet.cluster.create_namespace("skipped")
    going = intel_pod("stopping", "a"), intel_pod("unready", "a")
    infra = pod("infra", "a", "skipped", resourceClaims=[{"name": "gpu", "resourceClaimName": "infra-gpu-1"}])
    running(fleet, *going, pod("ours", "a", NS), infra)
    claim = hold_claim(fleet.cluster, fleet.cluster.get(POD, "stopping", "default"), "gpu-0", "gpu.intel.com")
    hold_claim(fleet.cluster, fleet.cluster.get(POD, "infra", "skipped"), "gpu-1", "gpu.intel.com")
    # Or Kubernetes would release the claim as soon as its pod has gone.
    user = {"apiGroup": "example.invalid", "resource": "trainers", "name": "t", "uid": "1"}
    fleet.cluster.patch(claim, {"status": {"reservedFor": [user]}}, "status")
    fleet.intel("a", approvals=[ONCE], drain={"namespacesToSkip": ["skipped"]})

    fleet.reach("draining", saying="pod default/stopping (terminating), pod default/unready (terminating)")
    writes = [(w["objectRef"]["resource"], w["objectRef"].get("subresource")) for w in fleet.cluster.writes()]
    assert writes.index(("nodes", None)) < writes.index(("pods", "eviction"))
    for gone, left in (
        ("stopping", "(reserved for t), pod default/unready"),
        ("unready", "(reserved for t) (until "),
    ):
        held.remove(gone)
        fleet.cluster.kubelet.revisit()
        fleet.reach("draining", saying=f"claim default/stopping-gpu-0 {left}")
        fleet.settle()
        assert fleet.jobs() == []
    fleet.cluster.patch(claim, {"status": {"reservedFor": None}}, "status")
    fleet.reach("succeeded")
    assert not any(is_deleting(fleet.cluster.get(POD, *kept)) for kept in (("ours", NS), ("infra", "skipped")))


def test_only_our_own_cordon_is_lifted(fleet):
    fleet.intel("a", "b", maxUnavailable=2, approvals=[ONCE])
    fleet.cluster.patch(fleet.node("a"), {"spec": {"unschedulable": True}})
    fleet.reach("succeeded", "a")
    fleet.reach("succeeded", "b")
    assert (is_cordoned(fleet.node("a")), fleet.is_untouched("b")) == (True, True)


def test_a_restart_replays_nothing_on_a_node_that_is_back_in_service(fleet):
    fleet.intel("a", approvals=[ONCE])
    fleet.gpus.inject("a", index=1)
    fleet.gpus.let_resets("a", gpus.HANG)
    fleet.reach("blocked", saying="the node is busy with")
    fleet.until(fleet.jobs)
    fleet.reach("in-progress", saying="is running")
    fleet.gpus.heal("a")
    fleet.gpus.let_resets("a", None)
    fleet.reach("succeeded")
    fleet.settle()
    fleet.cluster.create(pod("new-work", "a"))
    fleet.cluster.forget_requests()
    fleet.steward.reconcile("recovery")
    assert (len(fleet.jobs()), fleet.pods(), fleet.cluster.writes()) == (1, ["new-work"], [])


@pytest.mark.parametrize("ending", ["healed", "uncordoned"])
def test_a_job_that_exits_0_while_the_fault_stays_is_a_failure(fleet, ending):
    fleet.intel("a", approvals=[ONCE])
    fleet.gpus.let_resets("a", gpus.DO_NOT_HELP)
    fleet.reach("verifying", saying="is still reported")
    fleet.skip(181)
    event = fleet.reach("failed", saying="stays cordoned")
    assert f"Job {event['jobName']} completed, but gpu-wedged is still reported" in fleet.isolation()
    assert fleet.plan()["status"]["state"] == "error"

    fleet.gpus.heal("a") if ending == "healed" else fleet.uncordon()
    fleet.settle()
    assert fleet.is_untouched()
    assert len(fleet.events()) == len(fleet.jobs()) == (ending == "uncordoned")
