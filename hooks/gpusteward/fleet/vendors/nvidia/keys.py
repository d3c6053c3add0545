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

# Ours. With the value "true", the node is taken though another stack serves it.
TAKE_OVER = "gpusteward.dev/take-over"

# Annotations. The second is ours, and holds a time or HELD.
AUTO_UPGRADE = "nvidia.com/gpu-driver-upgrade-enabled"
DISCOVERY_MISSING = "gpusteward.dev/discovery-missing-since"
HELD = "held"
# Each names what is in the way: of labeling the node at all, and of taking labels off it.
LEFT_TO = "gpusteward.dev/left-to"
KEPT_FOR = "gpusteward.dev/stack-kept-for"
# The pool that a busy node is to move to. That pool's upgrade then changes the owner label.
NEXT_OWNER = "gpusteward.dev/next-driver"
# On our ClusterPolicy, from `migrate` until it is finished or undone.
MIGRATING = "gpusteward.dev/migrating"
# On NVIDIA's ClusterPolicy, for as long. It stays in the cluster for the way back, and no longer holds us back.
TAKEN_OVER = "gpusteward.dev/taken-over"

DEVICE_PLUGIN = "device-plugin"
DRA = "dra"
MODES = (DEVICE_PLUGIN, DRA)


def deploy(component: str) -> str:
    return f"nvidia.com/gpu.deploy.{component}"


def _deploy_set(*components: str) -> frozenset[str]:
    return frozenset(map(deploy, components))


OPT_OUT = deploy("operands")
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
# The pod behind each of these first takes the GPUs from whatever has them.
SEIZING = _deploy_set("driver", "vfio-manager", "vgpu-manager", "vgpu-device-manager", "cc-manager")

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
