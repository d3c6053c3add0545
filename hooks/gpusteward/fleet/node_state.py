"""Whether a node is in service, and if not, why. docs/architecture.md has the diagram of these states."""

from enum import StrEnum

from gpusteward.fleet.holds import ISOLATED, hold_of
from gpusteward.fleet.nodes import Node


class NodeState(StrEnum):
    IN_SERVICE = "in-service"
    # Cordoned by someone else.
    CORDONED = "cordoned"
    # Cordoned until its turn, or until its jobs have ended.
    QUEUED = "queued"
    # Held for work that can still be cancelled, such as a drain.
    PREPARING = "preparing"
    # Held for work that must not be interrupted, such as a reset.
    DISRUPTED = "disrupted"
    # Preparing again after a quarantine or a failure. If the work is cancelled, the node stays out of service.
    RETRYING = "retrying"
    # Cordoned for a fault, until its repair starts.
    QUARANTINED = "quarantined"
    # Cordoned after work that failed.
    ISOLATED = "isolated"
    # Left cordoned with a reason. Only a manual uncordon returns the node to service.
    HANDED_OVER = "handed-over"

    @property
    def needs_manual_action(self) -> bool:
        """Whether the node stays out of service until somebody acts."""
        return self in (NodeState.QUARANTINED, NodeState.ISOLATED, NodeState.HANDED_OVER)


def node_state(node: Node) -> NodeState:
    hold = hold_of(node)
    if hold and hold.isolated:
        return NodeState.QUARANTINED if hold.waits else NodeState.ISOLATED
    # Later work on such a node does not return it to service either.
    if node.is_cordoned and ISOLATED in node.annotations:
        return NodeState.HANDED_OVER
    if not hold:
        return NodeState.CORDONED if node.is_cordoned else NodeState.IN_SERVICE
    if hold.queued:
        return NodeState.QUEUED
    if hold.disruptive:
        return NodeState.DISRUPTED
    return NodeState.RETRYING if hold.unfit else NodeState.PREPARING


def isolation_reason(node: Node) -> str:
    """Why a node that needs manual action is out of service."""
    hold = hold_of(node)
    return node.annotations.get(ISOLATED) or (hold.isolated if hold else "")
