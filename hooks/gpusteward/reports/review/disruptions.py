"""What an operation will do to a node once its turn comes, however long that takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gpusteward.disruption.drain import DrainVerdict


@dataclass(frozen=True)
class Disruption:
    """One operation on one node. Two are equal if they are the same work on the same node."""

    node: str
    holder: str
    # What is done to the node, such as `the driver upgrade`.
    work: str
    # Tells this work from a later one of the same kind, such as the next driver.
    version: str = ""
    pods: tuple[str, ...] = field(default=(), compare=False)
    # What the eviction of some of those pods loses for good, by pod.
    losses: Mapping[str, str] = field(default_factory=dict, compare=False)
    # Why the work would stop. If `begins` is False, the node is not even cordoned.
    obstacle: str = field(default="", compare=False)
    begins: bool = True
    # Whether it would also happen without the change under review.
    is_due_anyway: bool = field(default=False, compare=False)

    def with_drain(self, verdict: DrainVerdict) -> "Disruption":
        return replace(self, pods=tuple(sorted(pod.key for pod in verdict.pods)), losses=verdict.losses)
