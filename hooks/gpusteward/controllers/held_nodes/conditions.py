"""Kubernetes' standard maintenance conditions, derived from each node's hold."""

from datetime import datetime
from itertools import islice

from gpusteward.fleet.holds import UNREADABLE, DrainProgress, hold_of
from gpusteward.fleet.node_state import NodeState, node_state
from gpusteward.fleet.nodes import NODES, Node
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, format_time

TYPES = ("MaintenancePlanned", "MaintenanceInProgress", "DrainInProgress", "Drained")
# Other controllers may set the same types. The reason says which conditions are ours.
REASON = "HeldByGPUSteward"
# The writes trigger the next decision, which takes the next nodes.
_NODES_AT_ONCE = 50


def decide_conditions(view: View, _key: str, now: datetime) -> Decision:
    # Nodes whose writes fail go last, so that they do not delay the others.
    nodes = sorted(view.select(NODES, _if_outdated, ""), key=lambda node: node.name in view.lane_failures)
    return Decision([_patch(node, now) for node in islice(nodes, _NODES_AT_ONCE)])


def _wanted(node: Node) -> dict[str, str]:
    """The message of each condition that is true."""
    if not (hold := hold_of(node)) or hold is UNREADABLE:
        return {}
    has_begun = hold.changed or node_state(node) in (NodeState.DISRUPTED, NodeState.ISOLATED)
    # Between operations, nothing drains a pod that arrives.
    drain = hold.drain if hold.step else DrainProgress()
    are_true = (not has_begun, has_begun, drain.evict_at and not drain.is_done, drain.is_done)
    return {type: f"{hold.holder} holds the node." for type, is_true in zip(TYPES, are_true, strict=True) if is_true}


def _changes(node: Node) -> dict[str, str | None]:
    """The new message of each condition that must change. None removes the condition."""
    present = {condition.type: condition for condition in node.conditions if condition.type in TYPES}
    ours = {type: condition.message for type, condition in present.items() if condition.reason == REASON}
    others = {type for type, condition in present.items() if condition.is_true and type not in ours}
    wanted = _wanted(node)
    return {type: wanted.get(type) for type in TYPES if wanted.get(type) != ours.get(type) and type not in others}


def _if_outdated(node: Node) -> list[str]:
    # This runs for each change of any node, so the usual case is settled first.
    is_concerned = hold_of(node) or any(condition.reason == REASON for condition in node.conditions)
    return [""] if is_concerned and _changes(node) else []


def _patch(node: Node, now: datetime) -> Action:
    true = {"status": "True", "reason": REASON, "lastTransitionTime": format_time(now)}
    conditions: list[Obj] = [
        {"type": type, **({**true, "message": message} if message else {"$patch": "delete"})}
        for type, message in _changes(node).items()
    ]
    why = f"update its conditions {', '.join(condition['type'] for condition in conditions)}"
    return Patch(
        node.identity(), why, {"status": {"conditions": conditions}}, "status", is_strategic=True, lane=node.name
    )
