import pytest

from gitops.applications import CRDS, MAIN
from gitops.argocd import ArgoCD
from gitops.observed import our_crds, uids
from gitops.status import is_synced
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CRD, NVIDIA_DRIVER
from gpusteward.runtime.kube.patches import merged
from gpusteward_render import __version__
from gpusteward_render.api.base import API_VERSION


def test_one_commit_hands_the_crds_over_and_prunes_only_what_left_the_values(argo: ArgoCD) -> None:
    cluster = argo.cluster
    alone = argo.example(MAIN, values={"crds": {"enabled": True}, "drivers": {"retired": {}}})
    # Argo CD applies on the client's side by default, so the CRDs come from another writer.
    argo.commit(merged(alone, {"spec": {"syncPolicy": {"syncOptions": ["CreateNamespace=true"]}}}))
    argo.wait_synced()
    by_hand = {"metadata": {"name": "by-hand"}, "spec": {"nodeSelector": {"pool": "a"}}}
    cluster.create({"apiVersion": API_VERSION, "kind": NVIDIA_DRIVER.name} | by_hand)
    expected = uids(cluster, CRD, CLUSTER_POLICY, NVIDIA_DRIVER)
    del expected["NVIDIADriver", "retired"]

    checked = argo.check_crds(CRDS, __version__)
    assert (checked.returncode, checked.stdout.splitlines()[-1:]) == (0, ["No stored object is hurt."]), checked.stderr
    argo.commit(argo.example(CRDS), argo.example(MAIN))
    argo.wait_synced()

    assert uids(cluster, CRD, CLUSTER_POLICY, NVIDIA_DRIVER) == expected
    assert all(is_synced(argo.refresh(name)) for name in (CRDS, MAIN))
    assert CRD.name not in {resource["kind"] for resource in argo.get(MAIN)["status"]["resources"]}
    for crd in our_crds(cluster):
        assert ("argocd-controller", "Apply") in [
            (m["manager"], m["operation"]) for m in crd["metadata"]["managedFields"]
        ]
    with pytest.raises(ApiError, match="Deleting this CRD would delete"):
        cluster.delete(crd)
