"""Leader election on a Lease. Only our own monotonic clock is trusted, never the times that others wrote."""

import logging
import threading
import time
from datetime import UTC, datetime

from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.errors import ApiError, KubeError, NotLeading
from gpusteward.runtime.kube.kinds import LEASE, Ref
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward_render.errors import InputError

log = logging.getLogger(__name__)

LEASE_NAME = "gpusteward"

# Fractions of the lease duration, counted from the last renewal. The gap between the leader stopping and a standby
# taking over allows for writes in flight and for clock drift. A standby sees a renewal, and later its absence, up to
# one interval late each, so it has still taken over by the end of the lease.
_STOP_ACTING = 0.6
_TAKE_OVER = 0.8
_INTERVAL = 0.08


class Election:
    def __init__(self, connection: Connection, name: str, namespace: str, identity: str, seconds: int = 15) -> None:
        self._client = Client(connection, timeout=seconds / 3, retries=0)
        self._ref = Ref(LEASE, name, namespace)
        self._identity = identity
        self._seconds = seconds
        self._safe_until = 0.0
        self._seen: Obj | None = None
        self._seen_at = 0.0
        self._writing = threading.Lock()
        self._released = False
        self.failure: Exception | None = NotLeading("the Lease has not been read yet")

    @property
    def interval(self) -> float:
        """How often `campaign` should be called."""
        return self._seconds * _INTERVAL

    @property
    def is_leading(self) -> bool:
        return time.monotonic() < self._safe_until

    def require_leadership(self) -> None:
        if not self.is_leading:
            raise NotLeading(f"{self._ref} is not ours, or is about to run out")

    def campaign(self) -> None:
        """Renews the Lease, or acquires it if it is free or has expired."""
        with self._writing:
            try:
                if not self._released:
                    self._campaign()
                self.failure = None
            except (KubeError, InputError) as error:
                lost_a_race = isinstance(error, ApiError) and error.code == 409
                if not lost_a_race and str(error) != str(self.failure):
                    log.warning("%s", error)
                self.failure = None if lost_a_race else error

    def release(self) -> None:
        """Lets the next replica take over at once. Call it only after all work has stopped."""
        with self._writing:
            self._released, self._safe_until = True, 0
            try:
                lease = self._client.get(self._ref)
                if lease and dig(lease, "spec", "holderIdentity") == self._identity:
                    self._write(lease, {"holderIdentity": None})
            except KubeError as error:
                log.warning("%s will have to run out: %s", self._ref, error)

    def _campaign(self) -> None:
        started = time.monotonic()
        lease = self._client.get(self._ref)
        spec = dig(lease, "spec", default={})
        if spec != self._seen:
            self._seen, self._seen_at = spec, time.monotonic()
        holder = spec.get("holderIdentity")
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        claim: Obj = {"holderIdentity": self._identity, "leaseDurationSeconds": self._seconds, "renewTime": now}
        if holder != self._identity:
            self._safe_until = 0
            if holder and time.monotonic() < self._seen_at + spec.get("leaseDurationSeconds", 0) * _TAKE_OVER:
                return
            claim |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        self._write(lease, claim)
        self._safe_until = started + self._seconds * _STOP_ACTING

    def _write(self, lease: Obj | None, spec: Obj) -> None:
        if lease:
            precondition = {"resourceVersion": lease["metadata"]["resourceVersion"]}
            self._client.patch(self._ref, {"metadata": precondition, "spec": spec})
        else:
            metadata = {"name": self._ref.name, "namespace": self._ref.namespace}
            self._client.create({"apiVersion": LEASE.api_version, "kind": "Lease", "metadata": metadata, "spec": spec})
