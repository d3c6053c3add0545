"""Plays Kubernetes' DaemonSet controller in a World, as far as a driver upgrade depends on it."""

from gpusteward.controllers.driver_upgrade.driver_pods import driver_pods
from gpusteward.controllers.operands.drift import drift
from gpusteward.controllers.operands.owned import source_of
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.reports.review.simulated_cluster import World
from gpusteward.runtime.kube.kinds import CONTROLLER_REVISION, DAEMON_SET, POD, Ref
from gpusteward.runtime.kube.objects import (
    REVISION_HASH,
    Obj,
    dig,
    has_labels,
    labels_of,
    name_of,
    owner_reference,
    uid_of,
)
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks

_OF_DRIVERS = f"{marks.OPERAND}={marks.DRIVER}"


def drivers_in(world: World, namespace: str) -> list[Obj]:
    return [obj for obj in world.all(source_of(DAEMON_SET, namespace)) if labels_of(obj)[marks.OPERAND] == marks.DRIVER]


def revise(world: World, daemonset: Obj, earlier: Obj | None) -> Obj:
    """Makes the revision of its template the newest. One that it has had before keeps its hash, and so its pods."""
    revisions = _revisions_of(world, daemonset)
    template = daemonset["spec"]["template"]

    def is_alike(revision: Obj) -> bool:
        # A revision has the server's defaults, so a field that is no longer wanted shows only by who set it.
        stored = {"metadata": {}, "spec": {"template": revision["data"]["spec"]["template"]}}
        ours = {"f:spec": {"f:template": dig(earlier, "ourFields", "f:spec", "f:template", default={})}}
        wanted = {"metadata": {}, "spec": {"template": template}}
        return not any(drift(stored | {"ourFields": fields}, wanted) for fields in (None, ours))

    number = max((revision["revision"] for revision in revisions), default=0) + 1
    metadata = {
        "name": f"{name_of(daemonset)}-foreseen-{number}",
        "namespace": daemonset["metadata"]["namespace"],
        "labels": labels_of(template) | {REVISION_HASH: f"foreseen-{number}"},
        "ownerReferences": [owner_reference(daemonset)],
    }
    new = {
        "apiVersion": "apps/v1",
        "kind": CONTROLLER_REVISION.name,
        "metadata": metadata,
        "data": {"spec": {"template": template}},
    }
    newest_first = sorted(revisions, key=lambda revision: -revision["revision"])
    world.put(newest := next(filter(is_alike, newest_first), new) | {"revision": number})
    observed = {"status": {"observedGeneration": daemonset["metadata"]["generation"]}}
    world.put(merged(world.whole(Ref.of(daemonset)), observed))
    return newest


def assume_running(world: World, namespace: str, drivers: list[Obj]) -> None:
    """For drivers of which a dump has no revisions: each of their nodes is taken to run a current pod."""
    for daemonset in drivers:
        revision, template = revise(world, daemonset, None), daemonset["spec"]["template"]
        nodes = [
            node.name for node in world.all(NODE_METADATA) if has_labels(node, template["spec"].get("nodeSelector", {}))
        ]
        for pod in [pod for node in nodes for pod in driver_pods(world, namespace, node)]:
            world.delete(pod.identity())
        for node in nodes:
            metadata = revision["metadata"] | {"name": f"{name_of(daemonset)}-{node}", "uid": f"foreseen on {node}"}
            status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
            spec = template["spec"] | {"nodeName": node}
            world.put({"apiVersion": "v1", "kind": POD.name, "metadata": metadata, "spec": spec, "status": status})


def has_revisions(world: World, daemonset: Obj) -> bool:
    return bool(_revisions_of(world, daemonset))


def _revisions_of(world: World, daemonset: Obj) -> list[Obj]:
    found = world.all(Source(CONTROLLER_REVISION, daemonset["metadata"]["namespace"], _OF_DRIVERS))
    return [
        r
        for r in found
        if any(ref["uid"] == uid_of(daemonset) for ref in dig(r, "metadata", "ownerReferences", default=()))
    ]
