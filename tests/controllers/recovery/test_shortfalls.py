from gpusteward.fleet.vendors.nvidia import keys
from tests.controllers.recovery.stage import Stage, standing
from tests.disruption.machine.objects import EVERY_REPAIR_STEP

GPU = "nvidia.com/gpu"
ON = {"missingGpus": {"enable": True}}


def offer(stage, allocatable):
    stage.cluster.change(stage.node("n1"), {"status": {"capacity": {GPU: "8"}, "allocatable": {GPU: str(allocatable)}}})


def rounds(stage, seconds=0):
    """As `settle`, where a node may keep its note."""
    stage.skip(seconds)
    while stage.kubernetes.act() or stage.controller.step():
        pass


def test_a_shortfall_is_a_fault_once_it_has_lasted_and_until_every_gpu_is_back():
    stage = Stage(approvals=standing(None), reboot=EVERY_REPAIR_STEP["reboot"], **ON)
    for allocatable, seconds in ((7, 599), (8, 2), (7, 599)):
        offer(stage, allocatable)
        rounds(stage)
        rounds(stage, seconds)
    assert stage.events() == []
    rounds(stage, 2)
    assert [(event["reason"], event["note"]) for event in stage.events()] == [
        ("gpus-missing", "it offers 7 of its 8 GPUs")
    ]

    stage.kubernetes.boot("n1")
    offer(stage, 0)
    rounds(stage)
    assert stage.position()[0] == "verifying"
    offer(stage, 8)
    stage.settle()
    assert (stage.position()[0], stage.is_out()) == ("succeeded", False)


def test_a_shortfall_is_no_fault_without_the_field_or_while_a_plugin_restarts_or_mig_changes():
    off, restarting, changing = Stage(), Stage(**ON), Stage(**ON)
    changing.cluster.change(changing.node("n1"), {"metadata": {"labels": {keys.MIG_STATE: "pending"}}})
    restarting.cluster.change(restarting.node("n1"), {"metadata": {"labels": {keys.deploy("device-plugin"): "false"}}})
    for stage, allocatable in ((off, 7), (restarting, 0), (changing, 7)):
        offer(stage, allocatable)
        rounds(stage)
        rounds(stage, 3600)
        assert stage.events() == []
