"""The life of the demo's cluster: it ends with the demo, or with `--keep` stays until it gets SIGTERM."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from gpusteward.cli.terminal import progress, say
from gpusteward.runtime.errors import Problem
from gpusteward_sandbox.demo.story import Story
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox
from gpusteward_sandbox.tools import tool

_HELM = "helm4"


def run_demo(nodes: int, keep: bool) -> None:
    # As an exception, either signal stops everything that was started.
    for stop_signal in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, lambda number, _: sys.exit(128 + number))
    if keep:
        _in_a_process_that_stays(nodes)
    else:
        _tell(nodes, lambda sandbox: say("\nDone. Run it with --keep to look around the cluster afterwards."))


def _tell(nodes: int, afterwards: Callable[[Sandbox], None]) -> None:
    for name in ("etcd", "kubectl", _HELM):
        tool(name)
    with ExitStack() as stack:
        with progress("Starting a local control plane"):
            sandbox = stack.enter_context(start_sandbox(audit=False))
        try:
            Story(sandbox, _HELM).tell(nodes)
        except TimeoutError as error:
            raise Problem(f"the demo {error}") from error
        afterwards(sandbox)


def _in_a_process_that_stays(nodes: int) -> None:
    """The simulated kubelet is a thread, so the process that runs the story must be the one that stays."""
    told, tell_parent = os.pipe()
    if child := os.fork():
        os.close(tell_parent)
        try:
            if not os.read(told, 1):
                sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        except (KeyboardInterrupt, SystemExit):
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(child, signal.SIGTERM)
                os.waitpid(child, 0)
            raise
        return

    def stay(sandbox: Sandbox) -> None:
        say(f"\nThe cluster stays up until you run `kill {os.getpid()}`. To use it:")
        say(f"  export KUBECONFIG={sandbox.kubeconfig}")
        say(f"  export PATH={tool('kubectl').parent}:{tool(_HELM).parent}:{Path(sys.executable).parent}:$PATH")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        os.write(tell_parent, b"x")
        while True:
            signal.pause()

    os.setsid()
    _tell(nodes, stay)
