from contextlib import ExitStack

import pytest

from gpusteward_sandbox.pki import write_pki
from tests.runtime.kube.recording_servers import RecordingServer
from tests.runtime.kube.workstation import Workstation


@pytest.fixture(autouse=True)
def no_cluster_to_fall_back_on(monkeypatch):
    """These tests may run in a pod, and an empty kubeconfig would lead to its cluster."""
    for name in ("KUBERNETES_SERVICE_HOST", "KUBERNETES_MASTER"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    pki, seen = tmp_path_factory.mktemp("pki"), []
    write_pki(pki, clients=["ann", "bob"])
    kinds = {"a": {"pki": pki}, "b": {"pki": pki}, "plain": {}, "socks": {"socks": True}}
    with ExitStack() as stack:
        yield pki, [stack.enter_context(RecordingServer(name, seen, **kind)) for name, kind in kinds.items()], seen


@pytest.fixture
def workstation(servers, tmp_path, monkeypatch):
    return Workstation(tmp_path, *servers, monkeypatch)
