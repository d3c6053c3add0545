"""The GPU driver, as ClusterPolicy and NVIDIADriver both describe it."""

from typing import Literal

from pydantic import Field

from gpusteward_render.api.base import Model
from gpusteward_render.api.components import (
    Component,
    Container,
    Enabled,
    ImageName,
    Named,
    OptionalName,
    Repository,
    Version,
)


class DriverManager(Container):
    repository: Repository = "nvcr.io/nvidia/cloud-native"
    image: ImageName = "k8s-driver-manager"
    version: Version = "v0.12.0"


class Gds(Container):
    enabled: Enabled = False
    repository: Repository = "nvcr.io/nvidia/cloud-native"
    image: ImageName = "nvidia-fs"
    version: Version = "2.29.4"


class Gdrcopy(Container):
    enabled: Enabled = False
    repository: Repository = "nvcr.io/nvidia/cloud-native"
    image: ImageName = "gdrdrv"
    version: Version = "v2.6"


class StartupProbe(Model):
    initial_delay_seconds: int = Field(60, ge=0, description="Seconds before the driver is probed for the first time.")
    period_seconds: int = Field(10, ge=1, description="Seconds between probes.")
    timeout_seconds: int = Field(60, ge=1, description="How long one probe may take.")
    failure_threshold: int = Field(
        120, ge=1, description="The driver container is restarted after this many failed probes."
    )


class Rdma(Model):
    enabled: bool = Field(False, description="Load the nvidia-peermem kernel module, for GPUDirect RDMA.")
    use_host_mofed: bool = Field(
        False, description="Set to true if the MOFED network driver is installed directly on the host."
    )


class Licensing(Model):
    secret_name: OptionalName = Field(
        "", description="Name of a Secret in the operand namespace that has the key gridd.conf."
    )
    config_map_name: OptionalName = Field(
        "",
        description="Name of a ConfigMap in the operand namespace that has the key gridd.conf. Used only if "
        "secretName is empty.",
    )
    nls_enabled: bool = Field(
        True,
        description="Use the NVIDIA License System. The Secret or ConfigMap must then also have the key "
        "client_configuration_token.tok.",
    )


class Driver(Component):
    repository: Repository = "nvcr.io/nvidia"
    image: ImageName = "driver"
    version: Version = Field(
        "595.91.07",
        description="The driver's version: an image tag, to which each node's operating system is appended, or an "
        "image digest.",
    )
    kernel_module_type: Literal["auto", "open", "proprietary"] = Field(
        "auto",
        description="Which kernel modules to build: open or proprietary. With auto, the driver container chooses.",
    )
    use_precompiled: bool = Field(
        False,
        description="Use a precompiled driver image for each kernel version. `version` must then name a driver "
        "branch. If `version` is not set, no driver is deployed.",
    )
    secret_env: OptionalName = Field(
        "",
        description="Name of a Secret in the operand namespace whose keys become environment variables of the driver.",
    )
    manager: DriverManager = Field(
        default_factory=DriverManager,
        description="The driver manager, an init container that unloads the previous driver.",
    )
    startup_probe: StartupProbe = Field(
        default_factory=StartupProbe,
        description="The driver container's startup probe. It limits how long building and loading the driver may "
        "take.",
    )
    rdma: Rdma = Field(default_factory=Rdma, description="Settings for GPUDirect RDMA.")
    kernel_module_config: Named = Field(
        default_factory=Named, description="A ConfigMap with kernel module parameters, in files such as nvidia.conf."
    )
    cert_config: Named = Field(
        default_factory=Named,
        description="A ConfigMap with certificates for the driver container's package manager to trust.",
    )
    licensing_config: Licensing = Field(
        default_factory=Licensing, description="License settings for a vGPU guest driver."
    )

    @property
    def is_ours_to_deploy(self) -> bool:
        """Whether gpusteward deploys this driver.

        A precompiled one needs a `version`: the default has no such image.
        """
        return self.enabled and not (self.use_precompiled and "version" not in self.model_fields_set)
