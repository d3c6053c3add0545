"""Reads the driver pods, of which each node has one."""

from sys import intern

import msgspec

from gpusteward.fleet.driver_versions import version_of
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.pods import Pod, driver_pods_in
from gpusteward.fleet.vendors.nvidia.operands import driver_digest
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.api_pod import ApiPodSpec
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward_render.api.rollout import MAX_NAMED, NodesOnVersion
from gpusteward_render.operands import marks

MAX_RESTARTS = 10
_CANNOT_START = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError")


def driver_pods(view: View, namespace: str, node: str) -> list[Pod]:
    """The driver pods that run on the node or wait to be scheduled there."""
    return view.select(driver_pods_in(namespace), _by_destination, node)


def nodes_by_version(view: View, namespace: str, pool: str) -> list[NodesOnVersion]:
    """It reads only counts for a version that many nodes run."""
    source, found = driver_pods_in(namespace), []
    for group in sorted(view.groups(source, _by_pool_and_version)):
        if group.startswith(f"{pool} "):
            count = view.count(source, _by_pool_and_version, group)
            pods = view.select(source, _by_pool_and_version, group) if count <= MAX_NAMED else ()
            # The pods of a deleted node stay for a while.
            gone = {pod.node for pod in pods if not view.get(NODE_METADATA, pod.node)}
            count, pods = count - len(gone), [pod for pod in pods if pod.node not in gone]
            found.append(
                NodesOnVersion(name=group.partition(" ")[2], count=count, nodes=sorted(pod.node for pod in pods))
            )
    return [version for version in found if version.count]


def owner_uid(pod: Pod) -> str:
    """The UID of the pod's DaemonSet. Empty for an orphaned pod."""
    return pod.owners[0].uid if pod.owners else ""


def is_crashing(pod: Pod) -> bool:
    return any(not status.ready and status.restart_count > MAX_RESTARTS for status in pod.status.all_containers)


def waiting_reason(pod: Pod) -> str:
    """Why the pod's first unready container does not start, such as ImagePullBackOff."""
    return next((status.waiting_reason for status in pod.status.all_containers if not status.ready), "")


def cannot_start(pod: Pod) -> bool:
    """Whether an image, a Secret or a ConfigMap of the pod is missing. No restart is counted for that."""
    return any(status.waiting_reason in _CANNOT_START for status in pod.status.all_containers)


def is_unschedulable(pod: Pod) -> bool:
    scheduled = pod.condition("PodScheduled")
    return not pod.node and scheduled is not None and scheduled.reason == "Unschedulable"


def owner_of(obj: Obj) -> str:
    return intern(next((owner["uid"] for owner in dig(obj, "metadata", "ownerReferences", default=())), ""))


def digest_in(pod_spec: Obj) -> str:
    return driver_digest(msgspec.convert(pod_spec, ApiPodSpec))


def _by_destination(pod: Pod) -> list[str]:
    return [pod.destination]


def _by_pool_and_version(pod: Pod) -> list[str]:
    return [f"{pod.labels.get(marks.DRIVER_POOL, '')} {version_of(pod)}"] if pod.node and pod.component else []
