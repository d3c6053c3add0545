"""A node's operating system, by the labels of node feature discovery."""

from gpusteward.fleet.nodes import Node

OS_ID = "feature.node.kubernetes.io/system-os_release.ID"
OS_VERSION = "feature.node.kubernetes.io/system-os_release.VERSION_ID"
KERNEL = "feature.node.kubernetes.io/kernel-version.full"


def talos_version(node: Node) -> str:
    """The version of Talos, such as `v1.13.2`, or "" on any other system."""
    return node.labels.get(OS_VERSION, "") if node.labels.get(OS_ID) == "talos" else ""
