"""Completes the deletion of resources that a release declares again while they are still terminating.

An installer would update such a resource and report success, and the resource would vanish afterwards.
"""

import time
from collections.abc import Callable, Iterable

from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.status import remove_finalizer
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import is_deleting
from gpusteward.runtime.text import some_of

_POLL_SECONDS = 0.2


def finish_deletions(client: Client, declared: Iterable[Ref], seconds: float, say: Callable[[str], None]) -> None:
    """Waits for the terminating resources to go. We remove our finalizer at once: the new resource takes over."""
    deadline, waiting = time.monotonic() + seconds, list(declared)
    executor = Executor(
        client, on_done=lambda done: say(f"{Ref.of(done.target)} was still being deleted, so it will be recreated.")
    )
    while terminating := [obj for ref in waiting if (obj := client.get(ref)) and is_deleting(obj)]:
        waiting = list(map(Ref.of, terminating))
        removals = [action for obj in terminating for action in remove_finalizer(obj)]
        for _, error in executor.attempt(removals):
            if not (isinstance(error, ApiError) and error.code in (404, 409)):
                raise error
        if not removals and time.monotonic() >= deadline:
            held = (f"{Ref.of(obj)} ({', '.join(obj['metadata'].get('finalizers', ()))})" for obj in terminating)
            raise Problem(
                f"this release declares what is still being deleted, and would vanish afterwards: {some_of(held)}. "
                "Try again once the owner of that finalizer has removed it"
            )
        time.sleep(0 if removals else _POLL_SECONDS)
