"""Deletes a driver pod that is waiting for a node on which it no longer belongs.

Such a pod waits behind the node's running driver. Kubernetes 1.34 overlooks unscheduled pods when a node's labels
change, so it would go on waiting, count as unready, and take the place of the right pod at the next upgrade.
"""

from datetime import datetime

from gpusteward.controllers.operands.node_groups import system_of
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.pods import Pod, pods_in
from gpusteward.runtime.engine.actions import Delete
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import has_labels
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks
from gpusteward_render.operands.site import system_served


def unscheduled_drivers(namespace: str) -> Source[Pod]:
    return pods_in(namespace, f"{marks.OPERAND}={marks.DRIVER}", "spec.nodeName=")


def decide_misplaced_pod(source: Source[Pod], view: View, key: str, _now: datetime) -> Decision:
    pod = view.get(source, key)
    node = view.get(NODE_METADATA, pod.destination) if pod and not pod.is_deleting else None
    if not pod or not node:
        return Decision()
    system = system_served(pod.labels)
    if (system_of(node) or system).may_be(system) and has_labels(node, dict(pod.spec.node_selector)):
        return Decision()
    return Decision(
        [Delete(pod.identity(), f"it has not started, and node {pod.destination} now needs another driver or none")]
    )
