"""What a capability tells a rollout about its work."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from gpusteward.disruption.rollout.rules import Rules
from gpusteward.fleet.holds import hold_of, is_repair
from gpusteward.fleet.node_state import node_state
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.kube.objects import Obj, has_labels

PodFilter = Callable[[Pod], bool]


class NodeProgress(StrEnum):
    DUE = "due"
    # Due, and not yet in service.
    NEW = "new"
    DONE = "done"
    FAILED = "failed"
    # These two are found out, whatever the capability says.
    UNDER_WAY = "under way"
    QUARANTINED = "quarantined"


@dataclass(frozen=True)
class RolloutDefinition:
    resource: Obj
    holder: str
    rules: Rules
    version: str
    # None for a node that is none of its business. It is part of an index, so it must be hashable.
    progress: Callable[[Node], NodeProgress | None]
    # How many nodes its own limits allow at once, and how many `maxUnavailable` does.
    most: int
    max_unavailable: int
    # What rules a node out, as a predicate, given the pods that will not be evicted.
    objection: Callable[[Node, PodFilter], str]
    # The pods that the work on a node evicts.
    evicts: Callable[[Node], Sequence[Pod]]
    # Whether it evicts anywhere, so that it matters which nodes are idle.
    drains: bool = True
    # A selector of pods that make a node busy, beside those that use a GPU.
    awaited: str = ""
    # For a standing that may be behind: whether a node that is DONE has no older version.
    has_version: Callable[[Node], bool] = lambda node: True
    # Where `version` depends on more than the spec, and so changes in a restore: the spec's part of it.
    declared_version: str = ""


class GroupKey(NamedTuple):
    """Identifies a group of nodes. Groups sort in the order in which they are rolled out."""

    is_after_canaries: bool
    lacks_label: bool
    name: str


@lru_cache(1024)
def index_key(progress: NodeProgress, group: GroupKey) -> str:
    return json.dumps([progress, *group])


@lru_cache(1024)
def read_index_key(key: str) -> tuple[NodeProgress, GroupKey]:
    progress, *group = json.loads(key)
    return NodeProgress(progress), GroupKey(*group)


@dataclass(frozen=True)
class GroupIndex:
    """An index of NODES, by `<standing>|<group>`. The groups sort in the order that they go in."""

    holder: str
    progress: Callable[[Node], NodeProgress | None]
    group_by: str | None
    canary: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, campaign: RolloutDefinition) -> "GroupIndex":
        policy = campaign.rules.policy
        canary = tuple(sorted(policy.canary.node_selector.items())) if policy.canary else ()
        return cls(campaign.holder, campaign.progress, policy.group_by, canary)

    def __call__(self, node: Node) -> Iterator[str]:
        if progress := self._progress_of(node):
            yield index_key(progress, self.group_of(node))

    def is_canary(self, node: Node) -> bool:
        return bool(self.canary) and has_labels(node, dict(self.canary))

    def group_of(self, node: Node) -> GroupKey:
        value = node.labels.get(self.group_by or "")
        place = f"no {self.group_by}" if value is None else f"{self.group_by}={value}"
        is_canary = self.is_canary(node)
        words = ["the canaries"] * is_canary + [place] * bool(self.group_by)
        name = " of ".join(words) or ("the other nodes" if self.canary else "all nodes")
        return GroupKey(not is_canary, value is None, name)

    def _progress_of(self, node: Node) -> NodeProgress | None:
        progress, hold = self.progress(node), hold_of(node)
        progress = NodeProgress.DUE if progress == NodeProgress.NEW and self.is_canary(node) else progress
        if hold and hold.holder == self.holder and not hold.queued:
            if progress == NodeProgress.NEW:
                return None
            return NodeProgress.FAILED if progress == NodeProgress.FAILED or hold.isolated else NodeProgress.UNDER_WAY
        is_left_cordoned = node_state(node).needs_manual_action
        is_quarantined = is_left_cordoned or bool(hold and is_repair(hold.holder) and hold.waits)
        return NodeProgress.QUARANTINED if is_quarantined and progress == NodeProgress.DUE else progress
