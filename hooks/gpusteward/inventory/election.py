"""Which policy is in charge: ours or NVIDIA's, and which of ours."""

from collections.abc import Iterable

from gpusteward.engine.view import View
from gpusteward.kube.kinds import VENDOR_CLUSTER_POLICY, VENDOR_GPU_CLUSTER
from gpusteward.kube.objects import Obj, identity, is_deleting, name_of
from gpusteward.kube.source import Source

VENDOR_POLICIES = tuple(
    Source(kind, metadata_only=True, keep=identity) for kind in (VENDOR_CLUSTER_POLICY, VENDOR_GPU_CLUSTER)
)


def elect(policies: Iterable[Obj]) -> Obj | None:
    """The oldest that is not being deleted. Creation times are whole seconds, so the name breaks a tie."""
    live = (policy for policy in policies if not is_deleting(policy))
    # One that is in a file and not yet in the cluster is the youngest.
    return min(live, key=lambda p: (p["metadata"].get("creationTimestamp") or "9999", name_of(p)), default=None)


def why_stand_down(view: View) -> str | None:
    """A sentence, while NVIDIA's own operator has a live policy and the nodes are therefore not ours to manage."""
    for source in VENDOR_POLICIES:
        if policy := elect(view.all(source)):
            return (
                f"NVIDIA's operator has the {policy['kind']} {name_of(policy)} ({source.kind.api_version}), "
                "so gpusteward writes no node label and deploys no operand until that is deleted"
            )
    return None
