"""The other installers' rows of this matrix are in tests/safety."""

from collections.abc import Sequence
from typing import cast, get_args

import pytest

from gitops.applications import CRDS, MAIN
from gitops.argocd import ArgoCD, Deletion
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DEPLOYMENT, NODE
from gpusteward.runtime.kube.objects import is_deleting, labels_of
from gpusteward_sandbox import released
from journey.installers import charts_of
from journey.story import VALUES, Story


class Installer:
    def __init__(self, argo: ArgoCD, ways_of_deleting: Sequence[str]) -> None:
        self._argo = argo
        self.ways_of_deleting = ways_of_deleting
        for chart in charts_of(released.VERSION):
            argo.publish(chart)

    def install(self, version: str) -> None:
        self._argo.commit(self._argo.example(CRDS, version), self._argo.example(MAIN, version, VALUES))
        self._argo.wait_synced(CRDS, MAIN)

    def roll_back(self, version: str) -> None:
        self._argo.commit(self._argo.example(MAIN, version, VALUES))
        self._argo.wait_synced(MAIN)

    def delete(self, way: str) -> None:
        cluster = self._argo.cluster
        self._argo.delete(MAIN, cast(Deletion, way))
        self._argo.wait_gone(MAIN)
        stays = way == "non-cascading"
        assert [deployment["spec"]["replicas"] for deployment in cluster.all(DEPLOYMENT)] == [1] * stays
        assert [is_deleting(policy) for policy in cluster.all(CLUSTER_POLICY)] == [False] * stays
        assert ("nvidia.com/gpu.present" in labels_of(cluster.get(NODE, "idle") or {})) == stays


# To prune is to delete in the foreground. A non-cascading deletion removes nothing, and test_installers.py has one.
@pytest.mark.parametrize(
    "ways",
    [("prune", "background"), pytest.param(get_args(Deletion), marks=pytest.mark.exhaustive)],
    ids=["cascading", "every way"],
)
@pytest.mark.timeout(1200)
def test_a_job_keeps_its_driver_through_an_upgrade_a_rollback_and_a_deletion(argo: ArgoCD, ways: Sequence[str]) -> None:
    try:
        released.released_tree()
    except Problem as problem:
        pytest.skip(str(problem))
    Story(argo.cluster, Installer(argo, ways)).tell()
