"""The one definition of a GPU user, for removals, driver upgrades and resets alike."""

from collections.abc import Iterable
from sys import intern
from typing import NamedTuple

from gpusteward.fleet.resource_claims import CLAIMS, devices_of, held_on_node
from gpusteward.fleet.vendors.model import Vendor
from gpusteward.fleet.vendors.nvidia.operands import is_helper, is_paused_with_the_stack
from gpusteward.fleet.vendors.nvidia.vendor import NVIDIA
from gpusteward.fleet.vendors.table import GPU_RESOURCES, VENDORS
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import RUNTIME_CLASS
from gpusteward.runtime.kube.objects import Obj, containers_in, dig, is_finished, labels_of, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.operands import marks
from gpusteward_render.quantities import thousandths

_DEVICE_CLASS = "deviceclass.resource.kubernetes.io/"
_RUNTIME_CLASSES = Source(RUNTIME_CLASS)


class Usage(NamedTuple):
    """What a pod's own spec tells. Whether its claims or its runtime class give it a GPU takes a view."""

    vendors: tuple[str, ...] = ()
    runtime_class: str = ""
    claims: tuple[str, ...] = ()
    # Anyone can copy an operand's labels, so they count only in the operand namespace.
    looks_like_operand: bool = False
    # How many units it has of each GPU resource.
    amounts: tuple[tuple[str, int], ...] = ()


_NOTHING = Usage()


def usage_of(pod: Obj) -> Usage | None:
    """For the `keep` of a Source, under the key `usage`. None for a pod that is no user, whatever it asks for."""
    if is_finished(pod) or is_paused_with_the_stack(pod):
        return None
    spec, labels = pod["spec"], labels_of(pod)
    resources = {
        name
        for container in containers_in(pod)
        for part in ("limits", "requests")
        for name in dig(container, "resources", part, default=())
    }
    vendors = (v.name for v in VENDORS.values() if any(_is_gpu(name, v) for name in resources) or v.is_given_gpus(pod))
    claims = (*spec.get("resourceClaims", ()), *dig(pod, "status", "resourceClaimStatuses", default=()))
    usage = Usage(
        tuple(sorted(vendors)),
        intern(spec.get("runtimeClassName") or ""),
        tuple(filter(None, (claim.get("resourceClaimName") for claim in claims))),
        marks.OPERAND in labels or is_helper(labels),
        tuple((intern(name), _amount(spec, name)) for name in sorted(resources) if name.startswith(GPU_RESOURCES)),
    )
    return _NOTHING if usage == _NOTHING else usage


def gpu_users(view: View, node: str, pods: Iterable[Obj], operand_namespace: str, vendor: Vendor = NVIDIA) -> list[Obj]:
    """Of one node's pods, those that use a GPU of this vendor. One that is terminating still does."""
    candidates = [
        pod
        for pod in pods
        if pod["usage"] is not None
        and not (pod["usage"].looks_like_operand and pod["metadata"]["namespace"] == operand_namespace)
    ]
    held = view.select(CLAIMS, held_on_node, node) if candidates else []
    claims = [claim for claim in held if any(device["driver"] in vendor.dra_drivers for device in devices_of(claim))]
    return [
        pod
        for pod in candidates
        if vendor.name in pod["usage"].vendors
        or any(_holds(pod, claim) for claim in claims)
        or _is_runtime_of(view, vendor, pod["usage"].runtime_class)
    ]


def _amount(spec: Obj, resource: str) -> int:
    """An init container's GPUs pass to those that follow it, unless it keeps running."""

    def of(container: Obj) -> int:
        asked = dig(container, "resources", "limits", resource) or dig(container, "resources", "requests", resource)
        return int(thousandths(asked or 0) or 0) // 1000

    first = spec.get("initContainers", ())
    lasting = (*spec.get("containers", ()), *(c for c in first if c.get("restartPolicy") == "Always"))
    return max([sum(map(of, lasting)), *map(of, first)])


def _is_gpu(resource: str, vendor: Vendor) -> bool:
    is_class = resource.startswith(_DEVICE_CLASS) and resource.endswith(f".{vendor.name}.com")
    return is_class or resource.startswith(vendor.resources)


def _holds(pod: Obj, claim: Obj) -> bool:
    # A claim that is reserved for a whole PodGroup names no pod.
    is_named = claim["metadata"]["namespace"] == pod["metadata"]["namespace"] and name_of(claim) in pod["usage"].claims
    return is_named or any(user["uid"] == pod["metadata"]["uid"] for user in claim["status"]["reservedFor"])


def _is_runtime_of(view: View, vendor: Vendor, name: str) -> bool:
    if not (name and vendor.runtime) or name.startswith(vendor.runtime):
        return bool(name and vendor.runtime)
    found = view.get(_RUNTIME_CLASSES, name)
    return found is not None and (marks.OPERAND in labels_of(found) or found["handler"].startswith(vendor.runtime))
