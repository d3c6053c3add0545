"""The pods that are waited for instead of evicted."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gpusteward.fleet.pods import Pod
from gpusteward.runtime.kube.selectors import parse_selector, selects

_parsed = lru_cache(64)(parse_selector)


@dataclass(frozen=True)
class Protection:
    """The pods that a selector protects. It is also an index of PODS."""

    selector: str

    def covers(self, pod: Pod) -> bool:
        return bool(self.selector) and pod.is_evictable and selects(_parsed(self.selector), pod)

    def __call__(self, pod: Pod) -> Iterator[str]:
        if self.covers(pod):
            yield from ("placed", f"on {pod.node}") if pod.node else ("pending",)


def by_node_if_annotated(pod: Pod) -> list[str]:
    """An index of the running pods that ask autoscalers not to evict them."""
    return [pod.node] if pod.node and pod.asks_not_to_be_evicted else []
