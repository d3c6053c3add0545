"""The check that comes before any reconciler runs."""

from collections.abc import Sequence
from datetime import UTC, datetime

from gpusteward.lifecycle import ownership
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.settings import Settings

_WORK_ON_NODES = {"operands", "recovery", "nodesetup", "maintenance"}


def own_the_cluster(client: Client, settings: Settings, capabilities: Sequence[str]) -> None:
    """Claims the cluster for this namespace. Raises Problem if another namespace owns it."""
    works_on_nodes = not capabilities or not _WORK_ON_NODES.isdisjoint(capabilities)
    view, executor = Snapshot.of_cluster(client), Executor(client)
    if refusal := ownership.why_not_run(view, settings, works_on_nodes=works_on_nodes):
        raise Problem(f"nothing was changed, because {refusal}")
    if not works_on_nodes or not (claim := ownership.claim(view, settings.namespace)):
        return
    try:
        executor.perform(claim)
    except ApiError as error:
        # The hook and the controller start together.
        if error.code != 409:
            raise
    view = Snapshot.of_cluster(client)
    if refusal := ownership.other_owner(view, settings.namespace):
        executor.perform(ownership.give_up(view, settings.namespace, datetime.now(UTC)))
        raise Problem(f"another namespace claimed the cluster a moment earlier: {refusal}")
