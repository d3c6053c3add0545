from typing import Literal

from pydantic import Field

from gpusteward_render.api.base import Column, Definition, Rule
from gpusteward_render.api.common import Labels, Toleration
from gpusteward_render.api.components import GPU_TOLERATION, OPERAND_COLUMNS, Named, OperandStatus, OptionalName
from gpusteward_render.api.driver import Driver, Gdrcopy, Gds
from gpusteward_render.api.rollout import RollingStatus
from gpusteward_render.api.upgrades import UpgradePolicy


class NVIDIADriverSpec(Driver):
    cel_rules = (
        *Driver.cel_rules,
        Rule(
            "!(has(self.default) && self.default && has(self.nodeSelector) && size(self.nodeSelector) > 0)",
            "the default driver takes the nodes that no other selects, so it cannot have a nodeSelector",
        ),
        Rule(
            "!has(self.nodeSelector) || !('nvidia.com/gpu-operator.driver.owner' in self.nodeSelector)",
            "nodeSelector cannot use nvidia.com/gpu-operator.driver.owner, which is set from it",
        ),
    )

    default: bool = Field(
        False,
        description="Use this driver on the GPU nodes that no other NVIDIADriver selects. Cannot be combined with "
        "nodeSelector.",
    )
    node_selector: Labels = Field(
        default_factory=dict, description="Labels of the nodes that get this driver. Empty selects every GPU node."
    )
    driver_type: Literal["gpu", "vgpu", "vgpu-host-manager"] = Field(
        "gpu",
        description="gpu is the ordinary driver, and vgpu is the vGPU guest driver. vgpu-host-manager is accepted, "
        "but gpusteward deploys nothing for it.",
    )
    upgrade_policy: UpgradePolicy = Field(
        default_factory=UpgradePolicy, description="How a changed driver is rolled out to the nodes."
    )
    repo_config: Named = Field(
        default_factory=Named,
        description="A ConfigMap with the package repositories that the driver container uses to build the driver.",
    )
    virtual_topology_config: Named = Field(
        default_factory=Named,
        description="A ConfigMap with the virtual topology of a vGPU guest, under the key nvidia-topologyd.conf.",
    )
    gds: Gds = Field(
        default_factory=Gds, description="The GPUDirect Storage driver, which runs in the GPU driver's pod."
    )
    gdrcopy: Gdrcopy = Field(
        default_factory=Gdrcopy, description="The GDRCopy driver, which runs in the GPU driver's pod."
    )
    labels: Labels = Field(
        {},
        description="Labels to add to the driver's DaemonSets and pods. They cannot replace a label that gpusteward "
        "sets.",
    )
    annotations: dict[str, str] = Field({}, description="Annotations to add to the driver's DaemonSets and pods.")
    tolerations: list[Toleration] = Field(
        [GPU_TOLERATION], description="Tolerations of the driver's pods. A list given here replaces the default."
    )
    priority_class_name: OptionalName = Field("system-node-critical", description="PriorityClass of the driver's pods.")


class NVIDIADriverStatus(OperandStatus, RollingStatus):
    pass


DEFINITION = Definition(
    kind="NVIDIADriver",
    plural="nvidiadrivers",
    short_names=("gsnd",),
    description="Deploys one version of the NVIDIA GPU driver to one pool of nodes.",
    spec=NVIDIADriverSpec,
    status=NVIDIADriverStatus,
    columns=(Column("Default", ".spec.default", "boolean"), Column("Version", ".spec.version"), *OPERAND_COLUMNS),
    # The name becomes a label value on its nodes.
    max_name_length=63,
)
