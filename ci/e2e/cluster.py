"""The cluster under test, reached as a user would: through Helm, kubectl and `gpusteward`, with a named context."""

import json
import os
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from e2e import images
from e2e.programs import run
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.kinds import CRD, NAMESPACE, NODE, POD, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, dig, is_deleting, labels_of, name_of
from gpusteward_render.api.base import API_VERSION, GROUP
from gpusteward_sandbox.tools import tool

NS = "gpusteward-e2e"
PRIVILEGED_NS = "gpusteward-e2e-privileged"
TENANT_NS = "gpusteward-e2e-tenant"
# Pod Security refuses a hook or a controller that asks for more than it should.
PROFILE_OF = {NS: "restricted", PRIVILEGED_NS: "privileged", TENANT_NS: "restricted"}
_REPOSITORY, _TAG = images.OURS.split(":")
VALUES = {"image": {"repository": _REPOSITORY, "tag": _TAG}, "operandNamespace": PRIVILEGED_NS}
RELEASE, CRDS_RELEASE = "gpusteward", "gpusteward-crds"
# The type of the node condition by which a scenario reports a broken GPU.
FAULT = "GpustewardE2eFault"


def resource(kind: str, name: str, spec: Obj, **metadata: str) -> Obj:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


class Cluster:
    def __init__(self, context: str, scratch: Path) -> None:
        self.client = Client(Connection(None, context))
        self._context = context
        self._environment = os.environ | {f"HELM_{part}_HOME": str(scratch) for part in ("CACHE", "CONFIG", "DATA")}

    @cached_property
    def node(self) -> str:
        """The node that the scenarios label, taint and cordon."""
        untainted = [name_of(node) for node in self.all(NODE) if not dig(node, "spec", "taints")]
        if not untainted:
            raise Problem(f"every node of {self._context} has a taint")
        return untainted[0]

    def signs_of_use(self) -> list[str]:
        """What suggests that the cluster is not a disposable one."""
        marks = ("nvidia.com/", "intel.com/", "pci-10de")
        nodes = [node for node in self.all(NODE) if any(mark in key for key in labels_of(node) for mark in marks)]
        namespaces = [namespace for namespace in self.all(NAMESPACE) if name_of(namespace) in PROFILE_OF]
        return [str(Ref.of(obj)) for obj in (*nodes, *namespaces, *self.crds())]

    def crds(self) -> list[Obj]:
        return [crd for crd in self.client.items(CRD, metadata_only=True) if name_of(crd).endswith(f".{GROUP}")]

    def all(self, kind: Kind, namespace: str | None = None, labels: str = "") -> list[Obj]:
        return list(self.client.items(kind, namespace, labels=labels))

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Obj:
        return self.client.request("GET", Ref(kind, name, namespace).path())

    def kubectl(self, *args: str) -> str:
        return run(tool("kubectl"), f"--context={self._context}", *args)

    def helm(self, version: str, *args: str | Path, values: Obj | None = None) -> str:
        flags = (f"--kube-context={self._context}", f"--namespace={NS}", "--timeout=180s")
        given = () if values is None else ("--values=-",)
        return run(tool(version), *args, *flags, *given, input=json.dumps(values), env=self._environment)

    def label_node(self, labels: Obj) -> None:
        self.client.patch(Ref(NODE, self.node), {"metadata": {"labels": labels}}, manager="e2e")

    def set_node_condition(self, condition: Obj) -> None:
        path, changes = Ref(NODE, self.node).path("status"), {"status": {"conditions": [condition]}}
        self.client.request("PATCH", path, body=changes, content_type="application/strategic-merge-patch+json")

    def pods(self, component: str) -> list[Obj]:
        pods = self.all(POD, NS, labels=f"app.kubernetes.io/component={component}")
        return [pod for pod in pods if not is_deleting(pod)]

    def gpusteward(self, *args: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "gpusteward", *args, f"--context={self._context}", f"--namespace={NS}"]
        return subprocess.run(command, capture_output=True, text=True, env=self._environment)
