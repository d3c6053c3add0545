"""Keeps a store current by list and watch, and knows when it is not."""

import logging
import math
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

import msgspec

from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client, Watch
from gpusteward.runtime.kube.errors import ApiError, KubeError, NotLeading
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.source import Source, T, list_source
from gpusteward.runtime.kube.store import Store, Waker
from gpusteward_render.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timing:
    """All in seconds."""

    watch: int = 40
    absent_api_poll: float = 5
    first_retry: float = 0.25
    longest_retry: float = 15
    forbidden_retry: float = 60
    unused_cache: float = 10
    resync: float = 180
    # After a break, the watch runs this long with no event before the cache counts as current again.
    catch_up: int = 1
    # A longer break leaves time to restore etcd and write past our version, which no request would show.
    longest_resumed_break: float = 45


class Unreadable(Problem):
    """A source cannot be read now. That says nothing about what is in it."""

    def __init__(self, source: Source[Any], cause: Exception, *, is_logged: bool = False) -> None:
        super().__init__(f"cannot read {source}: {cause}")
        self.is_logged = is_logged
        self.retry_after = cause.retry_after if isinstance(cause, KubeError) else 0
        self.is_forbidden = isinstance(cause, ApiError) and cause.code == 403
        self.is_transient = isinstance(cause, KubeError) and cause.is_transient


class _Stopped(Exception):
    """Ends a list, which may take minutes."""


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
        # The version up to which the store is right, or None if only a list can make it so.
        self._position: str | None = None
        self._broke_at = 0.0
        self._thread = threading.Thread(target=self._run, name=f"watch {source}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Frees the objects at once, as the thread may be caught in a request for long."""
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
        """The store, if it can be trusted. If not, this raises, and the waker is called when it can."""
        self._attempted.wait()
        with self._lock:
            if self._stopped.is_set():
                raise Unreadable(self.source, NotLeading("its cache has stopped"), is_logged=True)
            if self.failure:
                self._recovery_wakers.add(waker)
                raise self.failure.with_traceback(None)
            return self.store

    def notify_of_relist(self, waker: Waker) -> None:
        with self._lock:
            self._recovery_wakers.add(waker)

    def sweep(self) -> None:
        with self._lock:
            self._recovery_wakers.clear()
        self.store.sweep()

    def remember_write(self, obj: Obj) -> None:
        if self.served_as == Kind.of(obj) and self.source.selects(obj):
            self.store.remember_write(self.source.read(obj))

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
            if not self._resume():
                self._list()
            while self.served_as and not self._stopped.is_set():
                started = time.monotonic()
                self._watch_once(self.served_as, self._timing.watch)
                # A server that ends each watch at once must not be asked in a tight loop.
                self._stopped.wait(started + self._timing.first_retry - time.monotonic())
            return self._timing.absent_api_poll
        except (KubeError, InputError) as error:
            if not self.failure:
                self._broke_at = time.monotonic()
            # The version is too old or too new for the server, or the API is no longer served.
            if isinstance(error, ApiError) and (error.code in (404, 410) or "Too large resource version" in str(error)):
                self._position = None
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
        started, self._position = time.monotonic(), None
        listing = list_source(self._client, self.source, was_absent=was_absent, on_item=self._listed)
        self.seconds_to_list = time.monotonic() - started
        self.served_as = listing.kind if listing else None
        self.store.replace(listing.objects if listing else (), listing.resource_version if listing else "0")
        self._position = listing.resource_version if listing else None
        if listing or not was_absent:
            self.lists += 1
            self._report(None)

    def _listed(self, item: T) -> T:
        if self._stopped.is_set():
            raise _Stopped
        return self.store.same_as(item)

    def _resume(self) -> bool:
        """Takes the events that a broken watch has missed. False if the source has to be listed instead."""
        kind, source = self.served_as, self.source
        if not (kind and self._position) or time.monotonic() > self._broke_at + self._timing.longest_resumed_break:
            return False
        # RBAC may allow one name only. Any other selector would only make the request dearer.
        by_name = source.fields if source.fields.startswith("metadata.name=") else ""
        present = int(self._client.census(kind, source.namespace, by_name)[1])
        if present < int(self._position):
            # etcd was restored. A watch would silently skip every change up to our version.
            return False
        while int(self._position) < present and not self._stopped.is_set():
            started, before = time.monotonic(), self._position
            self._watch_once(kind, self._timing.catch_up, until=present)
            if self._position == before:
                # Silence shows that nothing was missed only if the server kept the watch open.
                if time.monotonic() - started < 0.9 * self._timing.catch_up:
                    return False
                break
        self._report(None)
        return True

    def _watch_once(self, kind: Kind, seconds: int, until: float = math.inf) -> None:
        source = self.source
        query = {"labelSelector": source.labels, "fieldSelector": source.fields, "resourceVersion": self._position}
        self._watch = self._client.watch(
            kind, source.namespace, query, seconds=seconds, metadata_only=source.metadata_only
        )
        if self._stopped.is_set():
            self._watch.interrupt()
        for change, raw in self._watch.raw_events():
            if change == "BOOKMARK":
                version = int(msgspec.json.decode(raw)["metadata"]["resourceVersion"])
            else:
                item = self.store.same_as(source.decode(raw, kind))
                version = self.store.observe(item, deleted=change == "DELETED")
            self._position, self._failures = str(version), 0
            if version >= until:
                break
        if until == math.inf:
            self._failures = 0

    def _report(self, failure: Unreadable | None) -> None:
        with self._lock:
            self.failure = failure
            wakers: set[Waker] = set()
            if not failure:
                wakers, self._recovery_wakers = self._recovery_wakers, set()
        for waker in wakers:
            waker()
        self._attempted.set()
