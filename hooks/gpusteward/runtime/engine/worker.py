"""Runs one reconciler: takes a key, decides, performs, and schedules the next attempt."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from gpusteward.runtime.engine.caches import CachedView, Caches
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.lane_failures import (
    SECONDS_AFTER_REFUSAL,
    UNREPORTED_CONFLICTS,
    LaneFailure,
    LaneFailures,
    is_lost_race,
)
from gpusteward.runtime.engine.reconciler import Decision, Reconciler
from gpusteward.runtime.kube.cache import Cache, Unreadable
from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.workqueue import WorkQueue
from gpusteward_render.errors import InputError

log = logging.getLogger(__name__)

_IDLE_SECONDS = 5
# A throttled reconciler pauses for _PAUSE_FACTOR times the CPU time that a decision took beyond _CHEAP_SECONDS.
_PAUSE_FACTOR, _CHEAP_SECONDS, _LONGEST_PAUSE = 15, 0.03, 5


@dataclass(frozen=True)
class ReconcileFailure:
    message: str
    is_transient: bool
    is_lost_race: bool = False


@dataclass(frozen=True, slots=True)
class _Waker:
    """Equal for the same key, so that a store keeps one waker however often the key reads it."""

    queue: WorkQueue
    key: str

    def __call__(self) -> None:
        self.queue.add(self.key)


class Worker:
    def __init__(self, reconciler: Reconciler, caches: Caches, executor: Executor) -> None:
        self.reconciler = reconciler
        self.queue = WorkQueue()
        self.results: Counter[str] = Counter()
        self.failures: dict[str, ReconcileFailure] = {}
        # The latest decision for each key that has errors, warnings or readings.
        self.reports: dict[str, Decision] = {}
        self._lane_failures: dict[str, LaneFailures] = {}
        self._caches = caches
        self._executor = executor
        self._started_at: dict[str, float] = {}
        self._deciding: dict[str, CachedView] = {}
        # The caches that each key's latest decision read.
        self._read: dict[str, frozenset[Cache[Any]]] = {}
        # Most keys read the same caches, so they share one set.
        self._last_read: frozenset[Cache[Any]] = frozenset()
        self.threads: set[threading.Thread] = set()
        self._threads_lock = threading.Lock()

    def start(self) -> None:
        """Starts one more thread, unless the reconciler has all that it may use."""
        with self._threads_lock:
            if len(self.threads) < self.reconciler.threads:
                timeout = _IDLE_SECONDS if self.threads else None
                thread = threading.Thread(target=self._work, args=(timeout,), name=self.reconciler.name, daemon=True)
                thread.start()
                self.threads.add(thread)

    def wake_all(self) -> None:
        """Queues every key, and forgets the keys that are gone."""
        stores = (self._caches.of(source).store for source in self.reconciler.each)
        keys = {key for store in stores for key in store.keys()} if self.reconciler.each else {""}  # noqa: SIM118
        for key in self._read.copy().keys() - keys:
            self._read.pop(key, None)
        for key in sorted(keys):
            self.queue.add(key)

    def all_failures(self) -> list[ReconcileFailure]:
        lanes = (item for lane_failures in self._lane_failures.copy().values() for item in lane_failures.known.items())
        return [
            *self.failures.copy().values(),
            *(ReconcileFailure(f"{lane}: {s.message}", s.is_transient) for lane, s in lanes),
        ]

    def caches_in_use(self) -> set[Cache[Any]]:
        # In this order, since a decision that ends moves from the first to the second.
        being_read = [cache for view in self._deciding.copy().values() for cache in view.read.copy()]
        read = (cache for caches in self._read.copy().values() for cache in caches)
        return {*map(self._caches.of, self.reconciler.each), *being_read, *read}

    def longest_pass_seconds(self) -> float:
        """How long the oldest decision still under way has taken."""
        now = time.monotonic()
        return now - min(self._started_at.copy().values(), default=now)

    def _work(self, timeout: float | None) -> None:
        while (key := self.queue.take(timeout)) is not None:
            self._started_at[key], used = time.monotonic(), time.thread_time()
            # Keep a thread free, so that a slow request blocks no other key.
            if len(self._started_at) >= len(self.threads):
                self.start()
            try:
                self._reconcile(key)
            except Exception as error:
                # A failure for one object must not stop the others.
                self._fail(key, error)
            else:
                self.results["success"] += 1
                self.failures.pop(key, None)
                self.queue.forget_failures(key)
            finally:
                del self._started_at[key]
                if self.reconciler.throttled:
                    excess = time.thread_time() - used - _CHEAP_SECONDS
                    self.queue.pause(min(_PAUSE_FACTOR * excess, _LONGEST_PAUSE))
                self.queue.done(key)
        with self._threads_lock:
            self.threads.discard(threading.current_thread())

    def _reconcile(self, key: str) -> None:
        now = datetime.now(UTC)
        view = self._deciding[key] = CachedView(self._caches, _Waker(self.queue, key))
        lane_failures = self._lane_failures.get(key) or LaneFailures()
        view.lane_failures = before = lane_failures.known
        try:
            decision = self.reconciler.decide(view, key, now)
        except Exception:
            # The next attempt will probably get further, and should not have to list again.
            view.read.update(self._read.get(key, ()))
            raise
        finally:
            last = self._last_read
            self._read[key] = self._last_read = last if last == view.read else frozenset(view.read)
            del self._deciding[key]
        self._report(key, decision)
        if decision.again_at:
            self.queue.add_after(key, max((decision.again_at - now).total_seconds(), 0.05))
        try:
            lane_failures.perform(self._executor, decision.actions, decision.unread, now)
        finally:
            self._record_lane_failures(key, lane_failures, before)

    def _record_lane_failures(self, key: str, lane_failures: LaneFailures, before: Mapping[str, LaneFailure]) -> None:
        if lane_failures:
            self._lane_failures[key] = lane_failures
        else:
            self._lane_failures.pop(key, None)
        logged, current = ({(lane, s.message) for lane, s in known.items()} for known in (before, lane_failures.known))
        for lane, message in sorted(current - logged):
            log.warning("%s: %s", lane, message)
        if retries := [lane_failure.retry_at for lane_failure in lane_failures.known.values()]:
            self.queue.add_after(key, (min(retries) - datetime.now(UTC)).total_seconds())
        # Decide again to update the status, and so that another node gets the slot of one that is backing off.
        if before != lane_failures.known:
            self.queue.add(key)

    def _report(self, key: str, decision: Decision) -> None:
        before = self.reports.get(key, Decision())
        for level, old, new in (
            (logging.ERROR, before.errors, decision.errors),
            (logging.WARNING, before.warnings, decision.warnings),
        ):
            for message in new:
                if message not in old:
                    log.log(level, "%s", message)
        if decision.errors or decision.warnings or decision.readings:
            self.reports[key] = replace(decision, actions=())
        else:
            self.reports.pop(key, None)

    def _fail(self, key: str, error: Exception) -> None:
        lost_race = is_lost_race(error)
        is_transient = lost_race or (isinstance(error, KubeError | Unreadable) and error.is_transient)
        is_expected = isinstance(error, KubeError | Unreadable | InputError)
        wait = error.retry_after if isinstance(error, KubeError | Unreadable) else 0
        attempts = self.queue.retry(key, wait if is_transient else SECONDS_AFTER_REFUSAL)
        message = str(error) if isinstance(error, KubeError | Unreadable) else f"{self.reconciler.name} {key}: {error}"
        is_new = self.failures.get(key) != (
            failure := ReconcileFailure(message, is_transient, lost_race and attempts < UNREPORTED_CONFLICTS)
        )
        self.failures[key] = failure
        self.results["conflict" if lost_race else "error"] += 1
        # A cache reports its own failure, once rather than for every key.
        if is_new and not failure.is_lost_race and not (isinstance(error, Unreadable) and error.is_logged):
            log.warning("%s", message, exc_info=not is_expected)
