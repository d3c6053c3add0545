"""What every Job on a node has in common."""

import re
from dataclasses import dataclass, field

# Labels, with the name of the resource that the Job is for.
PLAN_LABEL = "gpusteward.dev/recovery-plan"
SETUP_LABEL = "gpusteward.dev/node-setup"
PLANNED_LABEL = "gpusteward.dev/planned-maintenance"
# Annotations of a Job and its pod. The second is a label of a held node too, which the pod selects.
NODE_NAME = "gpusteward.dev/node"
NODE_UID = "gpusteward.dev/node-uid"
# The only boot in which the pod does anything.
BOOT = "gpusteward.dev/boot"
# On a Job that runs on another node than the one that it is about.
REMOTE = "gpusteward.dev/remote"

# The exit code with which a reboot Job says that the reboot program has refused. Any other may be the shutdown's doing.
REBOOT_REFUSED = 70
# The container that reboots a Talos node. No script of ours is around it, and it exits with 1 when Talos refuses.
TALOSCTL = "talosctl"

# The addresses of a GPU that may reach a Job's command.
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
    # The node's version of Talos, if it runs that.
    talos: str = ""

    @property
    def place(self) -> dict[str, str]:
        limits = ({BOOT: self.boot} if self.boot else {}) | ({REMOTE: "true"} if self.is_remote else {})
        return {NODE_NAME: self.node, NODE_UID: self.node_uid, **limits}
