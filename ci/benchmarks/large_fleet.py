"""A settled fleet of real size on a real API server. It plays the DaemonSet controller and the kubelets itself."""

import itertools
import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from benchmarks.realistic import pod_of, realistic_node, workload_pod
from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.kinds import CONTROLLER_REVISION, DAEMON_SET, NODE, Ref
from gpusteward.runtime.kube.objects import Obj, has_labels, labels_of, name_of, owner_reference, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.crds import our_crds
from gpusteward_render.operands import marks
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox
from gpusteward_sandbox.waiting import wait_for

NAMESPACE = "gpusteward"
PODS_A_NODE, UPGRADES_AT_ONCE = 4, 20
# In seconds: between two reports of a kubelet, the life of a workload's pod, and a new driver's start.
HEARTBEAT, POD_LIFE, DRIVER_START = 300, 3600, 45
_POLICY = {
    "driver": {"version": "580.1", "upgradePolicy": {"autoUpgrade": True, "maxParallelUpgrades": UPGRADES_AT_ONCE}},
    "dcgm": {"enabled": True},
    "nodeStatusExporter": {"enabled": True},
}
_PLAN = {
    "vendor": "nvidia",
    "nodeConditions": [{"type": "SysLogsXIDError"}],
    "quarantine": {"enable": True, "maxNodes": 100},
}


class Fleet:
    def __init__(self, sandbox: Sandbox, size: int) -> None:
        self.sandbox, self.names = sandbox, [f"gpu-{number:05}" for number in range(size)]
        self._serial, self._revision = itertools.count(), 0
        self._workloads = [self._workload(number) for number in range(size * PODS_A_NODE)]
        sandbox.create_crds(our_crds())
        for name in (NAMESPACE, *(f"team-{number}" for number in range(20))):
            sandbox.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self.policy = sandbox.create(_resource("ClusterPolicy", _POLICY))
        sandbox.create(_resource("GPURecoveryPlan", _PLAN))
        sandbox.create_many(realistic_node(number, gpus=8) for number in range(size))
        self._reconcile()
        node = sandbox.get(NODE, self.names[0]) or {}
        placed = (
            d
            for d in sandbox.all(DAEMON_SET, NAMESPACE)
            if has_labels(node, d["spec"]["template"]["spec"]["nodeSelector"])
        )
        operands = [self._observe(daemon_set) for daemon_set in placed]
        self.operand_pods = len(operands) * size
        sandbox.etcd.put_pods(self._daemon(daemon_set, name) for daemon_set in operands for name in self.names)
        sandbox.etcd.put_pods(self._workloads)
        self._workloads = [
            pick(pod, "apiVersion", "kind") | {"metadata": pick(pod["metadata"], "name", "namespace")}
            for pod in self._workloads
        ]
        self._reconcile()

    def change_driver(self) -> None:
        self.sandbox.patch(self.policy, {"spec": {"driver": {"version": f"590.{self._revision}"}}})
        self._observe(
            wait_for(
                lambda: (
                    (found := self._driver())["metadata"]["generation"] > found["status"]["observedGeneration"]
                    and found
                )
            )
        )

    def lack_a_driver(self) -> None:
        """As on most days. Else `status` would list no pod."""
        self.sandbox.patch(self._driver(), {"status": {"numberReady": len(self.names) - 1}}, "status")

    def replace_a_pod(self, dice: random.Random) -> None:
        """It goes, and another is made, placed and started."""
        index = dice.randrange(len(self._workloads))
        self.sandbox.client.delete(Ref.of(self._workloads[index]))
        made = self._workloads[index] = self._workload(len(self._workloads) + next(self._serial))
        self._start(made)

    def report(self, name: str) -> None:
        beat = {
            "status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": time.strftime("%FT%TZ", time.gmtime())}]}
        }
        self.sandbox.client.request(
            "PATCH", Ref(NODE, name).path("status"), body=beat, content_type="application/strategic-merge-patch+json"
        )

    @contextmanager
    def alive(self) -> Iterator[None]:
        """With kubelets that report, pods that come and go, and new driver pods in the place of deleted ones."""
        stop = threading.Event()
        threads = [
            threading.Thread(target=work, args=(stop,), daemon=True) for work in (self._churn, self._replace_drivers)
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()

    def _churn(self, stop: threading.Event) -> None:
        dice, started, beats, pods = random.Random(1), time.monotonic(), 0, 0
        while not stop.wait(0.02):
            elapsed = time.monotonic() - started
            with suppress(KubeError):
                if beats < elapsed * len(self.names) / HEARTBEAT:
                    self.report(self.names[(beats := beats + 1) % len(self.names)])
                if pods < elapsed * len(self._workloads) / POD_LIFE:
                    pods += 1
                    self.replace_a_pod(dice)

    def _replace_drivers(self, stop: threading.Event) -> None:
        due: dict[str, float] = {}
        while not stop.wait(2):
            with suppress(KubeError):
                waiting = "nvidia.com/gpu-driver-upgrade-state=pod-restart-required"
                for name in map(name_of, self.sandbox.client.items(NODE, labels=waiting, metadata_only=True)):
                    if time.monotonic() > due.setdefault(name, time.monotonic() + DRIVER_START):
                        due[name] = float("inf")
                        self._start(self._daemon(self._driver(), name))

    def _start(self, pod: Obj) -> None:
        self.sandbox.create(merged(pod, {"status": None, "metadata": {"uid": None, "managedFields": None}}))
        self.sandbox.patch(pod, pick(pod, "status"), "status")

    def _workload(self, number: int) -> Obj:
        return workload_pod(number, self.names[number % len(self.names)], gpus=2)

    def _daemon(self, daemon_set: Obj, node: str) -> Obj:
        template = merged(daemon_set["spec"]["template"], {"metadata": {"labels": self._hash()}})
        return pod_of(daemon_set, f"{name_of(daemon_set)}-{next(self._serial):05x}", NAMESPACE, template, node)

    def _driver(self) -> Obj:
        return self.sandbox.all(DAEMON_SET, NAMESPACE, f"{marks.OPERAND}={marks.DRIVER}")[0]

    def _hash(self) -> dict[str, str]:
        return {"controller-revision-hash": f"r{self._revision}"}

    def _observe(self, daemon_set: Obj) -> Obj:
        if labels_of(daemon_set)[marks.OPERAND] == marks.DRIVER:
            self._revision += 1
            labels, owners = labels_of(daemon_set) | self._hash(), [owner_reference(daemon_set)]
            metadata = {
                "name": f"driver-{self._revision}",
                "namespace": NAMESPACE,
                "labels": labels,
                "ownerReferences": owners,
            }
            content = {"revision": self._revision, "data": {"spec": pick(daemon_set["spec"], "template")}}
            self.sandbox.create(
                {"apiVersion": "apps/v1", "kind": CONTROLLER_REVISION.name, "metadata": metadata} | content
            )
        counts = ("desiredNumberScheduled", "currentNumberScheduled", "numberReady", "updatedNumberScheduled")
        status = dict.fromkeys(counts, len(self.names)) | {"observedGeneration": daemon_set["metadata"]["generation"]}
        return self.sandbox.patch(daemon_set, {"status": status}, "status")

    def _reconcile(self) -> None:
        command = [sys.executable, "-m", "gpusteward", "reconcile", "--budget-seconds=900"]
        subprocess.run(command, env=self.sandbox.environment(), check=True, stdout=subprocess.DEVNULL)


@contextmanager
def large_fleet(size: int) -> Iterator[Fleet]:
    with start_sandbox(
        controllers=False, audit=False, api_flags=["--disable-admission-plugins=ServiceAccount"]
    ) as sandbox:
        yield Fleet(sandbox, size)


def _resource(kind: str, spec: Obj) -> Obj:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": "default"}, "spec": spec}
