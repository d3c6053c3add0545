"""Rare orders of events that the state machine once found, scripted move by move.

Besides the assertions here, the invariants are checked after every write, and the nodes whenever gpusteward settles.
"""

import pytest

from gpusteward.disruption.reboot_steps import DRAINING
from gpusteward.fleet.holds import FENCE
from gpusteward.fleet.nodes import NODES
from gpusteward.runtime.kube.kinds import JOB, NODE, NODE_SETUP, POD, Ref
from gpusteward.runtime.kube.objects import annotations_of
from tests.controllers.node_setup.builders import node_setup, package
from tests.disruption.machine.invariants import entries
from tests.disruption.machine.machine import Crash
from tests.disruption.machine.objects import DRAINED_PACKAGE, new_plan
from tests.disruption.machine.world import World
from tests.disruption.rollout.scene import maintenance
from tests.disruption.stored import hold_on
from tests.support.objects import is_cordoned

APPROVAL = {"id": "standing", "selector": {}, "persistent": True}
PLAN, SETUP = "GPURecoveryPlan/intel", "NodeSetup/base"


class Race(World):
    """All work is on the node i1."""

    def __init__(self):
        super().__init__(new_plan("intel", 1, verifies=False, approvals=[APPROVAL]))
        self.settle()

    def add_a_setup(self):
        drained = package(DRAINED_PACKAGE, drain=True)
        self.git["base"] = node_setup(drained, nodeSelector={"kubernetes.io/hostname": "i1"}, maxUnavailable=1)
        self.sync()

    def delete_the_setup_by_force(self):
        self.cluster.delete(Ref(NODE_SETUP, "base"))
        self.cluster.patch(Ref(NODE_SETUP, "base"), {"metadata": {"finalizers": None}})

    def break_a_gpu(self):
        self.hardware.break_gpu("i1", 0, "wedged")

    def running_job(self):
        self.settle()
        (job,) = self.kubernetes.running_jobs()
        return job

    def step_until(self, probe):
        """Runs the controller until `probe` is true, and returns that moment."""
        for _ in range(20):
            self.kubernetes.act()
            self.controller.step()
            if probe():
                return self.cluster.now
        raise AssertionError("the controller never got there")

    def crash_after(self, action):
        def crash():
            raise Crash

        writer = self.writer()
        writer.interrupt(action, 1, crash)
        with pytest.raises(Crash):
            self.settle(writer)

    def run_a_hook_whose_cache_lags(self, kind, moment, rounds=1):
        hook = self.writer("lagging hook")
        for _ in range(rounds):
            hook.step(lambda source: moment if source.kind == kind else None)

    @property
    def hold(self):
        return hold_on(self.node("i1"))

    @property
    def is_cordoned(self):
        return is_cordoned(self.node("i1"))

    @property
    def is_half_fenced(self):
        """A fence is two writes, which set and remove an annotation, so that no slow writer can take the node."""
        return FENCE in annotations_of(self.node("i1"))

    @property
    def slot_holders(self):
        return [slot["holder"] for slot in entries(self.cluster.now, "slot").values()]


def change_the_package(race):
    race.git["base"]["spec"]["packages"][0] |= {"version": "2"}
    race.sync()


@pytest.mark.parametrize("end_the_work", [change_the_package, Race.delete_the_setup_by_force])
def test_a_running_job_keeps_its_node_though_a_cache_still_shows_the_drain(end_the_work):
    race = Race()
    race.add_a_setup()
    draining = race.step_until(lambda: race.hold and race.hold.step == DRAINING)
    job = race.running_job()
    end_the_work(race)

    race.run_a_hook_whose_cache_lags(NODE, draining)

    assert race.running_job() == job
    assert race.is_cordoned


def orphan_the_pod_of_a_reset(race):
    race.delete_job(race.running_job(), orphan=True)
    race.settle()
    (pod,) = race.kubernetes.lingering()
    return pod


def test_a_reboot_does_not_end_an_orphaned_pod_that_a_cache_does_not_show_yet():
    race = Race()
    before_the_pod = race.cluster.now
    race.break_a_gpu()
    pod = orphan_the_pod_of_a_reset(race)
    race.hardware.heal("i1")
    race.kubernetes.boot("i1")

    race.run_a_hook_whose_cache_lags(POD, before_the_pod, rounds=5)
    assert race.is_cordoned

    race.kubernetes.stop(pod)
    race.settle()
    assert not race.is_cordoned


def test_a_reboot_does_not_end_an_orphaned_pod_that_is_deleted_only_afterwards():
    race = Race()
    race.break_a_gpu()
    pod = orphan_the_pod_of_a_reset(race)
    race.hardware.heal("i1")
    race.kubernetes.boot("i1")
    race.settle()

    race.cluster.delete(Ref.of(pod))
    race.settle()
    assert race.is_cordoned

    race.kubernetes.stop(pod)
    race.settle()
    assert not race.is_cordoned


def test_a_deleted_job_that_a_slow_writer_recreates_is_not_started_again():
    race = Race()
    race.break_a_gpu()
    race.step_until(lambda: race.hold and race.hold.step == "preparing")

    def the_job_runs_and_is_deleted():
        # The controller never sees its pod. If it did, the hold's `began` would also prevent a second start.
        race.step_until(race.kubernetes.running_jobs)
        race.kubernetes.act()
        race.delete_job(*race.kubernetes.running_jobs())
        race.kubernetes.act()
        race.kubernetes.stop(*race.kubernetes.lingering())

    slow = race.writer("slow hook")
    slow.interrupt("require Node", 1, the_job_runs_and_is_deleted)
    slow.step()
    (recreated,) = race.cluster.all(JOB)
    assert (race.tally["sbr Jobs"], recreated["spec"]["suspend"]) == (1, True)

    race.controller.step()
    assert not race.kubernetes.running_jobs()


def crash_half_way_through_a_fence(race):
    """One writer reserves a slot and dies. The next finds the node deselected, and dies while it frees the slot."""
    race.add_a_setup()
    race.crash_after("create ConfigMap")
    assert (race.slot_holders, race.hold) == ([SETUP], None)
    race.cluster.patch(Ref(NODE_SETUP, "base"), {"spec": {"nodeSelector": {"kubernetes.io/hostname": "another"}}})
    race.crash_after("patch Node i1")
    assert race.is_half_fenced


def test_a_fence_that_a_crash_left_half_done_is_finished():
    race = Race()
    crash_half_way_through_a_fence(race)

    race.settle()

    assert (race.is_half_fenced, race.slot_holders) == (False, [])


def test_a_fence_that_a_crash_left_half_done_is_removed_when_the_node_is_taken():
    race = Race()
    crash_half_way_through_a_fence(race)

    race.sync()
    race.running_job()

    assert not race.is_half_fenced


def test_a_hold_that_only_a_cache_still_shows_does_not_take_the_slot_of_the_next_holder():
    race = Race()
    race.add_a_setup()
    job = race.running_job()
    held_for_the_setup = race.cluster.now
    race.finish(job)
    race.settle()
    race.break_a_gpu()
    race.running_job()

    race.run_a_hook_whose_cache_lags(NODE, held_for_the_setup)

    assert race.slot_holders == [PLAN]


def test_a_setup_that_only_a_cache_still_shows_starts_no_job():
    race = Race()
    race.add_a_setup()
    job_is_recorded = race.step_until(lambda: race.hold and race.hold.job)
    race.delete_the_setup_by_force()

    race.run_a_hook_whose_cache_lags(NODE_SETUP, job_is_recorded)

    assert not race.kubernetes.running_jobs()


def test_a_maintenance_waits_while_only_one_of_the_two_node_caches_shows_its_hold():
    race = Race()
    before_the_hold = race.cluster.now
    race.git["work"] = maintenance(nodeSelector={"kubernetes.io/hostname": "i1"}, maxUnavailable=1, hold=True)
    race.sync()
    race.settle()
    hold = race.hold

    race.writer("lagging hook").step(lambda source: before_the_hold if source == NODES else None)

    assert hold and race.hold == hold
