"""Which job a pod belongs to, and whether it uses a GPU, under other schedulers."""

import pytest

from gpusteward.fleet.gpu_users import gpu_users
from gpusteward.fleet.owners import job_named_in
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.patches import merged
from tests.support.objects import NS, pod

GROUP, SET = "kueue.x-k8s.io/pod-group-name", "leaderworkerset.sigs.k8s.io/"


def pod_with(**changes):
    return Pod.of(merged(pod("p", "a"), changes))


@pytest.mark.parametrize(
    ("metadata", "job"),
    [
        ({"labels": {GROUP: "gang"}}, "default/gang"),
        ({"annotations": {GROUP: "gang"}}, "default/gang"),
        ({"labels": {f"{SET}name": "llm", f"{SET}group-index": "0"}}, "default/llm-0"),
        ({"labels": {f"{SET}name": "llm", f"{SET}group-index": "1"}}, "default/llm-1"),
    ],
)
def test_a_pod_group_is_one_job_and_so_is_each_replica_of_a_leader_worker_set(metadata, job):
    assert job_named_in(pod_with(metadata=metadata)) == job


@pytest.mark.parametrize("resource", ["vgpu-number", "vgpu-memory", "gpu-number", "gpu-memory"])
def test_a_pod_with_a_share_from_volcano_uses_a_gpu(resource):
    user = pod_with(spec={"containers": [{"name": "main", "resources": {"limits": {f"volcano.sh/{resource}": "1"}}}]})
    assert gpu_users(Snapshot.of_objects([]), "a", [user], NS) == [user]
