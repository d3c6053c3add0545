"""Whether the GPU stack may be removed from a node. Labeling, the operands and an uninstall all ask here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gpusteward.fleet.gpu_users import gpu_users
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.pods import PODS, Pod, by_node, fetch_by_node
from gpusteward.fleet.resource_claims import nvidia_claims_on
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, annotations_of, key_of
from gpusteward.runtime.text import some_of

# With the value "true", on a resource or on a Node.
FORCE_REMOVAL = "gpusteward.dev/force-removal"
# The reason of a condition.
GPUS_IN_USE = "GPUsInUse"


@dataclass(frozen=True)
class RemovalBlockers:
    """What keeps the stack on one node."""

    pods: tuple[str, ...] = ()
    # A step of maintenance that must not be interrupted. A reset runs the driver's own nvidia-smi.
    work: str = ""
    claims: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.pods or self.work or self.claims)

    @property
    def phrases(self) -> list[str]:
        pods, claims = (f"pod {pod}" for pod in self.pods), (f"claim {claim}" for claim in self.claims)
        return [*pods, *claims, *filter(None, [self.work])]


def is_forced(*objects: Obj) -> bool:
    return any(annotations_of(obj).get(FORCE_REMOVAL) == "true" for obj in objects)


def removal_blockers(
    view: View, nodes: Iterable[str], namespace: str, *, with_claims: bool = False
) -> dict[str, RemovalBlockers]:
    """The nodes that must keep the stack, with what blocks its removal. The API server confirms the other nodes.

    `with_claims` is for the DRA plugin. Without it, no pod with a claim can end, not even an operand's pod.
    """
    needs = {node: cached_blockers(view, node, namespace, with_claims=with_claims) for node in nodes}
    for node, pods in fetch_by_node(view, [node for node, need in needs.items() if not need]).items():
        needs[node] = _blockers(view, node, pods, namespace, with_claims)
    return {node: need for node, need in needs.items() if need}


def cached_blockers(view: View, node: str, namespace: str, *, with_claims: bool = False) -> RemovalBlockers:
    """Reads only the cache, which may lag. Only `removal_blockers` can permit a removal."""
    return _blockers(view, node, view.select(PODS, by_node, node), namespace, with_claims)


def describe(needs: Mapping[str, RemovalBlockers]) -> str:
    return some_of({f"{phrase} on {node}" for node, need in needs.items() for phrase in need.phrases}, limit=10)


def _blockers(view: View, name: str, pods: list[Pod], namespace: str, with_claims: bool) -> RemovalBlockers:
    node = view.get(NODE_METADATA, name)
    if node is None or node.annotations.get(FORCE_REMOVAL) == "true":
        return RemovalBlockers()
    hold = hold_of(node)
    return RemovalBlockers(
        pods=tuple(sorted(map(key_of, gpu_users(view, name, pods, namespace)))),
        work=hold.disruptive if hold else "",
        claims=tuple(map(key_of, nvidia_claims_on(view, name))) if with_claims else (),
    )
