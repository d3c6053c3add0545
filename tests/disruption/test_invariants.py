"""All operations at once, through seeded mishaps. machine/invariants.py has what must hold."""

from collections import Counter

import pytest

from gpusteward.runtime.kube.kinds import NAMESPACE
from gpusteward_render.crds import our_crds
from gpusteward_sandbox.sandbox import start_sandbox
from tests.disruption.machine.ladder import LadderMachine
from tests.disruption.machine.machine import Machine
from tests.disruption.machine.shared import SharedMachine
from tests.support.memory import MemoryApi
from tests.support.objects import NS, needs_dra

# A set of runs that met none of one of these would prove little.
_MUST_HAPPEN = {
    *(
        f"{vendor} nodes given back by a {kind}"
        for vendor in ("intel", "nvidia")
        for kind in ("GPURecoveryPlan", "NodeSetup")
    ),
    "nvidia nodes given back by a ClusterPolicy",
    "repairs that went first",
    "pods that outlasted a failed Job",
    "pods that outlasted a deleted Job",
    "nodes made anew under a Job",
    "refused writes",
    "lost replies",
    "ledgers lost under a hold",
    "crashes",
    "lost races",
}


def play(seed, steps, connect=MemoryApi, kind=Machine):
    machine = kind(seed, connect)
    try:
        machine.play(steps)
    except AssertionError as error:
        error.add_note("\n".join([f"The end of the story of seed {seed}:", *machine.cluster.story[-80:]]))
        raise
    return machine.tally


@pytest.mark.parametrize(
    "seeds",
    [
        range(12),
        pytest.param(range(12, 40), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_invariants_hold(seeds):
    tally = sum((play(seed, 30) for seed in seeds), Counter())
    assert tally.keys() >= _MUST_HAPPEN


@pytest.mark.slow
def test_the_invariants_hold_on_every_rung():
    tally = sum((play(seed, 30, kind=LadderMachine) for seed in range(40)), Counter())
    rungs = {f"machines after a {rung}" for rung in ("reboot", "power-cycle", "replace")}
    assert tally.keys() >= {*rungs, "quarantines", "reboots under the controller", "crashes", "lost races"}


@pytest.mark.parametrize("seeds", [range(5), pytest.param(range(5, 15), marks=pytest.mark.slow)], ids=str)
def test_one_limit_holds_over_all_four_kinds_of_operation(seeds):
    tally = sum((play(seed, 30, kind=SharedMachine) for seed in seeds), Counter())
    work = {f"maintenance Jobs that {what}" for what in ("run a package", "reboot", "verify")}
    assert tally.keys() >= {*work, "times that the shared limit was reached", "nodes cordoned to wait", "crashes"}


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(49, id="a cache shows a drain after its Job has started"),
        pytest.param(118, id="an orphaned pod runs again after a boot"),
        pytest.param(119, id="a late writer makes a deleted Job anew"),
        pytest.param(133, id="a writer dies between the two writes of a fence"),
        pytest.param(173, id="a cache shows a hold that has made way for another"),
        pytest.param(279, id="a cache shows a NodeSetup that has gone"),
    ],
)
def test_the_invariants_hold_in_rare_turns(seed):
    assert play(seed, 40)


@needs_dra
@pytest.mark.slow
def test_the_invariants_hold_on_a_real_api_server():
    tally = Counter()
    with start_sandbox(controllers=False, audit=False, api_flags=["--disable-admission-plugins=ServiceAccount"]) as api:
        api.create_crds(our_crds())
        api.create({"apiVersion": "v1", "kind": NAMESPACE.name, "metadata": {"name": NS}})
        empty = api.etcd.revision()
        for seed in range(8):
            api.etcd.delete_created_after(empty)
            tally += play(seed, 30, lambda clock: api.client)
    assert tally["lost races"] and tally["crashes"] and tally["gpu-reset Jobs"] and tally["sbr Jobs"], tally
