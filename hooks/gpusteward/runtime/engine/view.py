"""What a decision may read. The engine records each read, and decides again when the result changes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from typing import Any

from gpusteward.runtime.engine.lane_failures import LaneFailure
from gpusteward.runtime.kube.cache import Unreadable
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError, KubeError
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.object_index import ObjectIndex
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.source import Index, Source, T, list_source
from gpusteward.runtime.kube.store import Store, Waker

__all__ = ["Snapshot", "Unreadable", "View"]


def _no_waker() -> None:
    pass


class View(ABC):
    """Every read raises Unreadable when its source is stale or forbidden. An API that is not served reads as empty.

    The objects are shared, so never modify them. Read as narrowly as you can: each change to a result wakes the reader.
    """

    def __init__(self, waker: Waker = _no_waker) -> None:
        self._waker = waker
        # The failures from this key's earlier decisions, by lane.
        self.lane_failures: Mapping[str, LaneFailure] = {}

    def get(self, source: Source[T], key: str) -> T | None:
        return self._store(source).get(key, self._waker)

    def all(self, source: Source[T]) -> list[T]:
        return self._store(source).all(self._waker)

    def select(self, source: Source[T], index: Index[T], group: str) -> list[T]:
        return list(self.select_by_key(source, index, group).values())

    def select_by_key(self, source: Source[T], index: Index[T], group: str) -> dict[str, T]:
        return self._store(source).select(index, group, self._waker)

    def count(self, source: Source[T], index: Index[T], group: str) -> int:
        return self._store(source).count(index, group, self._waker)

    def groups(self, source: Source[T], index: Index[T]) -> list[str]:
        """The groups that have a member."""
        return self._store(source).groups(index, self._waker)

    def each(self, source: Source[T]) -> Iterator[T]:
        """Iterates once over very many objects. A snapshot of a cluster then keeps only one page in memory."""
        return iter(self.all(source))

    def without_waking(self) -> "View":
        """A copy of the view whose reads do not cause a new decision when their results change."""
        quiet = copy(self)
        quiet._waker = _no_waker
        return quiet

    @abstractmethod
    def served_as(self, source: Source[Any]) -> Kind | None:
        """The version in which the cluster serves the source, if any."""

    @abstractmethod
    def fetch(self, source: Source[T]) -> list[T]:
        """Asks the API server now. Nothing is cached or watched, so a change wakes no reader."""

    @abstractmethod
    def _store(self, source: Source[T]) -> Store[T]: ...


Loaded = tuple[Kind | None, list[Any]]


class Snapshot(View):
    """A view that reads each source once and never changes: for `plan`, for reports and for tests."""

    def __init__(self, load: Callable[[Source[Any]], Loaded]) -> None:
        super().__init__()
        self._load = load
        self._loaded: dict[Source[Any], tuple[Kind | None, Store[Any]]] = {}

    @classmethod
    def of_objects(cls, objects: Iterable[Obj], not_served: Iterable[Kind] = ()) -> "Snapshot":
        index, absent = ObjectIndex(objects), set(not_served)

        def load(source: Source[T]) -> Loaded:
            found = [source.read(obj) for obj in index.find(source)]
            return (None, []) if source.kind in absent else (source.kind, found)

        return cls(load)

    @classmethod
    def of_cluster(cls, client: Client, *, unpaginated: bool = False) -> "Snapshot":
        """`unpaginated` lists pods without pages, which is faster but takes more memory. It suits a command."""
        return _ClusterSnapshot(client, unpaginated)

    @classmethod
    def uncached(cls, view: View) -> "Snapshot":
        """A view that asks the API server, for a check before an irreversible step. Caches lag by different amounts."""
        return cls(lambda source: (source.kind, view.fetch(source)))

    def served_as(self, source: Source[Any]) -> Kind | None:
        self._store(source)
        return self._loaded[source][0]

    def fetch(self, source: Source[T]) -> list[T]:
        return self.all(source)

    def _store(self, source: Source[T]) -> Store[T]:
        if source not in self._loaded:
            kind, objects = self._load(source)
            store = Store[T]()
            store.replace(objects, "0")
            self._loaded[source] = kind, store
        return self._loaded[source][1]


class _ClusterSnapshot(Snapshot):
    def __init__(self, client: Client, unpaginated: bool) -> None:
        super().__init__(lambda source: load_live(client, source, unpaginated=unpaginated))
        self._client = client

    def each(self, source: Source[T]) -> Iterator[T]:
        where = {"labels": source.labels, "fields": source.fields}
        try:
            for page in self._client.pages(
                source.kind, source.namespace, **where, metadata_only=False, is_consistent=False
            ):
                yield from (source.decode(raw, source.kind) for raw in page.raw_items)
        except KubeError as error:
            if not (isinstance(error, ApiError) and error.code == 404):
                raise Unreadable(source, error) from error


def load_live(client: Client, source: Source[T], *, unpaginated: bool = False) -> Loaded:
    try:
        listing = list_source(client, source, unpaginated=unpaginated)
    except KubeError as error:
        raise Unreadable(source, error) from error
    return (listing.kind, listing.objects) if listing else (None, [])
