"""Runs a migration in stages. Each decides from a fresh read, so a run can be interrupted anywhere and repeated."""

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
# The actions that are left, or a phrase for what to wait for. If it is empty, the stage is over.
Due = Sequence[Action] | str


@dataclass(frozen=True)
class MigrationStage:
    title: str
    due: Callable[[View], Due]
    # Runs once nothing is due.
    then: Callable[[View], None] = lambda _: None


def go_through(
    client: Client, stages: Sequence[MigrationStage], seconds: int, on_done: Callable[[Action], None]
) -> None:
    executor = Executor(client, on_done=on_done)
    for stage in stages:
        deadline = time.monotonic() + seconds
        while due := stage.due(view := Snapshot.of_cluster(client)):
            if time.monotonic() > deadline:
                awaited = due if isinstance(due, str) else str(due[0])
                raise Problem(f"stopped after {seconds} s of waiting for {awaited}. Run this again to continue")
            if isinstance(due, str):
                time.sleep(_POLL_SECONDS)
                continue
            for _, error in executor.attempt(due):
                # Someone else wrote first, so the stage decides again.
                if not (isinstance(error, ApiError) and error.code == 409):
                    raise error
        stage.then(view)
