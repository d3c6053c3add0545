"""Runs reconcilers against a cluster. `reconcile` stops it once it is idle; the controller lets it run."""

import gc
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.caches import Caches
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.reconciler import Reconciler
from gpusteward.runtime.engine.worker import ReconcileFailure, Worker
from gpusteward.runtime.kube.cache import Timing
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.errors import NotLeading
from gpusteward.runtime.kube.source import Source

# The effects of a write, such as a deletion or a new pod, need a moment to show in a watch.
_QUIET_SECONDS = 0.5
_STUCK_SECONDS = 600


class Engine:
    def __init__(
        self,
        connection: Connection,
        reconcilers: Sequence[Reconciler],
        *,
        timing: Timing | None = None,
        before_write: Callable[[], None] = lambda: None,
        on_done: Callable[[Action], None] = lambda action: None,
        use_supersets: bool = False,
    ) -> None:
        """`use_supersets` reads each source from its superset's cache. It suits a process that has those anyway."""
        self._timing = timing or Timing()
        self._before_write = before_write
        self._on_done = on_done
        self._stopped = threading.Event()
        self._last_action_at = 0.0
        # Reads are not retried here: a cache that is being throttled must say that it is stale.
        self.caches = Caches(Client(connection, retries=0), self._timing, self._on_change, use_supersets=use_supersets)
        writer = Client(connection, before_write=self._may_write)
        self.executor = Executor(writer, self.caches.remember_write, self._on_action_done)
        self.workers = [Worker(reconciler, self.caches, self.executor) for reconciler in reconcilers]
        self._housekeeping = threading.Thread(target=self._run_housekeeping, name="housekeeping", daemon=True)

    def __enter__(self) -> "Engine":
        for worker in self.workers:
            worker.wake_all()
            worker.start()
        self._housekeeping.start()
        return self

    def __exit__(self, *_: object) -> None:
        """No write starts after this, and writes in flight get a few seconds to finish."""
        self._stopped.set()
        for worker in self.workers:
            worker.queue.close()
        deadline = time.monotonic() + 5
        for thread in (thread for worker in self.workers for thread in worker.threads.copy()):
            thread.join(max(deadline - time.monotonic(), 0))
        self.caches.stop()

    def settle(self, seconds: float) -> bool:
        """Waits until nothing more can be done now. False if the time ran out first."""
        deadline = time.monotonic() + seconds
        passes_when_idle = None
        while time.monotonic() < deadline:
            # Workers wake each other, so one look at each queue in turn could miss work. Two equal looks cannot.
            passes = sum(worker.results.total() for worker in self.workers) if self._is_idle() else None
            if passes is not None and passes == passes_when_idle:
                return True
            passes_when_idle = passes
            self._stopped.wait(0.02)
        return False

    def failures(self, *, optional: bool = False) -> list[ReconcileFailure]:
        workers = [worker for worker in self.workers if worker.reconciler.is_optional == optional]
        needed = (self.caches.of(source) for worker in workers for source in worker.reconciler.each)
        unread = [
            ReconcileFailure(str(failure), failure.is_transient) for cache in needed if (failure := cache.failure)
        ]
        return unread + [failure for worker in workers for failure in worker.all_failures()]

    def stale_sources(self) -> list[str]:
        return [str(cache.failure) for cache in self.caches.running() if cache.failure]

    def liveness_failures(self) -> list[str]:
        """The problems that only a restart can fix: dead watches and stuck reconcilers."""
        dead = [f"the watch on {cache.source} has died" for cache in self.caches.running() if cache.is_dead]
        return dead + [
            f"the reconciler {worker.reconciler.name} is stuck"
            for worker in self.workers
            if worker.longest_pass_seconds() > _STUCK_SECONDS
        ]

    def _is_idle(self) -> bool:
        return (
            all(cache.was_attempted for cache in self.caches.running())
            and not any(len(worker.queue) for worker in self.workers)
            and not any(failure.is_transient for failure in self.failures())
            and time.monotonic() > self._last_action_at + _QUIET_SECONDS
        )

    def _on_change(self, source: Source[Any], key: str) -> None:
        for worker in self.workers:
            if source in map(self.caches.cached_source, worker.reconciler.each):
                worker.queue.add(key)

    def _may_write(self) -> None:
        if self._stopped.is_set():
            raise NotLeading("shutting down")
        self._before_write()

    def _on_action_done(self, action: Action) -> None:
        self._last_action_at = time.monotonic()
        self._on_done(action)

    def _run_housekeeping(self) -> None:
        resynced_at = time.monotonic()
        while not self._stopped.wait(self._timing.unused_cache):
            self.caches.stop_unused({cache for worker in self.workers for cache in worker.caches_in_use()})
            # A failed request leaves a reference cycle with open sockets, and an idle process rarely collects cycles.
            gc.collect()
            if time.monotonic() > resynced_at + self._timing.resync:
                resynced_at = time.monotonic()
                for cache in self.caches.running():
                    cache.sweep()
                for worker in self.workers:
                    worker.wake_all()
