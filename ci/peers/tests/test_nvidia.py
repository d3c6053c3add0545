"""`migrate`, `--undo` and `--finish` beside NVIDIA's own operator."""

import json
from pathlib import Path

import pytest

from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, NODE, POD, VENDOR_CLUSTER_POLICY, VENDOR_DRIVER
from gpusteward.runtime.kube.objects import (
    annotations_of,
    condition_of,
    dig,
    is_deleting,
    key_of,
    labels_of,
    name_of,
    uid_of,
)
from gpusteward_render.operands import marks
from gpusteward_sandbox.released import released_tree
from gpusteward_sandbox.sandbox import Sandbox
from gpusteward_sandbox.waiting import wait_for
from peers.nvidia import GPU_NODES, HOME, Nvidia, is_rolled_out, under_nvidia

DISCOVERY = "node-feature-discovery"
BOTH_KINDS_OF_DRIVER = pytest.mark.parametrize("has_pools", [False, True], ids=["ClusterPolicy", "NVIDIADriver"])


def gpusteward(cluster: Sandbox, *args: str | Path, tree: Path | None = None) -> str:
    done = cluster.gpusteward(*args, tree=tree)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def auto_upgrade(has_pools: bool, is_on: bool) -> list[str]:
    places = ["clusterPolicy.spec.driver", *["drivers.default"] * has_pools]
    return [f"--set={place}.upgradePolicy.autoUpgrade={json.dumps(is_on)}" for place in places]


def install_beside(cluster: Sandbox, has_pools: bool) -> None:
    values = cluster.plane.folder / "values.yaml"
    values.write_text(gpusteward(cluster, "import", "--from-release", "gpu-operator", "--to", "values"))
    gpusteward(cluster, "install", "-f", values, *auto_upgrade(has_pools, False))


def running(cluster: Sandbox) -> dict[str, tuple[str, bool]]:
    """Every pod that serves or uses a GPU node. The operator's own pod does neither."""
    pods = (*cluster.all(POD, HOME, "app!=gpu-operator"), *cluster.all(POD, "default"))
    ours = cluster.all(POD, labels=marks.OPERAND)
    return {key_of(pod): (uid_of(pod), is_deleting(pod)) for pod in (*pods, *ours)}


def wait_for_rollout(cluster: Sandbox, reason: str) -> None:
    def has_it() -> bool:
        return bool(dig(condition_of(cluster.all(CLUSTER_POLICY)[0], "RolledOut"), "reason") == reason)

    wait_for(has_it, f"RolledOut to say {reason}", 300)


def recreate_their_pods(cluster: Sandbox, node: str) -> None:
    def there() -> list[str]:
        pods = cluster.all(POD, HOME, "controller-revision-hash")
        return [uid_of(p) for p in pods if p["spec"].get("nodeName") == node and p["status"]["phase"] == "Running"]

    old = there()
    for pod in cluster.all(POD, HOME):
        if uid_of(pod) in old:
            cluster.delete(pod)
    wait_for(lambda: len(set(there()) - set(old)) == len(old), "their new pods")


def undo_with_no_restart(nvidia: Nvidia) -> None:
    cluster = nvidia.cluster
    recreate_their_pods(cluster, GPU_NODES[0])
    pods = running(cluster)
    nvidia.forget_verdicts()
    gpusteward(cluster, "migrate", "--undo", "--yes")
    nvidia.wait_until_ready()
    assert running(cluster) == pods
    gated = [one for one in cluster.all(DAEMON_SET, HOME) if DISCOVERY not in name_of(one)]
    assert all(one["metadata"].get("ownerReferences") for one in gated)

    # Helm 4 refuses to change a field that has another manager.
    nvidia.helm("--set=driver.upgradePolicy.maxParallelUpgrades=2")
    (policy,) = cluster.all(VENDOR_CLUSTER_POLICY)
    assert policy["spec"]["driver"]["upgradePolicy"]["maxParallelUpgrades"] == 2
    assert all(pool["spec"]["upgradePolicy"]["maxParallelUpgrades"] == 2 for pool in cluster.all(VENDOR_DRIVER))


@BOTH_KINDS_OF_DRIVER
def test_a_cluster_is_migrated_the_migration_undone_and_then_repeated_and_finished(has_pools: bool) -> None:
    with under_nvidia(f"--set=driver.nvidiaDriverCRD.enabled={json.dumps(has_pools)}") as nvidia:
        cluster = nvidia.cluster
        install_beside(cluster, has_pools)
        assert "gpusteward migrate" in cluster.gpusteward("doctor").stdout
        pods = running(cluster)

        gpusteward(cluster, "migrate", "--yes")
        wait_for_rollout(cluster, "Migrating")
        assert running(cluster) == pods
        assert all(keys.AUTO_UPGRADE in annotations_of(node) for node in cluster.all(NODE, labels=keys.PRESENT))
        status = json.loads(cluster.gpusteward("status", "-o", "json").stdout)
        assert status["fleet"]["counts"] == {"ready": len(GPU_NODES)}

        undo_with_no_restart(nvidia)

        gpusteward(cluster, "migrate", "--yes")
        for job in cluster.all(POD, "default"):
            cluster.delete(job)
        gpusteward(cluster, "install", *auto_upgrade(has_pools, True))
        moved = f"{marks.SERVED_BY}={marks.OURS},{keys.UPGRADE_STATE}=upgrade-done"
        wait_for(lambda: len(cluster.all(NODE, labels=moved)) == len(GPU_NODES), "the nodes to move", 400)
        wait_for_rollout(cluster, "PodsReady")
        pods = running(cluster)
        gpusteward(cluster, "migrate", "--finish", "--yes")
        assert running(cluster) == pods
        assert cluster.all(VENDOR_CLUSTER_POLICY) + cluster.all(VENDOR_DRIVER) == []

        cluster.run("helm4", "upgrade", DISCOVERY, nvidia.discovery_chart(), "-n", HOME, "--reset-then-reuse-values")
        assert list(map(name_of, cluster.all(DAEMON_SET, HOME))) == [f"{DISCOVERY}-worker"]
        wait_for(lambda: all(map(is_rolled_out, cluster.all(DAEMON_SET, HOME))), "the new workers")
        workers = cluster.all(POD, HOME, f"role=worker,app.kubernetes.io/instance={DISCOVERY}")
        assert {pod["spec"]["nodeName"] for pod in workers} == {"cpu", *GPU_NODES}
        assert not any(marks.SERVED_BY in labels_of(node) for node in cluster.all(NODE))


@BOTH_KINDS_OF_DRIVER
def test_a_migration_that_0_2_0_began_is_undone(has_pools: bool) -> None:
    with under_nvidia(f"--set=driver.nvidiaDriverCRD.enabled={json.dumps(has_pools)}") as nvidia:
        cluster = nvidia.cluster
        install_beside(cluster, has_pools)
        gpusteward(cluster, "migrate", "--yes", tree=released_tree("0.2.0"))
        wait_for_rollout(cluster, "Migrating")
        assert cluster.all(VENDOR_CLUSTER_POLICY) + cluster.all(VENDOR_DRIVER) == []
        undo_with_no_restart(nvidia)
