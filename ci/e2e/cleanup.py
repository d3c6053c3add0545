"""Puts the cluster back as it was, however far a scenario got. It relies on nothing of the product."""

from collections.abc import Iterator
from contextlib import contextmanager

from e2e.cluster import CRDS_RELEASE, FAULT, PROFILE_OF, RELEASE, Cluster
from gpusteward.fleet.vendors.model import AGENT_CONDITION
from gpusteward.runtime.kube.kinds import NODE, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward_render.api.base import API_VERSION
from gpusteward_sandbox.waiting import wait_for


@contextmanager
def restoring(cluster: Cluster) -> Iterator[None]:
    node = cluster.get(NODE, cluster.node)
    try:
        yield
    finally:
        _remove_product(cluster)
        _restore_node(cluster, node)


def _remove_product(cluster: Cluster) -> None:
    cluster.helm("helm4", "uninstall", RELEASE, CRDS_RELEASE, "--no-hooks", "--ignore-not-found")
    for namespace in PROFILE_OF:
        cluster.kubectl("delete", "deployments,jobs,pods,configmaps,leases", "--all", f"--namespace={namespace}")
    cluster.kubectl("delete", "clusterroles,clusterrolebindings", f"--selector=app.kubernetes.io/instance={RELEASE}")
    for crd in cluster.crds():
        names = cluster.client.request("GET", Ref.of(crd).path())["spec"]["names"]
        for obj in cluster.all(Kind(API_VERSION, names["kind"], names["plural"])):
            cluster.client.patch(Ref.of(obj), {"metadata": {"finalizers": None}})
        # The API server may go on enforcing the guard for a moment after it has gone.
        cluster.client.patch(Ref.of(crd), {"metadata": {"annotations": {"gpusteward.dev/unguarded": "true"}}})
        cluster.client.delete(Ref.of(crd))
    wait_for(lambda: not cluster.crds(), "the CRDs to go")


def _restore_node(cluster: Cluster, before: Obj) -> None:
    now = cluster.get(NODE, cluster.node)
    added = {
        part: dict.fromkeys(dig(now, "metadata", part, default={}).keys() - dig(before, "metadata", part, default={}))
        for part in ("labels", "annotations")
    }
    fences = {field: before["spec"].get(field) for field in ("taints", "unschedulable")}
    cluster.client.patch(Ref.of(now), {"metadata": added, "spec": fences}, manager="e2e")
    for reported in (FAULT, AGENT_CONDITION):
        cluster.set_node_condition({"type": reported, "$patch": "delete"})
