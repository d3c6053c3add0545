"""How long a deleted or edited operand stays that way, and what one decision over a whole ClusterPolicy costs."""

import statistics
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.controllers.operands.owned import OperandSet
from gpusteward.controllers.operands.resources import decide_resource
from gpusteward.runtime.engine.engine import Engine
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, Ref
from gpusteward.runtime.kube.objects import Obj, labels_of
from gpusteward.runtime.settings import Settings
from gpusteward_render.crds import our_crds
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox
from gpusteward_sandbox.waiting import wait_for

MANAGED_BY = "app.kubernetes.io/managed-by"


def main() -> None:
    settings = Settings()
    with start_sandbox(audit=False) as sandbox:
        sandbox.create_crds(our_crds())
        sandbox.create_namespace(settings.operand_namespace)
        policy = {"apiVersion": CLUSTER_POLICY.api_version, "kind": CLUSTER_POLICY.name, "metadata": {"name": "p"}}
        sandbox.create(*(gpu_node(f"gpu-{number}") for number in range(3)), policy)
        with Engine(Connection(str(sandbox.kubeconfig)), reconcilers_for(("labeling", "operands"), settings)) as engine:
            engine.settle(120)
            operands = OperandSet.of(policy, settings.operand_namespace).read(Snapshot.of_cluster(sandbox.client))
            edit = partial(sandbox.patch, changes={"metadata": {"labels": {MANAGED_BY: "someone"}}})
            faults: dict[str, Callable[[Obj], object]] = {"edited": edit, "deleted": sandbox.delete}
            for name, fault in faults.items():
                seconds = [time_to_heal(sandbox, obj, fault) for obj in operands]
                median, worst = statistics.median(seconds), max(seconds)
                print(f"healing, {len(operands)} operands {name} in turn: median {median:.2f} s, worst {worst:.2f} s")

        view, passes = Snapshot.of_cluster(sandbox.client), 100
        decide = partial(decide_resource, CLUSTER_POLICY, settings, view, "p", datetime.now(UTC))
        decide()
        started = time.thread_time()
        for _ in range(passes):
            decide()
        print(f"one decision over them: {(time.thread_time() - started) / passes * 1000:.1f} ms of CPU")


def time_to_heal(sandbox: Sandbox, obj: Obj, fault: Callable[[Obj], object]) -> float:
    def is_whole() -> bool:
        current = sandbox.client.get(Ref.of(obj))
        return current is not None and labels_of(current)[MANAGED_BY] == "gpusteward"

    started = time.monotonic()
    fault(obj)
    wait_for(is_whole)
    return time.monotonic() - started


if __name__ == "__main__":
    main()
