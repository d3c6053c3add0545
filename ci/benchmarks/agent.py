"""The agent and `scan`, on a folder that stands for a machine. The API server is real; the log and NVML are not."""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.labeling import wait_until_idle
from benchmarks.measuring import measured, report
from benchmarks.recovery import NAMESPACE, PLAN, position, spread
from gpusteward.fleet.vendors.model import AGENT_CONDITION
from gpusteward.runtime.kube.kinds import NODE, Ref
from gpusteward.runtime.kube.objects import condition_of, dig
from gpusteward_render.crds import our_crds
from gpusteward_sandbox import gpus
from gpusteward_sandbox.controller import controller_process
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.hosts import Host
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox
from gpusteward_sandbox.waiting import wait_for

NODES = [f"n{number}" for number in range(5)]
IDLE_SECONDS = 120
XID = f"NVRM: Xid (PCI:{gpus.bdf_of(0)[:-2]}): 119, pid=1, name=train, Timeout"
_GPUSTEWARD = (sys.executable, "-m", "gpusteward")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print("\nscan of 1 GB of log")
        time_scan(Path(folder) / "log")
        with start_sandbox(controllers=False) as sandbox:
            print(f"\n{len(NODES)} agents, each with 8 GPUs")
            time_agents(sandbox, Path(folder))


def time_scan(path: Path) -> None:
    ordinary = "Dec 30 03:07:27 node03 kernel: [6781741.548779] IPv6: ADDRCONF(NETDEV_CHANGE): eth0: link is ready\n"
    block = (ordinary * 9999 + f"Dec 30 03:07:27 node03 kernel: {XID}\n").encode()
    peaks = []
    for size in (10**7, 10**9):
        with path.open("wb") as log:
            log.writelines([block] * (size // len(block)))
        seconds, peak, _ = measured(*_GPUSTEWARD, "scan", "-f", str(path))
        peaks.append(peak)
    grep = measured("grep", "-c", "NVRM", str(path)).seconds
    report("Speed against grep -c NVRM", f"{grep / seconds:.2f} x ({seconds:.2f} s against {grep:.2f} s)")
    report("Peak RSS", f"{peaks[1]:.0f} MiB, and {peaks[0]:.0f} MiB for 10 MB")
    path.unlink()


def time_agents(sandbox: Sandbox, folder: Path) -> None:
    plan = PLAN | {
        "spec": {"vendor": "nvidia", "quarantine": {"enable": True, "maxNodes": "100%"}, "breaker": {"enable": False}}
    }
    sandbox.create_crds(our_crds())
    sandbox.create(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}, plan, *map(gpu_node, NODES)
    )
    hosts, agents = [Host(folder / name) for name in NODES], []
    for name, host in zip(NODES, hosts, strict=True):
        host.has_gpus(*({"bdf": gpus.bdf_of(n), "uuid": gpus.uuid_of(name, n), "links": 18} for n in range(8)))
        command = [*_GPUSTEWARD, "agent", f"--node={name}", f"--host-root={host.root}", f"--state-dir={host.root}"]
        env = {"KUBECONFIG": str(sandbox.kubeconfig), "PYTHONPATH": host.python_path}
        agents.append(sandbox.plane.launch(command, host.root / "log", env))
    wait_for(lambda: all(condition_of(node, AGENT_CONDITION) for node in sandbox.all(NODE)), "the agents")
    sandbox.forget_requests()
    before = cpu_seconds(agents[0].pid)
    time.sleep(IDLE_SECONDS)
    share = (cpu_seconds(agents[0].pid) - before) / IDLE_SECONDS
    peak = int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{agents[0].pid}/status").read_text())[0]) / 1024
    report("Idle, with its child", f"{share:.2%} of a core, {peak:.0f} MiB, {len(sandbox.writes())} writes")
    with controller_process(sandbox.kubeconfig) as controller:
        wait_for(lambda: dig(sandbox.client.get(Ref.of(plan)), "status", "state"), "the plan to be accepted")
        delays = []
        for name, host in zip(NODES, hosts, strict=True):
            wait_until_idle(controller)
            watch = sandbox.client.watch(NODE, None, position(sandbox, NODE), seconds=60, metadata_only=False)
            started = time.perf_counter()
            host.log(XID)
            next(node for _, node in watch if dig(node, "spec", "unschedulable") and node["metadata"]["name"] == name)
            delays.append(time.perf_counter() - started)
        report("From a kernel line until the cordon", spread(delays))
    for agent in agents:
        agent.terminate()


def cpu_seconds(pid: int) -> float:
    """Its own and its ended children's."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    main()
