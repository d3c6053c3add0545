"""The one definition of a GPU user, for removals, driver upgrades and resets alike."""

from collections.abc import Iterable

from gpusteward.fleet.gpu_usage import Usage
from gpusteward.fleet.pods import Pod
from gpusteward.fleet.resource_claims import CLAIMS, by_reserved_node, devices_of
from gpusteward.fleet.vendors.model import Vendor
from gpusteward.fleet.vendors.nvidia.vendor import NVIDIA
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import RUNTIME_CLASS
from gpusteward.runtime.kube.objects import Obj, labels_of, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks

_RUNTIME_CLASSES = Source(RUNTIME_CLASS)


def gpu_users(view: View, node: str, pods: Iterable[Pod], operand_namespace: str, vendor: Vendor = NVIDIA) -> list[Pod]:
    """The pods, all on one node, that use a GPU of this vendor. A terminating pod still counts."""
    candidates = [
        (pod, usage)
        for pod in pods
        if (usage := pod.spec.usage) and not (usage.looks_like_operand and pod.namespace == operand_namespace)
    ]
    reserved = view.select(CLAIMS, by_reserved_node, node) if candidates else []
    claims = [
        claim for claim in reserved if any(device["driver"] in vendor.dra_drivers for device in devices_of(claim))
    ]
    return [
        pod
        for pod, usage in candidates
        if vendor.name in usage.vendors
        or any(_has_claim(pod, usage, claim) for claim in claims)
        or _is_runtime_of(view, vendor, usage.runtime_class)
    ]


def _has_claim(pod: Pod, usage: Usage, claim: Obj) -> bool:
    # A claim that is reserved for a whole PodGroup names no pod.
    is_named = claim["metadata"]["namespace"] == pod.namespace and name_of(claim) in usage.claims
    return is_named or any(user["uid"] == pod.uid for user in claim["status"]["reservedFor"])


def _is_runtime_of(view: View, vendor: Vendor, name: str) -> bool:
    if not (name and vendor.runtime) or name.startswith(vendor.runtime):
        return bool(name and vendor.runtime)
    found = view.get(_RUNTIME_CLASSES, name)
    return found is not None and (marks.OPERAND in labels_of(found) or found["handler"].startswith(vendor.runtime))
