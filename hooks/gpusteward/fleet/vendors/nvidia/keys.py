"""NVIDIA's node labels. Its containers depend on these exact keys."""

PRESENT = "nvidia.com/gpu.present"
MODE = "nvidia.com/gpu-operator.resource-allocation.mode"
OWNER = "nvidia.com/gpu-operator.driver.owner"
UPGRADE_STATE = "nvidia.com/gpu-driver-upgrade-state"
WORKLOAD = "nvidia.com/gpu.workload.config"
PRODUCT = "nvidia.com/gpu.product"
COUNT = "nvidia.com/gpu.count"
REPLICAS = "nvidia.com/gpu.replicas"
MIG_CAPABLE = "nvidia.com/mig.capable"
MIG_CONFIG = "nvidia.com/mig.config"
MIG_STATE = "nvidia.com/mig.config.state"
VGPU_STATE = "nvidia.com/vgpu.config.state"
CC_STATE = "nvidia.com/cc.mode.state"
VGPU_HOST_DRIVER = "nvidia.com/vgpu.host-driver-version"

# Our label. With the value "true", we take over the node even though another stack serves it.
TAKE_OVER = "gpusteward.dev/take-over"

# The rest are annotations.
AUTO_UPGRADE = "nvidia.com/gpu-driver-upgrade-enabled"
# Its value is a time, or DISCOVERY_OUTAGE.
DISCOVERY_MISSING = "gpusteward.dev/discovery-missing-since"
DISCOVERY_OUTAGE = "held"
# Names the other stack that serves the node, which we therefore do not label.
LEFT_TO = "gpusteward.dev/left-to"
# Names what blocks the removal of the node's deploy labels.
KEPT_FOR = "gpusteward.dev/stack-kept-for"
# The pool that a node is to move to. That pool's upgrade then changes the owner label.
NEXT_OWNER = "gpusteward.dev/next-driver"
# On our ClusterPolicy, from `migrate` until it is finished or undone.
MIGRATING = "gpusteward.dev/migrating"
# On NVIDIA's ClusterPolicy, for the same time. That policy stays so that `migrate` can be undone, and is ignored.
TAKEN_OVER = "gpusteward.dev/taken-over"

DEVICE_PLUGIN = "device-plugin"
DRA = "dra"
MODES = (DEVICE_PLUGIN, DRA)


def deploy(component: str) -> str:
    return f"nvidia.com/gpu.deploy.{component}"


def _deploy_set(*components: str) -> frozenset[str]:
    return frozenset(map(deploy, components))


OPT_OUT = deploy("operands")
DRIVER = deploy("driver")
# The value of that gate on a node that has joined while a new driver was on trial, and got the stable one.
STABLE = "stable"
MIG_MANAGER = deploy("mig-manager")
DRA_DRIVER = deploy("dra-driver")
VGPU_MANAGER = deploy("vgpu-manager")
# The gates of what a running job depends on.
PROTECTED = _deploy_set(
    "driver",
    "container-toolkit",
    "device-plugin",
    "dra-driver",
    "vfio-manager",
    "vgpu-manager",
    "sandbox-device-plugin",
    "kata-sandbox-device-plugin",
)
# The gates of the pods that, when they start, take the GPUs from whatever uses them.
TAKING_THE_GPUS = _deploy_set("driver", "vfio-manager", "vgpu-manager", "vgpu-device-manager", "cc-manager")

CONTAINER_SET = _deploy_set(
    "driver",
    "gpu-feature-discovery",
    "container-toolkit",
    "device-plugin",
    "dcgm",
    "dcgm-exporter",
    "node-status-exporter",
    "operator-validator",
    "client",
)
_VM = _deploy_set("sandbox-validator", "cc-manager", "client")
_PASSTHROUGH = _VM | _deploy_set("vfio-manager", "kata-manager")
KUBEVIRT_PASSTHROUGH_SET = _PASSTHROUGH | _deploy_set("sandbox-device-plugin")
KATA_PASSTHROUGH_SET = _PASSTHROUGH | _deploy_set("kata-sandbox-device-plugin")
VGPU_SET = _VM | _deploy_set("sandbox-device-plugin", "vgpu-manager", "vgpu-device-manager")
DRA_SET = _deploy_set("driver", "dra-driver", "dra-validator", "dcgm", "dcgm-exporter")
DEPLOY_LABELS = CONTAINER_SET | KUBEVIRT_PASSTHROUGH_SET | KATA_PASSTHROUGH_SET | VGPU_SET | DRA_SET | {MIG_MANAGER}
