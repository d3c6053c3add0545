"""The labels and annotations that identify the operands' objects and pods, and the names of the components."""

# The component, such as `driver`.
OPERAND = "gpusteward.dev/operand"
# ClusterPolicy, GPUCluster or NVIDIADriver. The owner's name is left out, so that no pod restarts when another resource
# of the same kind takes over.
OWNER_KIND = "gpusteward.dev/owner-kind"
# The name of the NVIDIADriver, on its objects only.
DRIVER_POOL = "gpusteward.dev/driver-pool"
# On a driver's DaemonSet and pods.
OS_ID = "gpusteward.dev/os-id"
OS_VERSION = "gpusteward.dev/os-version"
KERNEL = "gpusteward.dev/kernel"
# On the DaemonSet, and its pods, that serves nodes which joined while a new driver was on trial.
STABLE_DRIVER = "gpusteward.dev/stable-driver"
# An annotation of a driver's DaemonSet: the version of the rollout that its template belongs to.
REVISION = "gpusteward.dev/revision"
# Set on a node whose container runtime may need a separate toolkit DaemonSet, and on that DaemonSet.
RUNTIME = "gpusteward.dev/container-runtime"
# Set on a node during a migration: whose operands it runs. NOBODY means that NVIDIA's have been told to leave and ours
# may not start yet.
SERVED_BY = "gpusteward.dev/served-by"
THEIRS, NOBODY, OURS = "nvidia", "nobody", "gpusteward"
# An annotation of each operand and of the chart's resources, with the object's own `Kind/name`. It distinguishes a
# restored object from a copy under another name.
MADE_AS = "gpusteward.dev/made-as"
# An annotation of a DaemonSet that is being removed and now runs only on nodes whose GPUs are in use. Its
# ServiceAccount has it too if the resource that owned them is gone.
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

# Restarting one of these can kill a workload, so its pod is replaced only on an idle node.
REPLACED_WHEN_IDLE = (MPS, VFIO_MANAGER, VGPU_MANAGER, VGPU_DEVICE_MANAGER, CC_MANAGER)
# Running workloads depend on these, so they are never removed from a node whose GPUs are in use.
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

# In the order in which they start on a node, so the first one that is not ready is the likely cause of a delay.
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
