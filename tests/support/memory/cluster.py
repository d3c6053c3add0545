"""The cluster as it is now and as it was after each earlier write, so that a test can show a cache that lags."""

from datetime import UTC, datetime
from functools import cache

from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import is_deleting
from gpusteward.runtime.kube.store import Store

BEGINNING = datetime(2030, 1, 1, tzinfo=UTC)


class _Stores:
    """Builds the Store that a cache of a source would have. Most writes change one object, so it reuses the rest."""

    def __init__(self, source):
        self._source = source
        # Both go by `id`, which is safe because the RecordedCluster keeps every version of every object.
        self._kept, self._stores = {}, {}

    def of(self, objects):
        for obj in objects:
            if id(obj) not in self._kept:
                self._kept[id(obj)] = self._source.read(obj) if self._source.selects(obj) else None
        selected = tuple(id(obj) for obj in objects if self._kept[id(obj)] is not None)
        if selected not in self._stores:
            self._stores[selected] = Store()
            self._stores[selected].replace(map(self._kept.get, selected), "0")
        return self._stores[selected]


class _Table:
    """The objects of one kind, by name."""

    def __init__(self, objects):
        self.objects = objects


_EMPTY = _Table({})


class Moment:
    """All objects of the cluster between two writes. It never changes."""

    def __init__(self, tables):
        self._tables = tables

    def get(self, kind, name):
        return self.table(kind).objects.get(name)

    def all(self, kind):
        return list(self.table(kind).objects.values())

    def table(self, kind):
        return self._tables.get(kind, _EMPTY)

    def having(self, ref, obj):
        """A copy that has this object, or lacks it if `obj` is None."""
        objects = {name: found for name, found in (self.table(ref.kind).objects | {ref.name: obj}).items() if found}
        return Moment(self._tables | {ref.kind: _Table(objects)})


class RecordedCluster:
    """Sends each write to an API server and records the result, so that no read needs a request."""

    def __init__(self, connect):
        """`connect` is given the clock, and returns a MemoryApi or the Client of a real API server."""
        self.time = BEGINNING
        self.moments = [Moment({})]
        # One line for each thing that has happened, to print when a test fails.
        self.story = []
        self._api = connect(lambda: self.time)
        stores_of = cache(_Stores)
        self._store_of = cache(lambda source, table: stores_of(source).of(table.objects.values()))

    @property
    def now(self):
        return self.moments[-1]

    def get(self, kind, name):
        return self.now.get(kind, name)

    def all(self, kind):
        return self.now.all(kind)

    def store(self, source, moment=None):
        """What a cache of the source shows at that moment, or now."""
        return self._store_of(source, (moment or self.now).table(source.kind))

    def before_changes(self, kind, changes):
        """The moment before the last `changes` writes to objects of this kind."""
        distinct = list({moment.table(kind): moment for moment in self.moments}.values())
        return distinct[max(len(distinct) - changes - 1, 0)]

    def create(self, obj):
        return self._record(Ref.of(obj), self._api.create(obj))

    def patch(self, ref, changes, subresource=""):
        reply = self._api.patch(ref, changes, subresource=subresource)
        self._record(ref, self._api.get(ref) if is_deleting(reply) else reply)
        return reply

    def change(self, obj, changes):
        return self.patch(Ref.of(obj), changes, "status" if "status" in changes else "")

    def delete(self, ref, **options):
        self._api.delete(ref, **options)
        self._record(ref, self._api.get(ref))

    def evict(self, ref, uid):
        self._api.evict(ref, uid)
        self._record(ref, self._api.get(ref))

    def _record(self, ref, obj):
        if obj != self.get(ref.kind, ref.name):
            self.moments.append(self.now.having(ref, obj))
        return obj


class LaggingView(View):
    """A view whose caches can lag. A fetch always reads the present state.

    `behind(source)` returns the earlier moment that the cache of the source shows, or None if the cache is current.
    """

    def __init__(self, cluster, behind=lambda source: None):
        super().__init__()
        self._cluster, self._behind = cluster, behind

    def served_as(self, source):
        return source.kind

    def fetch(self, source):
        return self._cluster.store(source).all(self._waker)

    def _store(self, source):
        return self._cluster.store(source, self._behind(source))
