"""What `helm test` asks of a release. Flux may roll back on a failure, so slow work and broken GPUs do not count."""

from collections.abc import Iterator
from datetime import datetime

from gpusteward.controllers.labeling.report import CONDITION as LABELING
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.vendors.nvidia.labels import has_hardware, has_present_label
from gpusteward.reports.status.installation import read_controller
from gpusteward.reports.status.model import Health
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, GPU_CLUSTER, NODE_SETUP, NVIDIA_DRIVER, RECOVERY_PLAN, Ref
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, is_deleting
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import some_of

_KINDS = (CLUSTER_POLICY, GPU_CLUSTER, NVIDIA_DRIVER, RECOVERY_PLAN, NODE_SETUP)

# Whether it passed, and what was found.
Check = tuple[bool, str]


def check_release(view: View, namespace: str, release: str, now: datetime) -> Iterator[Check]:
    controller = read_controller(view, namespace, now)
    yield controller.health is Health.FINE, f"the controller is {controller.state}: {controller.message}"
    resources = resources_of(view, release)
    yield from map(_is_ready, resources)
    if any(dig(condition_of(resource, LABELING), "status") == "True" for resource in resources):
        yield _are_labeled(view.all(NODE_METADATA))


def resources_of(view: View, release: str) -> list[Obj]:
    label = f"app.kubernetes.io/instance={release}"
    return [obj for kind in _KINDS for obj in view.all(Source(kind, labels=label)) if not is_deleting(obj)]


def current_condition(resource: Obj, condition_type: str) -> Obj | None:
    """The condition, or None if it is not about the resource's current generation."""
    condition = condition_of(resource, condition_type)
    return condition if dig(condition, "observedGeneration") == resource["metadata"]["generation"] else None


def _is_ready(resource: Obj) -> Check:
    if not (ready := current_condition(resource, "Ready")):
        return False, f"{Ref.of(resource)} has a spec that the controller has not yet seen"
    is_ready = ready["status"] == "True"
    return is_ready, f"{Ref.of(resource)} is {'' if is_ready else 'not '}Ready: {ready.get('message', '')}"


def _are_labeled(nodes: list[Node]) -> Check:
    found = [node for node in nodes if has_hardware(node.labels)]
    if unlabeled := [node.name for node in found if not has_present_label(node.labels)]:
        return False, f"these GPU nodes are not labeled: {some_of(unlabeled)}"
    if not found:
        return True, "there is no node to label, as node feature discovery reports no NVIDIA GPU"
    return True, f"every GPU node is labeled, {len(found)} in all"
