"""The entries for single nodes in the status of a NodeSetup or a PlannedMaintenance."""

from collections.abc import Iterable
from typing import Literal, get_args

from gpusteward.runtime.text import cut
from gpusteward_render.api.kinds.nodesetup import NodeStatus

# The most urgent comes first.
State = Literal["Failed", "Stuck", "Draining", "Running", "Waiting"]
# An annotation of the resource. A new value retries every failed node.
RETRY = "gpusteward.dev/retry"


def state_of(node: str, state: State, message: str) -> NodeStatus:
    return NodeStatus(name=node, state=state, message=cut(message, 1024))


def worst_first(states: Iterable[NodeStatus]) -> list[NodeStatus]:
    return sorted(states, key=lambda node: (get_args(State).index(node.state), node.name))[:20]
