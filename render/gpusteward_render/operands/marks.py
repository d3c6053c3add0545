"""The labels by which operands are found. Every object has them, and so has every pod."""

# The component, such as `driver`.
OPERAND = "gpusteward.dev/operand"
# ClusterPolicy, GPUCluster or NVIDIADriver. It names no single policy, so that a hand-over changes no pod.
OWNER_KIND = "gpusteward.dev/owner-kind"
# The name of the NVIDIADriver, on its objects only.
DRIVER_POOL = "gpusteward.dev/driver-pool"
# On a driver's DaemonSet and pods.
OS_ID = "gpusteward.dev/os-id"
OS_VERSION = "gpusteward.dev/os-version"
KERNEL = "gpusteward.dev/kernel"
# On a node whose container runtime may need a toolkit of its own, and on that toolkit.
RUNTIME = "gpusteward.dev/container-runtime"
# On a node, during a migration: whose pods it runs. Between the two stacks it has none.
SERVED_BY = "gpusteward.dev/served-by"
THEIRS, NOBODY, OURS = "nvidia", "nobody", "gpusteward"
# An annotation of each operand and of the chart's resources: `Kind/name`. It tells a restored object from a copy.
MADE_AS = "gpusteward.dev/made-as"
# An annotation of a DaemonSet that is narrowed to its busy nodes, and of its ServiceAccount if their resource is gone.
LEAVING = "gpusteward.dev/leaving"

DRIVER = "driver"
TOOLKIT = "toolkit"
RUNTIME_CLASSES = "runtime-classes"
VALIDATOR = "validator"
DEVICE_PLUGIN = "device-plugin"
GFD = "gfd"
DCGM = "dcgm"
DCGM_EXPORTER = "dcgm-exporter"
MIG_MANAGER = "mig-manager"
DRA_PLUGIN = "dra-plugin"
DEVICE_CLASSES = "device-classes"
COMPUTE_DOMAINS = "compute-domains"
MPS = "mps"
NODE_STATUS_EXPORTER = "node-status-exporter"
VFIO_MANAGER = "vfio-manager"
VGPU_MANAGER = "vgpu-manager"
VGPU_DEVICE_MANAGER = "vgpu-device-manager"
CC_MANAGER = "cc-manager"
SANDBOX_VALIDATOR = "sandbox-validator"
SANDBOX_DEVICE_PLUGIN = "sandbox-device-plugin"
KATA_DEVICE_PLUGIN = "kata-device-plugin"
CONFIG = "config"
OWNER_LINK = "owner-link"

# A restart of one of these can end a job, so its pod is replaced only on an idle node.
REPLACED_WHEN_IDLE = (MPS, VFIO_MANAGER, VGPU_MANAGER, VGPU_DEVICE_MANAGER, CC_MANAGER)
# A running job depends on these, so they never leave a node under one.
PROTECTED = (
    DRIVER,
    TOOLKIT,
    DEVICE_PLUGIN,
    DRA_PLUGIN,
    MPS,
    VFIO_MANAGER,
    VGPU_MANAGER,
    SANDBOX_DEVICE_PLUGIN,
    KATA_DEVICE_PLUGIN,
)

# In the order in which they come up on a node, so that the first one that lags is the likely cause.
COMPONENTS = (
    CONFIG,
    RUNTIME_CLASSES,
    DEVICE_CLASSES,
    DRIVER,
    TOOLKIT,
    DRA_PLUGIN,
    COMPUTE_DOMAINS,
    MPS,
    DEVICE_PLUGIN,
    VALIDATOR,
    GFD,
    DCGM,
    DCGM_EXPORTER,
    MIG_MANAGER,
    NODE_STATUS_EXPORTER,
    CC_MANAGER,
    VFIO_MANAGER,
    VGPU_MANAGER,
    VGPU_DEVICE_MANAGER,
    SANDBOX_VALIDATOR,
    SANDBOX_DEVICE_PLUGIN,
    KATA_DEVICE_PLUGIN,
)
