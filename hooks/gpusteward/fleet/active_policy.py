"""Which policy is in charge: ours or NVIDIA's, and which of ours if there are several."""

from collections.abc import Iterable

from gpusteward.fleet.pods import pods_in
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import VENDOR_CLUSTER_POLICY, VENDOR_GPU_CLUSTER
from gpusteward.runtime.kube.objects import Obj, annotations_of, identity, is_deleting, name_of
from gpusteward.runtime.kube.source import Source


def _keep_policy(policy: Obj) -> Obj:
    return identity(policy) | {"isTakenOver": keys.TAKEN_OVER in annotations_of(policy)}


_VENDOR_POLICIES = tuple(
    Source(kind, metadata_only=True, keep=_keep_policy) for kind in (VENDOR_CLUSTER_POLICY, VENDOR_GPU_CLUSTER)
)
_VENDOR_OPERATORS = pods_in(None, "app=gpu-operator")


def elect(policies: Iterable[Obj]) -> Obj | None:
    """The oldest policy that is not being deleted. Creation times are whole seconds, so the name breaks a tie."""
    live = (policy for policy in policies if not is_deleting(policy))
    # A policy that is in a file and not yet in the cluster is the youngest.
    return min(live, key=lambda p: (p["metadata"].get("creationTimestamp") or "9999", name_of(p)), default=None)


def vendor_policy(view: View) -> Obj | None:
    """NVIDIA's policy, if it is in charge. After `migrate` has taken over, it is only while NVIDIA's operator runs."""
    for source in _VENDOR_POLICIES:
        policy = elect(view.all(source))
        if policy and not (policy["isTakenOver"] and all(pod.is_finished for pod in view.all(_VENDOR_OPERATORS))):
            return policy
    return None


def why_nvidia_operator_is_active(view: View) -> str | None:
    """Why the nodes are not ours to manage, and what to do about it. None unless NVIDIA's operator is in charge."""
    if not (policy := vendor_policy(view)):
        return None
    effect = "so gpusteward writes no node label and deploys no operand"
    if policy["isTakenOver"]:
        return f"NVIDIA's operator was started again during the migration, {effect}. `gpusteward migrate` stops it"
    advice = (
        "`gpusteward migrate` takes over with no outage"
        if policy["kind"] == VENDOR_CLUSTER_POLICY.name
        else "Moving that stack needs a maintenance window; see docs/migrating.md"
    )
    return f"NVIDIA's operator has the {policy['kind']} {name_of(policy)} ({policy['apiVersion']}), {effect}. {advice}"
