"""What the pods on each node have taken of it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache

from gpusteward.diagnosis.demand import requests_of
from gpusteward.fleet.owners import job_named_in
from gpusteward.fleet.pods import PODS, traits
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, dig, is_finished

_GPU_LIKE = re.compile(r".+/.*(gpu|mig-)|(nvi|gpu\.)[a-z.]*/.+", re.IGNORECASE)


@lru_cache(256)
def is_a_gpu(resource: str) -> bool:
    """Misspelt ones too."""
    return bool(_GPU_LIKE.match(resource))


class Occupancy:
    def __init__(self, *, has_only_gpus: bool = False) -> None:
        self.has_only_gpus = has_only_gpus
        # By node: thousandths of each resource, and how many of its GPUs each job has.
        self.taken: dict[str, Counter[str]] = defaultdict(Counter)
        self.holders: dict[str, Counter[str]] = defaultdict(Counter)

    @classmethod
    def cached(cls, view: View) -> "Occupancy":
        """From the controller's own cache of pods."""
        found = cls(has_only_gpus=True)
        for pod in view.select(PODS, _with_gpus, ""):
            asked = {name: amount * 1000 for name, amount in pod["usage"].amounts}
            found._take(pod["node"], asked, job_named_in(pod, traits(pod).controller.partition("/")[2]))
        return found

    def add(self, pod: Obj) -> None:
        """Takes a whole pod."""
        if (node := dig(pod, "spec", "nodeName")) and not is_finished(pod):
            asked = requests_of(pod["spec"])
            asked["pods"] = 1000
            self._take(node, asked, job_of_whole(pod) if any(map(is_a_gpu, asked)) else "")

    def _take(self, node: str, asked: Mapping[str, int], job: str) -> None:
        self.taken[node].update(asked)
        if job:
            self.holders[node][job] += sum(amount for name, amount in asked.items() if is_a_gpu(name))


def job_of_whole(pod: Obj) -> str:
    owners = dig(pod, "metadata", "ownerReferences", default=())
    return job_named_in(pod, next((owner["name"] for owner in owners if owner.get("controller")), ""))


def _with_gpus(pod: Obj) -> list[str]:
    return [""] if pod["node"] and pod["usage"] and pod["usage"].amounts else []
