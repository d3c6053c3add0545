"""The engine's caches. A cache starts when its source is first read, and stops when no reconciler reads it."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from gpusteward.runtime.engine.view import View, load_live
from gpusteward.runtime.kube.cache import Cache, Timing
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.source import Source, T
from gpusteward.runtime.kube.store import Store, Waker

# A rollout reads every pod only between its waves, and must not list a large cluster for each of them.
_IDLE_ROUNDS_PER_LIST_SECOND = 6


class Caches:
    def __init__(
        self,
        client: Client,
        timing: Timing,
        on_change: Callable[[Source[Any], str], None],
        *,
        use_supersets: bool = False,
    ) -> None:
        """With `use_supersets`, a source that names a superset is read from the cache of that superset."""
        self._use_supersets = use_supersets
        self.client = client
        self._timing = timing
        self._on_change = on_change
        self._lock = threading.Lock()
        self._caches: dict[Source[Any], Cache[Any]] = {}
        self._asked_for: set[Cache[Any]] = set()
        self._idle_rounds: dict[Cache[Any], int] = {}
        self._stopped = False

    def cached_source(self, source: Source[T]) -> Source[T]:
        return source.superset if self._use_supersets and source.superset else source

    def of(self, source: Source[T]) -> Cache[T]:
        source = self.cached_source(source)
        with self._lock:
            cache = self._caches.get(source)
            if cache is None:
                cache = self._caches[source] = Cache(
                    self.client, source, self._timing, partial(self._on_change, source)
                )
                cache.start()
                if self._stopped:
                    cache.stop()
            self._asked_for.add(cache)
            return cache

    def running(self) -> list[Cache[Any]]:
        with self._lock:
            return list(self._caches.values())

    def remember_write(self, obj: Obj, metadata_only: bool) -> None:
        for cache in self.running():
            if cache.source.kind.name == obj["kind"] and (cache.source.metadata_only or not metadata_only):
                cache.remember_write(obj)

    def stop_unused(self, caches_in_use: set[Cache[Any]]) -> None:
        """Stops the caches that are not in use and have not been asked for since the last call.

        A cache that was slow to list is kept for more calls.
        """
        with self._lock:
            idle = set(self._caches.values()) - caches_in_use - self._asked_for
            rounds = {cache: self._idle_rounds.get(cache, 0) + 1 for cache in idle}
            unused = {c for c in idle if rounds[c] > int(c.seconds_to_list) * _IDLE_ROUNDS_PER_LIST_SECOND}
            self._idle_rounds = {cache: rounds[cache] for cache in idle - unused}
            self._caches = {source: cache for source, cache in self._caches.items() if cache not in unused}
            self._asked_for = set()
        for cache in unused:
            cache.stop()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        for cache in self.running():
            cache.stop()


class CachedView(View):
    def __init__(self, caches: Caches, waker: Waker) -> None:
        super().__init__(waker)
        self._caches = caches
        self.read: set[Cache[Any]] = set()

    def served_as(self, source: Source[Any]) -> Kind | None:
        cache = self._cache(source)
        cache.notify_when_synced(self._waker)
        cache.current(self._waker)
        return cache.served_as

    def fetch(self, source: Source[T]) -> list[T]:
        return load_live(self._caches.client, source)[1]

    def _store(self, source: Source[T]) -> Store[T]:
        return self._cache(source).current(self._waker)

    def _cache(self, source: Source[T]) -> Cache[T]:
        self.read.add(cache := self._caches.of(source))
        return cache
