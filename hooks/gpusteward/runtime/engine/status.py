"""Actions that write the status, conditions and finalizer of our resources. Each list is empty if nothing changes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, format_time
from gpusteward.runtime.kube.patches import difference
from gpusteward.runtime.text import cut
from gpusteward_render.api.base import FINALIZER
from gpusteward_render.api.common import Condition, Status

# Present only while we refuse the spec. Flux and Helm then fail at once, whereas a false `Ready` makes them wait.
STALLED = "Stalled"
_REFUSALS = ("ApplyRefused", "DRANotServed", "InvalidSpec", "NameTaken", "NamespaceChanged")
_STATUSES: dict[bool | None, Literal["True", "False", "Unknown"]] = {True: "True", False: "False", None: "Unknown"}
_ABSENT: tuple[object, ...] = (None, [])


@dataclass(frozen=True)
class NewCondition:
    """A condition without its transition time. `is_true=None` is Unknown."""

    type: str
    is_true: bool | None
    reason: str
    message: str


def conditions_with(
    obj: Obj, updates: Iterable[NewCondition], now: datetime, without: Collection[str] = ()
) -> list[Condition]:
    """The object's conditions with the updates applied. Other types belong to other reconcilers, and are kept."""
    conditions = {condition.type: condition for condition in _conditions_of(obj) if condition.type not in without}
    updates = list(updates)
    for ready in [new for new in updates if new.type == "Ready"]:
        if ready.is_true is False and ready.reason in _REFUSALS:
            updates.append(NewCondition(STALLED, True, ready.reason, ready.message))
        else:
            conditions.pop(STALLED, None)
    for new in updates:
        before = conditions.get(new.type)
        conditions[new.type] = Condition(
            type=new.type,
            status=(status := _STATUSES[new.is_true]),
            reason=new.reason,
            message=cut(new.message, 2048),
            last_transition_time=before.last_transition_time
            if before and before.status == status
            else format_time(now),
            observed_generation=obj["metadata"].get("generation", 1),
        )
    return list(conditions.values())


def set_status(obj: Obj, status: Status, why: str) -> list[Action]:
    """Replaces the fields that `status` was given, and leaves the others. None or an empty list removes one."""
    given = status.model_dump(mode="json", by_alias=True, exclude_unset=True)
    before = obj.get("status") or {}
    kept = {name: value for name, value in before.items() if name not in given}
    changes = difference(before, kept | {name: _pruned(value) for name, value in given.items() if value not in _ABSENT})
    return [Patch(obj, why, {"status": changes}, subresource="status")] if changes else []


def remove_condition(obj: Obj, condition_type: str, why: str) -> list[Action]:
    others = [condition for condition in _conditions_of(obj) if condition.type != condition_type]
    return set_status(obj, Status(conditions=others), why) if condition_of(obj, condition_type) else []


def _conditions_of(obj: Obj) -> list[Condition]:
    """The stored conditions, not validated, because other writers' conditions only pass through."""
    return [Condition.model_construct(**stored) for stored in dig(obj, "status", "conditions", default=())]


def _pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _pruned(item) for name, item in value.items() if item not in _ABSENT}
    return list(map(_pruned, value)) if isinstance(value, list) else value


def has_finalizer(obj: Obj) -> bool:
    return FINALIZER in dig(obj, "metadata", "finalizers", default=[])


def add_finalizer(obj: Obj) -> list[Action]:
    if has_finalizer(obj):
        return []
    finalizers = [*dig(obj, "metadata", "finalizers", default=[]), FINALIZER]
    return [Patch(obj, "add our finalizer", {"metadata": {"finalizers": finalizers}})]


def remove_finalizer(obj: Obj) -> list[Action]:
    if not has_finalizer(obj):
        return []
    finalizers = [name for name in obj["metadata"]["finalizers"] if name != FINALIZER]
    return [Patch(obj, "clean-up is done, so our finalizer goes", {"metadata": {"finalizers": finalizers}})]
