"""Keeps a store current by list and watch, and knows when it is not."""

import logging
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client, Watch
from gpusteward.runtime.kube.errors import ApiError, KubeError, NotLeading
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, key_of
from gpusteward.runtime.kube.source import Source, list_source
from gpusteward.runtime.kube.store import Item, Store, Waker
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


class Unreadable(Problem):
    """A source cannot be read now. That says nothing about what is in it."""

    def __init__(self, source: Source, cause: Exception, *, is_logged: bool = False) -> None:
        super().__init__(f"cannot read {source}: {cause}")
        self.is_logged = is_logged
        self.retry_after = cause.retry_after if isinstance(cause, KubeError) else 0
        self.is_forbidden = isinstance(cause, ApiError) and cause.code == 403
        self.is_transient = isinstance(cause, KubeError) and cause.is_transient


class _Stopped(Exception):
    """Ends a list, which may take minutes."""


class Cache:
    def __init__(self, client: Client, source: Source, timing: Timing, on_change: Callable[[str], None]) -> None:
        self.source = source
        self.store = Store(on_change)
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

    def current(self, waker: Waker) -> Store:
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
            self.store.remember_write(self._keep(obj))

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
        """Returns how long to wait before starting over. After any failure we list again: a gap cannot be ruled out."""
        try:
            if found := self._list():
                self._follow(*found)
            return self._timing.absent_api_poll
        except (KubeError, InputError) as error:
            failure = Unreadable(self.source, error, is_logged=True)
            if not self._stopped.is_set() and str(failure) != str(self.failure):
                log.warning("%s", failure)
            self._report(failure)
            if failure.is_forbidden:
                return self._timing.forbidden_retry
            self._failures = min(self._failures + 1, 20)
            back_off = min(self._timing.first_retry * 2.0 ** (self._failures - 1), self._timing.longest_retry)
            return max(back_off * random.uniform(0.8, 1), failure.retry_after)

    def _list(self) -> tuple[Kind, str] | None:
        was_absent = self.was_attempted and not self.served_as and not self.failure
        started = time.monotonic()
        listing = list_source(self._client, self.source, was_absent=was_absent, keep=self._keep_listed)
        self.seconds_to_list = time.monotonic() - started
        self.served_as = listing.kind if listing else None
        self.store.replace(listing.objects if listing else (), listing.resource_version if listing else "0")
        if listing or not was_absent:
            self.lists += 1
            self._report(None)
        return (listing.kind, listing.resource_version) if listing else None

    def _follow(self, kind: Kind, position: str) -> None:
        source = self.source
        while not self._stopped.is_set():
            started = time.monotonic()
            query = {"labelSelector": source.labels, "fieldSelector": source.fields, "resourceVersion": position}
            self._watch = self._client.watch(
                kind, source.namespace, query, seconds=self._timing.watch, metadata_only=source.metadata_only
            )
            if self._stopped.is_set():
                self._watch.interrupt()
            for change, obj in self._watch:
                position = obj["metadata"]["resourceVersion"]
                self._failures = 0
                if change != "BOOKMARK":
                    self.store.observe(self._keep(obj), deleted=change == "DELETED")
            self._failures = 0
            # A server that ends each watch at once must not be asked in a tight loop.
            self._stopped.wait(started + self._timing.first_retry - time.monotonic())

    def _keep_listed(self, obj: Obj) -> Item:
        if self._stopped.is_set():
            raise _Stopped
        return self._keep(obj)

    def _keep(self, obj: Obj) -> Item:
        """A relist, and the echo of our own write, mostly show what we hold. A second copy would double the memory."""
        held = self.store.at_version(key_of(obj), obj["metadata"]["resourceVersion"])
        if held and (not isinstance(held, dict) or held["apiVersion"] == obj["apiVersion"]):
            return held
        return self.source.pack(self.source.keep(obj)) if self.source.pack else self.source.keep(obj)

    def _report(self, failure: Unreadable | None) -> None:
        with self._lock:
            self.failure = failure
            wakers: set[Waker] = set()
            if not failure:
                wakers, self._recovery_wakers = self._recovery_wakers, set()
        for waker in wakers:
            waker()
        self._attempted.set()
