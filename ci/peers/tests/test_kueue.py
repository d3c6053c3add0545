"""Repairs and installation beside the real Kueue."""

import pytest

from gpusteward_sandbox.sandbox import start_sandbox
from peers.kueue import real_kueue
from peers.programs import peer_file
from tests.disruption import beside_kueue
from tests.disruption.operations import Operations
from tests.support.recycler import Recycler
from tests.support.steward import Steward


@pytest.fixture(scope="module")
def recycler():
    for name in ("kueue", "kueue-crds", "kueue-webhooks.yaml"):
        peer_file(name)
    with start_sandbox() as sandbox:
        yield Recycler(sandbox)


@pytest.mark.parametrize("scenario", beside_kueue.REPAIRS)
def test_a_repair(recycler, scenario):
    cluster = recycler.with_crds()
    fleet = Operations(Steward(cluster))
    with real_kueue(cluster) as kueue:
        scenario(fleet, kueue)


def test_an_installation(recycler):
    cluster = recycler.bare()
    with real_kueue(cluster) as kueue:
        beside_kueue.install_and_doctor_name_kueue_and_the_fix_works(cluster, kueue)
