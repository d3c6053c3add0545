"""Nodes for the sandbox."""

import uuid

from gpusteward.runtime.kube.objects import Obj

NVIDIA_PCI = "feature.node.kubernetes.io/pci-10de.present"


def node(name: str, labels: dict[str, str] | None = None, runtime: str = "containerd://1.7.27") -> Obj:
    """A ready Ubuntu node with no GPU."""
    room = {"cpu": "64", "memory": "512Gi", "pods": "110"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {
                "kubernetes.io/hostname": name,
                "kubernetes.io/os": "linux",
                "feature.node.kubernetes.io/system-os_release.ID": "ubuntu",
                "feature.node.kubernetes.io/system-os_release.VERSION_ID": "24.04",
                **(labels or {}),
            },
        },
        "spec": {},
        "status": {
            "capacity": room,
            "allocatable": room,
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
            "nodeInfo": {"containerRuntimeVersion": runtime, "bootID": str(uuid.uuid5(uuid.NAMESPACE_DNS, name))},
        },
    }


def gpu_node(name: str, labels: dict[str, str] | None = None, runtime: str = "containerd://1.7.27") -> Obj:
    """A node on which node feature discovery has found an NVIDIA device."""
    return node(name, {NVIDIA_PCI: "true", **(labels or {})}, runtime)
