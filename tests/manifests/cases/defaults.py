"""Defaults live in code, so no other manifest shows those that only the controller reads."""

from gpusteward_render.api.base import without_nulls
from gpusteward_render.api.registry import definitions
from tests.manifests.case import Case
from tests.support.objects import resource

LEAST = {
    "ClusterPolicy": {},
    "GPUCluster": {},
    "NVIDIADriver": {},
    "GPURecoveryPlan": {"deviceId": "0xe211"},
    "NodeSetup": {"packages": [{"name": "a", "image": "example.invalid/a", "version": "1"}]},
}


def with_defaults():
    """An Intel plan, which may not have NVIDIA's fields. The recovery Jobs' snapshots show nvidiaSmi's defaults."""
    return [
        resource(
            kind,
            "defaults",
            without_nulls(
                definitions()[kind].spec.from_input(spec).to_obj() | {"nvidiaSmi": None, "missingGpus": None}
            ),
        )
        for kind, spec in LEAST.items()
    ]


CASES = [Case("resources", with_defaults)]
