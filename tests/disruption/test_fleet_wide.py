"""What concerns every kind of operation: the fleet's pause, the journal, and quarantined nodes."""

from gpusteward.disruption.global_pause import set_fleet_pause
from gpusteward.disruption.ledger import Ledger
from gpusteward.fleet.history.journal import journal_of
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NODE, NODE_SETUP
from gpusteward.runtime.kube.objects import condition_of
from tests.controllers.recovery.stage import QUARANTINE, Stage, standing
from tests.disruption.machine.objects import new_policy, new_setup
from tests.disruption.stored import hold_on
from tests.support.memory import LaggingView
from tests.support.objects import NS


def pause_fleet(stage, reason):
    ledger = Ledger(LaggingView(stage.cluster), NS)
    set_fleet_pause(ledger, reason)
    for action in ledger.actions():
        if action.verb == "patch":
            stage.cluster.change(action.target, action.changes)
        else:
            stage.cluster.create(action.target)


def add(stage, resource):
    stage.git[resource["metadata"]["name"]] = resource
    stage.sync()


def run_to_the_end(stage):
    stage.settle()
    while running := stage.kubernetes.running_jobs():
        stage.finish(running[0])
        stage.settle()


def test_the_fleet_pause_stops_every_operation_and_each_then_leaves_its_entry():
    stage = Stage(new_policy(1, 3), approvals=standing(None))
    pause_fleet(stage, "power work")
    add(stage, new_setup(1))
    stage.kubernetes.change_driver()
    stage.breaks(fault="xid condition")
    stage.wait(3600)
    upgrade = condition_of(stage.cluster.get(CLUSTER_POLICY, "main"), "DriverUpgrade")
    setup = condition_of(stage.cluster.get(NODE_SETUP, "base"), "Complete")
    assert not any(map(hold_on, stage.cluster.all(NODE)))
    assert all("paused (power work)" in told for told in (stage.says(), upgrade["message"], setup["message"]))

    pause_fleet(stage, None)
    run_to_the_end(stage)
    done = {
        (entry.kind, entry.reason) for entry in journal_of(Node.of(stage.node("n1"))) if entry.outcome == "succeeded"
    }
    assert {kind for kind, _ in done} == {"repair", "upgrade", "setup"}
    assert ("upgrade", stage.kubernetes.revision["data"]["spec"]["template"]["spec"]["containers"][0]["image"]) in done


def test_a_quarantined_node_counts_against_what_a_rollout_may_take():
    stage = Stage(new_policy(1, 1), **QUARANTINE)
    stage.breaks()
    add(stage, new_setup(1))
    stage.kubernetes.change_driver()
    stage.settle()
    assert [hold.holder for node in stage.cluster.all(NODE) if (hold := hold_on(node))] == ["GPURecoveryPlan/nvidia"]
    assert "n1" in condition_of(stage.cluster.get(NODE_SETUP, "base"), "Complete")["message"]
