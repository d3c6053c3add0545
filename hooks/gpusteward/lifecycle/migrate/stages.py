"""A procedure as stages. Each decides from the cluster as it is, so a run can be cut off and repeated anywhere."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gpusteward.runtime.engine.actions import Action
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.view import Snapshot, View
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError

_POLL_SECONDS = 0.2
# What is left to write, or a phrase for what to wait for. With neither, the stage is over.
Due = Sequence[Action] | str


@dataclass(frozen=True)
class Stage:
    title: str
    due: Callable[[View], Due]
    then: Callable[[View], None] = lambda _: None


def go_through(client: Client, stages: Sequence[Stage], seconds: int, on_done: Callable[[Action], None]) -> None:
    executor = Executor(client, on_done=on_done)
    for stage in stages:
        deadline = time.monotonic() + seconds
        while due := stage.due(view := Snapshot.of_cluster(client)):
            if time.monotonic() > deadline:
                awaited = due if isinstance(due, str) else str(due[0])
                raise Problem(f"stopped after {seconds} s of waiting for {awaited}. Run this again to go on")
            if isinstance(due, str):
                time.sleep(_POLL_SECONDS)
                continue
            for _, error in executor.attempt(due):
                # Someone else wrote first, so the stage decides again.
                if not (isinstance(error, ApiError) and error.code == 409):
                    raise error
        stage.then(view)
