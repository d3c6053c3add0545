"""What the soak does to a fleet, one step a second."""

import random
import re
from collections import Counter

from benchmarks.realistic import realistic_node
from gpusteward.controllers.recovery.remedies import jobs
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import (
    DAEMON_SET,
    JOB,
    NODE,
    NODE_SETUP,
    PLANNED_MAINTENANCE,
    POD,
    RESOURCE_SLICE,
    Ref,
)
from gpusteward.runtime.kube.objects import Obj, dig, labels_of, uid_of
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.crds import our_crds
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.gpus import DO_NOT_HELP, INTEL_DEVICE_ID, Gpus, intel_slice, slice_name
from gpusteward_sandbox.machines import Machines
from gpusteward_sandbox.proxy import DropReply, Fault, FaultProxy, Refuse, Request
from gpusteward_sandbox.sandbox import Sandbox

FLEET, ROUND = 30, 120
# These pools stay, so that their work is not cut short.
_POOLS = ("driver", "setup", "planned")
_WORK = ("resets", "reboots", "driver upgrades", "setups", "planned maintenances")
_PLAN = {
    "deviceId": INTEL_DEVICE_ID,
    "xpuSmi": {"image": "example.invalid/xpu-smi:1"},
    "quarantine": {"enable": True, "maxNodes": 10},
    "maxUnavailable": 3,
    "reboot": {"enable": True},
    "timeouts": {"clearSeconds": 15},
    "approvals": [
        {"id": remedy, "selector": {"recoveryType": remedy}, "persistent": True} for remedy in ("sbr", "reboot")
    ],
}


class Turmoil:
    def __init__(self, sandbox: Sandbox, proxy: FaultProxy, seed: int) -> None:
        self.joined = self.api_faults = self._steps = 0
        self._sandbox, self._proxy, self._random = sandbox, proxy, random.Random(seed)
        self._gpus, self._seen = Gpus(sandbox), set[tuple[str, str]]()
        Machines(sandbox, self._gpus)
        sandbox.create_crds(our_crds())
        sandbox.create_namespace("gpusteward")
        self._apply("ClusterPolicy", {"driver": {"useNvidiaDriverCRD": True}})
        self._apply("NVIDIADriver", {"default": True, "version": "580.1"}, "default")
        self._apply("GPURecoveryPlan", _PLAN)
        for pool in _POOLS:
            sandbox.create(*((gpu_node if pool == "driver" else node)(f"{pool}-{n}", {"pool": pool}) for n in range(2)))
        for _ in range(FLEET):
            self._join()

    def step(self) -> None:
        sandbox = self._sandbox
        self._proxy.requests.clear()
        if victim := sandbox.get(NODE, f"gpu-{self.joined - self._random.randint(1, FLEET):05}"):
            sandbox.patch(victim, {"metadata": {"labels": {keys.deploy("dcgm"): None}}})
        if self._steps % 4 == 0:
            self._leave(self.joined - FLEET)
            self._join()
        if self._steps % 20 == 0:
            self._gpus.inject(f"intel-{self.joined - 1:05}")
        if self._steps % 30 == 0:
            self._proxy.cut_connections()
            for operand in sandbox.all(DAEMON_SET, "gpusteward", "app=gpu-feature-discovery"):
                sandbox.delete(operand)
        if self._steps % ROUND == 0:
            self._ask_for_every_operation(self._steps // ROUND)
        self._note_work()
        self._steps += 1

    def fault_for(self, request: Request) -> Fault | None:
        if "/leases" in request.path or self._random.random() > 0.03:
            return None
        self.api_faults += 1
        faults: list[Fault] = [Refuse(500), Refuse(429, retry_after=1), DropReply()]
        return self._random.choice(faults)

    def done(self) -> dict[str, int]:
        counts = Counter(what for what, _ in self._seen)
        return {what: counts[what] for what in _WORK}

    def _ask_for_every_operation(self, number: int) -> None:
        self._apply("NVIDIADriver", {"nodeSelector": {"pool": "driver"}, "version": f"590.{number}"})
        package = {"name": "tune", "image": "example.invalid/tune", "version": str(number), "drain": True}
        self._apply("NodeSetup", {"nodeSelector": {"pool": "setup"}, "packages": [package]})
        for earlier in self._sandbox.all(PLANNED_MAINTENANCE):
            self._sandbox.delete(earlier)
        self._apply("PlannedMaintenance", {"nodeSelector": {"pool": "planned"}, "reboot": True}, f"soak-{number}")
        # A new machine each time, as a second fault soon after a repair would start at a later repair step.
        self._remove(f"faulty-{number - 1}")
        self._sandbox.create(node(name := f"faulty-{number}"), intel_slice(name))
        self._gpus.let_resets(name, DO_NOT_HELP)
        self._gpus.inject(name)

    def _note_work(self) -> None:
        for job in self._sandbox.all(JOB, "gpusteward"):
            if what := {"sbr": "resets", "reboot": "reboots"}.get(labels_of(job).get(jobs.TYPE, "")):
                self._seen.add((what, uid_of(job)))
        for pod in self._sandbox.client.items(POD, "gpusteward", fields="spec.nodeName=driver-0"):
            if re.search(r"driver:590\.[1-9]", pod["spec"]["containers"][0]["image"]):
                self._seen.add(("driver upgrades", uid_of(pod)))
        for kind, what in ((NODE_SETUP, "setups"), (PLANNED_MAINTENANCE, "planned maintenances")):
            for obj in self._sandbox.all(kind):
                is_current = dig(obj, "status", "observedGeneration") == obj["metadata"]["generation"]
                if is_current and dig(obj, "status", "completeNodes") == 2:
                    self._seen.add((what, f"{uid_of(obj)} {obj['metadata']['generation']}"))

    def _apply(self, kind: str, spec: Obj, name: str = "soak") -> None:
        self._sandbox.client.apply({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec})

    def _join(self) -> None:
        intel = f"intel-{self.joined:05}"
        self._sandbox.create(realistic_node(self.joined), node(intel), intel_slice(intel))
        self.joined += 1

    def _leave(self, number: int) -> None:
        self._remove(f"gpu-{number:05}")
        self._remove(f"intel-{number:05}")

    def _remove(self, name: str) -> None:
        self._sandbox.client.delete(Ref(RESOURCE_SLICE, slice_name(name)))
        self._sandbox.client.delete(Ref(NODE, name))
        # The sandbox has no collector for them, and they would pile up in the controller's caches.
        for pod in list(self._sandbox.client.items(POD, fields=f"spec.nodeName={name}", metadata_only=True)):
            self._sandbox.client.delete(Ref.of(pod), grace_seconds=0)
