"""The resources that the pods on each node request."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache

from gpusteward.fleet.owners import job_named_in
from gpusteward.fleet.pods import PODS, Pod, by_node
from gpusteward.fleet.vendors.table import GPU_RESOURCES
from gpusteward.runtime.engine.view import View

_GPU_LIKE = re.compile(r".+/.*(gpu|mig-)|(nvi|gpu\.)[a-z.]*/.+", re.IGNORECASE)


@lru_cache(256)
def is_a_gpu(resource: str) -> bool:
    """Whether the name looks like a GPU resource, even a misspelled one."""
    return bool(_GPU_LIKE.match(resource))


class Occupancy:
    def __init__(self, *, has_only_gpus: bool = False) -> None:
        self.has_only_gpus = has_only_gpus
        # By node, in thousandths: the requests for each resource, and the GPUs of each job.
        self.requested: dict[str, Counter[str]] = defaultdict(Counter)
        self.gpus_by_job: dict[str, Counter[str]] = defaultdict(Counter)

    @classmethod
    def cached(cls, view: View) -> "Occupancy":
        """Counts only GPUs, from the controller's cache of pods."""
        found = cls(has_only_gpus=True)
        for pod in view.select(PODS, _with_gpus, ""):
            found._take(pod, {name: amount for name, amount in pod.spec.requests if name.startswith(GPU_RESOURCES)})
        return found

    def add(self, pod: Pod) -> None:
        if by_node(pod):
            self._take(pod, dict(pod.spec.requests, pods=1000))

    def _take(self, pod: Pod, asked: Mapping[str, int]) -> None:
        self.requested[pod.node].update(asked)
        if gpus := [amount for name, amount in asked.items() if is_a_gpu(name)]:
            self.gpus_by_job[pod.node][job_named_in(pod)] += sum(gpus)


def _with_gpus(pod: Pod) -> list[str]:
    return [""] if by_node(pod) and pod.spec.usage and pod.spec.usage.amounts else []
