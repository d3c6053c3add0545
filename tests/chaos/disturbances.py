"""The ways to disturb a scenario. Each runs the scenario to its end, and returns whether the disturbance happened.

Writes are counted without Leases and Events: dying after an Event leaves the same cluster as dying before it.
"""

import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count

from gpusteward_sandbox.controller import controller_process
from gpusteward_sandbox.proxy import DropReply, FaultProxy, Refuse
from gpusteward_sandbox.waiting import wait_for
from tests.support.cli import gpusteward
from tests.support.steward import QUICK

SEED = int(os.environ.get("CHAOS_SEED", "1"))
_MOST_FAULTS = 12
_SHARE_OF_FAULTS = 0.3
_SECONDS = 180


def undisturbed(scenario):
    with FaultProxy(scenario.cluster.plane) as proxy:
        proxy.intercept = lambda request: scenario.writes.append(request) if _counts(request) else None
        _finish(scenario, proxy)
    return True


def cut_off(scenario, write):
    """A quick stand-in for a kill: the engine or command runs in this process, the reply to that write is dropped,
    and no later request of its reaches the API server. A new one then starts with nothing in memory.
    """
    with FaultProxy(scenario.cluster.plane) as proxy:
        proxy.intercept = trigger = _AfterWrite(write, is_fatal=True)
        if scenario.capabilities:
            with scenario.steward.running(*scenario.capabilities, proxy=proxy):
                wait_for(lambda: trigger.landed.is_set() or scenario.is_finished(), "the write", _SECONDS)
        else:
            _run_command(scenario, proxy)
    undisturbed(scenario)
    return trigger.landed.is_set()


def kill(scenario, write):
    """SIGKILL for a real controller or hook, between that write and its reply."""
    arguments = ("run", "--port=0", *scenario.capabilities) if scenario.capabilities else scenario.command
    with FaultProxy(scenario.cluster.plane) as proxy:
        proxy.intercept = trigger = _AfterWrite(write, is_fatal=True, then=lambda: process.kill())
        with _process(scenario, proxy, arguments) as process:
            wait_for(lambda: process.poll() is not None or scenario.is_finished(), "the kill", _SECONDS)
    undisturbed(scenario)
    return process.returncode == -9 and trigger.landed.is_set()


def restart_the_api_server(scenario, write):
    """Kills etcd and the API server between that write and its reply. The scenario needs a sandbox of its own."""
    plane = scenario.cluster.plane

    def restart():
        plane.stop_api()
        plane.start_api()

    with FaultProxy(plane) as proxy:
        proxy.intercept = trigger = _AfterWrite(write, then=restart)
        _finish(scenario, proxy, is_reachable=trigger.landed.is_set)
    return trigger.landed.is_set()


def fail_requests(scenario, code, seed):
    """Answers some requests with that code or, without one, drops the replies to some writes that have landed.

    The seed fixes the draws. Which request meets which draw also depends on how threads are scheduled.
    """
    dice, lock, faults = random.Random(f"{SEED}/{seed}"), threading.Lock(), []
    fault = Refuse(code, retry_after=1 if code == 429 else None) if code else DropReply()

    def intercept(request):
        with lock:
            # A command starts over after a failed read, so too many of those would spend every fault before a write.
            reads = sum(not earlier.is_write for earlier in faults)
            is_exposed = _counts(request) or (request.method == "GET" and code in (429, 500) and reads < 4)
            if is_exposed and len(faults) < _MOST_FAULTS and (dice.random() < _SHARE_OF_FAULTS or not faults):
                faults.append(request)
                return fault
        return None

    with FaultProxy(scenario.cluster.plane) as proxy:
        proxy.intercept = intercept
        _finish(scenario, proxy)
    return bool(faults)


def fail_one_node(scenario, write):
    """From that write on, each one for the busiest node gets a 503, until the work on all other nodes is finished."""
    name, writes, refused, is_over = scenario.busiest_node, count(1), [], threading.Event()

    def intercept(request):
        is_for_it = request.path.endswith(f"/nodes/{name}") or (
            request.method == "POST" and name.encode() in request.body
        )
        if (
            _counts(request)
            and next(writes) >= write
            and is_for_it
            and "/configmaps" not in request.path
            and not is_over.is_set()
        ):
            refused.append(request)
            return Refuse(503)
        return None

    with FaultProxy(scenario.cluster.plane) as proxy:
        proxy.intercept = intercept
        with scenario.steward.running(*scenario.capabilities, proxy=proxy) as engine:
            wait_for(scenario.are_the_others_finished, "the other nodes", _SECONDS)
            is_over.set()
            wait_for(scenario.is_finished, "the end", _SECONDS)
            _wait_until_at_rest(engine)
    return bool(refused)


def stall_watches(scenario, write):
    """From that write on, the open watches carry nothing, while other requests work. The engine has to notice."""
    with _WatchStallingProxy(scenario.cluster.plane) as proxy:
        trigger = _AfterWrite(write)

        def intercept(request):
            proxy.note(request)
            if trigger(request):
                proxy.stalled |= proxy.watching.copy()

        proxy.intercept = intercept
        _finish(scenario, proxy, timing=replace(QUICK, watch=2))
    return bool(proxy.stalled)


def crowd(scenario):
    """Real processes: a hook that runs again and again, beside two controllers with their Lease or a second hook."""
    with FaultProxy(scenario.cluster.plane) as proxy, ExitStack() as stack:

        def run_hook():
            with _process(scenario, proxy, scenario.command) as process:
                return process.wait(_SECONDS) == 0

        def run_hooks():
            wait_for(lambda: run_hook() and scenario.is_finished(), "the hook to finish", _SECONDS)

        with ThreadPoolExecutor() as pool:
            hooks = [pool.submit(run_hooks) for _ in range(1 if scenario.capabilities else 2)]
            for _ in range(2 if scenario.capabilities else 0):
                stack.enter_context(controller_process(scenario.kubeconfig(proxy), *scenario.capabilities))
        for hook in hooks:
            hook.result()
    return undisturbed(scenario)


def split_brain(scenario):
    """Three engines act at once, with no Lease between them."""
    with ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(scenario.steward.running(*scenario.capabilities))
        return undisturbed(scenario)


def _finish(scenario, proxy, timing=QUICK, is_reachable=lambda: True):
    if not scenario.capabilities:
        # As a Job's retry, or a person's, would.
        wait_for(lambda: _run_command(scenario, proxy), "the command to succeed", _SECONDS)
        wait_for(lambda: is_reachable() and scenario.is_finished(), "the end", _SECONDS)
        return
    with scenario.steward.running(*scenario.capabilities, proxy=proxy, timing=timing) as engine:
        wait_for(lambda: is_reachable() and scenario.is_finished(), "the end", _SECONDS)
        _wait_until_at_rest(engine)


def _wait_until_at_rest(engine):
    """`settle` does not wait for the history, which may still be backing off from the disturbance."""
    assert engine.settle(_SECONDS), engine.failures()
    wait_for(lambda: not engine.failures(optional=True) and engine.settle(_SECONDS), "the history", _SECONDS)


def _run_command(scenario, proxy):
    result = gpusteward(*scenario.command, "--kubeconfig", scenario.kubeconfig(proxy), cluster=scenario.cluster)
    assert result.exit_code in (0, 1), result.output
    print(result.stderr, end="")
    return result.exit_code == 0


@contextmanager
def _process(scenario, proxy, arguments):
    command = [sys.executable, "-m", "gpusteward", *arguments, "--kubeconfig", scenario.kubeconfig(proxy)]
    with subprocess.Popen(command, env=scenario.cluster.environment()) as process:
        try:
            yield process
        finally:
            process.kill()


def _counts(request):
    return request.is_write and not request.path.endswith("/events")


class _AfterWrite:
    """Drops the reply to the Nth write. If that is fatal, it refuses every later request."""

    def __init__(self, write, is_fatal=False, then=lambda: None):
        self.landed = threading.Event()
        self._left = write
        self._is_fatal = is_fatal
        self._then = then
        self._lock = threading.Lock()

    def __call__(self, request):
        with self._lock:
            if self._left == 0:
                return Refuse(403) if self._is_fatal else None
            self._left -= _counts(request)
            return DropReply(self._after) if self._left == 0 else None

    def _after(self):
        self._then()
        self.landed.set()


class _WatchStallingProxy(FaultProxy):
    """Knows which of its connections carry a watch."""

    def __init__(self, plane):
        self.watching = set()
        self._thread = threading.local()
        super().__init__(plane)

    def finish_request(self, connection, address):
        self._thread.connection = connection
        super().finish_request(connection, address)

    def note(self, request):
        (self.watching.add if request.is_watch else self.watching.discard)(self._thread.connection)
