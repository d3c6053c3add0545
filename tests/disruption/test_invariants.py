"""All operations at once, under random faults and races. machine/invariants.py lists what must stay true.

For a longer search, set INVARIANT_SEEDS to the number of seeds that each test plays. When a seed finds a fault,
script its moves in test_races.py: after the next change to the product the same seed will lead somewhere else.
"""

import os
from collections import Counter

import pytest

from gpusteward.runtime.kube.kinds import NAMESPACE
from gpusteward_render.crds import our_crds
from gpusteward_sandbox.sandbox import start_sandbox
from tests.disruption.machine.escalation import EscalationMachine
from tests.disruption.machine.machine import Machine
from tests.disruption.machine.ordinary_events import OrdinaryEventsMachine
from tests.disruption.machine.shared_limit import SharedLimitMachine
from tests.support.memory import MemoryApi
from tests.support.objects import NS, needs_dra

_SEEDS = int(os.environ.get("INVARIANT_SEEDS", "0"))
_MOST_EXTRA_SEEDS = 40

pytestmark = [pytest.mark.timeout(0)] if _SEEDS else []


def play(kind, seed, connect=MemoryApi):
    """Returns how often each thing happened."""
    machine = kind(seed, connect)
    try:
        machine.play(30)
    except AssertionError as error:
        error.add_note("\n".join([f"The last moves and writes of seed {seed}:", *machine.cluster.story[-80:]]))
        raise
    return machine.tally


def search(play_seed, seeds, must_happen):
    """Plays that many seeds, and then more until all of `must_happen` has happened.

    A change to the product changes where each seed leads, so a fixed set of seeds could stop reaching a rare case.
    """
    tally, seeds = Counter(), _SEEDS or seeds
    for seed in range(seeds + _MOST_EXTRA_SEEDS):
        tally += play_seed(seed)
        if seed + 1 >= seeds and must_happen <= tally.keys():
            return
    pytest.fail(f"no seed has led to {sorted(must_happen - tally.keys())}")


@pytest.mark.parametrize("kind", [Machine, EscalationMachine, SharedLimitMachine, OrdinaryEventsMachine])
def test_the_invariants_hold_in_one_run(kind):
    assert play(kind, seed=1000)


@pytest.mark.slow
def test_the_invariants_hold_for_repairs_upgrades_and_setups():
    must_happen = {
        *Machine(0).kinds_of_move,
        *(
            f"{vendor} nodes returned to service by a {kind}"
            for vendor in ("intel", "nvidia")
            for kind in ("GPURecoveryPlan", "NodeSetup")
        ),
        "nvidia nodes returned to service by a ClusterPolicy",
        "repairs that went first",
        "pods that outlasted a failed Job",
        "pods that outlasted a deleted Job",
        "nodes recreated under a Job",
        "refused writes",
        "lost replies",
        "ledgers lost while a node was held",
        "crashes",
        "lost races",
    }
    search(lambda seed: play(Machine, seed), 14, must_happen)


@pytest.mark.slow
def test_the_invariants_hold_at_every_repair_step():
    must_happen = {
        *EscalationMachine(0).kinds_of_move - Machine(0).kinds_of_move,
        *(f"machines after a {remedy}" for remedy in ("reboot", "power-cycle", "replace")),
        "quarantines",
        "reboots under the controller",
        "crashes",
        "lost races",
    }
    search(lambda seed: play(EscalationMachine, seed), 12, must_happen)


@pytest.mark.slow
def test_one_limit_holds_over_all_four_kinds_of_operation():
    must_happen = {
        *SharedLimitMachine(0).kinds_of_move - Machine(0).kinds_of_move,
        *(f"maintenance Jobs that {what}" for what in ("run a package", "reboot", "verify")),
        "times that the shared limit was reached",
        "nodes cordoned to wait",
        "crashes",
    }
    search(lambda seed: play(SharedLimitMachine, seed), 6, must_happen)


@pytest.mark.slow
def test_the_invariants_hold_through_ordinary_events():
    must_happen = {
        *OrdinaryEventsMachine(0).kinds_of_move - SharedLimitMachine(0).kinds_of_move - Machine(0).kinds_of_move,
        "uncordons refused",
        "tolerant pods evicted",
        "held nodes deleted",
    }
    search(lambda seed: play(OrdinaryEventsMachine, seed), 8, must_happen)


@needs_dra
@pytest.mark.slow
def test_the_invariants_hold_on_a_real_api_server():
    with start_sandbox(controllers=False, audit=False, api_flags=["--disable-admission-plugins=ServiceAccount"]) as api:
        api.create_crds(our_crds())
        api.create({"apiVersion": "v1", "kind": NAMESPACE.name, "metadata": {"name": NS}})
        empty = api.etcd.revision()

        def play_seed(seed):
            api.etcd.delete_created_after(empty)
            return play(Machine, seed, lambda clock: api.client)

        search(play_seed, 2, {"lost races", "crashes", "gpu-reset Jobs", "sbr Jobs"})
