"""What a node waits for, and the commands that return it to service."""

from collections.abc import Sequence

from gpusteward.controllers.planned_maintenance.steps import HOLDING
from gpusteward.disruption.reboot_steps import kind_of_step
from gpusteward.fleet.holds import UNREADABLE, hold_of, is_repair
from gpusteward.fleet.node_state import NodeState, node_state
from gpusteward.fleet.nodes import Node
from gpusteward.reports.status.model import RecoverySummary
from gpusteward.runtime.kube.objects import Obj, dig, name_of


def rollout_waits(resources: Sequence[Obj], node: Node) -> list[str]:
    """Why each rollout has not started on the node. A status names only the first nodes for each reason."""
    return [
        f"{resource['kind']}/{name_of(resource)}: {wait['reason']}"
        for resource in resources
        for wait in dig(resource, "status", "rollout", "waits", default=())
        if node.name in wait.get("nodes", ())
    ]


def next_steps(node: Node, events: Sequence[RecoverySummary]) -> list[str]:
    state, hold, uncordon = node_state(node), hold_of(node), f"`kubectl uncordon {node.name}`"
    repairs = [f"`gpusteward recovery approve {event.id}` repairs it." for event in events if event.approvable]
    if not hold or hold is UNREADABLE:
        is_left = state in (NodeState.CORDONED, NodeState.HANDED_OVER)
        return [*repairs, *[f"{uncordon} returns it to service."] * is_left]
    name = hold.holder.partition("/")[2]
    if kind_of_step(hold.step) == HOLDING:
        return [f"`gpusteward maintenance finish {name} {node.name}` returns it to service."]
    if not is_repair(hold.holder):
        pause = [] if hold.disruptive or hold.isolated else [f"`gpusteward rollout pause {hold.holder}` releases it."]
        return [f"`gpusteward rollout status {hold.holder}` follows the work.", *pause]
    if hold.isolated:
        twice = "" if hold.cordoned else " Run it twice, since the first lifts only the earlier cordon."
        return [*repairs, f"{uncordon} takes it over, and returns it to service with its fault.{twice}"]
    return [] if hold.disruptive else [f"`gpusteward recovery pause {name}` stops the repair."]
