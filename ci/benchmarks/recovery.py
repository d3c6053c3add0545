"""How soon faults are listed, an approval has its Job, and a node is quarantined, on a real API server."""

import argparse
import statistics
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from benchmarks.labeling import wait_until_idle
from benchmarks.measuring import report
from benchmarks.realistic import realistic_node
from gpusteward.controllers.recovery.remedies.jobs import EVENT_ID
from gpusteward.runtime.kube.kinds import JOB, NODE, RECOVERY_PLAN, RESOURCE_SLICE, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, dig, labels_of, name_of
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.crds import our_crds
from gpusteward_sandbox import gpus
from gpusteward_sandbox.controller import controller_process
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox
from gpusteward_sandbox.waiting import wait_for

NAMESPACE = "gpusteward"
APPROVALS = 9
QUARANTINES = 21
SPEC = {"deviceId": gpus.INTEL_DEVICE_ID, "xpuSmi": {"image": "example.invalid/xpu-smi:1"}, "maxUnavailable": APPROVALS}
PLAN: Obj = {"apiVersion": API_VERSION, "kind": RECOVERY_PLAN.name, "metadata": {"name": "bench"}, "spec": SPEC}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=2000)
    parser.add_argument("--faults", type=int, default=300)
    args = parser.parse_args()
    if not 0 < args.faults <= min(args.nodes, 1000):
        parser.error("--faults must be at least 1, and at most --nodes and 1000")
    with start_sandbox(controllers=False, audit=False, durable=True) as sandbox:
        sandbox.create_crds(our_crds())
        sandbox.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}, PLAN)
        names = [name_of(realistic_node(number, images=0)) for number in range(args.nodes)]
        sandbox.create_many(realistic_node(number) for number in range(args.nodes))
        sandbox.create_many(gpus.intel_slice(name, gpus=8) for name in names)
        print(f"\n{args.faults} faults on {args.nodes} nodes of 8 GPUs")
        with controller_process(sandbox.kubeconfig) as controller:
            wait_for(lambda: dig(sandbox.client.get(Ref.of(PLAN)), "status", "state"), "the plan to be accepted")
            wait_until_idle(controller)
            sandbox.patch(PLAN, {"spec": {"quarantine": {"enable": True}}})
            delays = []
            for name in names[-QUARANTINES:]:
                wait_until_idle(controller)
                delays.append(time_quarantine(sandbox, name))
            report("From a fault until its node is cordoned", spread(delays))
            for name in names[-QUARANTINES:]:
                set_taints(sandbox, name, [{"op": "remove", "path": "/spec/devices/0/taints"}])
            sandbox.patch(PLAN, {"spec": {"quarantine": None}})
            wait_for(lambda: not dig(sandbox.client.get(Ref.of(PLAN)), "status", "events"), "the faults to clear")
            wait_until_idle(controller)
            events = time_listing(sandbox, names[: args.faults])
            times = []
            for count in range(1, min(APPROVALS, args.faults) + 1):
                wait_until_idle(controller)
                times.append(time_approval(sandbox, [event["id"] for event in events[:count]]))
            for what, seconds in zip(("made", "started"), zip(*times, strict=True), strict=True):
                report(f"From an approval until its Job is {what}", spread(seconds))
            report("Peak RSS", f"{controller.peak_rss_mib():.0f} MiB")


def spread(seconds: Sequence[float]) -> str:
    return f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"


def set_taints(sandbox: Sandbox, node: str, patch: list[Obj]) -> None:
    path = Ref(RESOURCE_SLICE, gpus.slice_name(node)).path()
    sandbox.client.request("PATCH", path, body=patch, content_type="application/json-patch+json")


def time_quarantine(sandbox: Sandbox, node: str) -> float:
    watch = sandbox.client.watch(NODE, None, position(sandbox, NODE), seconds=60, metadata_only=False)
    started = time.perf_counter()
    set_taints(sandbox, node, gpus.taint_patch(gpus.WEDGED))
    next(found for _, found in watch if dig(found, "spec", "unschedulable") and name_of(found) == node)
    return time.perf_counter() - started


def time_listing(sandbox: Sandbox, nodes: list[str]) -> list[Obj]:
    since = position(sandbox, RECOVERY_PLAN)
    started = time.perf_counter()
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda node: set_taints(sandbox, node, gpus.taint_patch(gpus.WEDGED)), nodes))
    injected = time.perf_counter()
    watch = sandbox.client.watch(RECOVERY_PLAN, None, since, seconds=120, metadata_only=False)
    listed = (dig(plan, "status", "events", default=[]) for _, plan in watch)
    events: list[Obj] = next(events for events in listed if len(events) == len(nodes))
    now = time.perf_counter()
    report("All are listed", f"{now - started:.2f} s after the first fault, {now - injected:.2f} s after the last")
    return events


def time_approval(sandbox: Sandbox, event_ids: list[str]) -> tuple[float, float]:
    """Of the last event."""
    watch = sandbox.client.watch(JOB, NAMESPACE, position(sandbox, JOB), seconds=60, metadata_only=False)
    its_job = (job for _, job in watch if labels_of(job).get(EVENT_ID) == event_ids[-1])
    started = time.perf_counter()
    sandbox.patch(PLAN, {"spec": {"approvals": [{"eventId": event_id} for event_id in event_ids]}})
    next(its_job)
    made = time.perf_counter()
    next(job for job in its_job if not job["spec"]["suspend"])
    return made - started, time.perf_counter() - started


def position(sandbox: Sandbox, kind: Kind) -> dict[str, str]:
    """Where a watch starts to see only what is new."""
    return {"resourceVersion": sandbox.client.request("GET", kind.path(), {"limit": 1})["metadata"]["resourceVersion"]}


if __name__ == "__main__":
    main()
