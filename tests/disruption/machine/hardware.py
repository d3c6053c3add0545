"""Simulates the machines: their boots and their GPUs' faults, reported in Nodes and ResourceSlices."""

from itertools import count

from gpusteward.runtime.kube.kinds import NODE, RESOURCE_SLICE, Ref
from gpusteward.runtime.kube.objects import format_time
from gpusteward_sandbox import gpus
from tests.disruption.machine.objects import CONDITION, NVIDIA_NODES, new_node

_TAINTS = {"wedged": gpus.WEDGED, "survivability": gpus.SURVIVABILITY, "xid taint": gpus.xid(119)}
FAULTS = {"intel": ("wedged", "wedged", "survivability"), "nvidia": ("xid taint", "xid condition")}
# The GPU has fallen off the bus, which no reset repairs.
LOST = "xid 79"
UNKNOWN = "xid 999"
GPUS = (0, 1)


class Hardware:
    def __init__(self, cluster):
        self._cluster = cluster
        self._serial = count()
        # For each node, the faults by GPU. Each has a serial number, so that a fault that returns counts as new.
        self.faults = {}
        self._down = set()
        self._down_since = {}
        # The nodes whose monitor reports nothing.
        self._silent = set()

    def join(self, name):
        self.faults[name] = {}
        self._down.discard(name)
        self._cluster.create(new_node(name, f"boot-{next(self._serial)}"))
        self._cluster.create(_slice(name))
        self._report(name)

    def leave(self, name):
        self._cluster.delete(Ref(RESOURCE_SLICE, gpus.slice_name(name)))
        self._cluster.delete(Ref(NODE, name))

    def go_down(self, name):
        self._down_since |= {} if name in self._down else {name: format_time(self._cluster.time)}
        self._down.add(name)
        self._report(name)

    def boot(self, name):
        self._down.discard(name)
        self._report(name, nodeInfo={"bootID": f"boot-{next(self._serial)}"})

    def break_gpu(self, name, gpu, fault):
        self.faults[name].setdefault(gpu, (fault, next(self._serial)))
        self._report(name)

    def heal(self, name, is_healed=lambda gpu, fault: True):
        self.faults[name] = {gpu: found for gpu, found in self.faults[name].items() if not is_healed(gpu, found[0])}
        self._report(name)

    def silence(self, name, is_silent):
        (self._silent.add if is_silent else self._silent.discard)(name)
        self._report(name)

    def reset(self, name, address):
        """Clears the GPU's fault, except a lost GPU and a taint that NVIDIA's DRA plugin keeps until it restarts."""
        self.heal(name, lambda gpu, fault: gpu == gpu_at(name, address) and fault not in ("xid taint", LOST, UNKNOWN))

    def _report(self, name, **status):
        faults = {gpu: fault for gpu, (fault, _) in self.faults[name].items()}
        devices = [
            device | ({"taints": [_TAINTS[faults[gpu]]]} if faults.get(gpu) in _TAINTS else {})
            for gpu, device in enumerate(_slice(name)["spec"]["devices"])
        ]
        self._cluster.patch(Ref(RESOURCE_SLICE, gpus.slice_name(name)), {"spec": {"devices": devices}})
        conditions = [{"type": "Ready", "status": str(name not in self._down)}]
        conditions[0] |= {"lastTransitionTime": self._down_since[name]} if name in self._down else {}
        if name in NVIDIA_NODES:
            message = "".join(_xid_entry(name, gpu, fault) for gpu, fault in faults.items() if fault not in _TAINTS)
            conditions.append({"type": CONDITION, "status": str(bool(message)), "message": message})
            conditions[-1] |= {"status": "Unknown", "message": ""} if name in self._silent else {}
        self._cluster.patch(Ref(NODE, name), {"status": {"conditions": conditions, **status}}, "status")


def gpu_at(name, address):
    return next((gpu for gpu in GPUS if address in (gpus.bdf_of(gpu), gpus.uuid_of(name, gpu))), None)


def _slice(name):
    return gpus.nvidia_slice(name) if name in NVIDIA_NODES else gpus.intel_slice(name)


def _xid_entry(name, gpu, fault):
    xid, action = {LOST: (79, "RESTART_BM"), UNKNOWN: (999, "CONTACT_SUPPORT")}.get(fault, (119, "COMPONENT_RESET"))
    return f"ErrorCode:{xid} PCI:{gpus.bdf_of(gpu)} GPU_UUID:{gpus.uuid_of(name, gpu)} Recommended Action={action};"
