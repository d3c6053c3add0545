"""Runs a pod of our own image as a local process, with the pod's arguments, environment and ServiceAccount.

An image with the tag of a release runs that release's code. Any other tag runs the code of this checkout.
"""

import random
import re
import sys
import threading
from collections.abc import Callable

import urllib3

from gpusteward.runtime.kube.kinds import SERVICE_ACCOUNT, Ref
from gpusteward.runtime.kube.objects import Obj, dig, pick
from gpusteward_sandbox import released
from gpusteward_sandbox.controlplane import ControlPlane
from gpusteward_sandbox.hosts import Host
from gpusteward_sandbox.podstatus import Fate

_MESSAGE_LIMIT = 4096


def is_ours(pod: Obj) -> bool:
    container = pod["spec"]["containers"][0]
    return bool(re.match(r"localhost/gpusteward([:@]|$)", container["image"])) and "command" not in container


def host_of(plane: ControlPlane, node: str) -> Host:
    return Host(plane.folder / "hosts" / node)


class Container:
    def __init__(self, plane: ControlPlane, pod: Obj, server: str | None, on_exit: Callable[[], None]) -> None:
        metadata, self._spec = pod["metadata"], pod["spec"]["containers"][0]
        self.uid: str = metadata["uid"]
        # Pods share the machine's ports, so each gets a loopback address of its own.
        self.ip = "127.{}.{}.{}".format(*(random.SystemRandom().randrange(2, 255) for _ in range(3)))
        self.restarts = -1
        self.log = plane.folder / f"{self.uid}.log"
        self._message = plane.folder / f"{self.uid}.message"
        self._plane = plane
        self._on_exit = on_exit

        account = Ref(SERVICE_ACCOUNT, pod["spec"]["serviceAccountName"], metadata["namespace"])
        request = {"spec": {"boundObjectRef": pick(pod, "apiVersion", "kind") | pick(metadata, "name", "uid")}}
        token = plane.client.request("POST", account.path("token"), body=request)["status"]["token"]
        self._env = {"KUBECONFIG": str(plane.write_kubeconfig(self.uid, {"token": token}, server))}
        if (tag := self._spec["image"].rpartition(":")[2]) in released.COMMITS:
            self._env["PYTHONPATH"] = released.python_path(released.released_tree(tag))
        for variable in self._spec.get("env", ()):
            field = dig(variable, "valueFrom", "fieldRef", "fieldPath")
            value = dig(pod | {"status": {"podIP": self.ip}}, *field.split(".")) if field else variable.get("value", "")
            is_message_path = value == self._spec["terminationMessagePath"]
            self._env[variable["name"]] = str(self._message) if is_message_path else value
        # No pod sees this machine: each hostPath is a folder of the simulated node's.
        self._mounts: dict[str, str] = {}
        paths = {v["name"]: v["hostPath"]["path"] for v in pod["spec"].get("volumes", ()) if "hostPath" in v}
        for mount in (mount for mount in self._spec.get("volumeMounts", ()) if mount["name"] in paths):
            host = host_of(plane, pod["spec"]["nodeName"])
            (folder := host.root / paths[mount["name"]].lstrip("/")).mkdir(parents=True, exist_ok=True)
            self._mounts[mount["mountPath"]], self._env["PYTHONPATH"] = str(folder), host.python_path
        self.start()

    def start(self) -> None:
        self.restarts += 1
        args = [re.sub(r"\$\((\w+)\)", lambda m: self._env.get(m[1], m[0]), a) for a in self._spec.get("args", ())]
        args = ["=".join(self._mounts.get(part, part) for part in arg.split("=")) for arg in args]
        self.process = process = self._plane.launch([sys.executable, "-m", "gpusteward", *args], self.log, self._env)
        threading.Thread(target=lambda: (process.wait(), self._on_exit()), daemon=True).start()

    def fate(self) -> Fate:
        code = self.process.poll()
        if code is None:
            return Fate(ready=self._passes_readiness_probe(), restarts=self.restarts)
        message = self._message.read_text()[:_MESSAGE_LIMIT] if self._message.exists() else ""
        return Fate(exit_code=128 - code if code < 0 else code, message=message, restarts=self.restarts)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _passes_readiness_probe(self) -> bool:
        probe = dig(self._spec, "readinessProbe", "httpGet")
        if not probe:
            return True
        ports = {port.get("name"): port["containerPort"] for port in self._spec.get("ports", ())}
        url = f"http://{self.ip}:{ports.get(probe['port'], probe['port'])}{probe['path']}"
        try:
            return urllib3.request("GET", url, timeout=5, retries=False).status == 200
        except urllib3.exceptions.HTTPError:
            return False
