"""What NVIDIA's operator v26.7.0 does to its DaemonSets. `ci/peers` runs the real one."""

import hashlib
import json
from functools import reduce

from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import (
    CONTROLLER_REVISION,
    DAEMON_SET,
    NODE,
    POD,
    VENDOR_CLUSTER_POLICY,
    VENDOR_DRIVER,
    Ref,
)
from gpusteward.runtime.kube.objects import (
    REVISION_HASH,
    annotations_of,
    dig,
    labels_of,
    name_of,
    owner_reference,
    uid_of,
)
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.waiting import wait_for

HOME = "gpu-operator"
DRIVER = {"app.kubernetes.io/component": "nvidia-driver"}
_HASH = "nvidia.com/last-applied-hash"


def workload(kind, name, labels, pod_spec=None, selector=None, **spec):
    pod_spec = {"containers": [{"name": "main", "image": f"example.invalid/{name}:1"}]} | (pod_spec or {})
    template = {"metadata": {"labels": labels}, "spec": pod_spec}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": HOME, "labels": dict(labels)},
        "spec": {"selector": {"matchLabels": selector or labels}, "template": template, **spec},
    }


def is_steady(daemonset):
    status = daemonset["status"]
    counts = {status.get(name, 0) for name in ("desiredNumberScheduled", "numberReady")}
    return status.get("observedGeneration") == daemonset["metadata"]["generation"] and len(counts) == 1


def owned_by(resource):
    return {"ownerReferences": [owner_reference(resource) | {"blockOwnerDeletion": True}]}


def reconcile(cluster, summaries):
    """One complete pass of the operator. `summaries` are the DaemonSets that the ClusterPolicy asks for."""
    (policy,), pools = cluster.all(VENDOR_CLUSTER_POLICY), cluster.all(VENDOR_DRIVER)
    for summary in summaries:
        if not (pools and DRIVER.items() <= summary["podLabels"].items()):
            _deploy(cluster, summary, policy)
            continue
        for pool in pools:
            name = _name_by_uid(pool)
            _deploy(
                cluster, merged(summary, {"name": name, "selector": {"app": name}, "podLabels": {"app": name}}), pool
            )
            # Whatever else a resource of that name owns is stale.
            for stale in cluster.all(DAEMON_SET, HOME):
                owner = dig(stale, "metadata", "ownerReferences", default=[{}])[0]
                if (owner.get("kind"), owner.get("name")) == (pool["kind"], name_of(pool)) and name_of(stale) != name:
                    cluster.delete(stale)
    for node in cluster.all(NODE, labels=keys.PRESENT):
        cluster.patch(node, {"metadata": {"annotations": {keys.AUTO_UPGRADE: "true"}}})
    wait_for(lambda: all(map(is_steady, cluster.all(DAEMON_SET, HOME))), "their pods", seconds=120)
    _upgrade_drivers(cluster)


def _name_by_uid(pool):
    fnv = reduce(lambda number, byte: (number ^ byte) * 16777619 & 0xFFFFFFFF, uid_of(pool).encode(), 2166136261)
    return "nvidia-gpu-driver-ubuntu24.04-" + str(fnv).translate(str.maketrans("0123456789", "456789bcdf"))


def _deploy(cluster, summary, owner):
    containers = {
        part: [
            {"name": c["name"], "image": c["image"], "env": [{"name": k, "value": v} for k, v in c["env"].items()]}
            for c in summary["containers"]
            if c["init"] == (part == "initContainers")
        ]
        for part in ("initContainers", "containers")
    }
    pod_spec = containers | {"nodeSelector": summary["nodeSelector"]}
    strategy = {"type": summary["update"]}
    made = workload(
        "DaemonSet", summary["name"], summary["podLabels"], pod_spec, summary["selector"], updateStrategy=strategy
    )
    made["metadata"] |= owned_by(owner)
    # It compares only this hash, which covers the owner's UID, and then replaces the whole object.
    digest = hashlib.sha256(json.dumps(made, sort_keys=True).encode()).hexdigest()
    made["metadata"]["annotations"] = {_HASH: digest}
    if not (found := cluster.get(DAEMON_SET, summary["name"], HOME)):
        cluster.create(made)
    elif annotations_of(found).get(_HASH) != digest:
        cluster.client.request("PUT", Ref.of(made).path(), {"fieldManager": "gpu-operator"}, made)


def _upgrade_drivers(cluster):
    """It replaces each driver pod whose revision label is not that of the newest ControllerRevision."""
    for pod in cluster.all(POD, HOME, "app.kubernetes.io/component=nvidia-driver"):
        revisions = cluster.all(CONTROLLER_REVISION, HOME, f"app={labels_of(pod)['app']}")
        newest = max(revisions, key=lambda revision: revision["revision"], default={"metadata": {}})
        if labels_of(pod)[REVISION_HASH] != labels_of(newest).get(REVISION_HASH):
            cluster.delete(pod)
