"""What an uncordon, a deleted plan and another's cordon mean for a quarantine, with no admission policy installed."""

import pytest

from gpusteward.controllers.held_nodes.left_cordoned import decide_left_cordoned
from gpusteward.fleet.holds import ISOLATED
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.kinds import EVENT
from gpusteward.runtime.kube.objects import annotations_of
from gpusteward_sandbox import gpus
from tests.controllers.recovery.fleet import ONCE, STANDING, plan_of
from tests.support.objects import is_cordoned, needs_dra

pytestmark = needs_dra

QUARANTINE = {"enable": True, "maxNodes": 5}


def cordon(fleet):
    fleet.cluster.patch(fleet.node(), {"spec": {"unschedulable": True}})


def reasons_of_events(fleet):
    return {event["reason"] for event in fleet.cluster.all(EVENT, "default")}


def left_cordoned(fleet):
    return [reading.labels for reading in decide_left_cordoned(Snapshot.of_cluster(fleet.client), "", None).readings]


def test_lifting_a_cordon_that_was_never_ours_ends_no_quarantine(fleet):
    fleet.intel("a", fault=None, quarantine=QUARANTINE)
    cordon(fleet)
    fleet.gpus.inject("a", gpus.WEDGED)
    fleet.until(fleet.isolation)

    fleet.uncordon()
    fleet.settle()

    assert fleet.isolation()
    assert "CordonRestored" in reasons_of_events(fleet)
    fleet.edit(approvals=[ONCE])
    fleet.reach("succeeded")
    assert fleet.is_untouched()


@pytest.mark.parametrize(
    ("later", "index"), [(gpus.xid(48), 1), (gpus.xid(48), 0), (gpus.xid(79), 0)], ids=["another GPU", "alike", "worse"]
)
def test_a_takeover_covers_only_the_faults_that_were_open(fleet, later, index):
    fleet.nvidia({"a": {}}, quarantine=QUARANTINE, reboot={"enable": True})
    fleet.gpus.inject("a", gpus.xid(109))
    fleet.until(fleet.isolation)
    fleet.uncordon()
    fleet.settle()
    assert fleet.is_untouched()

    fleet.gpus.inject("a", later, index=index)
    fleet.settle()

    assert f"xid-{later['value']}" in (fleet.isolation() or "")
    assert fleet.reach("waiting-approval", saying=f"xid-{later['value']}")["quarantined"]


@pytest.mark.parametrize("meanwhile", ["nothing", "the fault clears"])
def test_a_recreated_plan_lifts_the_cordon_that_it_had_left(fleet, meanwhile):
    fleet.intel("a", quarantine=QUARANTINE)
    fleet.until(fleet.isolation)
    fleet.delete_plan()
    assert left_cordoned(fleet) == [("a", "handed-over")]
    if meanwhile == "the fault clears":
        fleet.gpus.heal("a")

    fleet.cluster.create(plan_of(quarantine=QUARANTINE))
    if meanwhile == "nothing":
        fleet.approve(fleet.until(fleet.events)[0])
        fleet.reach("succeeded")
    fleet.settle()

    assert fleet.is_untouched()


def test_a_recreated_plan_lifts_no_cordon_that_a_person_has_set_since(fleet):
    fleet.intel("a", quarantine=QUARANTINE)
    fleet.until(fleet.isolation)
    fleet.delete_plan()
    fleet.uncordon()
    fleet.settle()
    assert ISOLATED not in annotations_of(fleet.node())
    cordon(fleet)

    fleet.cluster.create(plan_of(quarantine=QUARANTINE))
    fleet.approve(fleet.until(fleet.events)[0])
    fleet.reach("succeeded")

    assert is_cordoned(fleet.node())


def test_a_persons_cordon_that_outlasts_a_repair_is_announced_and_counted(fleet):
    fleet.intel("a")
    cordon(fleet)
    fleet.edit(approvals=[STANDING])
    fleet.reach("succeeded")
    fleet.settle()

    assert "LeftCordoned" in reasons_of_events(fleet)
    assert left_cordoned(fleet) == [("a", "cordoned")]
    fleet.uncordon()
    assert left_cordoned(fleet) == []
