import json

import pytest

from gpusteward.fleet.holds import MAINTENANCE
from gpusteward.runtime.kube.kinds import JOB, RECOVERY_PLAN, Ref
from gpusteward.runtime.kube.objects import annotations_of, dig
from gpusteward_render.charts import main_chart
from gpusteward_render.node_jobs import PLAN_LABEL
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import intel_pod
from tests.controllers.recovery.fleet import INTEL, ONCE, STANDING, plan_of
from tests.support.cli import gpusteward
from tests.support.objects import NS, needs_dra


@needs_dra
@pytest.mark.parametrize(
    "how", ["deleted in the foreground", pytest.param("stripped of its finalizer", marks=pytest.mark.slow)]
)
def test_a_plan_that_goes_waits_for_its_running_job_and_frees_every_node(fleet, how):
    fleet.cluster.kubelet.holds_termination = lambda pod: pod["metadata"]["name"] == "slow"
    fleet.cluster.create(intel_pod("slow", "b"))
    fleet.intel("a", "b", "c", maxUnavailable=2, approvals=[STANDING])
    fleet.gpus.let_resets("a", gpus.HANG)
    fleet.reach("in-progress", saying="is running")
    fleet.reach("draining", "b")
    if how == "stripped of its finalizer":
        fleet.cluster.patch(fleet.plan(), {"metadata": {"finalizers": None}})
    cascade = "Foreground" if "foreground" in how else "Background"
    fleet.cluster.client.request("DELETE", Ref.of(fleet.plan()).path(), body={"propagationPolicy": cascade})

    fleet.settle()
    assert [fleet.is_untouched(name) for name in "abc"] == [False, True, True]
    assert len(fleet.jobs()) == 1
    assert bool(fleet.plan()) == how.startswith("deleted")
    fleet.gpus.let_resets("a", None)
    fleet.until(lambda: not fleet.plan() and not fleet.jobs() and fleet.is_untouched("a"))
    assert [write["verb"] for write in fleet.cluster.writes() if write["objectRef"]["resource"] == "jobs"].count(
        "create"
    ) == 1


@needs_dra
def test_a_deleted_plan_leaves_a_broken_node_cordoned_and_its_successor_repeats_nothing(fleet):
    fleet.intel("a", maxRetries=0, approvals=[STANDING])
    fleet.gpus.let_resets("a", gpus.FAIL)
    event = fleet.reach("failed")
    fleet.delete_plan()
    assert "gpu-wedged" in fleet.isolation()
    assert (MAINTENANCE in annotations_of(fleet.node()), fleet.jobs()) == (False, [])

    fleet.cluster.create(plan_of(maxRetries=0, approvals=[STANDING]))
    fleet.skip(3600)
    fleet.settle()
    assert ([(e["id"], e["state"]) for e in fleet.events()], fleet.jobs()) == ([(event["id"], "failed")], [])


@needs_dra
@pytest.mark.slow
def test_a_node_whose_plan_vanished_is_not_returned_unverified(fleet):
    fleet.intel("a", approvals=[ONCE], verify={"image": "example.invalid/burn-in:1"})
    fleet.gpus.let_resets("a", gpus.HANG)
    fleet.reach("in-progress", saying="is running")
    fleet.gpus.let_resets("a", None)
    fleet.cluster.patch(fleet.plan(), {"metadata": {"finalizers": None}})
    fleet.cluster.delete(fleet.plan())
    assert "never ran" in fleet.until(fleet.isolation)


@needs_dra
@pytest.mark.slow
@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_helm_upgrades_a_plan_that_was_approved_and_paused_from_the_command_line(bare, helm):
    def upgrade(**spec):
        values = json.dumps({"recoveryPlans": {"plan": INTEL | spec}, "clusterPolicy": {"enabled": False}})
        flags = ("-n", NS, "--create-namespace", "--timeout=90s", "-f", "-")
        bare.run(helm, "upgrade", "--install", "gpusteward", main_chart(), *flags, stdin=values)

    def event():
        return next(iter(dig(bare.get(RECOVERY_PLAN, "plan"), "status", "events", default=[])), {})

    simulated = gpus.Gpus(bare)
    bare.create(node("a"), node("system"), gpus.intel_slice("a"))
    simulated.inject("a")
    upgrade(paused=False, approvals=[])
    event_id = wait_for(event)["id"]
    for args in (["pause"], ["approve", event_id, "--yes"]):
        assert gpusteward("recovery", *args, cluster=bare).exit_code == 0

    upgrade(paused=False, approvals=[{"id": "from-git", "selector": {"nodeName": "b"}}])
    wait_for(lambda: "the plan is paused" in event()["stateMessage"])
    assert gpusteward("recovery", "resume", cluster=bare).exit_code == 0
    wait_for(lambda: event()["state"] == "succeeded")
    assert len(bare.all(JOB, NS, PLAN_LABEL)) == 1
