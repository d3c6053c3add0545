"""The writes that turn the live operands into the wanted ones, each with what it does to running pods."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from gpusteward.controllers.operands import owned
from gpusteward.controllers.operands.drift import drift, with_template_hash
from gpusteward.controllers.operands.owned import CLAIM_TEMPLATE, OperandSet, address_of, component_of
from gpusteward.controllers.operands.restored import reclaim_fields
from gpusteward.fleet.resource_slices import NodesWithDevice, slices_of
from gpusteward.fleet.vendors.nvidia.vendor import NVIDIA
from gpusteward.runtime.engine.actions import Action, Apply, Delete
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import DAEMON_SET, DEPLOYMENT, RUNTIME_CLASS, Ref
from gpusteward.runtime.kube.objects import Obj, dig, is_deleting
from gpusteward.runtime.text import count_of, some_of
from gpusteward_render.operands import marks

# No object has this version, so an apply that names it can only create, and never overwrites a new object.
_ONLY_IF_ABSENT = {"resourceVersion": "1"}


@dataclass
class OperandChanges:
    applies: list[Action] = field(default_factory=list)
    # Someone else's objects that have a name which we need.
    taken: list[Obj] = field(default_factory=list)


def apply_wanted(
    view: View, operand_set: OperandSet, wanted: Sequence[Obj], live: Sequence[Obj], owners: Sequence[Obj]
) -> OperandChanges:
    by_address = {address_of(obj): obj for obj in live}
    changes = OperandChanges()
    for obj in wanted:
        current = by_address.get(address_of(obj)) or _with_same_name(view, operand_set, obj)
        if current is None:
            changes.applies.append(Apply(_with(obj, owners, _ONLY_IF_ABSENT), "it does not exist"))
        elif not (component_of(current) or current["ourFields"]):
            if not _is_equivalent(current, obj):
                changes.taken.append(current)
        elif "restoredFields" in current and not is_deleting(current):
            changes.applies.append(reclaim_fields(current, _with(obj, owners, {"uid": current["metadata"]["uid"]})))
        elif not is_deleting(current) and (found := drift(current, obj := _as_storable(view, current, obj))):
            if obj["kind"] == CLAIM_TEMPLATE.name and found.before.get("spec") != found.after.get("spec"):
                why = "its spec cannot be changed, so it is recreated; no pod restarts"
                changes.applies.append(Delete(current, why, details=found.diff()))
                continue
            why = f"it differs from the spec; {_effect(current, obj) if found.changes_pods else 'no pod restarts'}"
            target = _with(obj, owners, {"uid": current["metadata"]["uid"]})
            changes.applies.append(Apply(target, why, details=found.diff()))
    return changes


def _as_storable(view: View, live: Obj, wanted: Obj) -> Obj:
    """A cluster without device taints drops a claim's tolerations. So they are wanted only once a GPU has a taint."""
    if wanted["kind"] != CLAIM_TEMPLATE.name or (stripped := _without_tolerations(wanted)) == wanted:
        return wanted
    is_dropped = _without_tolerations(live["spec"]) == live["spec"]
    can_omit = is_dropped and not view.groups(slices_of(NVIDIA), NodesWithDevice(only_tainted=True))
    return dict(stripped) if can_omit else wanted


def _without_tolerations(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_tolerations(child) for key, child in value.items() if key != "tolerations"}
    return list(map(_without_tolerations, value)) if isinstance(value, list) else value


def _with_same_name(view: View, operand_set: OperandSet, obj: Obj) -> Obj | None:
    """An object with this name but without our labels: someone else's, or ours after its labels were removed."""
    source = operand_set.source_for(obj)
    # A watch wakes us when the name becomes free. For the many names that are free already, one request is cheaper.
    is_watched = obj["kind"] == RUNTIME_CLASS.name
    return next(iter(view.all(source)), None) if is_watched or view.fetch(source) else None


def _is_equivalent(theirs: Obj, ours: Obj) -> bool:
    # k3s and RKE2 create RuntimeClasses of their own.
    return bool(ours["kind"] == RUNTIME_CLASS.name and theirs["handler"] == ours["handler"])


def _with(obj: Obj, owners: Sequence[Obj], precondition: Obj) -> Obj:
    obj, references = with_template_hash(obj), owned.references(obj, owners)
    return obj | {"metadata": obj["metadata"] | precondition | ({"ownerReferences": references} if references else {})}


def _effect(live: Obj, wanted: Obj) -> str:
    if dig(wanted, "spec", "updateStrategy", "type") != "OnDelete":
        at_a_time = dig(wanted, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
        return f"restarts {counted_pods(live)}{f', {at_a_time} at a time' if at_a_time else ''}"
    ways = {marks.DRIVER: "by the driver's upgradePolicy"} | dict.fromkeys(marks.REPLACED_WHEN_IDLE, "on idle nodes")
    how = ways.get(component_of(wanted), "as you delete each")
    return f"restarts {counted_pods(live)} later, {how}"


def counted_pods(workload: Obj) -> str:
    count = dig(workload, "status", "currentNumberScheduled" if workload["kind"] == DAEMON_SET.name else "replicas")
    return "its pods" if count is None else count_of(count, "pod")


def is_workload(obj: Obj) -> bool:
    return obj["kind"] in (DAEMON_SET.name, DEPLOYMENT.name)


def describe_taken(taken: Sequence[Obj]) -> str:
    return (
        f"not made by gpusteward, and so left alone: {some_of(str(Ref.of(obj)) for obj in taken)}. "
        "Delete each, or turn off its component"
    )
