"""The ledger entry that pauses release 0.1.0 after a rollback. tests/released/test_pause.py shows that it does."""

from gpusteward.disruption.ledger import NAME
from gpusteward.runtime.kube.kinds import CONFIG_MAP, NODE_SETUP
from gpusteward.runtime.kube.objects import condition_of
from tests.controllers.recovery.stage import Stage
from tests.disruption.machine.objects import new_policy, new_setup
from tests.disruption.test_fleet_wide import add, pause_fleet

MARKER = "slot.paused-until-resume-all"


def ledger(stage):
    (found,) = (each for each in stage.cluster.all(CONFIG_MAP) if each["metadata"]["name"] == NAME)
    return found


def test_the_marker_comes_and_goes_in_the_same_write_as_the_pause_and_is_not_called_damaged():
    stage = Stage(new_policy(1, 3))
    pause_fleet(stage, "power work")
    assert {"pause.all", MARKER} <= ledger(stage)["data"].keys()

    add(stage, new_setup(1))
    stage.settle()
    assert "damaged" not in condition_of(stage.cluster.get(NODE_SETUP, "base"), "Ready")["message"]

    pause_fleet(stage, None)
    assert {"pause.all", MARKER}.isdisjoint(ledger(stage)["data"])


def test_the_marker_follows_a_pause_that_an_earlier_command_line_has_set_or_lifted():
    stage = Stage(new_policy(1, 3))
    pause_fleet(stage, "power work")
    for changes, is_marked in (({MARKER: None}, True), ({"pause.all": None}, False)):
        stage.cluster.change(ledger(stage), {"data": changes})
        stage.settle()
        assert (MARKER in ledger(stage)["data"]) == is_marked
