"""Compares the driver that a node runs with the newest revision of its DaemonSet."""

from dataclasses import dataclass, replace

from gpusteward.controllers.driver_upgrade.driver_pods import (
    digest_in,
    driver_pods,
    is_unschedulable,
    owner_of,
    owner_uid,
)
from gpusteward.controllers.labeling.migration import is_unmigrated
from gpusteward.controllers.operands.node_groups import system_of
from gpusteward.controllers.operands.owned import is_stable_driver
from gpusteward.controllers.operands.removal import is_leaving
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CONTROLLER_REVISION, DAEMON_SET
from gpusteward.runtime.kube.objects import (
    REVISION_HASH,
    Obj,
    annotations_of,
    dig,
    identity,
    is_deleting,
    labels_of,
)
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks
from gpusteward_render.operands.site import system_served


@dataclass(frozen=True)
class DriverRevision:
    owner: str
    # Empty until Kubernetes has caught up with the DaemonSet's latest change.
    revision: str = ""
    digest: str = ""
    tolerations: tuple[Obj, ...] = ()
    image: str = ""
    # The version of the rollout that the DaemonSet's template belongs to.
    version: str = ""


@dataclass(frozen=True)
class NodeDriver:
    """One node's driver. Pods that are terminating are neither outdated nor current."""

    target: DriverRevision
    outdated: list[Pod]
    current: Pod | None
    terminating: list[Pod]
    # A migration has yet to take NVIDIA's pods off the node.
    is_inherited: bool = False
    # A pod of the target revision that the scheduler cannot place on the node.
    unschedulable: Pod | None = None
    # Whether the node has yet to leave the DaemonSet of the stable driver.
    leaves_stable: bool = False

    @property
    def is_ready(self) -> bool:
        return self.current is not None and self.current.is_true("Ready") and not (self.outdated or self.terminating)

    @property
    def keeps_modules(self) -> bool:
        """Whether a new pod would find its kernel modules loaded already, and so leave them and their users alone."""
        loaded = {pod.spec.driver_digest if pod.is_true("Ready") else None for pod in self.outdated}
        return bool(self.target.digest) and loaded == {self.target.digest}


def read_driver(view: View, namespace: str, node: Node, pool: str) -> NodeDriver | None:
    """The node's driver, or None if the pool has no DaemonSet for this node."""
    pods = driver_pods(view, namespace, node.name)
    if (daemon_set := _serving(node, pods, _drivers_of(view, namespace, pool))) is None:
        return None
    is_moving, leaves_stable = keys.NEXT_OWNER in node.annotations, node.labels.get(keys.DRIVER) == keys.STABLE
    if leaves_stable and not is_moving:
        # If the spec is back at the stable driver, the node has what it should have.
        stable = _serving(node, pods, _drivers_of(view, namespace, pool, are_stable=True))
        if stable and stable["version"] == daemon_set["version"]:
            daemon_set, leaves_stable = stable, False
    target = _target(view, namespace, daemon_set)
    ours = [pod for pod in pods if _is_relevant(pod, target) or ((is_moving or leaves_stable) and pod.node)]
    live = [pod for pod in ours if not pod.is_deleting] if target.revision else []
    current = next((pod for pod in live if _is_of(pod, target)), None)
    return NodeDriver(
        target,
        [pod for pod in live if pod is not current],
        current,
        [pod for pod in ours if pod.is_deleting],
        is_unmigrated(node),
        next((pod for pod in pods if _is_of(pod, target) and is_unschedulable(pod)), None),
        leaves_stable,
    )


def _drivers_of(view: View, namespace: str, pool: str, *, are_stable: bool = False) -> list[Obj]:
    found = view.select(_daemon_sets(namespace), _by_role, f"{marks.DRIVER} {pool}")
    return [daemon_set for daemon_set in found if daemon_set["isStable"] == are_stable]


def _serving(node: Node, pods: list[Pod], candidates: list[Obj]) -> Obj | None:
    owners, system = {owner_uid(pod) for pod in pods if pod.node}, system_of(node)
    # A node that has lost its OS labels stays with the DaemonSet that it has.
    matching = (d for d in candidates if d["system"] in (system, system.any_kernel)) if system else ()
    return next(iter(matching), None) or next((d for d in candidates if d["metadata"]["uid"] in owners), None)


def _is_of(pod: Pod, target: DriverRevision) -> bool:
    return (owner_uid(pod), pod.revision) == (target.owner, target.revision)


def _is_relevant(pod: Pod, target: DriverRevision) -> bool:
    if pod.node:
        return owner_uid(pod) in (target.owner, "")
    # Under OnDelete an outdated pod that fits on no node would keep its successor out for ever.
    return owner_uid(pod) == target.owner and pod.revision != target.revision


def is_still_wanted(view: View, namespace: str, pool: str, target: DriverRevision) -> bool:
    candidates = view.select(_daemon_sets(namespace), _by_role, f"{marks.DRIVER} {pool}")
    return any(_target(view, namespace, d) == target for d in candidates if d["metadata"]["uid"] == target.owner)


def applied_versions(view: View, namespace: str, pool: str) -> set[str]:
    """The versions of the rollout that the pool's DaemonSets have."""
    return {daemon_set["version"] for daemon_set in _drivers_of(view, namespace, pool)}


def validator_selectors(view: View, namespace: str) -> list[dict[str, str]]:
    return [d["nodeSelector"] for d in view.select(_daemon_sets(namespace), _by_role, f"{marks.VALIDATOR} ")]


def _target(view: View, namespace: str, daemon_set: Obj) -> DriverRevision:
    newest = _newest_revision(view, namespace, daemon_set)
    if not (newest and daemon_set["isObserved"]):
        return DriverRevision(daemon_set["metadata"]["uid"])
    target: DriverRevision = newest["target"]
    return replace(target, version=daemon_set["version"])


def _newest_revision(view: View, namespace: str, daemon_set: Obj) -> Obj | None:
    source = Source(CONTROLLER_REVISION, namespace, f"{marks.OPERAND}={marks.DRIVER}", keep=_keep_revision)
    revisions = view.select(source, _by_owner, daemon_set["metadata"]["uid"])
    return max(revisions, key=lambda revision: revision["revision"], default=None)


def _daemon_sets(namespace: str) -> Source:
    return Source(DAEMON_SET, namespace, marks.OPERAND, keep=_keep_daemon_set)


def _keep_daemon_set(daemon_set: Obj) -> Obj:
    # Without the counts in its status, a pod that comes or goes wakes no other node.
    labels = labels_of(daemon_set)
    observed = dig(daemon_set, "status", "observedGeneration", default=0)
    return identity(daemon_set) | {
        # A DaemonSet that is being removed gets a narrower node selector, which is no reason for an upgrade.
        "role": "" if is_leaving(daemon_set) else f"{labels[marks.OPERAND]} {labels.get(marks.DRIVER_POOL, '')}",
        "isStable": is_stable_driver(daemon_set),
        "version": annotations_of(daemon_set).get(marks.REVISION, ""),
        "system": system_served(labels),
        "nodeSelector": dig(daemon_set, "spec", "template", "spec", "nodeSelector", default={}),
        "isObserved": observed >= daemon_set["metadata"].get("generation", 0),
    }


def _keep_revision(revision: Obj) -> Obj:
    spec = dig(revision, "data", "spec", "template", "spec", default={})
    tolerations = tuple(spec.get("tolerations", ()))
    image = next((container.get("image", "") for container in spec.get("containers", ())), "")
    target = DriverRevision(
        owner_of(revision), labels_of(revision).get(REVISION_HASH, ""), digest_in(spec), tolerations, image
    )
    return identity(revision) | {"revision": revision.get("revision", 0), "target": target}


def _by_role(daemon_set: Obj) -> list[str]:
    return [] if is_deleting(daemon_set) else [daemon_set["role"]]


def _by_owner(revision: Obj) -> list[str]:
    return [revision["target"].owner]
