from gpusteward.fleet.holds import ISOLATED, hold_of
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.operands import DEVICE_PLUGIN, PAUSED
from gpusteward.runtime.kube.kinds import RECOVERY_PLAN, Ref
from gpusteward.runtime.kube.objects import annotations_of, format_time, labels_of
from tests.controllers.recovery.stage import QUARANTINE, Stage, standing
from tests.disruption.machine.invariants import workloads_on
from tests.disruption.machine.kubernetes import is_driver
from tests.disruption.machine.objects import NVIDIA_NODES, new_setup


def test_a_faulty_node_is_cordoned_with_no_approval_and_no_eviction():
    stage = Stage(**QUARANTINE)
    stage.kubernetes.schedule("n1", "train")
    stage.breaks()
    assert (stage.only_waits(), stage.events()[0]["quarantined"], stage.jobs()) == (True, True, [])
    assert workloads_on(stage.cluster, "n1")
    assert "xid-79" in annotations_of(stage.node("n1"))[ISOLATED]


def test_a_node_returns_only_after_verify_whoever_has_fixed_it_and_verify_waits_for_its_users():
    stage = Stage(verifies=True, **QUARANTINE)
    stage.kubernetes.schedule("n1", "train")
    stage.breaks()
    stage.is_fixed_by_hand()
    assert (stage.jobs(), "these pods still use its GPUs" in stage.says()) == ([], True)
    stage.kubernetes.stop(*workloads_on(stage.cluster, "n1"))
    stage.settle()
    assert (stage.jobs(), stage.only_waits()) == (["verify"], True)
    stage.ends("verify")
    assert (stage.is_out(), stage.events(), stage.status["closedEvents"][0]["outcome"]) == (False, [], "cleared")


def test_a_fault_that_clears_during_the_drain_for_its_repair_still_needs_verify():
    stage = Stage(verifies=True, approvals=standing(None), **QUARANTINE)
    stage.kubernetes.schedule("n1", "slow")
    stage.breaks(fault="xid condition")
    stage.hardware.heal("n1")
    stage.settle()
    stage.kubernetes.stop(*workloads_on(stage.cluster, "n1"))
    stage.settle()
    assert (stage.jobs(), stage.only_waits()) == (["verify"], True)


def test_a_failed_verify_is_repeated_only_in_a_new_boot():
    stage = Stage(verifies=True, **QUARANTINE)
    stage.breaks()
    stage.is_fixed_by_hand()
    stage.ends("verify", "fails")
    stage.wait(86400)
    assert (stage.tally["verify Jobs"], stage.is_out()) == (1, True)
    stage.is_fixed_by_hand()
    stage.ends("verify")
    assert not stage.is_out()


def test_past_max_nodes_a_node_stays_in_service_and_says_so_until_there_is_room():
    stage = Stage(**QUARANTINE)
    for name in NVIDIA_NODES:
        stage.breaks(name)
    assert list(map(stage.is_out, NVIDIA_NODES)) == [True, True, False]
    assert (stage.events("n3")[0]["quarantined"], "maxNodes allows 2" in stage.says("n3")) == (False, True)
    stage.is_fixed_by_hand("n1")
    assert list(map(stage.is_out, NVIDIA_NODES)) == [False, True, True]


def test_the_breaker_a_pause_and_a_dry_run_block_a_quarantine_and_a_closed_window_does_not():
    never = [{"days": ["Sun"], "start": "01:00", "end": "02:00"}]
    specs = (
        {"breaker": {"minNodes": 1, "threshold": 1}},
        {"paused": True},
        {"dryRun": True},
        {"maintenanceWindows": never},
    )
    stages = [Stage(**spec, **QUARANTINE) for spec in specs]
    for stage in stages:
        stage.breaks()
    assert [stage.is_out() for stage in stages] == [False, False, False, True]


def test_no_repair_waits_behind_nodes_that_only_wait():
    stage = Stage(approvals=standing(None), **QUARANTINE)
    stage.breaks("n1")
    stage.breaks("n2")
    stage.breaks("n3", "xid condition")
    stage.ends("gpu-reset")
    assert list(map(stage.is_out, NVIDIA_NODES)) == [True, True, False]


def test_repairs_that_fail_cannot_spread_through_the_fleet():
    stage = Stage(approvals=standing(None), maxRetries=0, quarantine={"enable": True, "maxNodes": 1})
    for name in NVIDIA_NODES[:2]:
        stage.breaks(name, "xid condition")
        stage.ends("gpu-reset", "fails")
    stage.breaks("n3", "xid condition")
    assert (stage.is_out("n3"), "together allow 2" in stage.says("n3")) == (False, True)


def test_a_node_that_another_holder_releases_stays_cordoned():
    stage = Stage(new_setup(5), **QUARANTINE)
    stage.breaks()
    assert hold_of(Node.of(stage.node("n1"))).holder == "NodeSetup/base"
    while running := stage.kubernetes.running_jobs():
        stage.finish(running[0])
        stage.settle()
    assert (stage.only_waits(), stage.tally["quarantines that followed other work"] > 0) == (True, True)


def test_a_manual_uncordon_ends_a_quarantine():
    stage = Stage(**QUARANTINE)
    stage.breaks()
    stage.uncordon(stage.node("n1"))
    stage.wait(3600)
    assert not stage.is_out()


def test_the_driver_managers_uncordon_after_a_boot_is_not_a_takeover():
    stage = Stage(**QUARANTINE)
    stage.breaks()
    (driver,) = filter(is_driver, stage.kubernetes.pods_on("n1"))
    stage.cluster.patch(Ref.of(driver), {"spec": {"nodeSelector": {keys.deploy("driver"): "true"}}})
    stage.cluster.change(stage.node("n1"), {"metadata": {"annotations": {keys.AUTO_UPGRADE: None}}})
    ready, fault = stage.node("n1")["status"]["conditions"]
    booted = ready | {"lastTransitionTime": format_time(stage.cluster.time)}
    stage.cluster.change(stage.node("n1"), {"status": {"conditions": [booted, fault]}})
    for seconds, is_cordoned_again in ((60, True), (600, False)):
        stage.skip(seconds)
        stage.cluster.change(stage.node("n1"), {"spec": {"unschedulable": None}})
        while stage.controller.step():
            pass
        assert stage.is_out() == is_cordoned_again


def test_turning_quarantine_off_uncordons_the_node_and_deleting_the_plan_does_not():
    off, gone = Stage(**QUARANTINE), Stage(**QUARANTINE)
    off.breaks()
    off.invariants.a_person_uncordons(off.node("n1"))
    off.edit(quarantine={"enable": False})
    gone.breaks()
    gone.cluster.delete(Ref(RECOVERY_PLAN, "nvidia"))
    gone.settle()
    assert (off.is_out(), gone.is_out(), hold_of(Node.of(gone.node("n1")))) == (False, True, None)


def test_a_node_that_has_used_up_its_attempts_stays_out_even_if_its_fault_clears():
    stage = Stage(approvals=standing(None))
    for _ in range(2):
        stage.breaks(fault="xid condition")
        stage.ends("gpu-reset")
    stage.breaks(fault="xid condition")
    stage.is_fixed_by_hand()
    assert (stage.is_out(), "uncordon it once you trust it" in stage.says()) == (True, True)
    stage.uncordon(stage.node("n1"))
    stage.settle()
    assert {event["state"] for event in stage.events()} == {"succeeded"}


def test_a_gate_that_another_controller_has_closed_with_our_value_is_opened_again():
    stage = Stage()
    stage.cluster.change(stage.node("n1"), {"metadata": {"labels": {DEVICE_PLUGIN[0]: PAUSED}}})
    stage.settle()
    assert labels_of(stage.node("n1"))[DEVICE_PLUGIN[0]] == "true"
