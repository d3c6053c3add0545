from typing import Literal

from pydantic import Field

from gpusteward_render.api.base import Definition, Model
from gpusteward_render.api.common import DnsLabel
from gpusteward_render.api.components import (
    OPERAND_COLUMNS,
    Component,
    ConfigMaps,
    DaemonSets,
    Enabled,
    Env,
    HostPath,
    HostPaths,
    ImageName,
    Named,
    OperandStatus,
    OptionalName,
    Repository,
    TakeOverNodes,
    Validator,
    Version,
)
from gpusteward_render.api.driver import Driver, Gdrcopy, Gds
from gpusteward_render.api.monitoring import Dcgm, DcgmExporter
from gpusteward_render.api.rollout import RollingStatus
from gpusteward_render.api.upgrades import OptInUpgradePolicy
from gpusteward_render.api.virtual_machines import (
    CcManager,
    KataDevicePlugin,
    SandboxDevicePlugin,
    SandboxWorkloads,
    VfioManager,
    VgpuDeviceManager,
    VgpuManager,
)


class RepoConfig(Model):
    config_map_name: OptionalName = Field(
        "", description="Name of a ConfigMap in the operand namespace that has the package repository files."
    )


class Topology(Model):
    config: OptionalName = Field(
        "", description="Name of a ConfigMap in the operand namespace that has the key nvidia-topologyd.conf."
    )


class PolicyDriver(Driver):
    use_nvidia_driver_crd: bool = Field(
        False,
        alias="useNvidiaDriverCRD",
        description="Deploy the driver from NVIDIADriver resources instead of from this ClusterPolicy.",
    )
    upgrade_policy: OptInUpgradePolicy = Field(
        default_factory=OptInUpgradePolicy, description="How a changed driver is rolled out to the nodes."
    )
    repo_config: RepoConfig = Field(
        default_factory=RepoConfig,
        description="Package repositories that the driver container uses to build the driver.",
    )
    virtual_topology: Topology = Field(
        default_factory=Topology, description="The virtual topology configuration of a vGPU guest driver."
    )


class Toolkit(Component):
    repository: Repository = "nvcr.io/nvidia/k8s"
    image: ImageName = "container-toolkit"
    version: Version = "v1.20.0"
    install_dir: HostPath = Field(
        "/usr/local/nvidia", description="The host directory in which the container toolkit is installed."
    )


class ValidatorStep(Model):
    env: Env = []


class StepwiseValidator(Validator):
    driver: ValidatorStep = Field(
        default_factory=ValidatorStep, description="The validation step that checks the driver."
    )
    toolkit: ValidatorStep = Field(
        default_factory=ValidatorStep, description="The validation step that checks the container toolkit."
    )
    cuda: ValidatorStep = Field(
        default_factory=ValidatorStep, description="The validation step that runs a CUDA program."
    )
    plugin: ValidatorStep = Field(
        default_factory=ValidatorStep, description="The validation step that checks the device plugin."
    )
    vfio_pci: ValidatorStep = Field(
        default_factory=ValidatorStep,
        alias="vfioPCI",
        description="The validation step that checks GPU passthrough (vfio-pci).",
    )
    vgpu_manager: ValidatorStep = Field(
        default_factory=ValidatorStep, description="The validation step that checks the vGPU host driver."
    )
    vgpu_devices: ValidatorStep = Field(
        default_factory=ValidatorStep, description="The validation step that checks the vGPU devices."
    )


class NodeStatusExporter(Component):
    enabled: Enabled = False
    repository: Repository = "nvcr.io/nvidia"
    image: ImageName = "gpu-operator"
    version: Version = "v26.7.0"


class PluginConfig(Named):
    default: str = Field(
        "", description="The key in the ConfigMap to use on a node that has no nvidia.com/device-plugin.config label."
    )


class FeatureDiscovery(Component):
    repository: Repository = "nvcr.io/nvidia"
    image: ImageName = "k8s-device-plugin"
    version: Version = "v0.20.0"


class Mps(Model):
    root: HostPath = Field(
        "/run/nvidia/mps", description="The host directory for the MPS control daemon's pipes and logs."
    )


class DevicePlugin(FeatureDiscovery):
    config: PluginConfig = Field(
        default_factory=PluginConfig,
        description="A ConfigMap with device plugin configurations, for example for time-slicing.",
    )
    mps: Mps = Field(
        default_factory=Mps,
        description="The MPS control daemon, which runs where the device plugin's configuration shares GPUs through "
        "MPS.",
    )


class MigConfig(Named):
    default: Literal["all-disabled", ""] = Field(
        "all-disabled",
        description="With all-disabled, a MIG-capable node that has no MIG layout gets the layout all-disabled. "
        "Empty leaves such a node alone.",
    )


class MigManager(Component):
    repository: Repository = "nvcr.io/nvidia/cloud-native"
    image: ImageName = "k8s-mig-manager"
    version: Version = "v0.15.0"
    config: MigConfig | None = Field(
        None, description="A ConfigMap with your own MIG layouts, under the key config.yaml."
    )
    gpu_clients_config: Named = Field(
        default_factory=Named,
        description="A ConfigMap that lists the host services to stop during a MIG change, under the key clients.yaml.",
    )


class Mig(Model):
    strategy: Literal["none", "single", "mixed"] = Field(
        "single",
        description="How MIG devices are advertised: not at all (none), as nvidia.com/gpu (single), or as one "
        "resource for each MIG profile (mixed).",
    )


class Cdi(Model):
    enabled: bool = Field(True, description="Give containers their GPUs through the Container Device Interface.")
    nri_plugin_enabled: bool = Field(
        False,
        description="With CDI, inject GPUs through an NRI plugin and leave the container runtime's configuration "
        "unchanged.",
    )


class Operator(Model):
    runtime_class: DnsLabel = Field("nvidia", description="The RuntimeClass of the components whose pods use a GPU.")


class ClusterPolicySpec(Model):
    driver: PolicyDriver = Field(default_factory=PolicyDriver, description="The NVIDIA GPU driver.")
    gds: Gds = Field(
        default_factory=Gds, description="The GPUDirect Storage driver, which runs in the GPU driver's pod."
    )
    gdrcopy: Gdrcopy = Field(
        default_factory=Gdrcopy, description="The GDRCopy driver, which runs in the GPU driver's pod."
    )
    toolkit: Toolkit = Field(
        default_factory=Toolkit,
        description="The NVIDIA Container Toolkit, which lets the container runtime give GPUs to containers.",
    )
    validator: StepwiseValidator = Field(
        default_factory=StepwiseValidator,
        description="The validator, which checks that the GPU software works on each node. The other components' "
        "pods wait for it.",
    )
    device_plugin: DevicePlugin = Field(
        default_factory=DevicePlugin, description="The device plugin, which advertises GPUs to the kubelet."
    )
    gfd: FeatureDiscovery = Field(
        default_factory=FeatureDiscovery,
        description="GPU Feature Discovery, which labels nodes with the properties of their GPUs.",
    )
    dcgm: Dcgm = Field(
        default_factory=Dcgm,
        description="A standalone DCGM host engine. Without it, the DCGM exporter uses an embedded one.",
    )
    dcgm_exporter: DcgmExporter = Field(
        default_factory=DcgmExporter, description="The DCGM exporter, which serves GPU metrics to Prometheus."
    )
    mig_manager: MigManager = Field(
        default_factory=MigManager,
        description="The MIG manager, which applies the MIG layout named by a node's nvidia.com/mig.config label.",
    )
    mig: Mig = Field(default_factory=Mig, description="Settings for Multi-Instance GPU (MIG).")
    cdi: Cdi = Field(
        default_factory=Cdi,
        description="Settings for the Container Device Interface (CDI), through which containers get their GPUs.",
    )
    operator: Operator = Field(default_factory=Operator, description="Settings that several components share.")
    daemonsets: DaemonSets = Field(
        default_factory=DaemonSets, description="Settings for the DaemonSets of all components."
    )
    host_paths: HostPaths = Field(default_factory=HostPaths, description="Paths on the nodes that the components use.")
    sandbox_workloads: SandboxWorkloads = Field(
        default_factory=SandboxWorkloads, description="Support for GPUs in virtual machines."
    )
    vfio_manager: VfioManager = Field(
        default_factory=VfioManager,
        description="The VFIO manager, which binds GPUs to vfio-pci for passthrough to virtual machines.",
    )
    vgpu_manager: VgpuManager = Field(
        default_factory=VgpuManager,
        description="The vGPU manager, which is the vGPU host driver. You must build its image yourself.",
    )
    vgpu_device_manager: VgpuDeviceManager = Field(
        default_factory=VgpuDeviceManager,
        description="The vGPU device manager, which creates the vGPU devices on each node.",
    )
    sandbox_device_plugin: SandboxDevicePlugin = Field(
        default_factory=SandboxDevicePlugin,
        description="The device plugin for virtual machines, when sandboxWorkloads.mode is kubevirt.",
    )
    kata_sandbox_device_plugin: KataDevicePlugin = Field(
        default_factory=KataDevicePlugin,
        description="The device plugin for virtual machines, when sandboxWorkloads.mode is kata.",
    )
    cc_manager: CcManager = Field(
        default_factory=CcManager, description="The confidential computing manager, when sandboxWorkloads.mode is kata."
    )
    node_status_exporter: NodeStatusExporter = Field(
        default_factory=NodeStatusExporter,
        description="The node status exporter, which serves metrics about each node's validation.",
    )
    config_maps: ConfigMaps = Field({})
    take_over_nodes: TakeOverNodes = False


class ContainerRuntime(Model):
    name: str = Field(description="Name of the container runtime: containerd, crio or docker.")
    node: str = Field(description="The node from which the container runtime was detected.")


class ClusterPolicyStatus(OperandStatus, RollingStatus):
    container_runtime: ContainerRuntime | None = Field(
        None, description="The cluster's container runtime, as detected on one GPU node."
    )


DEFINITION = Definition(
    kind="ClusterPolicy",
    plural="clusterpolicies",
    short_names=("gscp",),
    description="Deploys NVIDIA's node software for GPUs that are allocated by the device plugin: the driver, "
    "the container toolkit, the device plugin and related components.",
    spec=ClusterPolicySpec,
    status=ClusterPolicyStatus,
    columns=OPERAND_COLUMNS,
)
