"""What NVIDIA's driver manager (v0.12.0) and MIG manager (v0.15.0) write to their Node, bugs included.

The kubelet simulates them for every pod that has their containers. NVIDIA's names are spelt out here, so that a mistake
in our own constants fails a test.
"""

from collections.abc import Callable
from dataclasses import dataclass

from gpusteward.runtime.kube.cache import Cache, Timing
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import NODE, POD, Ref
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, key_of, labels_of, name_of, uid_of, version_of
from gpusteward.runtime.kube.source import Source
from gpusteward_sandbox.controlplane import ControlPlane

# An annotation of a Node. With a layout's name after it and FAIL or HANG as its value, it says how that layout goes.
MIG_LAYOUT = "sandbox.gpusteward.dev/mig-"
FAIL, HANG = "fail", "hang"

_GATE = "nvidia.com/gpu.deploy."
_LAYOUT, _STATE = "nvidia.com/mig.config", "nvidia.com/mig.config.state"
_MIG_GATES = ("device-plugin", "gpu-feature-discovery", "dcgm-exporter", "dcgm", "nvsm")
_MIG_AWAITS = "app in (nvidia-device-plugin-daemonset,gpu-feature-discovery,nvidia-dcgm-exporter,nvidia-dcgm)"
_DRIVER_GATES = (
    *_MIG_GATES,
    *("operator-validator", "container-toolkit", "sandbox-validator", "sandbox-device-plugin", "vgpu-device-manager"),
    *("dra-driver", "dra-validator", "dcgm-dra", "dcgm-exporter-dra"),
)


def _env_of(pod: Obj, part: str, container: str) -> dict[str, str] | None:
    found = next((each for each in pod["spec"].get(part, ()) if each["name"] == container), None)
    return {variable["name"]: variable.get("value", "") for variable in found.get("env", ())} if found else None


def _gates(node: Obj, always: tuple[str, ...], if_set: tuple[str, ...]) -> dict[str, str]:
    values = {name: labels_of(node).get(_GATE + name, "") for name in (*always, *if_set)}
    return {_GATE + name: value for name, value in values.items() if value or name in always}


class DriverManager:
    """It runs before each driver pod, and again in each boot. Only its last writes are simulated."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane, self._client = plane, plane.client
        # By the UID of a node: the boot, the pod that ran last in it, and the driver that this pod loaded.
        self._last: dict[str, tuple[str, str, str]] = {}

    def run(self, pod: Obj) -> None:
        env = _env_of(pod, "initContainers", "k8s-driver-manager")
        if env is None or not (node := self._client.get(Ref(NODE, pod["spec"]["nodeName"]))):
            return
        boot, driver = dig(node, "status", "nodeInfo", "bootID", default=""), env.get("DRIVER_CONFIG_DIGEST", "")
        last_boot, last_pod, loaded = self._last.get(uid_of(node), (None, "", ""))
        if (last_boot, last_pod) == (boot, uid_of(pod)):
            return
        gates = _gates(node, _DRIVER_GATES, ("mig-manager", "client"))
        labels = {gate: _after_a_driver_change(value) for gate, value in gates.items()}
        patch: Obj = {"metadata": {"resourceVersion": version_of(node), "labels": labels}}
        may_evict = env.get("ENABLE_GPU_POD_EVICTION", "true") == "true" or env.get("ENABLE_AUTO_DRAIN") != "false"
        keeps_the_driver = last_boot == boot and bool(driver) and loaded == driver
        has_a_controller = annotations_of(node).get("nvidia.com/gpu-driver-upgrade-enabled") == "true"
        if may_evict and not (keeps_the_driver or has_a_controller) and dig(node, "spec", "unschedulable"):
            patch["metadata"]["resourceVersion"] = version_of(self._uncordoned(pod, node))
        self._client.patch(Ref.of(node), patch, manager="driver-manager")
        self._last[uid_of(node)] = boot, uid_of(pod), driver

    def _uncordoned(self, pod: Obj, node: Obj) -> Obj:
        """It uncordons the node whoever cordoned it, and carries on if that is refused."""
        account = f"{pod['metadata']['namespace']}/{pod['spec'].get('serviceAccountName', 'default')}"
        patch = {"metadata": {"resourceVersion": version_of(node)}, "spec": {"unschedulable": None}}
        try:
            return self._plane.client_as(account).patch(Ref.of(node), patch, manager="driver-manager")
        except ApiError as error:
            if error.code != 403:
                raise
            return node


def _after_a_driver_change(value: str) -> str:
    pause = "paused-for-driver-upgrade"
    return "true" if value == pause else value.replace(pause, "").strip("_")


@dataclass
class _Process:
    layout: str = ""
    is_changing: bool = False
    # NVIDIA's flag for "the gates are open already" is a global that nothing resets.
    has_changed_a_layout: bool = False


class MigManager:
    """After its first successful change, a process opens the gates only at the end of another successful one."""

    def __init__(self, client: Client, look_again: Callable[[str, float], None]) -> None:
        self._client, self._look_again = client, look_again
        self._processes: dict[str, _Process] = {}
        # By the UID of a node, the layout that its GPUs have.
        self._layouts: dict[str, str] = {}
        self._pod_on: dict[str, str] = {}
        watched = Source(NODE, labels=f"{_GATE}mig-manager=true", metadata_only=True)
        self.nodes = Cache(client, watched, Timing(longest_retry=1), self._wake)

    def run(self, pod: Obj) -> None:
        if _env_of(pod, "containers", "nvidia-mig-manager") is None:
            return
        self._pod_on[pod["spec"]["nodeName"]] = key_of(pod)
        if not (node := self._client.get(Ref(NODE, pod["spec"]["nodeName"]))):
            return
        process = self._processes.setdefault(uid_of(pod), _Process())
        wanted = labels_of(node).get(_LAYOUT, "")
        if process.is_changing:
            self._carry_on(process, pod, node)
        elif wanted and wanted != process.layout:
            self._begin(process, node, wanted)

    def _begin(self, process: _Process, node: Obj, layout: str) -> None:
        if layout == self._layouts.get(uid_of(node), "all-disabled"):
            self._write(node, "success", None if process.has_changed_a_layout else "true")
        else:
            self._write(node, "pending", "paused-for-mig-change")
            process.is_changing = True
        process.layout = layout

    def _carry_on(self, process: _Process, pod: Obj, node: Obj) -> None:
        namespace, here = pod["metadata"]["namespace"], f"spec.nodeName={name_of(node)}"
        behaviour = annotations_of(node).get(MIG_LAYOUT + process.layout)
        if behaviour == HANG:
            return
        if list(self._client.items(POD, namespace, labels=_MIG_AWAITS, fields=here)):
            self._look_again(key_of(pod), 0.1)
            return
        if behaviour == FAIL:
            self._write(node, "failed", None if process.has_changed_a_layout else "true")
        else:
            for validator in self._client.items(POD, namespace, labels="app=nvidia-operator-validator", fields=here):
                self._client.delete(Ref.of(validator))
            self._write(node, "success", "true")
            self._layouts[uid_of(node)], process.has_changed_a_layout = process.layout, True
        process.is_changing = False

    def _write(self, node: Obj, state: str, gates_to: str | None) -> None:
        gates = {gate: gates_to for gate, value in _gates(node, _MIG_GATES, ("client",)).items() if value != "false"}
        labels = {_STATE: state, **(gates if gates_to else {})}
        patch = {"metadata": {"resourceVersion": version_of(node), "labels": labels}}
        self._client.patch(Ref.of(node), patch, manager="nvidia-mig-manager")
        self._wake(name_of(node))

    def _wake(self, node: str) -> None:
        if pod := self._pod_on.get(node):
            self._look_again(pod, 0)
