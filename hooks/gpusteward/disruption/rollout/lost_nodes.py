"""Keeps the failure of a node that no longer shows it.

A cloud deletes a machine that fails to boot, and a resource that is deleted releases the nodes on which it has failed.
"""

from collections.abc import Callable, Iterable
from datetime import datetime

from gpusteward.disruption.node_status import RETRY
from gpusteward.disruption.rollout.definition import NodeProgress, RolloutDefinition
from gpusteward.disruption.rollout.revisions import ChangingNode, RolloutRecord
from gpusteward.fleet.holds import hold_of, is_left_to_a_person
from gpusteward.fleet.nodes import NODES, Node, live_node, why_unready
from gpusteward.runtime.engine.view import View
from gpusteward_render.api.base import GROUP

_DELETED, _RELEASED = "deleted", "released"
_CAUSES = {
    _DELETED: "it was deleted in the middle of the change, or after the change had failed there",
    _RELEASED: "the change had failed there, or was half done, when this resource was deleted",
}


def why_lost(node: ChangingNode, holder: str) -> str:
    kind, _, name = holder.partition("/")
    retry = f'kubectl annotate {kind.lower()}.{GROUP}/{name} {RETRY}="$(date +%s)" --overwrite'
    return f"{_CAUSES[node.lost_as]}. If the change is not to blame, run `{retry}`"


def with_lost_nodes(definition: RolloutDefinition, view: View, now: datetime) -> RolloutRecord:
    """Marks the changing nodes that are lost. One that ran an earlier revision says nothing about the wanted one."""
    record = definition.stored.record

    def has_failed(node: Node) -> bool:
        return definition.progress(node) == NodeProgress.FAILED

    def lost_as(uid: str, entry: ChangingNode, node: Node | None) -> str:
        # A restore gives a Node a new UID, and keeps its marks.
        if node and (hold := hold_of(node)) and hold.holder == record.holder:
            return ""
        if not node or (node.uid != uid and not has_failed(node)):
            return _DELETED
        is_unknown = entry.has_failed or not definition.is_step_finished_on_deletion
        is_forgotten = is_left_to_a_person(node) or (is_unknown and not has_failed(node))
        return _RELEASED if entry.is_inherited and is_forgotten else ""

    changing = {}
    for uid, entry in record.changing.items():
        suspected = not entry.is_lost and lost_as(uid, entry, view.get(NODES, entry.name))
        if not (how := suspected and lost_as(uid, entry, live_node(view, entry.name, None))):
            changing[uid] = entry
        elif record.wanted and entry.revision == record.wanted.id:
            changing[uid] = entry.but(lost_as=how, lost_at=now.replace(microsecond=0))
    return record.but(changing=changing)


def with_changing_nodes(
    record: RolloutRecord, held: Iterable[Node], failed: Iterable[Node], is_canary: Callable[[Node], bool]
) -> RolloutRecord:
    """A failed node that a person has taken over is theirs to delete. No lost node holds up the way back."""
    if not record.wanted or record.is_returning:
        return record.but(changing={})
    changing = {uid: entry for uid, entry in record.changing.items() if entry.is_lost}
    failures = {node.uid: node for node in failed if not is_left_to_a_person(node)}
    for node in (*held, *failures.values()):
        # A node that is down has not got a revision that came since.
        before = record.changing.get(node.uid) if why_unready(node) else None
        revision = before.revision if before else record.wanted.id
        entry = ChangingNode(
            name=node.name, revision=revision, is_canary=is_canary(node), has_failed=node.uid in failures
        )
        changing.setdefault(node.uid, entry)
    return record.but(changing=dict(sorted(changing.items())))
