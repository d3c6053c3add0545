"""The agent's main loop, which keeps the Node's condition up to date."""

import logging
import os
import select
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gpusteward.agent.health_check import HealthCheck, HealthChecker
from gpusteward.agent.kmsg import Kmsg
from gpusteward.agent.state import State
from gpusteward.fleet.agents import REPAIRED
from gpusteward.fleet.nodes import Node, node_named
from gpusteward.fleet.vendors.model import AGENT_CONDITION
from gpusteward.fleet.vendors.table import AGENT_PROBE, AGENT_VENDOR
from gpusteward.runtime.kube.cache import Cache, Timing, Unreadable
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.kinds import NODE, Ref
from gpusteward.runtime.kube.objects import Obj, format_time
from gpusteward.runtime.kube.typed import Condition
from gpusteward_render.errors import InputError

log = logging.getLogger(__name__)

_CHECK_SECONDS = 60
# The interval while a repair awaits confirmation, and after a failed write.
_RETRY_SECONDS = 5
# A plain file is always readable, so it cannot be waited for.
_FILE_POLL_SECONDS = 0.2


class Agent:
    def __init__(self, client: Client, node: str, host: Path, state_folder: Path) -> None:
        self._client, self._name, self._file = client, node, state_folder / "state.json"
        self._saved = self._load()
        self._state = self._saved.in_boot((host / "proc/sys/kernel/random/boot_id").read_text().strip())
        self._kmsg, self._log = Kmsg(host / "dev/kmsg", self._state.sequence), AGENT_PROBE.log_reader()
        self._checker, self._pool = HealthChecker(host), ThreadPoolExecutor(1)
        self._check: Future[HealthCheck] | None = None
        self._check_at = self._write_at = 0.0
        self._has_checked = self._is_stopped = False
        self._woken, self._waking = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._cache = Cache(client, node_named(node), Timing(watch=300), self._wake)

    def stop(self) -> None:
        self._is_stopped = True
        self._wake()

    def run(self) -> None:
        self._cache.start()
        with closing(self._kmsg):
            while not self._is_stopped:
                self._step()
                self._wait()
        self._cache.stop()

    def _step(self) -> None:
        lost, node = self._kmsg.lost, self._node()
        for logged in filter(None, map(self._log.read, self._kmsg.messages())):
            self._state = self._state.with_logged(self._log.identified(logged))
        if self._kmsg.lost > lost:
            log.warning("%d records of the kernel's log were overwritten unread", self._kmsg.lost - lost)
        if (
            node
            and self._kmsg.has_caught_up
            and (after := self._state.after_repair(node.annotations.get(REPAIRED, ""))) != self._state
        ):
            # A health check that began before the repair proves nothing.
            self._state, self._check, self._check_at, self._has_checked = after, None, 0, False
        self._check_health(node)
        self._save()
        if node:
            self._write_condition(node)

    def _check_health(self, node: Node | None) -> None:
        if self._check and self._check.done():
            self._state, self._check = self._state.with_health_check(self._check.result()), None
            self._check_at = time.monotonic() + (_RETRY_SECONDS if self._state.excused else _CHECK_SECONDS)
            self._has_checked = True
        elif node and not self._check and time.monotonic() >= self._check_at:
            self._check = self._pool.submit(
                self._checker.check, may_open_gpus=not AGENT_VENDOR.needs_gpus_closed(node.labels)
            )
            self._check.add_done_callback(self._wake)

    def _write_condition(self, node: Node) -> None:
        wanted, present = self._state.condition, node.condition(AGENT_CONDITION) or Condition()
        is_sure = wanted["status"] == "True" or (self._has_checked and self._kmsg.has_caught_up)
        if not is_sure or _is_same(present, wanted) or time.monotonic() < self._write_at:
            return
        since = present.last_transition_time if present.status == wanted["status"] else None
        patch = {"status": {"conditions": [wanted | {"lastTransitionTime": format_time(since or datetime.now(UTC))}]}}
        try:
            # A plain merge patch would replace the kubelet's conditions too.
            path, merging = Ref(NODE, self._name).path("status"), "application/strategic-merge-patch+json"
            self._cache.remember_write(self._client.request("PATCH", path, body=patch, content_type=merging))
            log.info("%s", wanted["message"])
        except KubeError as error:
            log.warning("%s", error)
            self._write_at = time.monotonic() + _RETRY_SECONDS

    def _wait(self) -> None:
        now = time.monotonic()
        moments = [moment - now for moment in (self._check_at, self._write_at) if moment > now]
        seconds = min(moments, default=_RETRY_SECONDS) if self._kmsg.is_a_device else _FILE_POLL_SECONDS
        sources = [self._woken, *([self._kmsg.fileno()] if self._kmsg.is_a_device else [])]
        if self._woken in select.select(sources, [], [], seconds if self._kmsg.has_caught_up else 0)[0]:
            os.read(self._woken, 4096)

    def _wake(self, *_: object) -> None:
        with suppress(BlockingIOError):
            os.write(self._waking, b"x")

    def _node(self) -> Node | None:
        """None while the Node cannot be read. The kernel's log is still read then."""
        try:
            return self._cache.current(self._wake).get(self._name, self._wake)
        except Unreadable:
            return None

    def _load(self) -> State:
        try:
            return State.read(self._file.read_text(errors="replace")) if self._file.exists() else State(format=1)
        except InputError as error:
            log.warning("%s cannot be read (%s), so the log of this boot is read again", self._file, error)
            return State(format=1)

    def _save(self) -> None:
        """Writes the state only if more than the log position has changed. Reading records twice is harmless."""
        if self._state.but(sequence=self._saved.sequence) == self._saved:
            return
        state, draft = self._state.but(sequence=self._kmsg.sequence), self._file.with_suffix(".new")
        try:
            with draft.open("w") as file:
                file.write(state.stored())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._file)
        except OSError as error:
            log.warning("cannot save the state, so a restart will lose it: %s", error)
        self._saved = state


def _is_same(present: Condition, wanted: Obj) -> bool:
    return replace(present, last_transition_time=None) == msgspec.convert(wanted, Condition)
