"""Keeps a Store current by list and watch, like client-go's reflector, and reports when the Store is stale."""

import logging
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic

import msgspec

from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client, Watch
from gpusteward.runtime.kube.errors import ApiError, KubeError, NotLeading
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, pick
from gpusteward.runtime.kube.source import Source, T, list_source
from gpusteward.runtime.kube.store import Store, Waker, version_number
from gpusteward_render.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timing:
    """The intervals of the caches and the engine, in seconds."""

    watch: int = 40
    absent_api_poll: float = 5
    first_retry: float = 0.25
    longest_retry: float = 15
    forbidden_retry: float = 60
    unused_cache: float = 10
    resync: float = 180
    # A resumed watch has caught up once it has had no event for this long.
    catch_up: int = 1


class Unreadable(Problem):
    """A source cannot be read now. Never treat this as an empty source."""

    def __init__(self, source: Source[Any], cause: Exception, *, is_logged: bool = False) -> None:
        super().__init__(f"cannot read {source}: {cause}")
        self.is_logged = is_logged
        self.retry_after = cause.retry_after if isinstance(cause, KubeError) else 0
        self.is_forbidden = isinstance(cause, ApiError) and cause.code == 403
        self.is_transient = isinstance(cause, KubeError) and cause.is_transient


class _Stopped(Exception):
    """Aborts the list of a stopped cache, since a list may take minutes."""


@dataclass(slots=True)
class _Event(Generic[T]):
    type: str
    version: int
    # None for a bookmark.
    item: T | None


class Cache(Generic[T]):
    def __init__(self, client: Client, source: Source[T], timing: Timing, on_change: Callable[[str], None]) -> None:
        self.source = source
        self.store = Store[T](on_change)
        self.served_as: Kind | None = None
        self.failure: Unreadable | None = None
        self.lists = 0
        self.seconds_to_list = 0.0
        self._client = client
        self._timing = timing
        self._lock = threading.Lock()
        self._recovery_wakers: set[Waker] = set()
        self._attempted = threading.Event()
        self._stopped = threading.Event()
        self._watch: Watch | None = None
        self._failures = 0
        # The resourceVersion from which the next watch starts.
        self._position = 0
        # Where a broken watch resumes. With no event since the last list, the cache lists again instead.
        self._last_event: _Event[T] | None = None
        self._thread = threading.Thread(target=self._run, name=f"watch {source}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Frees the objects at once, since the thread may be blocked in a request for a long time."""
        with self._lock:
            self._stopped.set()
            self.store = Store()
        self._attempted.set()
        if self._watch:
            self._watch.interrupt()

    @property
    def is_dead(self) -> bool:
        return self._attempted.is_set() and not self._thread.is_alive() and not self._stopped.is_set()

    @property
    def was_attempted(self) -> bool:
        return self._attempted.is_set()

    def current(self, waker: Waker) -> Store[T]:
        """The store. If it is stale, this raises Unreadable, and calls the waker once the store is current again."""
        self._attempted.wait()
        with self._lock:
            if self._stopped.is_set():
                raise Unreadable(self.source, NotLeading("its cache has stopped"), is_logged=True)
            if self.failure:
                self._recovery_wakers.add(waker)
                raise self.failure.with_traceback(None)
            return self.store

    def notify_when_synced(self, waker: Waker) -> None:
        """Calls the waker after the next list or resumed watch."""
        with self._lock:
            self._recovery_wakers.add(waker)

    def sweep(self) -> None:
        with self._lock:
            self._recovery_wakers.clear()
        self.store.sweep()

    def remember_write(self, obj: Obj) -> None:
        if self.served_as == Kind.of(obj) and self.source.selects(obj):
            # Keep what the watch will show, or its event for this write would look like another change.
            watched = pick(obj, "apiVersion", "kind", "metadata") if self.source.metadata_only else obj
            self.store.remember_write(self.source.read(watched))

    def _run(self) -> None:
        try:
            while not self._stopped.is_set():
                self._stopped.wait(self._list_and_watch())
        except _Stopped:
            return
        except Exception as error:
            log.exception("the watch on %s has died", self.source)
            self._report(Unreadable(self.source, error, is_logged=True))

    def _list_and_watch(self) -> float:
        """Returns how long to wait before the next attempt."""
        try:
            if not self._resume() and not self._stopped.is_set():
                self._list()
            while self.served_as and not self._stopped.is_set():
                started = time.monotonic()
                self._watch_once(self.served_as, self._timing.watch)
                self._failures = 0
                # A server that ends each watch at once must not be asked in a tight loop.
                self._stopped.wait(started + self._timing.first_retry - time.monotonic())
            return self._timing.absent_api_poll
        except (KubeError, InputError) as error:
            if not (isinstance(error, KubeError) and _may_resume_after(error)):
                self._last_event = None
            failure = Unreadable(self.source, error, is_logged=True)
            if not self._stopped.is_set() and str(failure) != str(self.failure):
                log.warning("%s", failure)
            self._report(failure)
            if failure.is_forbidden:
                return self._timing.forbidden_retry
            self._failures = min(self._failures + 1, 20)
            back_off = min(self._timing.first_retry * 2.0 ** (self._failures - 1), self._timing.longest_retry)
            return max(back_off * random.uniform(0.8, 1), failure.retry_after)

    def _list(self) -> None:
        was_absent = self.was_attempted and not self.served_as and not self.failure
        started, known_version, self._last_event = time.monotonic(), self.store.newest_version, None
        listing = list_source(self._client, self.source, was_absent=was_absent, on_item=self._on_listed)
        self.seconds_to_list = time.monotonic() - started
        self.served_as = listing.kind if listing else None
        objects, version = (listing.objects, listing.resource_version) if listing else ([], "0")
        self.store.replace(objects, version, known_version)
        self._position = int(version)
        if listing or not was_absent:
            self.lists += 1
            self._report(None)

    def _on_listed(self, item: T) -> T:
        if self._stopped.is_set():
            raise _Stopped
        return self.store.deduplicated(item)

    def _resume(self) -> bool:
        """Applies the events that a broken watch has missed. False if the source has to be listed instead.

        A restored etcd gives out the same versions again for other changes, and a watch from our version would skip
        those without an error. So the server must first replay our last event, which proves that its history is ours.
        """
        kind, last_event = self.served_as, self._last_event
        if not (kind and last_event):
            return False
        try:
            known_version, server_version = self.store.newest_version, self._server_version(kind)
            if server_version < known_version or self._replay(kind, last_event.version) != last_event:
                return False
            self._position = last_event.version
            has_caught_up = self._catch_up(kind, server_version)
        except ApiError as error:
            if _may_resume_after(error):
                raise
            return False
        if has_caught_up:
            self._report(None)
        return has_caught_up

    def _server_version(self, kind: Kind) -> int:
        # RBAC may allow only one name. Any other selector would make the server search for a match.
        by_name = ",".join(term for term in self.source.fields.split(",") if term.startswith("metadata.name="))
        return int(self._client.count_and_version(kind, self.source.namespace, by_name)[1])

    def _replay(self, kind: Kind, version: int) -> _Event[T] | None:
        """The server's first event at or after this version, or None if it sends none."""
        events = self._events(kind, version - 1, self._timing.catch_up)
        return next((event for event in events if event.item is not None), None)

    def _catch_up(self, kind: Kind, server_version: int) -> bool:
        """Applies the events up to `server_version`. False if some may still be missing."""
        while self._position < server_version:
            started, before = time.monotonic(), self._position
            self._watch_once(kind, self._timing.catch_up, until=server_version)
            if self._position == before:
                # Other kinds move the server's version too, so our events may end before it. Silence proves that
                # only if the server kept the watch open.
                return time.monotonic() - started >= 0.9 * self._timing.catch_up
        return True

    def _watch_once(self, kind: Kind, seconds: int, until: float = math.inf) -> None:
        for event in self._events(kind, self._position, seconds):
            if event.item is not None:
                self.store.observe(event.item, deleted=event.type == "DELETED")
                self._last_event = event
            self._position, self._failures = event.version, 0
            if event.version >= until:
                break

    def _events(self, kind: Kind, after: int, seconds: int) -> Iterator[_Event[T]]:
        source = self.source
        query = {"labelSelector": source.labels, "fieldSelector": source.fields, "resourceVersion": str(after)}
        self._watch = self._client.watch(
            kind, source.namespace, query, seconds=seconds, metadata_only=source.metadata_only
        )
        if self._stopped.is_set():
            self._watch.interrupt()
        for event_type, raw in self._watch.raw_events():
            if event_type == "BOOKMARK":
                yield _Event(event_type, version_number(msgspec.json.decode(raw)), None)
            else:
                item = self.store.deduplicated(source.decode(raw, kind))
                yield _Event(event_type, version_number(item), item)

    def _report(self, failure: Unreadable | None) -> None:
        with self._lock:
            self.failure = failure
            wakers: set[Waker] = set()
            if not failure:
                wakers, self._recovery_wakers = self._recovery_wakers, set()
        for waker in wakers:
            waker()
        self._attempted.set()


def _may_resume_after(error: KubeError) -> bool:
    """False if the server lacks our version (410), no longer serves the API (404), or refuses the request."""
    return error.is_transient and not (isinstance(error, ApiError) and error.code == 410)
