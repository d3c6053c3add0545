"""The controller's main loop: compete for the Lease, and run the engine while this replica is the leader."""

import gc
import logging
import threading
from collections.abc import Sequence
from dataclasses import replace

from gpusteward.runtime.engine.actions import Action, Announce
from gpusteward.runtime.engine.engine import Engine
from gpusteward.runtime.engine.reconciler import Reconciler
from gpusteward.runtime.kube.cache import Timing
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.lease import Election

log = logging.getLogger(__name__)


class Controller:
    def __init__(
        self,
        connection: Connection,
        reconcilers: Sequence[Reconciler],
        election: Election,
        timing: Timing | None = None,
    ) -> None:
        self.reconcilers = reconcilers
        # None while another replica is the leader. A standby has no caches.
        self.engine: Engine | None = None
        self._connection = connection
        self._election = election
        self._timing = timing
        self._is_stopping = False
        self._campaigned = threading.Event()
        self._released = threading.Event()
        self._campaign = threading.Thread(target=self._campaign_forever, name="election", daemon=True)

    def run(self) -> None:
        self._campaign.start()
        try:
            while not self._is_stopping:
                if self._election.is_leading:
                    # An engine has reference cycles, so only a collection frees its caches. Collect before leading too,
                    # because the previous engine's threads may have outlived the collection after its term.
                    gc.collect()
                    self._lead()
                    gc.collect()
                else:
                    self._pause()
        finally:
            self._election.release()
            self._released.set()

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._is_stopping = True

    def why_not_alive(self) -> list[str]:
        """The problems that only a restart can fix. An API server that is down is not one of them."""
        engine = self.engine
        has_died = self._campaign.ident is not None and not self._campaign.is_alive()
        return [*(["the election has died"] if has_died else []), *(engine.liveness_failures() if engine else [])]

    def why_not_ready(self) -> list[str]:
        engine, failure = self.engine, self._election.failure
        return [
            *self.why_not_alive(),
            *([str(failure)] if failure else []),
            *(engine.stale_sources() if engine else []),
        ]

    def _lead(self) -> None:
        log.info("leading")
        engine = Engine(
            self._connection,
            self.reconcilers,
            timing=self._timing,
            before_write=self._election.require_leadership,
            on_done=_log_action,
            use_supersets=any(reconciler.reads_full_nodes for reconciler in self.reconcilers),
        )
        with engine:
            self.engine = engine
            while self._election.is_leading and not self._is_stopping:
                self._pause()
        self.engine = None
        log.info("no longer leading")

    def _pause(self) -> None:
        self._campaigned.wait(0.2)
        self._campaigned.clear()

    def _campaign_forever(self) -> None:
        while not self._released.is_set():
            self._election.campaign()
            self._campaigned.set()
            self._released.wait(self._election.interval)


def _log_action(action: Action) -> None:
    # A namespaced Event may quote a user's pod, which must not leave that namespace. So log only its reason.
    if isinstance(action, Announce) and "namespace" in action.target["metadata"]:
        action = replace(action, why=action.reason)
    log.info("%s", action, extra={"action": action})
