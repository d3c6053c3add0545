"""NVIDIA's own chart and operator on the sandbox. The operator runs as a process while its Deployment has a pod."""

import os
import subprocess
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import DAEMON_SET, NODE, POD, VENDOR_CLUSTER_POLICY, VENDOR_DRIVER
from gpusteward.runtime.kube.objects import Obj, dig, labels_of, uid_of
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox
from gpusteward_sandbox.waiting import wait_for
from peers.programs import peer_file

RELEASE = HOME = "gpu-operator"
GPU_NODES = ("g0", "g1")
# The operator reads its manifests from a fixed path, which it gets in a mount namespace of its own.
_PRIVATE_MOUNTS = ("unshare", "--user", "--map-root-user", "--mount")
_START = (
    'cd "$0" && mount -t tmpfs tmpfs /opt && mkdir /opt/gpu-operator && '
    "mount --no-canonicalize --bind gpu-operator-files /opt/gpu-operator && "
    # By default both listen on every interface.
    "exec ./gpu-operator --metrics-bind-address=0 --health-probe-bind-address=0"
)


class Nvidia:
    def __init__(self, cluster: Sandbox, chart: Path) -> None:
        self.cluster = cluster
        self._chart = chart
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        cluster.kubelet.scripts.append(self._run)
        cluster.kubelet.holds_termination = self._is_stopping

    def helm(self, *flags: str) -> None:
        """Installs or upgrades NVIDIA's release with Helm 4."""
        release = ("--install", RELEASE, f"--namespace={HOME}", "--create-namespace", "--reset-then-reuse-values")
        self.cluster.run("helm4", "upgrade", *release, self._chart, *flags)

    def discovery_chart(self) -> Path:
        """The upstream chart of node feature discovery, which NVIDIA's chart holds."""
        with tarfile.open(self._chart) as files:
            files.extractall(self.cluster.plane.folder / "chart", filter="data")
        return self.cluster.plane.folder / "chart/gpu-operator/charts/node-feature-discovery"

    def forget_verdicts(self) -> None:
        """Call it while the operator is stopped. `wait_until_ready` then waits until it has checked all again."""
        for resource in self._resources():
            self.cluster.patch(resource, {"status": {"state": "notReady"}}, "status")
        for one in self.cluster.all(NODE, labels=keys.UPGRADE_STATE):
            self.cluster.patch(one, {"metadata": {"labels": {keys.UPGRADE_STATE: None}}})

    def has_deployed(self) -> bool:
        is_ready = all(dig(resource, "status", "state") == "ready" for resource in self._resources())
        return is_ready and all(map(is_rolled_out, self.cluster.all(DAEMON_SET, HOME)))

    def wait_until_ready(self) -> None:
        try:
            wait_for(self._is_ready, "NVIDIA's operator", 300)
        except TimeoutError as error:
            error.add_note("\n".join(self._log.read_text().splitlines()[-20:]))
            raise

    def stop(self) -> None:
        for process in self._processes.values():
            process.kill()
            process.wait()

    @property
    def _log(self) -> Path:
        return self.cluster.plane.folder / "nvidia.log"

    def _resources(self) -> list[Obj]:
        return [*self.cluster.all(VENDOR_CLUSTER_POLICY), *self.cluster.all(VENDOR_DRIVER)]

    def _is_ready(self) -> bool:
        states = [labels_of(one).get(keys.UPGRADE_STATE) for one in self.cluster.all(NODE, labels=keys.PRESENT)]
        return states == ["upgrade-done"] * len(GPU_NODES) and self.has_deployed()

    def _run(self, pod: Obj) -> Fate | None:
        container = pod["spec"]["containers"][0]
        if container.get("command") != ["gpu-operator"]:
            return None
        if uid_of(pod) not in self._processes:
            token = self.cluster.token_of(pod["spec"]["serviceAccountName"], HOME)
            # The one variable with a `valueFrom` is its namespace.
            env = {one["name"]: HOME if "valueFrom" in one else one.get("value", "") for one in container["env"]}
            env["KUBECONFIG"] = str(self.cluster.plane.write_kubeconfig("nvidia", {"token": token}))
            env["PATH"] = os.environ["PATH"]
            command = [*_PRIVATE_MOUNTS, "sh", "-c", _START, str(self._chart.parent)]
            self._processes[uid_of(pod)] = self.cluster.plane.launch(command, self._log, env)
        return Fate()

    def _is_stopping(self, pod: Obj) -> bool:
        process = self._processes.get(uid_of(pod))
        if process is None or process.poll() is not None:
            return False
        process.terminate()
        threading.Timer(0.2, self.cluster.kubelet.revisit).start()
        return True


def is_rolled_out(daemonset: Obj) -> bool:
    status = daemonset["status"]
    counts = {status.get(name, 0) for name in ("desiredNumberScheduled", "updatedNumberScheduled", "numberReady")}
    return status.get("observedGeneration") == daemonset["metadata"]["generation"] and len(counts) == 1


@contextmanager
def under_nvidia(*helm_flags: str) -> Iterator[Nvidia]:
    """A cluster that NVIDIA's operator has set up, with a job on each of its tainted GPU nodes."""
    chart = peer_file("gpu-operator-v26.7.0.tgz")
    peer_file("gpu-operator")
    peer_file("gpu-operator-files")
    if (tried := subprocess.run([*_PRIVATE_MOUNTS, "true"], capture_output=True, text=True)).returncode:
        pytest.skip(f"NVIDIA's operator needs a mount namespace of its own: {tried.stderr.strip()}")
    with start_sandbox(audit=False) as cluster:
        nvidia = Nvidia(cluster, chart)
        try:
            cluster.create(node("cpu"), *map(_gpu_node, GPU_NODES))
            nvidia.helm(*helm_flags)
            wait_for(nvidia.has_deployed, "NVIDIA's stack", 300)
            # It would next look at the nodes' drivers in two minutes, but does so at each start.
            cluster.delete(cluster.all(POD, HOME, "app=gpu-operator")[0])
            nvidia.wait_until_ready()
            cluster.create(*map(_job, GPU_NODES))
            yield nvidia
        finally:
            nvidia.stop()


def _gpu_node(name: str) -> Obj:
    made = gpu_node(name, {"feature.node.kubernetes.io/kernel-version.full": "6.8.0-45-generic"})
    made["status"]["capacity"]["nvidia.com/gpu"] = "8"
    made["spec"]["taints"] = [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]
    return made


def _job(node_name: str) -> Obj:
    container = {"name": "main", "image": "example.invalid/train:1", "resources": {"limits": {"nvidia.com/gpu": "8"}}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": f"job-{node_name}", "namespace": "default"},
        "spec": {"nodeName": node_name, "containers": [container]},
    }
