"""The whole controller through a large fleet's day: a restart, churn, a driver rollout, faults and a relist."""

import argparse
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.labeling import wait_until_idle
from benchmarks.large_fleet import PODS_A_NODE, Fleet, large_fleet
from benchmarks.measuring import measured, report
from benchmarks.recovery import position
from gpusteward.runtime.kube.cache import Timing
from gpusteward.runtime.kube.kinds import NODE, Ref
from gpusteward.runtime.kube.objects import dig, name_of
from gpusteward_sandbox.controller import ControllerProcess, controller_process
from gpusteward_sandbox.gpus import Gpus
from gpusteward_sandbox.tools import tool
from gpusteward_sandbox.waiting import wait_for

FAULTS, EVENTS = 50, 200
# So that exactly one resync falls in it.
STEADY_SECONDS = Timing().resync


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    size = parser.parse_args().nodes
    with (
        large_fleet(size // 10) as fleet,
        controller_process(fleet.sandbox.kubeconfig, "--capacity-metrics") as controller,
    ):
        small = event_costs(fleet, controller)
    with large_fleet(size) as fleet:
        print(f"\n{size} nodes, {fleet.operand_pods} operand pods and {size * PODS_A_NODE} workload pods")
        with fleet.alive():
            time_commands(fleet)
        with controller_process(fleet.sandbox.kubeconfig, "--capacity-metrics") as controller:
            for what, cost in event_costs(fleet, controller).items():
                report(
                    f"CPU for {what}", f"{cost / small[what]:.2f} x that at a tenth of the size ({cost * 1000:.1f} ms)"
                )
        live_a_day(fleet)


def time_commands(fleet: Fleet) -> None:
    where = f"--kubeconfig={fleet.sandbox.kubeconfig}"
    fleet.lack_a_driver()
    kubectl = measured(str(tool("kubectl")), where, "get", "nodes", "-o", "json").seconds
    for command in ("status", "capacity"):
        seconds, mib, _ = measured(sys.executable, "-m", "gpusteward", command, where)
        report(command, f"{seconds / kubectl:.2f} x kubectl get nodes ({seconds:.1f} s), in {mib:.0f} MiB")


def event_costs(fleet: Fleet, controller: ControllerProcess) -> dict[str, float]:
    """In seconds of CPU. They come far enough apart not to share a decision. With capacity on, every pod is cached."""
    dice = random.Random(1)

    def relabel() -> None:
        changes = {"metadata": {"labels": {"example.com/seen": str(dice.random())}}}
        fleet.sandbox.client.patch(Ref(NODE, dice.choice(fleet.names)), changes)

    def cost(event: Callable[[], None]) -> float:
        before = controller.cpu_seconds()
        for _ in range(EVENTS):
            event()
            time.sleep(0.05)
        return (controller.cpu_seconds() - before) / EVENTS

    wait_for(lambda: controller.metric("gpusteward_gpu_nodes"), seconds=600)
    wait_until_idle(controller)
    return {"a node's new label": cost(relabel), "a pod that is replaced": cost(lambda: fleet.replace_a_pod(dice))}


def live_a_day(fleet: Fleet) -> None:
    sandbox, gpus = fleet.sandbox, Gpus(fleet.sandbox)
    floor = measured(sys.executable, str(Path(__file__).with_name("listing.py")), str(sandbox.kubeconfig)).seconds
    started = time.perf_counter()
    with controller_process(sandbox.kubeconfig) as controller:
        while not controller.metric("gpusteward_gpu_nodes") or controller.metric("gpusteward_queue_depth"):
            time.sleep(0.2)
        restart = time.perf_counter() - started
        report("Restart until every decision is made", f"{restart / floor:.2f} x a script that lists ({restart:.1f} s)")
        report(
            "Settled",
            f"{controller.peak_rss_mib():.0f} MiB at its peak, {controller.process_status('Threads')} threads",
        )
        with fleet.alive():
            fleet.change_driver()
            wait_for(
                lambda: controller.metric("gpusteward_driver_upgrade_nodes", state="pod-restart-required"), seconds=600
            )
            delays = [time_cordon(fleet, gpus, name) for name in fleet.names[-FAULTS:]]
            report(
                f"Fault to cordon, {FAULTS} faults",
                f"median {statistics.median(delays):.2f} s, slowest {max(delays):.2f} s",
            )
            before, done = controller.cpu_seconds(), upgraded(controller)
            time.sleep(STEADY_SECONDS)
            share = (controller.cpu_seconds() - before) / STEADY_SECONDS
            report("Steady CPU", f"{share:.1%} of a core, while {upgraded(controller) - done:.0f} nodes were upgraded")
            report("Peak RSS", f"{controller.peak_rss_mib():.0f} MiB")
            sandbox.plane.stop_api()
            sandbox.plane.start_api()
            wait_for(lambda: controller.status("/readyz") == 200, seconds=600)
            done = upgraded(controller)
            wait_for(lambda: upgraded(controller) > done, "the rollout to go on", 600)
            report("The same, after the API server restarts", f"{controller.peak_rss_mib():.0f} MiB")


def upgraded(controller: ControllerProcess) -> float:
    return controller.metric("gpusteward_driver_upgrade_nodes", state="upgrade-done")


def time_cordon(fleet: Fleet, gpus: Gpus, name: str) -> float:
    query = position(fleet.sandbox, NODE) | {"fieldSelector": f"metadata.name={name}"}
    watch = fleet.sandbox.client.watch(NODE, None, query, seconds=60, metadata_only=False)
    gpus.report_xid(name, 79, "RESTART_BM")
    started = time.perf_counter()
    next(node for _, node in watch if dig(node, "spec", "unschedulable") and name_of(node) == name)
    delay = time.perf_counter() - started
    time.sleep(0.5)
    return delay


if __name__ == "__main__":
    main()
