import pytest

from gpusteward.controllers.recovery.escalation.sequence import with_escalation
from gpusteward.fleet.vendors.model import Fault, Need
from gpusteward.fleet.vendors.nvidia.xids import fault_of_sxid, fault_of_xid
from gpusteward.runtime.kube.kinds import JOB, NODE, Ref
from gpusteward.runtime.kube.objects import condition_of, uid_of
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec
from tests.controllers.recovery.fleet import INTEL, NVIDIA
from tests.controllers.recovery.stage import QUARANTINE, Stage, standing
from tests.disruption.machine.hardware import LOST
from tests.disruption.machine.invariants import workloads_on
from tests.disruption.machine.objects import EVERY_REPAIR_STEP, NVIDIA_NODES

ABOVE = ("power-cycle", "replace")
EVERYTHING = standing(None, *ABOVE)
REBOOT = {"reboot": EVERY_REPAIR_STEP["reboot"]}


def escalation_of(fault, base=NVIDIA, **spec):
    found = with_escalation(fault, GPURecoveryPlanSpec.from_input(base | spec))
    return found and found.escalation


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (fault_of_xid("119"), ("gpu-reset", "reboot", *ABOVE)),
        (fault_of_xid("79"), ("reboot", *ABOVE)),
        (
            fault_of_xid("154", "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"),
            ("reboot", *ABOVE),
        ),
        (fault_of_xid("154", "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"), None),
        (fault_of_xid("13"), None),
        (fault_of_xid("54"), ()),
        (fault_of_sxid("20034", "Fatal, Link 8 LTSSM Fault Up"), ("reboot", *ABOVE)),
        (fault_of_sxid("12028", "Non-fatal, Link 32 egress"), None),
    ],
)
def test_the_default_escalation_follows_the_vendors_advice(fault, expected):
    assert escalation_of(fault, **EVERY_REPAIR_STEP) == expected


def test_every_xid_ends_in_a_remedy_in_nothing_or_in_manual_action_with_a_reason():
    for xid in range(1, 200):
        fault = fault_of_xid(str(xid))
        found = with_escalation(fault, GPURecoveryPlanSpec.from_input(NVIDIA))
        assert fault.note and (found is None or found.escalation == ("gpu-reset",) or found.need == Need.MANUAL_ACTION)


@pytest.mark.parametrize(
    ("xid", "rules", "expected"),
    [
        (119, [{"match": {"xids": [119]}, "steps": ["replace"]}, {"steps": ["reboot"]}], ("replace",)),
        (48, [{"match": {"xids": [119]}, "steps": ["replace"]}, {"steps": ["reboot"]}], ("reboot",)),
        (13, [{"steps": ["reboot"]}], None),
        (13, [{"match": {"xids": [13]}, "steps": ["reboot"]}], ("reboot",)),
        (79, [{"match": {"reasons": ["xid-79"]}, "ignore": True}], None),
        (79, [{"match": {"xids": [79]}}], ()),
        (79, [{"match": {"sources": ["Other"]}, "ignore": True}], ("reboot", *ABOVE)),
    ],
)
def test_the_first_rule_that_matches_wins(xid, rules, expected):
    assert escalation_of(fault_of_xid(str(xid)), remedies=rules, **EVERY_REPAIR_STEP) == expected


def test_a_repair_step_that_cannot_run_is_skipped():
    assert escalation_of(fault_of_xid("79"), replace=EVERY_REPAIR_STEP["replace"]) == ("replace",)
    assert escalation_of(Fault(Need.RESET, "gpu-wedged"), INTEL, **REBOOT) == ("reboot",)
    assert escalation_of(Fault(Need.REFLASH, "x", bdf="0000:04:00.0"), INTEL, **EVERY_REPAIR_STEP) == (
        "reflash",
        *ABOVE,
    )


def test_another_vendors_remedy_stops_the_plan_and_is_named():
    stage = Stage(remedies=[{"steps": ["sbr", "reboot"]}], approvals=EVERYTHING, **REBOOT)
    stage.breaks()
    assert ("sbr" in condition_of({"status": stage.status}, "Ready")["message"], stage.jobs()) == (True, [])


def test_nothing_reboots_until_the_plan_says_so():
    stage = Stage(approvals=standing(None))
    stage.breaks()
    stage.wait(86400)
    assert (stage.position(), stage.jobs(), stage.is_out()) == (("failed", None, None), [], False)
    assert "fallen off the bus, and the plan has no reboot" in stage.says()
    stage.edit(**REBOOT)
    stage.ends("reboot")
    assert (stage.position(), stage.is_out()) == (("succeeded", "reboot", None), False)


def test_an_event_escalates_step_by_step_and_a_general_selector_stops_below_the_power_cycle():
    stage = Stage(approvals=standing(None), **EVERY_REPAIR_STEP)
    stage.breaks(fault="xid condition")
    assert stage.position() == ("in-progress", "gpu-reset", "reboot")
    stage.ends("gpu-reset", "fails")
    assert stage.position() == ("in-progress", "reboot", "power-cycle")
    stage.ends("reboot", "does nothing")
    stage.wait(181)
    stage.wait(86400)
    assert (stage.position(), stage.is_out()) == (("waiting-approval", "power-cycle", "replace"), True)

    stage.approve("nvidia", eventId=stage.events()[0]["id"])
    stage.settle()
    stage.ends("power-cycle", "fails")
    assert stage.position() == ("waiting-approval", "replace", None), "a one-shot approval covers one repair step"
    before = uid_of(stage.node("n1"))
    stage.edit(approvals=standing("replace"))
    stage.ends("replace")
    assert (stage.events(), stage.is_out(), uid_of(stage.node("n1")) != before) == ([], False, True)


def test_an_approval_of_one_repair_step_covers_no_other():
    stage = Stage(approvals=standing("gpu-reset"), **EVERY_REPAIR_STEP)
    stage.breaks(fault="xid condition")
    stage.approve("nvidia", eventId=stage.events()[0]["id"], recoveryType="power-cycle")
    stage.ends("gpu-reset", "fails")
    assert (stage.position()[:2], stage.jobs()) == (("waiting-approval", "reboot"), ["gpu-reset"])


def test_the_last_reboot_is_not_repeated_without_a_new_approval():
    stage = Stage(approvals=standing(None), maxRetries=5, **REBOOT)
    stage.breaks()
    stage.ends("reboot", "does nothing")
    stage.wait(181)
    stage.wait(7 * 86400)
    assert (stage.jobs(), stage.events()[0]["needsPerson"], stage.is_out()) == (["reboot"], True, True)
    stage.approve("nvidia", eventId=stage.events()[0]["id"])
    stage.settle()
    stage.ends("reboot")
    assert not stage.is_out()


@pytest.mark.parametrize(("outcome", "state"), [("helps", "succeeded"), ("does nothing", "failed")])
def test_one_reboot_serves_every_lost_gpu_of_a_node(outcome, state):
    stage = Stage(approvals=standing(None), **REBOOT)
    stage.hardware.break_gpu("n1", 1, LOST)
    stage.breaks()
    stage.ends("reboot", outcome)
    stage.wait(181)
    stage.wait(3600)
    assert ([event["state"] for event in stage.events()], stage.jobs()) == ([state] * 2, ["reboot"])


def test_only_a_new_boot_proves_a_reboot():
    stage = Stage(approvals=standing(None), **REBOOT)
    stage.breaks()
    stage.kubernetes.end(*stage.kubernetes.running_jobs(), exit_code=0)
    stage.hardware.heal("n1")
    stage.wait(100)
    assert (stage.position()[0], "to boot again" in stage.says()) == ("in-progress", True)
    stage.kubernetes.boot("n1")
    stage.settle()
    assert (stage.position()[0], stage.is_out()) == ("succeeded", False)


def test_a_pod_that_dies_with_its_node_is_no_failure():
    stage = Stage(approvals=standing(None), **REBOOT)
    stage.breaks()
    stage.hardware.go_down("n1")
    stage.kubernetes.end(*stage.kubernetes.running_jobs(), exit_code=143)
    stage.wait(200)
    stage.is_fixed_by_hand()
    assert stage.position()[0] == "succeeded"


def test_a_node_that_returns_with_fewer_gpus_is_not_repaired():
    def offer(count):
        return {"status": {part: {"nvidia.com/gpu": count} for part in ("capacity", "allocatable")}}

    stage = Stage(approvals=standing(None), **EVERY_REPAIR_STEP)
    stage.cluster.change(stage.node("n1"), offer("8"))
    stage.breaks()
    stage.cluster.change(stage.node("n1"), offer("7"))
    stage.ends("reboot")
    assert "8 of nvidia.com/gpu, where it offers 7" in stage.says()
    stage.wait(901)
    assert (stage.position()[:2], stage.is_out()) == (("waiting-approval", "power-cycle"), True)


def test_a_node_that_does_not_come_back_gets_its_power_cycle_at_once():
    stage = Stage(approvals=EVERYTHING, **EVERY_REPAIR_STEP)
    stage.breaks()
    stage.ends("reboot", "stays down")
    stage.wait(299)
    assert stage.jobs() == ["reboot"]
    stage.wait(2)
    stage.ends("power-cycle")
    assert (stage.position()[:2], stage.is_out()) == (("succeeded", "power-cycle"), False)


def test_a_node_that_comes_back_late_and_well_needs_no_further_repair_step():
    stage = Stage(approvals=standing(None), **EVERY_REPAIR_STEP)
    stage.breaks()
    stage.ends("reboot", "stays down")
    stage.wait(301)
    stage.is_fixed_by_hand()
    assert (stage.events(), stage.is_out()) == ([], False)


def test_a_hung_node_whose_reboot_pod_never_ends_still_gets_its_power_cycle():
    stage = Stage(approvals=EVERYTHING, **EVERY_REPAIR_STEP)
    stage.kubernetes.schedule("n1", "slow")
    stage.breaks()
    stage.wait(31)
    stage.kubernetes.time_out(*stage.kubernetes.running_jobs(), waits_for_the_pod=True)
    stage.wait(301)
    assert workloads_on(stage.cluster, "n1") and stage.kubernetes.lingering()
    stage.ends("power-cycle")
    assert (stage.position()[0], stage.is_out()) == ("succeeded", False)


def test_a_reset_that_never_ends_is_followed_by_no_reboot_but_by_a_power_cycle():
    stage = Stage(approvals=EVERYTHING, **EVERY_REPAIR_STEP)
    stage.breaks(fault="xid condition")
    stage.kubernetes.time_out(*stage.kubernetes.running_jobs(), waits_for_the_pod=True)
    stage.wait(362)
    assert stage.position()[:2] == ("blocked", "reboot")
    stage.wait(61)
    stage.ends("power-cycle")
    assert (stage.jobs(), stage.is_out()) == (["gpu-reset", "power-cycle"], False)


def test_a_pod_that_will_not_die_takes_the_event_from_the_reset_to_the_reboot():
    stage = Stage(approvals=standing(None), **REBOOT)
    stage.kubernetes.schedule("n1", "slow")
    stage.breaks(fault="xid condition")
    stage.wait(301)
    assert stage.jobs() == ["reboot"]


def test_a_node_that_is_not_ready_is_power_cycled_only_for_a_fault_and_only_after_a_while():
    stage = Stage(approvals=EVERYTHING, **EVERY_REPAIR_STEP)
    for name in ("n1", "n2"):
        stage.hardware.go_down(name)
    stage.breaks(fault="xid condition")
    stage.wait(599)
    assert stage.jobs() == []
    stage.wait(1)
    stage.ends("power-cycle")
    stage.wait(86400)
    assert (stage.tally["power-cycle Jobs"], stage.is_out("n1"), stage.is_out("n2")) == (1, False, False)


def test_a_network_partition_power_cycles_nothing():
    stage = Stage(approvals=EVERYTHING, breaker={"minNodes": 3}, **EVERY_REPAIR_STEP)
    for name in NVIDIA_NODES:
        stage.hardware.go_down(name)
    stage.breaks()
    stage.approve("nvidia", eventId=stage.events()[0]["id"])
    stage.wait(3600)
    assert (stage.jobs(), "3 of 3 nodes have a fault or are not Ready" in stage.says()) == ([], True)


def test_a_node_with_no_boot_id_is_not_rebooted():
    stage = Stage(approvals=standing(None), **REBOOT)
    stage.cluster.patch(Ref(NODE, "n1"), {"status": {"nodeInfo": {"bootID": ""}}}, "status")
    stage.breaks()
    assert (stage.jobs(), "no boot ID" in stage.says()) == ([], True)


def test_a_node_that_waits_for_its_replacement_takes_no_repair_slot():
    rules = [{"match": {"xids": [79]}, "steps": ["replace"]}]
    stage = Stage(approvals=EVERYTHING, remedies=rules, **EVERY_REPAIR_STEP, **QUARANTINE)
    stage.cluster.change(stage.node("n1"), {"spec": {"providerID": "aws:///a/i-1"}})
    stage.breaks()
    (job,) = stage.cluster.all(JOB)
    pod = job["spec"]["template"]["spec"]
    told = {variable["name"]: variable["value"] for variable in pod["containers"][0]["env"]}
    assert (told["NODE_NAME"], told["PROVIDER_ID"], "nodeName" in pod) == ("n1", "aws:///a/i-1", False)
    stage.ends("replace", "stays down")
    stage.breaks("n2", "xid condition")
    assert (stage.only_waits("n1"), stage.position("n2")[0]) == (True, "in-progress")
