from contextlib import ExitStack

import pytest

from gpusteward_sandbox.pki import write_pki
from tests.runtime.kube.desk import Desk
from tests.runtime.kube.witnesses import Witness


@pytest.fixture(autouse=True)
def no_cluster_to_fall_back_on(monkeypatch):
    """These tests may run in a pod, and an empty kubeconfig would lead to its cluster."""
    for name in ("KUBERNETES_SERVICE_HOST", "KUBERNETES_MASTER"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def witnesses(tmp_path_factory):
    pki, notes = tmp_path_factory.mktemp("pki"), []
    write_pki(pki, clients=["ann", "bob"])
    kinds = {"a": {"pki": pki}, "b": {"pki": pki}, "plain": {}, "socks": {"socks": True}}
    with ExitStack() as stack:
        yield pki, [stack.enter_context(Witness(name, notes, **kind)) for name, kind in kinds.items()], notes


@pytest.fixture
def desk(witnesses, tmp_path, monkeypatch):
    return Desk(tmp_path, *witnesses, monkeypatch)
