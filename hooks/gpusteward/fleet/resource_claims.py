"""The ResourceClaims that are reserved for pods, in every namespace."""

from gpusteward.fleet.vendors.nvidia.vendor import NVIDIA
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import OLDER_DRA_VERSIONS, RESOURCE_CLAIM
from gpusteward.runtime.kube.objects import Obj, dig, pick
from gpusteward.runtime.kube.source import Source


def _allocation(claim: Obj) -> Obj:
    allocation = dig(claim, "status", "allocation", default={})
    return pick(claim, "apiVersion", "kind") | {
        "metadata": pick(claim["metadata"], "name", "namespace", "uid", "resourceVersion"),
        "status": {
            "reservedFor": dig(claim, "status", "reservedFor", default=[]),
            "allocation": pick(allocation, "nodeSelector") | {"devices": pick(allocation.get("devices"), "results")},
        },
    }


CLAIMS = Source(RESOURCE_CLAIM, keep=_allocation, older_versions=OLDER_DRA_VERSIONS)


def devices_of(claim: Obj) -> list[Obj]:
    """The allocation results, each with `driver`, `pool`, `device` and perhaps `adminAccess`."""
    devices: list[Obj] = dig(claim, "status", "allocation", "devices", "results", default=[])
    return devices


def by_reserved_node(claim: Obj) -> set[str]:
    """An index of the claims that are reserved for someone, by node."""
    if not claim["status"]["reservedFor"]:
        return set()
    terms = dig(claim, "status", "allocation", "nodeSelector", "nodeSelectorTerms", default=())
    named = {name for term in terms for field in term.get("matchFields", ()) for name in field.get("values", ())}
    # GPU drivers name each pool after its node.
    return named or {device["pool"] for device in devices_of(claim)}


def is_nvidia(claim: Obj) -> bool:
    return any(device["driver"] in NVIDIA.dra_drivers for device in devices_of(claim))


def nvidia_claims_on(view: View, node: str) -> list[Obj]:
    return [claim for claim in view.select(CLAIMS, by_reserved_node, node) if is_nvidia(claim)]
