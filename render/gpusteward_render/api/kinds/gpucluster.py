from typing import Annotated

from pydantic import Field

from gpusteward_render.api.base import Definition, Model
from gpusteward_render.api.common import Resources
from gpusteward_render.api.components import (
    OPERAND_COLUMNS,
    ConfigMaps,
    Container,
    DaemonSets,
    Enabled,
    Env,
    HostPaths,
    ImageName,
    OperandStatus,
    Repository,
    TakeOverNodes,
    Validator,
    Version,
)
from gpusteward_render.api.monitoring import Dcgm, DcgmExporter


class Process(Model):
    env: Env = []
    resources: Resources | None = Field(
        None, description="Resource requests and limits of this container. They replace draDriver.resources."
    )


class Gpus(Model):
    kubelet_plugin: Process = Field(
        default_factory=Process, description="The kubelet plugin container that allocates GPUs on each node."
    )


class ComputeDomains(Model):
    enabled: bool = Field(
        True, description="Deploy support for compute domains, if the cluster has NVIDIA's CRDs for them."
    )
    controller: Process = Field(default_factory=Process, description="The container of the compute domain controller.")
    kubelet_plugin: Process = Field(
        default_factory=Process, description="The kubelet plugin container that serves compute domains on each node."
    )


class DraDriver(Container):
    enabled: Enabled = True
    repository: Repository = "nvcr.io/nvidia"
    image: ImageName = "dra-driver-nvidia-gpu"
    version: Version = "v0.5.0"
    feature_gates: Annotated[dict[str, bool], Field(max_length=64)] = Field(
        {}, description="Feature gates of the DRA driver, by name."
    )
    gpus: Gpus = Field(
        default_factory=Gpus, description="The part of the DRA driver that allocates GPUs and MIG devices."
    )
    compute_domains: ComputeDomains = Field(
        default_factory=ComputeDomains,
        description="The part of the DRA driver that provides compute domains, for multi-node NVLink.",
    )


class GPUClusterSpec(Model):
    dra_driver: DraDriver = Field(
        default_factory=DraDriver,
        description="NVIDIA's Dynamic Resource Allocation (DRA) driver and its DeviceClasses.",
    )
    validator: Validator = Field(
        default_factory=Validator, description="The validator, which checks that each node can serve a ResourceClaim."
    )
    dcgm: Dcgm = Field(
        default_factory=Dcgm,
        description="A standalone DCGM host engine. Without it, the DCGM exporter uses an embedded one.",
    )
    dcgm_exporter: DcgmExporter = Field(
        default_factory=DcgmExporter, description="The DCGM exporter, which serves GPU metrics to Prometheus."
    )
    daemonsets: DaemonSets = Field(
        default_factory=DaemonSets, description="Settings for the DaemonSets of all components."
    )
    host_paths: HostPaths = Field(default_factory=HostPaths, description="Paths on the nodes that the components use.")
    config_maps: ConfigMaps = Field({})
    take_over_nodes: TakeOverNodes = False


DEFINITION = Definition(
    kind="GPUCluster",
    plural="gpuclusters",
    short_names=("gsgc",),
    description="Deploys NVIDIA's node software for GPUs that are allocated by Dynamic Resource Allocation "
    "(DRA): the DRA driver and related components.",
    spec=GPUClusterSpec,
    status=OperandStatus,
    columns=OPERAND_COLUMNS,
)
