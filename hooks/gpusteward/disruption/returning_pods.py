"""Pods whose controller puts a replacement on the cordoned node. Evicting them again and again would never end."""

from collections import defaultdict
from collections.abc import Sequence

from gpusteward.disruption.steps import StepInputs
from gpusteward.fleet.gpu_users import gpu_users
from gpusteward.fleet.pods import Pod
from gpusteward.fleet.records import digest
from gpusteward.fleet.vendors.table import VENDORS

# A pod that does not tolerate the cordon has either slipped through an uncordon, or bypasses the scheduler with a
# `nodeName`. Only the second kind keeps coming.
_BATCHES_WITHOUT_TOLERATION = 3

Batches = dict[str, tuple[tuple[str, ...], ...]]


def has_come_back(inputs: StepInputs, pod: Pod) -> bool:
    """Whether the pod replaces one that this drain has evicted, and may stay."""
    if not (inputs.hold.drain.batches and pod.controller):
        return False
    batches = inputs.hold.drain.batches.get(_short(pod.controller.uid), ())
    enough = 1 if pod.spec.tolerates_cordon else _BATCHES_WITHOUT_TOLERATION
    return len(batches) >= enough and not _is_in(batches, pod) and not uses_a_gpu(inputs, pod)


def with_batches(inputs: StepInputs, pods: Sequence[Pod]) -> Batches:
    """The hold's batches, with one more for each controller that has a new pod among these."""
    batches, new = inputs.hold.drain.batches, defaultdict(list)
    for pod in pods:
        if pod.controller and not uses_a_gpu(inputs, pod):
            owner = _short(pod.controller.uid)
            if not _is_in(batches.get(owner, ()), pod):
                new[owner].append(_short(pod.uid))
    return batches | {owner: (*batches.get(owner, ()), tuple(uids)) for owner, uids in new.items()}


def _is_in(batches: Sequence[Sequence[str]], pod: Pod) -> bool:
    return any(_short(pod.uid) in batch for batch in batches)


def uses_a_gpu(inputs: StepInputs, pod: Pod) -> bool:
    namespace = inputs.settings.operand_namespace
    return any(gpu_users(inputs.view, pod.node, [pod], namespace, vendor) for vendor in VENDORS.values())


def _short(uid: str) -> str:
    return digest(uid, length=8)
