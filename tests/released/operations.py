"""The work that is interrupted. Each case has a node and a resource of its own, so that many fit in one cluster."""

import re

import pytest

from gpusteward.runtime.kube.kinds import NODE_SETUP, NVIDIA_DRIVER, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import condition_of, dig, is_deleting, labels_of
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import gpu_node, node
from tests.released.marks import SKIP_UPGRADE, UPGRADE_STATE, is_isolated, is_ready
from tests.support.objects import NS, needs_dra, pod, resource

# What a pod is for.
WORKLOAD, DRIVER, DEVICE_PLUGIN, DRA_PLUGIN = "workload", "driver", "device-plugin", "dra-plugin"
RESET, VERIFY, TUNING, FIRMWARE = "reset", "verify", "tuning", "firmware"
# Why a node must be cordoned.
JOB_RUNS, RESET_FAILED, NO_DRIVER = "a disruptive Job may run", "its reset has failed", "its driver is being replaced"

OLD, NEW = "580.1", "590.2"
_OTHERS = ("toolkit", "validator", "devicePlugin", "gfd", "dcgm", "dcgmExporter", "migManager")
ONLY_DRIVERS = resource(
    "ClusterPolicy", "main", {name: {"enabled": False} for name in _OTHERS} | {"driver": {"useNvidiaDriverCRD": True}}
)
_APPS = {"nvidia-device-plugin-daemonset": DEVICE_PLUGIN, "nvidia-dra-driver-kubelet-plugin": DRA_PLUGIN}
_GATE = "nvidia.com/gpu.deploy.device-plugin"
# No limit or deadline may come into play. With its minute of slack, a Job's deadline is an hour as well.
_PLAN = {
    "maxUnavailable": 1000,
    "drain": {"timeoutSeconds": 3600},
    "timeouts": {"resetSeconds": 3540, "verifySeconds": 3540, "clearSeconds": 3600},
}


def role_of(obj):
    """What a pod or a Job is for."""
    spec = dig(obj, "spec", "template", "spec") or obj["spec"]
    if spec["restartPolicy"] == "Never":
        image = spec["containers"][0]["image"]
        return next((role for role in (VERIFY, TUNING, FIRMWARE) if f"example.invalid/{role}" in image), RESET)
    if labels_of(obj).get("app.kubernetes.io/component") == "nvidia-driver":
        return DRIVER
    return WORKLOAD if obj["metadata"]["namespace"] == "default" else _APPS.get(labels_of(obj).get("app"))


def is_new_driver(driver):
    return f"driver:{NEW}-" in driver["spec"]["containers"][0]["image"]


def events_of(plan):
    return dig(plan, "status", "events", default=[])


def workload(case):
    containers = [{"name": "main", "image": "example.invalid/work:1", "resources": {"limits": {"nvidia.com/gpu": 1}}}]
    made = pod(f"train-{case}", case, containers=containers)
    # The garbage collector leaves a pod alone if it cannot look its owner up.
    owner = {"apiVersion": "example.invalid/v1", "kind": "Trainer", "name": "t", "uid": "1", "controller": True}
    made["metadata"]["ownerReferences"] = [owner]
    return made


def _only(case):
    return {"nodeSelector": {"kubernetes.io/hostname": case}}


class Operation:
    # The rollback test stops at every third write from this one, and fails if it misses a state of risk.
    first_stop = 2
    # The Jobs that the whole of it runs on a node, in order.
    jobs = ()
    fault = None
    first_job_fails = False

    def __str__(self):
        return self.name

    def allowed_jobs(self, scene, case):
        return self.jobs

    def status_of(self, resource):
        """The part that is about this work."""
        return resource.get("status") or {}

    def act_as_admin(self, scene, program, cases):
        """Most operations need no manual action."""

    def make_operands(self, scene, program):
        """Creates the operands that a release would have created, which a fixture does not contain."""


class NvidiaReset(Operation):
    name, kind = "nvidia-reset", RECOVERY_PLAN
    jobs, risks, fault = (RESET, VERIFY), (JOB_RUNS,), gpus.xid(119)

    def prepare(self, scene, program):
        device_plugin = gpus.dra_plugin(NS)
        device_plugin["metadata"]["name"] = "device-plugin"
        device_plugin["spec"]["selector"]["matchLabels"]["app"] = "nvidia-device-plugin-daemonset"
        device_plugin["spec"]["template"]["spec"]["nodeSelector"] = {_GATE: "true"}
        gates = {_GATE: "true", "nvidia.com/gpu.deploy.dcgm": "false"}
        spec = _PLAN | {
            "vendor": "nvidia",
            "approvals": [{"id": "once", "selector": {}}],
            "verify": {"image": f"example.invalid/{VERIFY}:1"},
        }
        scene.create_for_each(lambda case: node(case, gates), gpus.nvidia_slice, workload)
        scene.cluster.create(gpus.dra_plugin(NS), device_plugin)
        scene.create_for_each(lambda case: resource(self.kind.name, case, spec | _only(case)))
        # A DRA plugin that starts wipes the taints.
        scene.wait_until_settled()
        for case in scene.cases:
            scene.gpus.inject(case, self.fault)

    def has_succeeded(self, seen, case):
        plan = seen.resources[case]
        approvals = [approval["state"] for approval in dig(plan, "status", "approvals", default=())]
        return ([event["state"] for event in events_of(plan)], approvals) == (["succeeded"], ["spent"])


class IntelRetry(Operation):
    name, kind = "intel-retry", RECOVERY_PLAN
    jobs, risks, fault = (RESET, RESET), (JOB_RUNS, RESET_FAILED), gpus.WEDGED
    first_job_fails = True

    def prepare(self, scene, program):
        spec = _PLAN | {"deviceId": gpus.INTEL_DEVICE_ID, "xpuSmi": {"image": "example.invalid/xpu-smi:1"}}
        scene.create_for_each(node, gpus.intel_slice, lambda case: resource(self.kind.name, case, spec | _only(case)))
        for case in scene.cases:
            scene.gpus.inject(case, self.fault)

    def allowed_jobs(self, scene, case):
        return self.jobs[: len(scene.approvals[case])]

    def act_as_admin(self, scene, program, cases):
        """Approves the event, and once more when its node is isolated. A lost approval is not repeated."""
        seen = scene.look()
        due = {
            event["id"]: case
            for case in cases
            for event in events_of(seen.resources[case])
            if (len(scene.approvals[case]), event["state"], is_isolated(seen.nodes[case]))
            in ((0, "waiting-approval", False), (1, "failed", True))
        }
        if due:
            output = program.run("recovery", "approve", *due, "--yes")
            for event, case in due.items():
                scene.approvals[case].append(re.search(rf"Approved {event} as ([-\w]+)", output)[1])

    def has_succeeded(self, seen, case):
        return [event["state"] for event in events_of(seen.resources[case])] == ["succeeded"]


class DriverUpgrade(Operation):
    name, kind = "driver-upgrade", NVIDIA_DRIVER
    risks, first_stop = (NO_DRIVER,), 3

    def prepare(self, scene, program):
        spec = {"version": OLD, "upgradePolicy": {"podDeletion": {"timeoutSeconds": 3600}}}
        scene.cluster.create(ONLY_DRIVERS)
        scene.create_for_each(gpu_node, lambda case: resource(self.kind.name, case, spec | _only(case)))

        def is_installed(seen, case):
            return self._is_current(seen, case) and dig(seen.resources[case], "status", "state") == "ready"

        scene.run(program, until=is_installed)
        scene.create_for_each(workload)
        for driver in scene.cluster.all(self.kind):
            scene.cluster.patch(driver, {"spec": {"version": NEW}})

    def status_of(self, resource):
        return {"conditions": [condition_of(resource, "DriverUpgrade")]}

    def make_operands(self, scene, program):
        for found in scene.look().nodes.values():
            scene.cluster.patch(found, {"metadata": {"labels": {SKIP_UPGRADE: "true"}}})
        scene.run(program, until=lambda seen, case: labels_of(seen.nodes[case])[UPGRADE_STATE] == "upgrade-required")

    def has_succeeded(self, seen, case):
        drivers = [is_new_driver(p) and is_ready(p) and not is_deleting(p) for p in seen.pods_of(case, DRIVER)]
        return drivers == [True] and self._is_current(seen, case)

    def _is_current(self, seen, case):
        reason = dig(condition_of(seen.resources[case], "DriverUpgrade"), "reason")
        return (labels_of(seen.nodes[case]).get(UPGRADE_STATE), reason) == ("upgrade-done", "UpToDate")


class Setup(Operation):
    name, kind = "node-setup", NODE_SETUP
    jobs, risks, first_stop = (TUNING, FIRMWARE), (JOB_RUNS,), 3

    def prepare(self, scene, program):
        packages = [
            {"name": name, "image": f"example.invalid/{name}", "version": "1.0", "drain": name == FIRMWARE}
            for name in self.jobs
        ]
        scene.create_for_each(
            node, workload, lambda case: resource(self.kind.name, case, {"packages": packages} | _only(case))
        )

    def has_succeeded(self, seen, case):
        return dig(condition_of(seen.resources[case], "Complete"), "status") == "True"


OPERATIONS = (NvidiaReset(), IntelRetry(), DriverUpgrade(), Setup())

each_operation = pytest.mark.parametrize(
    "operation", [pytest.param(each, id=each.name, marks=[needs_dra] if each.fault else []) for each in OPERATIONS]
)
