"""A work queue like client-go's: a key is queued at most once, and is never given to two workers at once."""

import heapq
import math
import threading
import time
from collections import OrderedDict

_FIRST_RETRY = 0.02


class WorkQueue:
    def __init__(self, longest_retry: float = 60) -> None:
        self._longest_retry = longest_retry
        self._changed = threading.Condition()
        self._ready: OrderedDict[str, None] = OrderedDict()
        self._active: set[str] = set()
        self._added_while_active: set[str] = set()
        self._due: dict[str, float] = {}
        self._timers: list[tuple[float, str]] = []
        self._failures: dict[str, int] = {}
        self._closed = False
        self._paused_until = 0.0

    def add(self, key: str) -> None:
        with self._changed:
            if key in self._active:
                self._added_while_active.add(key)
            elif key not in self._ready:
                self._ready[key] = None
                self._changed.notify()

    def add_after(self, key: str, seconds: float) -> None:
        """Adds the key after a delay. If the key has several timers, the earliest wins."""
        due = time.monotonic() + seconds
        with self._changed:
            if due < self._due.get(key, float("inf")):
                self._due[key] = due
                heapq.heappush(self._timers, (due, key))
                self._changed.notify()

    def retry(self, key: str, at_least: float = 0) -> int:
        """Adds the key after a wait that doubles with each failure. Returns the number of failures in a row."""
        with self._changed:
            failures = self._failures[key] = self._failures.get(key, 0) + 1
        self.add_after(key, max(at_least, min(_FIRST_RETRY * 2.0 ** min(failures - 1, 30), self._longest_retry)))
        return failures

    def forget_failures(self, key: str) -> None:
        with self._changed:
            self._failures.pop(key, None)

    def pause(self, seconds: float) -> None:
        """Pauses the queue: `take` returns no key for this many seconds."""
        with self._changed:
            self._paused_until = time.monotonic() + seconds

    def take(self, timeout: float | None = None) -> str | None:
        """Waits for a key, for which the caller must later call `done`.

        Returns None if the queue is closed, or after `timeout` seconds.
        """
        deadline = time.monotonic() + timeout if timeout else math.inf
        with self._changed:
            while not self._closed:
                now = time.monotonic()
                while self._timers and self._timers[0][0] <= now:
                    due, key = heapq.heappop(self._timers)
                    if self._due.get(key) == due:
                        del self._due[key]
                        self.add(key)
                if self._ready and now >= self._paused_until:
                    key, _ = self._ready.popitem(last=False)
                    self._active.add(key)
                    return key
                if now >= deadline:
                    # Wake another worker, so that one is still waiting for the next timer.
                    self._changed.notify()
                    break
                timer = self._timers[0][0] if self._timers else math.inf
                until = min(deadline, timer, self._paused_until if self._ready else math.inf)
                self._changed.wait(None if until == math.inf else until - now)
            return None

    def done(self, key: str) -> None:
        with self._changed:
            self._active.discard(key)
            if key in self._added_while_active:
                self._added_while_active.discard(key)
                self.add(key)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def __len__(self) -> int:
        """Keys that are ready or being worked on. Those that wait on a timer do not count."""
        with self._changed:
            return len(self._ready) + len(self._active)
