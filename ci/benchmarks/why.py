"""`why -A` over very many pods, of which 1% are stuck, against kubectl."""

import argparse
import sys
from collections.abc import Iterator

from benchmarks.measuring import measured, report
from benchmarks.realistic import realistic_node, workload_pod
from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import Obj
from gpusteward_sandbox.sandbox import start_sandbox
from gpusteward_sandbox.tools import tool
from gpusteward_sandbox.waiting import wait_for

NODES = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=100_000)
    count = parser.parse_args().pods
    with start_sandbox(
        controllers=False, audit=False, api_flags=["--disable-admission-plugins=ServiceAccount"]
    ) as sandbox:
        sandbox.create_many(realistic_node(number, gpus=8) for number in range(NODES))
        sandbox.etcd.put_pods(pods(count))
        wait_for(lambda: sandbox.client.request("GET", POD.path(), {"limit": 1}), seconds=300)
        where = f"--kubeconfig={sandbox.kubeconfig}"
        kubectl = measured(str(tool("kubectl")), where, "get", "pods", "-A", "-o", "json")
        ours = measured(sys.executable, "-m", "gpusteward", "why", "-A", where)
    print(f"\nwhy -A over {count} pods, with {ours.lines} lines of findings")
    report("Time against kubectl get -o json", f"{ours.seconds / kubectl.seconds:.2f} x ({ours.seconds:.0f} s)")
    report("Peak RSS", f"{ours.mib:.0f} MiB, where kubectl takes {kubectl.mib:.0f}")


def pods(count: int) -> Iterator[Obj]:
    """In jobs of 10."""
    for number in range(count):
        is_stuck = number // 10 % 100 == 0
        yield workload_pod(
            number, None if is_stuck else f"gpu-{number % NODES:05}", gpus=8 if is_stuck else int(number < 8 * NODES)
        )


if __name__ == "__main__":
    main()
