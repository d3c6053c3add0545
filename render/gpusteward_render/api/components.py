"""What the components of NVIDIA's node software have in common. Field names are NVIDIA's."""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from gpusteward_render.api.base import Column, Model, Rule
from gpusteward_render.api.common import (
    DIGEST,
    TAG,
    CountOrPercent,
    EnvVar,
    ImageReference,
    Labels,
    ObjectName,
    PullPolicy,
    Resources,
    Status,
    Toleration,
)

_HAS_TAG_OR_DIGEST = "[:@][^/]*$"
_CONFLICTING_IMAGE_FIELDS = (
    "an image with a tag or digest is a whole reference, so repository and version must be left out"
)

Repository = Annotated[
    str,
    Field(
        max_length=255,
        pattern=r"^([A-Za-z0-9][-._A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*)?$",
        description="Registry and path of the image, without the image's name.",
    ),
]
ImageName = Annotated[
    ImageReference,
    Field(
        description="Name of the image. If it has a tag or digest, it is the full image reference, and repository "
        "and version must be left out."
    ),
]
Version = Annotated[
    str,
    Field(
        max_length=200,
        pattern=f"^({TAG}|({TAG}@)?{DIGEST})?$",
        description="Version of the image: a tag, a digest, or tag@digest.",
    ),
]
OptionalName = Annotated[str, Field(max_length=253, pattern=r"^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$")]
HostPath = Annotated[str, Field(max_length=1024, pattern=r"^/[-._A-Za-z0-9/]*$")]
Env = Annotated[
    list[EnvVar],
    Field(
        description="Environment variables to add. A variable with the same name as one that gpusteward sets "
        "replaces that one."
    ),
]
Enabled = Annotated[
    bool,
    Field(
        description="Deploy this component. Setting this to false removes it, but not from a node where a running "
        "workload still needs it."
    ),
]

TakeOverNodes = Annotated[
    bool,
    Field(
        description="Also manage nodes that are already served by a driver or GPU plugin that gpusteward did not "
        "install, even while workloads run on them."
    ),
]

HostNetwork = Annotated[bool, Field(description="Run this component's pods in the host's network namespace.")]
ConfigMaps = Annotated[
    dict[str, dict[str, str]],
    Field(
        description="ConfigMaps to create in the operand namespace, so that other fields can refer to them. Maps "
        "each ConfigMap's name to its data (file name to content)."
    ),
]

DEFAULT_DRIVER_DIR = "/run/nvidia/driver"
GPU_TOLERATION = Toleration(key="nvidia.com/gpu", operator="Exists", effect="NoSchedule")


class Image(Model):
    cel_rules: ClassVar[tuple[Rule, ...]] = (
        Rule(
            f"!has(self.image) || !self.image.matches('{_HAS_TAG_OR_DIGEST}') || "
            "((!has(self.repository) || self.repository == '') && (!has(self.version) || self.version == ''))",
            _CONFLICTING_IMAGE_FIELDS,
        ),
    )

    repository: Repository
    image: ImageName
    version: Version
    image_pull_policy: PullPolicy = Field("IfNotPresent", description="Pull policy of the image.")
    image_pull_secrets: list[ObjectName] = Field(
        [], description="Names of image pull Secrets in the operand namespace."
    )

    @model_validator(mode="after")
    def _check_image_fields_agree(self) -> Self:
        given = (getattr(self, field) for field in self.model_fields_set & {"repository", "version"})
        if re.search(_HAS_TAG_OR_DIGEST, self.image) and any(given):
            raise ValueError(_CONFLICTING_IMAGE_FIELDS)
        return self

    def reference(self, tag_suffix: str = "") -> str:
        """The full image reference. `tag_suffix` is added only to a plain tag in `version`."""
        if re.search(_HAS_TAG_OR_DIGEST, self.image):
            return self.image
        name = f"{self.repository}/{self.image}".removeprefix("/")
        if not self.version:
            return name
        if "sha256:" in self.version:
            return f"{name}{'@' if self.version.startswith('sha256:') else ':'}{self.version}"
        return f"{name}:{self.version}{tag_suffix}"


class Container(Image):
    env: Env = []
    resources: Resources | None = Field(
        None, description="Resource requests and limits of this component's containers."
    )


class Component(Container):
    enabled: Enabled = True
    args: list[str] = Field([], description="Command-line arguments for this component's main container.")
    host_network: HostNetwork = False


class Named(Model):
    name: OptionalName = Field("", description="Name of a ConfigMap in the operand namespace. Empty means none.")


class RollingUpdate(Model):
    max_unavailable: CountOrPercent = Field(
        1, description="How many pods of one DaemonSet are replaced at a time: a count or a percentage."
    )


class DaemonSets(Model):
    labels: Labels = Field(
        {},
        description="Labels to add to the DaemonSets and their pods. They cannot replace a label that gpusteward sets.",
    )
    annotations: dict[str, str] = Field({}, description="Annotations to add to the DaemonSets and their pods.")
    tolerations: list[Toleration] = Field(
        [GPU_TOLERATION], description="Tolerations of the DaemonSets' pods. A list given here replaces the default."
    )
    priority_class_name: OptionalName = Field(
        "system-node-critical", description="PriorityClass of the DaemonSets' pods."
    )
    update_strategy: Literal["RollingUpdate", "OnDelete"] = Field(
        "RollingUpdate",
        description="Update strategy of the DaemonSets. It does not apply to the driver, whose pods are replaced "
        "according to its upgradePolicy.",
    )
    rolling_update: RollingUpdate = Field(
        default_factory=RollingUpdate, description="Settings for updateStrategy RollingUpdate."
    )


class HostPaths(Model):
    root_fs: HostPath = Field("/", alias="rootFS", description="Path of the host's root file system.")
    driver_install_dir: HostPath = Field(
        DEFAULT_DRIVER_DIR,
        description="Root directory, on the host, of a driver that gpusteward did not install. It does not change "
        "where gpusteward installs its own driver.",
    )
    kubelet_root_dir: HostPath = Field("/var/lib/kubelet", description="The kubelet's root directory on the host.")


class Validator(Container):
    enabled: Enabled = True
    repository: Repository = "nvcr.io/nvidia"
    image: ImageName = "gpu-operator"
    version: Version = "v26.7.0"
    host_network: HostNetwork = False


class ComponentStatus(Model):
    name: str = Field(description="Name of the component.")
    desired: int = Field(description="How many pods the component should have.")
    ready: int = Field(description="How many of the component's pods are ready.")
    updated: int = Field(description="How many of the component's pods run the current spec.")


class OperandStatus(Status):
    state: Literal["ready", "notReady", "ignored"] | None = Field(
        None,
        description="`ready` once every pod is up to date and ready, and `notReady` until then. `ignored` while "
        "another resource or operator manages these components.",
    )
    namespace: str | None = Field(None, description="The operand namespace, in which the components' pods run.")
    pods: str | None = Field(None, description="Ready pods out of desired pods, over all components.")
    components: list[ComponentStatus] = Field(
        default_factory=list,
        description="Pod counts for each component.",
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    )
    probe_failures: dict[str, str] | None = Field(
        None,
        description="The most recent probe failure of each stuck pod, by the pod's UID. The value is empty if no "
        "Event reported one.",
    )


OPERAND_COLUMNS = (
    Column("State", ".status.state"),
    Column("Pods", ".status.pods"),
    Column("Reason", '.status.conditions[?(@.type=="RolledOut")].reason'),
    Column("Labeling", '.status.conditions[?(@.type=="Labeling")].reason'),
    Column("Message", '.status.conditions[?(@.type=="RolledOut")].message', wide=True),
)
