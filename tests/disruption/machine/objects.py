"""The nodes, and the resources that Git declares for them: two recovery plans, a NodeSetup and a driver."""

from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.operands import DEVICE_PLUGIN
from gpusteward.runtime.kube.kinds import CONTROLLER_REVISION, DAEMON_SET
from gpusteward.runtime.kube.objects import owner_reference
from gpusteward_render.operands import marks
from gpusteward_sandbox.fleet import node
from tests.controllers.driver_upgrade.site import policy
from tests.controllers.node_setup.builders import UNDO, node_setup, package
from tests.controllers.recovery.fleet import INTEL, NVIDIA, plan_of
from tests.support.objects import NS, pod

VENDOR_OF = {"i1": "intel", "i2": "intel", "n1": "nvidia", "n2": "nvidia", "n3": "nvidia"}
NODES = tuple(VENDOR_OF)
# An autoscaler adds and deletes this node.
SCALED_NODE = "i3"
VENDOR_OF[SCALED_NODE] = "intel"
NVIDIA_NODES = tuple(name for name in NODES if VENDOR_OF[name] == "nvidia")
CONDITION = "SysLogsXIDError"
ATTEMPTS = 2
EVERY_REPAIR_STEP = {
    "reboot": {"enable": True, "timeoutSeconds": 300},
    "powerCycle": {"image": "example.invalid/bmc:1", "timeoutSeconds": 300},
    "replace": {"image": "example.invalid/cloud:1", "timeoutSeconds": 600},
}
DRAINED_PACKAGE = "kernel"
REVISION = "controller-revision-hash"
DRIVER_LABELS = {marks.OPERAND: marks.DRIVER, "app.kubernetes.io/component": "nvidia-driver"}


def new_node(name, boot):
    """A Node with the labels that the labeling controller would have set."""
    if name in NVIDIA_NODES:
        made = node(name, {keys.deploy("driver"): "true", DEVICE_PLUGIN[0]: "true", keys.MODE: keys.DEVICE_PLUGIN})
        made["metadata"]["annotations"] = {keys.AUTO_UPGRADE: "true"}
    else:
        made = node(name)
    made["status"]["nodeInfo"]["bootID"] = boot
    return made


def new_plan(vendor, limit, verifies, **more):
    spec = {"maxUnavailable": limit, "maxRetries": 1, "attemptCap": {"attempts": ATTEMPTS}, "approvals": []}
    spec |= {"verify": {"image": "example.invalid/verify:1"}} if verifies else {}
    spec |= more
    if vendor == "nvidia":
        return plan_of(NVIDIA, vendor, nodeConditions=[{"type": CONDITION}], **spec)
    return plan_of(INTEL, vendor, firmware={"source": {"volumeSource": {"name": "f"}}, "file": "fdo.bin"}, **spec)


def new_setup(limit):
    drained = package(DRAINED_PACKAGE, drain=True, timeoutSeconds=300, uninstall=UNDO)
    return node_setup(drained, package("tuning", timeoutSeconds=300), maxUnavailable=limit)


def new_policy(parallel, limit):
    waiting = {"podSelector": "job", "timeoutSeconds": 300}
    return policy(maxParallelUpgrades=parallel, maxUnavailable=limit, waitForCompletion=waiting)


def workload(kind, name, node):
    """A pod with its kind as a label. Only `train`, `slow` and `job` have a GPU."""
    made = pod(name, node, labels={kind: "true"})
    if kind in ("train", "slow", "job"):
        resource = "nvidia.com/gpu" if node in NVIDIA_NODES else "gpu.intel.com/xe"
        made["spec"]["containers"][0]["resources"] = {"limits": {resource: "1"}}
    made["spec"] |= {"tolerations": [{"operator": "Exists"}]} if kind == "tolerant" else {}
    made["spec"] |= {"volumes": [{"name": "data", "emptyDir": {}}]} if kind == "scratch" else {}
    owner = {"apiVersion": "example.invalid/v1", "kind": "Trainer", "name": kind, "controller": True}
    owner["uid"] = f"tolerant-{node}" if kind == "tolerant" else name
    made["metadata"] |= {} if kind == "bare" else {"ownerReferences": [owner]}
    return made


def budget_of_zero():
    """It covers the pods of the kind `budgeted`."""
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "zero", "namespace": "default"},
        "spec": {"maxUnavailable": 0, "selector": {"matchLabels": {"budgeted": "true"}}},
    }


def daemon_set(name, labels):
    template = {"metadata": {"labels": {"of": name}}, "spec": pod(name)["spec"]}
    return {
        "apiVersion": DAEMON_SET.api_version,
        "kind": DAEMON_SET.name,
        "metadata": {"name": name, "namespace": NS, "labels": labels},
        "spec": {"selector": {"matchLabels": {"of": name}}, "template": template},
    }


def driver_daemon_set():
    return daemon_set("driver", DRIVER_LABELS | {marks.OS_ID: "ubuntu", marks.OS_VERSION: "24.04"})


def driver_revision(owner, number, digest):
    container = pod("driver")["spec"]["containers"][0] | {"env": [{"name": "DRIVER_CONFIG_DIGEST", "value": digest}]}
    metadata = {"name": f"driver-{number}", "namespace": NS, "labels": DRIVER_LABELS | {REVISION: f"r{number}"}}
    return {
        "apiVersion": CONTROLLER_REVISION.api_version,
        "kind": CONTROLLER_REVISION.name,
        "metadata": metadata | {"ownerReferences": [owner_reference(owner)]},
        "revision": number,
        "data": {"spec": {"template": {"spec": {"containers": [container]}}}},
    }
