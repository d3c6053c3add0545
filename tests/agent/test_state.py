from dataclasses import replace

from gpusteward.agent.health_check import HANGS, HealthCheck
from gpusteward.agent.state import State
from gpusteward.fleet.agents import CLEARED_MANUALLY, agent_faults
from gpusteward.fleet.vendors.nvidia.xids import fault_of_sxid, fault_of_xid
from gpusteward.runtime.kube.typed import Condition
from gpusteward_sandbox import gpus

A, B = gpus.bdf_of(0), gpus.bdf_of(1)
GPUS = [{"bdf": bdf, "uuid": gpus.uuid_of("a", n), "serial": f"1{n}", "links": 4} for n, bdf in enumerate((A, B))]
HEALTHY = HealthCheck({A: (16, 16), B: (16, 16)}, GPUS)
SILENT = replace(HEALTHY, gpus=None, trouble="the driver is not loaded")


def xid(number, bdf=A):
    return replace(fault_of_xid(str(number)), bdf=bdf)


def started():
    return State(format=1).in_boot("one").after_repair("").with_health_check(HEALTHY)


def shown(state):
    """As a plan reads it, and after a restart."""
    condition = State.read(state.stored()).condition
    return (
        [(fault.reason, fault.bdf) for fault in agent_faults(Condition(**condition))]
        if condition["status"] == "True"
        else []
    )


def test_a_plan_reads_each_fault_back_as_the_agent_knew_it():
    faults = [xid(54), xid(79), fault_of_sxid("20034"), xid(119, B)]
    state = started().with_logged(xid(13))
    for fault in faults * 2:
        state = state.with_logged(fault)
    read = list(agent_faults(Condition(**state.condition)))
    assert {(f.need, f.reason, f.note, f.bdf) for f in read} == {(f.need, f.reason, f.note, f.bdf) for f in faults}
    assert (len(read), read[-1].uuid, read[-1].serial) == (4, GPUS[1]["uuid"], "11")


def test_a_logged_fault_outlasts_a_gpu_that_answers_until_that_gpu_was_repaired_and_answers():
    state = started().with_logged(xid(119)).with_logged(xid(48, B)).with_health_check(HEALTHY)
    assert len(shown(state)) == len(shown(state.after_repair(f"job {A}").with_health_check(SILENT))) == 2
    repaired = state.after_repair(f"job {A}").with_health_check(HEALTHY)
    assert shown(repaired) == [("xid-48", B)]
    assert len(shown(repaired.with_logged(xid(119)).after_repair(f"job {A}").with_health_check(HEALTHY))) == 2, (
        "one repair counts once"
    )


def test_an_agent_that_has_lost_its_state_lets_no_old_repair_excuse_a_fault():
    fresh = State(format=1).in_boot("one").with_logged(xid(79))
    assert shown(fresh.after_repair(f"7 {CLEARED_MANUALLY}").with_health_check(HEALTHY)) == [("xid-79", A)]


def test_after_a_boot_a_fault_goes_only_once_its_gpu_answers_and_not_if_it_is_logged_again():
    booted = started().with_logged(xid(79)).in_boot("two")
    assert (
        shown(booted.with_health_check(SILENT))
        == shown(booted.with_logged(xid(79)).with_health_check(HEALTHY))
        == [("xid-79", A)]
    )
    assert shown(booted.with_health_check(HEALTHY)) == []
    without_it = booted.with_health_check(HealthCheck({B: (16, 16)}, GPUS[1:]))
    assert shown(without_it) == [("gpu-missing", ""), ("xid-79", A)]
    assert (
        shown(without_it.after_repair(f"7 {CLEARED_MANUALLY}").with_health_check(HealthCheck({B: (16, 16)}, GPUS[1:])))
        == []
    )


def test_a_transient_fault_counts_the_third_time_in_a_row():
    for check, reason in (
        (replace(HEALTHY, gpus=[GPUS[0] | {"links": 3}, GPUS[1]]), "nvlink-down"),
        (replace(SILENT, trouble=HANGS.note, is_hung=True), "nvml-hangs"),
    ):
        state = (
            started()
            .with_health_check(check)
            .with_health_check(HEALTHY)
            .with_health_check(check)
            .with_health_check(check)
        )
        assert shown(state) == []
        assert [found for found, _ in shown(state.with_health_check(check).with_health_check(SILENT))] == [reason]
        assert shown(state.with_health_check(check).with_health_check(HEALTHY)) == []


def test_a_flood_of_faults_is_bounded_and_keeps_the_most_severe():
    state = started()
    for number in range(200):
        state = state.with_logged(xid(119, f"0000:{number:02x}:00.0"))
    assert (len(shown(state)), shown(state.with_logged(xid(79)))[0]) == (64, ("xid-79", A))
