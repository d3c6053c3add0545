"""The life of a release, with every hook and the controller as real containers."""

import json
from collections.abc import Iterator

import pytest

from e2e.cleanup import restoring
from e2e.cluster import CRDS_RELEASE, NS, PRIVILEGED_NS, RELEASE, VALUES, Cluster, resource
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, CLUSTER_ROLE, LEASE, NODE, NVIDIA_DRIVER, POD, Ref
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, labels_of, name_of
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_sandbox.fleet import NVIDIA_PCI
from gpusteward_sandbox.waiting import wait_for

# The opt-out keeps every vendor operand off the node.
GPU_LABELS = {NVIDIA_PCI: "true", keys.OPT_OUT: "false"}
INSPECT = """
import json, os
status = dict(line.rstrip("\\n").partition(":\\t")[::2] for line in open("/proc/1/status"))
print(json.dumps({
    "uid": status["Uid"].split()[1], "capabilities": int(status["CapBnd"], 16), "seccomp": status["Seccomp"],
    "noNewPrivileges": status["NoNewPrivs"], "readOnlyRoot": bool(os.statvfs("/").f_flag & os.ST_RDONLY),
}))
"""


@pytest.fixture(autouse=True)
def restored(cluster: Cluster) -> Iterator[None]:
    with restoring(cluster):
        yield


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_install_handover_upgrade_rollback_and_uninstall(cluster: Cluster, helm: str) -> None:
    def deploy(values: Obj) -> None:
        cluster.helm(helm, "upgrade", "--install", RELEASE, main_chart(), "--wait", values=VALUES | values)
        for hook in ("pre-upgrade", "post-upgrade"):
            assert "Succeeded" in [pod["status"]["phase"] for pod in cluster.pods(hook)]

    cluster.label_node(GPU_LABELS)
    deploy({})
    assert labels_of(cluster.get(NODE, cluster.node))[keys.PRESENT] == "true"
    first = working_controller(cluster)
    confinement = json.loads(cluster.kubectl("exec", "-n", NS, name_of(first), "--", "python3", "-c", INSPECT))
    assert confinement == {
        "uid": "65532",
        "capabilities": 0,
        "seccomp": "2",
        "noNewPrivileges": "1",
        "readOnlyRoot": True,
    }
    cluster.helm(helm, "test", RELEASE)
    users_own = cluster.client.create(resource("NVIDIADriver", "mine", {"nodeSelector": {"e2e": "no-node"}}))
    kept = uids(*cluster.crds(), users_own)
    policy = uids(*cluster.all(CLUSTER_POLICY))

    handed_over = {"crds": {"enabled": False}}
    deploy({"crds": {"enabled": False, "adopt": {"release": CRDS_RELEASE}}})
    cluster.helm(helm, "install", CRDS_RELEASE, crds_chart())
    assert {annotations_of(crd)["meta.helm.sh/release-name"] for crd in cluster.crds()} == {CRDS_RELEASE}

    mixed = {"clusterPolicy": {"spec": {"mig": {"strategy": "mixed"}}}}
    deploy(handed_over | mixed | {"podAnnotations": {"e2e": "upgraded"}})
    assert annotations_of(working_controller(cluster))["e2e"] == "upgraded"
    assert cluster.get(CLUSTER_POLICY, "cluster-policy")["spec"] == {"mig": {"strategy": "mixed"}}

    cluster.helm(helm, "rollback", RELEASE, "--wait")
    assert "e2e" not in annotations_of(working_controller(cluster))
    # The API server stores null for a map that Helm 4's server-side apply has emptied.
    assert cluster.get(CLUSTER_POLICY, "cluster-policy")["spec"] in ({}, None)
    assert uids(*cluster.all(CLUSTER_POLICY)) == policy
    assert cluster.all(POD, PRIVILEGED_NS) == []

    cluster.helm(helm, "uninstall", RELEASE, "--wait")
    cluster.helm(helm, "uninstall", CRDS_RELEASE)
    assert uids(*cluster.crds(), *cluster.all(NVIDIA_DRIVER)) == kept
    assert "finalizers" not in cluster.get(NVIDIA_DRIVER, "mine")["metadata"]
    labels = labels_of(cluster.get(NODE, cluster.node))
    assert keys.PRESENT not in labels and GPU_LABELS.items() <= labels.items()
    assert cluster.all(CLUSTER_POLICY) == cluster.pods("controller") == []
    assert cluster.all(CLUSTER_ROLE, labels=f"app.kubernetes.io/instance={RELEASE}") == []


def working_controller(cluster: Cluster) -> Obj:
    """Waits until the one controller leads, and shows that it works with the credentials of its pod."""
    [pod] = wait_for(lambda: pods if len(pods := cluster.pods("controller")) == 1 else None, "one controller")
    wait_for(lambda: any(holder.startswith(name_of(pod)) for holder in lease_holders(cluster)), "it to lead")
    cluster.label_node({keys.PRESENT: None})
    wait_for(lambda: keys.PRESENT in labels_of(cluster.get(NODE, cluster.node)), "the controller to restore a label")
    pod = cluster.get(POD, name_of(pod), NS)
    assert [status["restartCount"] for status in pod["status"]["containerStatuses"]] == [0]
    return pod


def lease_holders(cluster: Cluster) -> list[str]:
    return [dig(lease, "spec", "holderIdentity", default="") for lease in cluster.all(LEASE, NS)]


def uids(*objects: Obj) -> dict[str, str]:
    return {str(Ref.of(obj)): obj["metadata"]["uid"] for obj in objects}
