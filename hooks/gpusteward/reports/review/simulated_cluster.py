"""A cluster as it would be after some writes. None of them reaches it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any, cast

from gpusteward.controllers.operands.drift import APPLIED, fields_of, has_our_template
from gpusteward.controllers.operands.owned import keep_our_fields
from gpusteward.fleet.pods import pods_on, scheduled_to
from gpusteward.runtime.engine.actions import Action, Apply, Create, Delete, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.client import FIELD_MANAGER
from gpusteward.runtime.kube.kinds import POD, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, dig, format_time, is_deleting, key_of, pick, uid_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.kube.source import Source, T
from gpusteward.runtime.kube.store import Store


class World(View):
    def __init__(self, real: View, now: datetime) -> None:
        super().__init__()
        self._real, self._now = real, now
        # By the name of the kind, then by key. None is an object that has gone.
        self._written: dict[str, dict[str, Obj | None]] = defaultdict(dict)
        self._stores: dict[str, dict[Source[Any], Store[Any]]] = defaultdict(dict)
        # The latest apply to each object, and the objects that were deleted.
        self.applied: dict[Ref, Obj | None] = {}
        self.writes = 0

    def fork(self) -> "World":
        other = World(self._real, self._now)
        other._written.update({kind: dict(objects) for kind, objects in self._written.items()})
        return other

    def served_as(self, source: Source[Any]) -> Kind | None:
        return self._real.served_as(source) or (source.kind if self._written[source.kind.name] else None)

    def fetch(self, source: Source[T]) -> list[T]:
        # Nothing lags here, so there is no need for a request for each node.
        node = source.fields.removeprefix("spec.nodeName=")
        return cast("list[T]", pods_on(self, node)) if source == scheduled_to(node) else self.all(source)

    def whole(self, ref: Ref) -> Obj | None:
        key = f"{ref.namespace}/{ref.name}" if ref.namespace else ref.name
        written = self._written[ref.kind.name]
        return written[key] if key in written else self._real.get(Source(ref.kind, ref.namespace, keep=_whole), key)

    def put(self, obj: Obj) -> None:
        before = self.whole(Ref.of(obj))
        assigned = {
            "uid": f"foreseen {Ref.of(obj)}",
            "resourceVersion": "0",
            "creationTimestamp": format_time(self._now),
        }
        generation = dig(before, "metadata", "generation", default=0) + (
            not before or before.get("spec") != obj.get("spec")
        )
        kept = pick(dig(before, "metadata"), *assigned)
        obj = obj | {"metadata": assigned | obj["metadata"] | kept | {"generation": generation}}
        if is_deleting(obj) and not obj["metadata"].get("finalizers"):
            self._set(obj, None)
        elif obj != before:
            self._set(obj, obj)

    def delete(self, obj: Obj) -> None:
        if found := self.whole(Ref.of(obj)):
            self.put(merged(found, {"metadata": {"deletionTimestamp": format_time(self._now)}}))

    def perform(self, actions: Iterable[Action]) -> None:
        for action in actions:
            ref = Ref.of(action.target)
            if isinstance(action, Create):
                self.put(action.target)
            elif isinstance(action, Apply):
                self._apply(action.target)
            elif isinstance(action, Patch) and (found := self.whole(ref)):
                self.put(merged(found, action.changes))
            elif isinstance(action, Delete):
                self._leave_pods_of(action.target, are_orphaned=action.orphan)
                self.delete(action.target)
                self.applied[ref] = None

    def _apply(self, target: Obj) -> None:
        wanted = merged(target, {"metadata": dict.fromkeys(("uid", "resourceVersion", "ownerReferences"))})
        self.applied[Ref.of(target)] = merged(wanted, {"metadata": {"annotations": {APPLIED: None}}})
        live = self.whole(Ref.of(target))
        written = merged(target, {"metadata": {"resourceVersion": None}}) | pick(live, "status")
        if live and has_our_template(keep_our_fields(live), wanted):
            written["spec"] = written["spec"] | pick(live["spec"], "template")
        self.put(with_our_fields(written, fields_of(wanted)))

    def _leave_pods_of(self, owner: Obj, are_orphaned: bool) -> None:
        if owner["kind"] != "DaemonSet":
            return
        for pod in self.all(Source(POD, owner["metadata"]["namespace"], keep=_whole)):
            if any(ref["uid"] == uid_of(owner) for ref in dig(pod, "metadata", "ownerReferences", default=())):
                self._set(pod, merged(pod, {"metadata": {"ownerReferences": None}}) if are_orphaned else None)

    def _set(self, obj: Obj, becomes: Obj | None) -> None:
        self._written[obj["kind"]][key_of(obj)] = becomes
        self._stores[obj["kind"]].clear()
        self.writes += 1

    def _store(self, source: Source[T]) -> Store[T]:
        stores, written = self._stores[source.kind.name], self._written[source.kind.name]
        if source not in stores:
            unchanged = [obj for obj in self._real.all(source) if key_of(obj) not in written]
            stores[source] = Store()
            stores[source].replace(
                [*unchanged, *(source.read(obj) for obj in written.values() if obj and source.selects(obj))], "0"
            )
        return stores[source]


def with_our_fields(obj: Obj, fields: Obj) -> Obj:
    entry = {"manager": FIELD_MANAGER, "operation": "Apply", "fieldsV1": fields}
    return obj | {"metadata": obj["metadata"] | {"managedFields": [entry]}}


def _whole(obj: Obj) -> Obj:
    """All that a decision can ask for. The rest is most of a Node."""
    unread = {"status": {"images": None}, "metadata": {"managedFields": None}}
    return obj | merged(pick(obj, "status", "metadata"), unread) if obj["kind"] in ("Node", "Pod") else obj
