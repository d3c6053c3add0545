"""Our node agent, as the controller and the commands know it."""

from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import PODS, Pod, by_node
from gpusteward.fleet.vendors.model import AGENT_APP, AGENT_CONDITION, AGENT_PAUSED
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import DAEMON_SET
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.source import Source

# An annotation of a Node, which tells its agent that the faults logged so far are to be taken as mended. It has a word
# that differs each time, and then the GPU's address, nothing for all, or BY_A_PERSON.
REPAIRED = "gpusteward.dev/repaired"
BY_A_PERSON = "by-a-person"
# Reasons of the condition.
FOUND, NONE_FOUND, LOG_ONLY = "FaultsFound", "NoFaults", "NoFaultsInTheLog"


def repaired(word: str, what: str) -> Obj:
    """The merge patch for the node."""
    return {"metadata": {"annotations": {REPAIRED: f"{word} {what}".strip()}}}


def agents_on(view: View, node: str, pods: Source[Pod] = PODS) -> list[Pod]:
    return [
        pod for pod in view.select(pods, by_node, node) if pod.labels.get("app") == AGENT_APP and not pod.is_evictable
    ]


def is_agent_down(view: View, namespace: str, node: Node, pods: Source[Pod] = PODS) -> bool:
    """It writes only what changes, so its condition may be as old as its death. One that is paused is not down."""
    agents = agents_on(view, node.name, pods)
    if not (agents or node.condition(AGENT_CONDITION)) or AGENT_PAUSED in node.labels:
        return False
    daemon_sets = Source(
        DAEMON_SET, namespace, "app.kubernetes.io/name=gpusteward,app.kubernetes.io/component=agent", metadata_only=True
    )
    return not any(pod.is_ready for pod in agents) and bool(view.all(daemon_sets))
