"""What a pod's own spec says about its use of GPUs."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from gpusteward.fleet.vendors.nvidia.operands import is_helper, is_paused_with_the_stack
from gpusteward.fleet.vendors.table import GPU_RESOURCES, VENDORS
from gpusteward.runtime.kube.api_pod import ApiPod
from gpusteward_render.operands import marks

_DEVICE_CLASS = "deviceclass.resource.kubernetes.io/"


class Usage(NamedTuple):
    """What a pod asks for. `gpu_users` looks up whether its claims or its runtime class give it a GPU."""

    vendors: tuple[str, ...] = ()
    runtime_class: str = ""
    claims: tuple[str, ...] = ()
    # Anyone can copy an operand's labels, so they count only in the operand namespace.
    looks_like_operand: bool = False
    # How many units the pod requests of each GPU resource.
    amounts: tuple[tuple[str, int], ...] = ()


def usage_of(pod: ApiPod, requests: Mapping[str, int]) -> Usage | None:
    """What the pod asks for, or None if it is finished or is paused with the operands, and so is no GPU user."""
    if pod.status.is_finished or is_paused_with_the_stack(pod):
        return None
    labels, asked = pod.metadata.labels, set(map(_vendor_of, requests))
    return Usage(
        tuple(sorted([name for name, vendor in VENDORS.items() if name in asked or vendor.is_given_gpus(pod)])),
        pod.spec.runtime_class_name,
        pod.claim_names,
        marks.OPERAND in labels or is_helper(labels),
        tuple(sorted([(name, amount // 1000) for name, amount in requests.items() if name.startswith(GPU_RESOURCES)])),
    )


@lru_cache(256)
def _vendor_of(resource: str) -> str:
    for vendor in VENDORS.values():
        is_its_class = resource.startswith(_DEVICE_CLASS) and resource.endswith(f".{vendor.name}.com")
        if is_its_class or resource.startswith(vendor.resources):
            return vendor.name
    return ""
