"""Who holds a node, how far they are and what they changed. It is stored in the same write as those changes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from pydantic import AwareDatetime

from gpusteward.fleet.nodes import NODES, SCALE_DOWN_MARKS, Node
from gpusteward.fleet.records import Record
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import RECOVERY_PLAN
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.text import cut
from gpusteward_render.errors import InputError
from gpusteward_render.node_jobs import NODE_UID

# Both an annotation, with the record, and a label, `active` or `isolated`, by which held nodes can be listed.
MAINTENANCE = "gpusteward.dev/maintenance"
# An annotation: why the node was left cordoned. It stays when the node is handed over to a person.
ISOLATED = "gpusteward.dev/isolated"
# An annotation that is set and removed at once, only so that the node's version moves.
FENCE = "gpusteward.dev/fence"
# Cheap at any size of fleet. In the controller `NODES` stands in for it, so read it only through an index.
HELD_NODES = replace(NODES, labels=MAINTENANCE, fuller=NODES)

# None is no label or annotation.
Marks = Mapping[str, str | None]


class Change(Record):
    before: str | None = None
    set: str | None = None


class Heir(Record):
    holder: str
    reason: str


class Hold(Record):
    # Format 1 has no `step`. Each capability reads its own from the notes.
    format: Literal[1, 2]
    # `Kind/name` of the resource that the work is for.
    holder: str
    since: str = ""
    # Whether the cordon is ours to lift.
    cordoned: bool = False
    labels: dict[str, Change] = {}
    annotations: dict[str, Change] = {}
    # Empty while no operation is under way.
    step: str = ""
    step_since: AwareDatetime | None = None
    # While not empty, this names work that must not be interrupted, such as a running reset.
    disruptive: str = ""
    # The latest Job, the boot in which it was last seen at work, and what keeps its pod from running.
    job: str = ""
    job_uid: str = ""
    boot: str = ""
    stuck: str = ""
    # Whether a container of the latest Job was seen to start, or may have started.
    began: bool = False
    # Whether the latest Job never started and is being recreated, and why its last version did not start.
    replacing: bool = False
    replaced_for: str = ""
    # The boot that the latest Job is there to end.
    ends_boot: str = ""
    # Earlier Jobs that a reboot has ended, whatever their pods say.
    outlived: tuple[str, ...] = ()
    # Whether the latest Job runs on another node, and the earlier ones that were still at work here when it was made.
    remote: bool = False
    fenced: tuple[str, ...] = ()
    # While not empty, this says why the node stays out of service with no work under way.
    isolated: str = ""
    # The same reason during a new try, which proves nothing until it has succeeded.
    unfit: str = ""
    # While isolated: why an earlier holder left it cordoned. That reason comes back when this isolation ends.
    earlier: str = ""
    # The node only waits, and so counts against no limit on work.
    waits: bool = False
    # It only keeps new work off until the node's turn in a rollout. It then `waits` too.
    queued: bool = False
    # Whether a step that must not be interrupted has run under this hold.
    changed: bool = False
    # Who quarantines the node as soon as this holder gives it back.
    heir: Heir | None = None
    # The holder's own record.
    notes: Obj = {}

    @property
    def is_interruptible(self) -> bool:
        """Whether the node is as good as it was before the hold."""
        return not (self.disruptive or self.isolated or self.unfit)

    @property
    def is_untouched(self) -> bool:
        """Whether the work could be called off as if it had never begun."""
        return self.is_interruptible and not self.changed

    def ended_by_reboot(self, node: Node) -> tuple[str, ...]:
        has_booted = self.boot not in ("", node.boot_id)
        return (*self.outlived, self.job)[-5:] if has_booted and not self.remote else self.outlived


# A record that we cannot read may stand for a running reset, so nobody may take or release the node.
UNREADABLE = Hold.model_construct(
    format=2, holder="an unknown holder", disruptive=f"the annotation {MAINTENANCE} is not in a format that we know"
)


def hold_of(node: Node) -> Hold | None:
    try:
        return Hold.read(node.annotations[MAINTENANCE]) if MAINTENANCE in node.annotations else None
    except InputError:
        return UNREADABLE


def held_node(view: View, name: str) -> Node | None:
    return next(iter(view.select(HELD_NODES, _by_name_if_held, name)), None)


def all_holds(view: View) -> list[tuple[Node, Hold]]:
    return [(node, hold) for node in view.select(HELD_NODES, _if_held, "") if (hold := hold_of(node))]


def holds_of_group(view: View, holder: str) -> list[tuple[Node, Hold]]:
    """Those that its group has or is promised. Unlike with `all_holds`, other work does not wake the reader."""
    return [(node, hold) for node in view.select(HELD_NODES, _by_group, group_of(holder)) if (hold := hold_of(node))]


def holders_with_holds(view: View) -> list[str]:
    return view.groups(HELD_NODES, _by_holder)


def isolated_nodes(view: View) -> list[str]:
    return view.groups(HELD_NODES, _if_isolated)


def quarantined_nodes(view: View) -> list[Node]:
    return [node for node, hold in all_holds(view) if hold.waits and not hold.queued]


def _by_name_if_held(node: Node) -> list[str]:
    return [node.name] if MAINTENANCE in node.annotations else []


def _if_held(node: Node) -> list[str]:
    return [""] if MAINTENANCE in node.annotations else []


def _by_holder(node: Node) -> list[str]:
    return [hold.holder] if (hold := hold_of(node)) else []


def _by_group(node: Node) -> list[str]:
    hold = hold_of(node)
    return [group_of(each.holder) for each in (hold, hold and hold.heir) if each]


def _if_isolated(node: Node) -> list[str]:
    return [node.name] if (hold := hold_of(node)) and hold.isolated else []


def kind_of(holder: str) -> str:
    return holder.partition("/")[0]


def is_repair(holder: str) -> bool:
    return kind_of(holder) == RECOVERY_PLAN.name


def group_of(holder: str) -> str:
    """Those of one group count against each other's limits."""
    return "recovery" if is_repair(holder) else holder


def restored(node: Node) -> Node:
    """Without the hold's labels and annotations. One that someone else has changed since stays."""
    hold = hold_of(node) or UNREADABLE
    parts = {"labels": (hold.labels, node.labels), "annotations": (hold.annotations, node.annotations)}
    undone = {
        part: {key: change.before for key, change in changes.items() if present.get(key) == change.set}
        for part, (changes, present) in parts.items()
    }
    return _marked(node, **undone)


def held(node: Node, hold: Hold, *, cordon: bool, labels: Marks, annotations: Marks | None = None) -> Node:
    """With this hold, and exactly these marks overridden. A cordon is never lifted here."""
    bare, earlier = restored(node), _earlier_reason(node)
    labels = {**labels, NODE_UID: node.uid}
    if annotations is None:
        annotations = {key: change.set for key, change in hold.annotations.items()}
    # A drained node looks idle to an autoscaler.
    annotations = {**annotations, **dict.fromkeys(SCALE_DOWN_MARKS, "true")}
    hold = hold.but(
        format=2,
        cordoned=hold.cordoned or (cordon and not node.is_cordoned),
        labels=_changes(bare.labels, labels),
        annotations=_changes(bare.annotations, annotations),
        earlier=earlier if hold.isolated else "",
    )
    marked = _marked(
        bare,
        {**labels, MAINTENANCE: "isolated" if hold.isolated else "active"},
        {**annotations, MAINTENANCE: hold.stored(), ISOLATED: _reasons(hold.isolated, earlier), FENCE: None},
    )
    return cordoned(marked) if cordon else marked


def with_record(node: Node, hold: Hold) -> Node:
    """It changes no other mark."""
    return _marked(node, {}, {MAINTENANCE: hold.but(format=2).stored()})


def cordoned(node: Node) -> Node:
    return node.patched({"spec": {"unschedulable": True}})


def released(node: Node, hold: Hold, *, keep_cordon: bool) -> Node:
    """With all that the hold changed undone. Under `keep_cordon`, the reason for its isolation stays too."""
    reason = {} if keep_cordon else {ISOLATED: _reasons(_earlier_reason(node))}
    bare = _marked(restored(node), {MAINTENANCE: None}, {MAINTENANCE: None, **reason})
    lifts = hold.cordoned and not keep_cordon
    return bare.patched({"spec": {"unschedulable": None}}) if lifts else bare


def _changes(before: Mapping[str, str], wanted: Marks) -> dict[str, Change]:
    return {key: Change(before=before.get(key), set=wanted[key]) for key in sorted(wanted)}


def _marked(node: Node, labels: Marks, annotations: Marks) -> Node:
    return node.patched({"metadata": {"labels": labels, "annotations": annotations}})


def _earlier_reason(node: Node) -> str:
    """Why the node was handed over to a person before its present hold. It counts until they uncordon it."""
    hold = hold_of(node)
    if not node.is_cordoned:
        return ""
    return hold.earlier if hold and hold.isolated else node.annotations.get(ISOLATED, "")


def _reasons(*newest_first: str) -> str | None:
    return cut("; before that: ".join(filter(None, newest_first)), 2048) or None
