import pytest

from gpusteward.runtime.kube.kinds import JOB, NODE, POD
from gpusteward.runtime.kube.objects import is_deleting, name_of
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.gpus import Gpus
from gpusteward_sandbox.released import COMMITS
from tests.released.marks import is_cordoned, is_ready
from tests.released.operations import NEW, OLD, ONLY_DRIVERS, workload
from tests.released.programs import Released, Today
from tests.support.objects import NS, resource

NODES = ["repair", "setup", "upgrade"]


def only_for(kind, name, **spec):
    return resource(kind, name, {"nodeSelector": {"kubernetes.io/hostname": name}, **spec})


@pytest.mark.slow
@pytest.mark.parametrize("version", COMMITS)
def test_after_a_rollback_nothing_starts_until_the_fleet_is_resumed(cluster, version):
    today, released = Today(cluster), Released(cluster, version)
    driver = only_for("NVIDIADriver", "upgrade", version=OLD)
    cluster.create(*map(gpu_node, NODES), ONLY_DRIVERS, driver)
    today.reconcile_until(lambda: any(map(is_ready, cluster.all(POD, NS))))
    cluster.create(*map(workload, NODES))

    today.run("pause", "--all")
    cluster.patch(driver, {"spec": {"version": NEW}})
    package = {"name": "a", "image": "example.invalid/a", "version": "1", "drain": True}
    plan = {"nodeConditions": [{"type": "SysLogsXIDError"}], "approvals": [{"selector": {}, "persistent": True}]}
    cluster.create(
        only_for("NodeSetup", "setup", packages=[package]),
        only_for("GPURecoveryPlan", "repair", vendor="nvidia", **plan),
    )
    Gpus(cluster).report_xid("repair", 119)
    today.reconcile()

    def undisturbed():
        return [pod["spec"]["nodeName"] for pod in cluster.all(POD, "default") if not is_deleting(pod)]

    # The second one sees what Kubernetes' controllers have made of the first.
    for _ in range(2):
        released.reconcile(may_fail=True)
    cordoned = [name_of(node) for node in cluster.all(NODE) if is_cordoned(node)]
    assert (undisturbed(), cordoned, cluster.all(JOB, NS)) == (NODES, [], [])

    today.run("resume", "--all")
    released.reconcile_until(lambda: not undisturbed())
