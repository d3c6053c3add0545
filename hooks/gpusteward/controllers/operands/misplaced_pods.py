"""Deletes a driver pod that is waiting for a node on which it no longer belongs.

Such a pod waits behind the node's running driver. Kubernetes 1.34 overlooks unscheduled pods when a node's labels
change, so it would go on waiting, count as unready, and take the place of the right pod at the next upgrade.
"""

from datetime import datetime

from gpusteward.controllers.operands.fleet import system_of, system_served
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.runtime.engine.actions import Delete
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import Obj, dig, has_labels, is_deleting, labels_of, pick
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks


def unscheduled_drivers(namespace: str) -> Source:
    return Source(POD, namespace, f"{marks.OPERAND}={marks.DRIVER}", "spec.nodeName=", keep=_keep_pod)


def decide_latecomer(source: Source, view: View, key: str, _now: datetime) -> Decision:
    pod = view.get(source, key)
    node = view.get(NODE_METADATA, pod["node"]) if pod and not is_deleting(pod) else None
    if not pod or not node:
        return Decision()
    if (system_of(node) or pod["system"]).may_be(pod["system"]) and has_labels(node, pod["nodeSelector"]):
        return Decision()
    return Decision([Delete(pod, f"it has not started, and node {pod['node']} now needs another driver or none")])


def destination_of(pod: Obj) -> str:
    """The node to which the DaemonSet controller has pinned a pod."""
    required = dig(pod, "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    fields = (field for term in dig(required, "nodeSelectorTerms", default=()) for field in term.get("matchFields", ()))
    return next((name for field in fields for name in field["values"]), "")


def _keep_pod(pod: Obj) -> Obj:
    return pick(pod, "apiVersion", "kind") | {
        "metadata": pick(pod["metadata"], "name", "namespace", "uid", "resourceVersion", "deletionTimestamp"),
        "node": destination_of(pod),
        "nodeSelector": dig(pod, "spec", "nodeSelector", default={}),
        "system": system_served(labels_of(pod)),
    }
