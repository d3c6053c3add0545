"""A cluster in memory for one writer, whose caches are never behind. It is that writer's view and its executor."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import count
from typing import Any

from gpusteward.runtime.engine.actions import Action, Create, Delete, Evict, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, format_time, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.kube.source import Source, T
from gpusteward.runtime.kube.store import Store


class MemoryCluster(View):
    def __init__(self, clock: Callable[[], datetime]) -> None:
        super().__init__()
        self._clock = clock
        self._versions = count(1)
        # By kind and name.
        self.objects: defaultdict[str, dict[str, Obj]] = defaultdict(dict)
        self._stores: defaultdict[str, dict[Source[Any], Store[Any]]] = defaultdict(dict)

    def create(self, obj: Obj) -> None:
        stamps = {
            "uid": f"uid-{next(self._versions)}",
            "generation": 1,
            "creationTimestamp": format_time(self._clock()),
        }
        self._put(merged(obj, {"metadata": stamps}))

    def patch(self, obj: Obj, changes: Obj) -> None:
        self._put(merged(self.objects[obj["kind"]][name_of(obj)], changes))

    def delete(self, obj: Obj) -> None:
        self._put(self.objects[obj["kind"]][name_of(obj)], is_gone=True)

    def perform(self, actions: Sequence[Action]) -> bool:
        """Whether any of them is a write."""
        writes = [action for action in actions if isinstance(action, Create | Patch | Delete | Evict)]
        for action in writes:
            if isinstance(action, Patch):
                self.patch(action.target, action.changes)
            else:
                (self.create if isinstance(action, Create) else self.delete)(action.target)
        return bool(writes)

    def served_as(self, source: Source[Any]) -> Kind:
        return source.kind

    def fetch(self, source: Source[T]) -> list[T]:
        objects, name = self.objects[source.kind.name], source.fields.removeprefix("metadata.name=")
        found = filter(None, [objects.get(name)]) if name != source.fields else objects.values()
        return [source.read(obj) for obj in found if source.selects(obj)]

    def _store(self, source: Source[T]) -> Store[T]:
        stores = self._stores[source.kind.name]
        if source not in stores:
            stores[source] = Store()
            stores[source].replace(self.fetch(source), str(next(self._versions)))
        return stores[source]

    def _put(self, obj: Obj, is_gone: bool = False) -> None:
        obj = obj | {"metadata": obj["metadata"] | {"resourceVersion": str(next(self._versions))}}
        self.objects[obj["kind"]][name_of(obj)] = obj
        if is_gone:
            del self.objects[obj["kind"]][name_of(obj)]
        for source, store in self._stores[obj["kind"]].items():
            store.observe(source.read(obj), deleted=is_gone or not source.selects(obj))
