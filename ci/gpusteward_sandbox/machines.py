"""Simulated machines: they go down, boot and are replaced, by hand or by a Job. Only their Nodes show it."""

import uuid
from datetime import UTC, datetime

from gpusteward.controllers.recovery.remedies import jobs
from gpusteward.controllers.recovery.remedies.table import is_whole_node
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.kube.kinds import NODE, POD, RESOURCE_SLICE, Ref
from gpusteward.runtime.kube.objects import Obj, annotations_of, format_time, is_deleting, labels_of, uid_of
from gpusteward_render.node_jobs import BOOT, NODE_NAME, REBOOT_REFUSED
from gpusteward_render.setup_jobs import STEP
from gpusteward_sandbox.fleet import node as new_node
from gpusteward_sandbox.gpus import DO_NOT_HELP, FAIL, HANG, Gpus, slice_name
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.sandbox import Sandbox

# Followed by a remedy's name, this Node annotation says what the remedy does. By default a remedy fixes the node.
BEHAVIOUR = "sandbox.gpusteward.dev/"
STAY_DOWN = "stay-down"


class Machines:
    """While an instance exists, the sandbox's kubelet simulates the Jobs that reboot, power-cycle and replace."""

    def __init__(self, sandbox: Sandbox, gpus: Gpus) -> None:
        self._sandbox, self._gpus = sandbox, gpus
        # Each (node, remedy) that a Job has carried out.
        self.done: list[tuple[str, str]] = []
        self._fates: dict[str, Fate] = {}
        # The nodes on which a deleted pod stays Terminating.
        self._hung: set[str] = set()
        sandbox.kubelet.scripts.append(self._simulate)
        earlier = sandbox.kubelet.holds_termination
        sandbox.kubelet.holds_termination = lambda pod: pod["spec"]["nodeName"] in self._hung or earlier(pod)

    def let(self, node: str, remedy: str, behaviour: str | None) -> None:
        """Sets what a remedy does to the node: DO_NOT_HELP, STAY_DOWN, FAIL, HANG, or None to fix it."""
        self._sandbox.patch(self._node(node), {"metadata": {"annotations": {BEHAVIOUR + remedy: behaviour}}})

    def go_down(self, node: str) -> None:
        self._hung.add(node)
        self._report(node, "Unknown")

    def boot(self, node: str, fixes: bool = True) -> None:
        if fixes:
            self._gpus.heal(node)
            self._gpus.clear_conditions(self._node(node))
        self._hung.discard(node)
        self._report(node, "True", nodeInfo={"bootID": str(uuid.uuid4())})
        self._sandbox.kubelet.revisit()

    def replace(self, node: str) -> None:
        """Replaces the node with a healthy machine of the same name."""
        old, published = self._node(node), self._sandbox.get(RESOURCE_SLICE, slice_name(node))
        self._hung.discard(node)
        self._sandbox.delete(old)
        for pod in self._sandbox.client.items(POD, fields=f"spec.nodeName={node}"):
            if not is_deleting(pod):
                self._sandbox.client.delete(Ref.of(pod), uid=uid_of(pod), grace_seconds=0)
        if published:
            self._gpus.heal(node)
        self._sandbox.create(
            new_node(node, {k: v for k, v in labels_of(old).items() if not k.startswith("gpusteward.dev/")})
        )
        self._sandbox.kubelet.revisit()

    def _simulate(self, pod: Obj) -> Fate | None:
        remedy = labels_of(pod).get(jobs.TYPE) or labels_of(pod).get(STEP, "")
        name = annotations_of(pod).get(NODE_NAME, "")
        if not is_whole_node(remedy):
            return None
        node = self._sandbox.get(NODE, name)
        # After a boot the kubelet runs the pod again, which then does nothing.
        if not node or annotations_of(pod).get(BOOT) not in (None, Node.of(node).boot_id):
            return Fate(exit_code=0)
        if uid_of(pod) not in self._fates:
            self._fates[uid_of(pod)] = self._carry_out(name, remedy, annotations_of(node).get(BEHAVIOUR + remedy))
        return self._fates[uid_of(pod)]

    def _carry_out(self, node: str, remedy: str, behaviour: str | None) -> Fate:
        self.done.append((node, remedy))
        if behaviour == FAIL:
            return Fate(exit_code=REBOOT_REFUSED)
        if behaviour == HANG:
            self._hung.add(node)
            return Fate()
        self.go_down(node)
        if behaviour != STAY_DOWN and remedy == "replace":
            self.replace(node)
        elif behaviour != STAY_DOWN:
            self.boot(node, fixes=behaviour != DO_NOT_HELP)
        # A reboot's pod dies with its node.
        return Fate(exit_code=0 if remedy != "reboot" else None if behaviour == STAY_DOWN else 255)

    def _node(self, name: str) -> Obj:
        return self._sandbox.client.request("GET", Ref(NODE, name).path())

    def _report(self, node: str, ready: str, **status: Obj) -> None:
        condition = {"type": "Ready", "status": ready, "lastTransitionTime": format_time(datetime.now(UTC))}
        path, patch = Ref(NODE, node).path("status"), {"status": {"conditions": [condition], **status}}
        self._sandbox.client.request("PATCH", path, body=patch, content_type="application/strategic-merge-patch+json")
