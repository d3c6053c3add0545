"""Our labeler beside the floor, each on a fresh API server with fresh nodes and no kubelet."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.measuring import report
from benchmarks.realistic import realistic_node
from gpusteward.controllers.labeling.nodes import decide_node
from gpusteward.fleet.vendors.nvidia.keys import OWNER
from gpusteward.runtime.engine.actions import Patch
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.kinds import NODE
from gpusteward.runtime.kube.objects import Obj, labels_of, name_of
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.crds import our_crds
from gpusteward_sandbox.controller import ControllerProcess, controller_process
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox
from gpusteward_sandbox.waiting import wait_for

JOINS = 21
GPUSTEWARD = (sys.executable, "-m", "gpusteward")
POLICY: list[Obj] = [
    {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": "default"}, "spec": spec}
    for kind, spec in (("ClusterPolicy", {"driver": {"useNvidiaDriverCRD": True}}), ("NVIDIADriver", {"default": True}))
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--images", type=int, default=30, help="images on each node; 100 make it about 30 KB")
    parser.add_argument("--rounds", type=int, default=3, help="the floor alone varies by a tenth from one to the next")
    args = parser.parse_args()
    for nodes in args.nodes:
        cold, hook = zip(*(measure_round(nodes, args.images) for _ in range(args.rounds)), strict=True)
        print(f"\n{nodes} nodes, median of {args.rounds} rounds")
        for what, ratios in (("Cold start", cold), ("Hook", hook)):
            report(what, f"{statistics.median(ratios):.2f} x the floor ({min(ratios):.2f} to {max(ratios):.2f})")


def measure_round(nodes: int, images: int) -> tuple[float, float]:
    """Returns the cold start and the hook, as multiples of the floor."""
    with fleet(nodes, images) as sandbox:
        size = len(json.dumps(sandbox.get(NODE, "gpu-00000"), separators=(",", ":")))
        print(f"\n{nodes} nodes of {size / 1000:.1f} KB")
        floor = time_floor(sandbox, nodes)
    report("Floor", f"{floor:.2f} s")
    with fleet(nodes, images) as sandbox:
        cold = measure_labeler(sandbox, nodes, floor)
        hook = time_command(sandbox, *GPUSTEWARD, "hook", "post-upgrade")
    report("Hook on the settled fleet", f"{hook:.2f} s = {hook / floor:.2f} x the floor")
    return cold / floor, hook / floor


@contextmanager
def fleet(nodes: int, images: int) -> Iterator[Sandbox]:
    flags = ["--disable-admission-plugins=ServiceAccount"]
    with start_sandbox(controllers=False, audit=False, durable=True, api_flags=flags) as sandbox:
        sandbox.create_crds(our_crds())
        sandbox.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "gpusteward"}}, *POLICY)
        sandbox.create_many(realistic_node(number, images) for number in range(nodes))
        yield sandbox


def time_floor(sandbox: Sandbox, nodes: int) -> float:
    view = Snapshot.of_objects([*POLICY, realistic_node(0)])
    (patch,) = decide_node(Settings(), view, "gpu-00000", datetime.now(UTC)).actions
    assert isinstance(patch, Patch)
    script = str(Path(__file__).with_name("floor.py"))
    return time_command(sandbox, sys.executable, script, str(sandbox.kubeconfig), str(nodes), json.dumps(patch.changes))


def time_command(sandbox: Sandbox, *command: str) -> float:
    environment = sandbox.environment()
    started = time.perf_counter()
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def measure_labeler(sandbox: Sandbox, nodes: int, floor: float) -> float:
    """Returns the seconds of the cold start."""
    started = time.perf_counter()
    with controller_process(sandbox.kubeconfig, "labeling") as controller:
        # Each scrape takes CPU from the run, so they come only as often as the end is near.
        while (left := nodes - node_writes(controller)) > 0:
            time.sleep(max(floor * left / nodes / 2, 0.02))
        cold = time.perf_counter() - started
        report("Cold start until all are labeled", f"{cold:.2f} s = {cold / floor:.2f} x the floor")
        report("Client CPU", f"{controller.metric('process_cpu_seconds_total'):.2f} s")
        assert all(OWNER in labels_of(node) for node in sandbox.client.items(NODE, metadata_only=True))
        wait_until_idle(controller)
        attempts = node_writes(controller) + controller.metric(
            "gpusteward_reconciles_total", result="conflict", reconciler="labeling"
        )
        report("Writes", f"{attempts / nodes:.2f} a node")
        joins = sorted(time_join(sandbox, realistic_node(nodes + number)) * 1000 for number in range(JOINS))
        report("One node joins", f"median {statistics.median(joins):.1f} ms, slowest {joins[-1]:.1f} ms")
        report("Peak RSS", f"{controller.peak_rss_mib():.0f} MiB")
    return cold


def time_join(sandbox: Sandbox, node: Obj) -> float:
    """From the reply to its creation until a watch shows it labeled."""
    version = sandbox.client.request("GET", NODE.path(), {"limit": 1})["metadata"]["resourceVersion"]
    query = {"fieldSelector": f"metadata.name={name_of(node)}", "resourceVersion": version}
    watch = sandbox.client.watch(NODE, None, query, seconds=30, metadata_only=True)
    sandbox.create(node)
    started = time.perf_counter()
    next(seen for _, seen in watch if OWNER in labels_of(seen))
    return time.perf_counter() - started


def node_writes(controller: ControllerProcess) -> float:
    return controller.metric("gpusteward_writes_total", kind="Node")


def wait_until_idle(controller: ControllerProcess) -> None:
    wait_for(lambda: not controller.metric("gpusteward_queue_depth"), "the controller to settle", 300)


if __name__ == "__main__":
    main()
