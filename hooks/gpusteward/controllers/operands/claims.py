"""Compute domains that are turned off stay while claims use them: a pod cannot end until their plugin releases it."""

from gpusteward.fleet.resource_claims import CLAIMS, devices_of
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, key_of
from gpusteward.runtime.text import some_of

_COMPUTE_DOMAINS = "compute-domain.nvidia.com"


def why_domains_are_needed(view: View) -> str | None:
    # The cache wakes us. Before anything is removed, the API server is asked too.
    claims = view.select(CLAIMS, _by_driver, _COMPUTE_DOMAINS) or [
        claim for claim in view.fetch(CLAIMS) if _COMPUTE_DOMAINS in _by_driver(claim)
    ]
    return f"compute domains stay while pods use the claims {some_of(map(key_of, claims))}" if claims else None


def _by_driver(claim: Obj) -> set[str]:
    return {device["driver"] for device in devices_of(claim)} if claim["status"]["reservedFor"] else set()
