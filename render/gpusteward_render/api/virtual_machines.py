"""The components that give GPUs to virtual machines. Each runs only with `sandboxWorkloads.enabled`."""

from typing import Literal

from pydantic import Field

from gpusteward_render.api.base import Model
from gpusteward_render.api.components import Component, Enabled, ImageName, Named, Repository, Version
from gpusteward_render.api.driver import DriverManager


class SandboxWorkloads(Model):
    enabled: bool = Field(
        False,
        description="Label nodes for virtual machine workloads, and run the components that give GPUs to virtual "
        "machines.",
    )
    default_workload: Literal["container", "vm-passthrough", "vm-vgpu"] = Field(
        "container", description="The workload type of a node that has no nvidia.com/gpu.workload.config label."
    )
    mode: Literal["kubevirt", "kata"] = Field(
        "kubevirt", description="What runs the virtual machines: KubeVirt or Kata Containers."
    )


class _OptIn(Component):
    enabled: Enabled = False
    repository: Repository = "nvcr.io/nvidia/cloud-native"


class VfioManager(_OptIn):
    image: ImageName = "k8s-driver-manager"
    version: Version = "v0.12.0"
    driver_manager: DriverManager = Field(
        default_factory=DriverManager,
        description="The driver manager, an init container that unloads the previous driver.",
    )


class VgpuManager(_OptIn):
    repository: Repository = ""
    image: ImageName = "vgpu-manager"
    version: Version = Field(
        "",
        description="The vGPU manager's version: an image tag, to which each node's operating system is appended, "
        "or an image digest.",
    )
    driver_manager: DriverManager = Field(
        default_factory=DriverManager,
        description="The driver manager, an init container that unloads the previous driver.",
    )
    kernel_module_config: Named = Field(
        default_factory=Named, description="A ConfigMap with kernel module parameters, in files such as nvidia.conf."
    )

    @property
    def has_image(self) -> bool:
        return self.reference() != "vgpu-manager"


class VgpuLayouts(Named):
    default: str = Field(
        "default", min_length=1, description="The vGPU layout of a node that has no nvidia.com/vgpu.config label."
    )


class VgpuDeviceManager(_OptIn):
    image: ImageName = "vgpu-device-manager"
    version: Version = "v0.5.0"
    config: VgpuLayouts = Field(
        default_factory=VgpuLayouts, description="A ConfigMap with your own vGPU layouts, under the key config.yaml."
    )


class SandboxDevicePlugin(_OptIn):
    repository: Repository = "nvcr.io/nvidia"
    image: ImageName = "kubevirt-gpu-device-plugin"
    version: Version = "v1.6.0"


class KataDevicePlugin(_OptIn):
    image: ImageName = "nvidia-sandbox-device-plugin"
    version: Version = "v0.0.5"


class CcManager(_OptIn):
    image: ImageName = "k8s-cc-manager"
    version: Version = "v0.4.3"
    default_mode: Literal["on", "off", "devtools"] = Field(
        "on", description="The confidential computing mode of a node that has no nvidia.com/cc.mode label."
    )
