"""A sandbox with simulated GPUs and one plan."""

from datetime import UTC, datetime, timedelta

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.controllers.recovery.reconcilers import reconcilers
from gpusteward.fleet.holds import ISOLATED, MAINTENANCE
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.preview import preview
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import JOB, NODE, POD, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import annotations_of, condition_of, dig, labels_of
from gpusteward_render.node_jobs import PLAN_LABEL
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.waiting import wait_for
from tests.support.memory import Workers
from tests.support.objects import NS, is_cordoned, resource

INTEL = {"deviceId": gpus.INTEL_DEVICE_ID, "xpuSmi": {"image": "example.invalid/xpu-smi:1"}}
NVIDIA = {"vendor": "nvidia"}
STANDING = {"id": "standing", "selector": {}, "persistent": True}
ONCE = {"id": "once", "selector": {}}


def plan_of(base=INTEL, name="plan", **spec):
    return resource("GPURecoveryPlan", name, base | spec)


def is_ready(pod):
    return dig(condition_of(pod, "Ready"), "status") == "True"


class Fleet:
    def __init__(self, steward):
        self.steward = steward
        self.cluster = steward.cluster
        self.gpus = gpus.Gpus(self.cluster)
        self.workers = Workers(
            Client(Connection(str(steward.kubeconfig()))), reconcilers_for(["recovery"], steward.settings)
        )
        self.ahead = timedelta()

    @property
    def client(self):
        return self.workers.client

    def go_through(self, proxy):
        self.workers.client = Client(Connection(str(self.steward.kubeconfig(proxy))), retries=0)

    def intel(self, *names, fault=gpus.WEDGED, **spec):
        for name in names:
            self.cluster.create(node(name), gpus.intel_slice(name))
            if fault:
                self.gpus.inject(name, fault)
        self.cluster.create(plan_of(**spec))

    def nvidia(self, labels_by_node, **spec):
        for name, labels in labels_by_node.items():
            self.cluster.create(node(name, labels), gpus.nvidia_slice(name))
        self.cluster.create(gpus.dra_plugin(NS), plan_of(NVIDIA, **spec))
        wait_for(lambda: sum(map(is_ready, self.plugins())) == len(labels_by_node), "the DRA plugins")

    def plugins(self):
        return self.cluster.all(POD, NS, f"app={gpus.DRA_PLUGIN}")

    def decide(self):
        """As a process that has just started would, with nothing in memory."""
        view = Snapshot.of_cluster(self.client)
        return preview(reconcilers(self.steward.settings)[:1], view, datetime.now(UTC) + self.ahead)

    def step(self):
        """One decision of each reconciler. Returns whether there was anything to do."""
        return self.workers.step(lambda: Snapshot.of_cluster(self.client), datetime.now(UTC) + self.ahead)

    def perform(self, actions):
        """A lost race is ordinary."""
        try:
            Executor(self.client).perform(actions)
        except ApiError as error:
            if error.code not in (404, 409):
                raise

    def settle(self):
        wait_for(lambda: not self.step(), "recovery to settle")

    def until(self, probe, what=""):
        try:
            return wait_for(lambda: (self.step(), probe())[1], what, seconds=90)
        except TimeoutError as error:
            raise AssertionError(f"{error}\n{self.events()}") from None

    def reach(self, state, node="a", saying=""):
        def found():
            return next((e for e in self.events(node) if e["state"] == state and saying in e["stateMessage"]), None)

        return self.until(found, f"{state} on {node}")

    def skip(self, seconds):
        self.ahead += timedelta(seconds=seconds)

    def plan(self, name="plan"):
        return self.cluster.get(RECOVERY_PLAN, name)

    def delete_plan(self):
        self.cluster.delete(self.plan())
        self.until(lambda: not self.plan())

    def condition(self, condition_type):
        return condition_of(self.plan(), condition_type)

    def pods(self):
        return [pod["metadata"]["name"] for pod in self.cluster.all(POD, "default")]

    def edit(self, **spec):
        self.cluster.patch(self.plan(), {"spec": spec})

    def approve(self, event, id="by-id", **terms):
        self.edit(approvals=[*self.plan()["spec"].get("approvals", []), {"id": id, "eventId": event["id"], **terms}])

    def events(self, node=None):
        events = [e for plan in self.cluster.all(RECOVERY_PLAN) for e in dig(plan, "status", "events", default=[])]
        return [event for event in events if node in (None, event["nodeName"])]

    def approvals(self):
        return {approval["id"]: approval["state"] for approval in self.plan()["status"]["approvals"]}

    def jobs(self):
        return self.cluster.all(JOB, NS, PLAN_LABEL)

    def node(self, name="a"):
        return self.cluster.get(NODE, name)

    def uncordon(self, name="a"):
        self.cluster.patch(self.node(name), {"spec": {"unschedulable": None}})

    def is_untouched(self, name="a"):
        found = self.node(name)
        return not is_cordoned(found) and not {MAINTENANCE, ISOLATED} & {*annotations_of(found), *labels_of(found)}

    def isolation(self, name="a"):
        return is_cordoned(self.node(name)) and annotations_of(self.node(name)).get(ISOLATED)
