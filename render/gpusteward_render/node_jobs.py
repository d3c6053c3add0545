"""What every Job on a node has in common."""

import re
from dataclasses import dataclass, field

# Labels of a Job. The value is the name of the resource that the Job belongs to.
PLAN_LABEL = "gpusteward.dev/recovery-plan"
SETUP_LABEL = "gpusteward.dev/node-setup"
PLANNED_LABEL = "gpusteward.dev/planned-maintenance"
# Annotations of a Job and its pod. NODE_UID is also a label on a held node, and the pod selects that label.
NODE_NAME = "gpusteward.dev/node"
NODE_UID = "gpusteward.dev/node-uid"
# The node's boot ID when the Job was created. After a reboot, the pod does nothing.
BOOT = "gpusteward.dev/boot"
# Set on a Job that acts on one node but runs on another, such as a power cycle.
REMOTE = "gpusteward.dev/remote"

# The exit code of a reboot Job whose reboot command failed. Any other code may be caused by the shutdown itself.
REBOOT_REFUSED = 70
# The container that reboots a Talos node. It runs talosctl without our wrapper script, and exits 1 if Talos refuses.
TALOSCTL = "talosctl"

# Only a GPU address that matches one of these patterns may be passed to a Job's command.
PCI_ADDRESS = re.compile(r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
GPU_UUID = re.compile(r"GPU-[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


def is_reboot_refusal(container: str, exit_code: int | None) -> bool:
    return exit_code == (1 if container == TALOSCTL else REBOOT_REFUSED)


@dataclass(frozen=True)
class NodeJob:
    name: str
    namespace: str
    node: str
    node_uid: str
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    boot: str = ""
    is_remote: bool = False
    # The node's Talos version, or empty if it does not run Talos.
    talos: str = ""

    @property
    def place(self) -> dict[str, str]:
        """The annotations that say which node the Job is for, and in which boot and where it may run."""
        limits = ({BOOT: self.boot} if self.boot else {}) | ({REMOTE: "true"} if self.is_remote else {})
        return {NODE_NAME: self.node, NODE_UID: self.node_uid, **limits}
