"""Work on a node that several kinds can request: packages, a verify Job and a reboot."""

from typing import Annotated

from pydantic import AfterValidator, Field

from gpusteward_render.api.base import Model
from gpusteward_render.api.common import (
    TAG,
    DnsLabel,
    EnvVar,
    ImageReference,
    ObjectName,
    PullPolicy,
    Resources,
    Seconds,
)
from gpusteward_render.documents import Obj

MAX_PACKAGES = 32
BUSYBOX = "docker.io/library/busybox:1.37.0"
HOST_REBOOT = ["chroot", "/host", "reboot"]

Command = Annotated[list[str], Field(min_length=1, max_length=256)]


class Uninstall(Model):
    command: Command = Field(
        description="The command that undoes the package. It runs with the package's image and other settings."
    )


class Package(Model):
    name: DnsLabel = Field(description="Name of the package. Each node records the installed version under this name.")
    image: ImageReference = Field(
        description="Image of the package's Job. If it has no tag or digest, `version` is used as the tag."
    )
    version: str = Field(
        pattern=f"^{TAG}$",
        description="Version of the package. The package runs on each node that has recorded a different version, "
        "or none.",
    )
    command: Command | None = Field(
        None, description="The command that the package's Job runs. If unset, the image's entrypoint runs."
    )
    env: list[EnvVar] = Field(
        default_factory=list, description="Environment variables for the package's Job, in addition to NODE_NAME."
    )
    resources: Resources | None = Field(None, description="Resource requests and limits of the package's container.")
    privileged: bool = Field(
        False,
        description="Run the package privileged, in the host's PID and network namespaces, with the host's root "
        "file system at /host.",
    )
    drain: bool = Field(False, description="Cordon the node and evict its workloads before the package runs.")
    reboot: bool = Field(
        False,
        description="Drain the node before the package runs, and reboot it afterwards, before the next package runs.",
    )
    timeout_seconds: int = Field(
        3600, ge=1, le=86400, description="Time limit for the drain, and separately for the package's Job."
    )
    uninstall: Uninstall | None = Field(None, description="How to undo the package when its NodeSetup is deleted.")

    @property
    def drains(self) -> bool:
        return self.drain or self.reboot

    @property
    def effect(self) -> Obj:
        """The fields that decide what the package does to a node. Limits and the uninstall step do not."""
        fields = {"name", "image", "version", "command", "env", "privileged", "reboot"}
        return self.model_dump(mode="json", include=fields, exclude_defaults=True)


def _with_unique_names(packages: list[Package]) -> list[Package]:
    if len({package.name for package in packages}) < len(packages):
        raise ValueError("two packages have the same name")
    return packages


Packages = Annotated[
    list[Package],
    Field(
        max_length=MAX_PACKAGES,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    ),
    AfterValidator(_with_unique_names),
]


class Verify(Model):
    image: ImageReference = Field(description="Image of the verify Job.")
    pull_policy: PullPolicy = Field("IfNotPresent", description="Pull policy of the verify Job's image.")
    command: list[str] = Field(
        [], max_length=64, description="The command that the verify Job runs. If empty, the image's entrypoint runs."
    )
    env: list[EnvVar] = Field(
        [],
        max_length=64,
        description="Environment variables for the verify Job, in addition to NODE_NAME, GPU_BDF and GPU_UUID.",
    )
    resources: Resources | None = Field(
        None, description="Resource requests and limits of the verify Job, such as a GPU."
    )
    privileged: bool = Field(
        False, description="Run the verify Job privileged, which gives it access to all of the node's devices."
    )
    runtime_class_name: ObjectName | None = Field(
        None, description="RuntimeClass of the verify Job's pod, such as nvidia."
    )


class RebootProgram(Model):
    timeout_seconds: Seconds = Field(1200, description="How long the node may take to reboot and become Ready.")
    image: ImageReference = Field(BUSYBOX, description="Image of the reboot Job. It must have a shell.")
    pull_policy: PullPolicy = Field("IfNotPresent", description="Pull policy of the reboot Job's image.")
    command: list[str] = Field(
        HOST_REBOOT,
        min_length=1,
        max_length=64,
        description="The command that reboots the node. It runs privileged, in the host's PID namespace, with the "
        "host's root file system at /host.",
    )
    talosctl_image: ImageReference | None = Field(
        None,
        description="The talosctl image that reboots Talos nodes, unless you set `command`. If unset, Sidero's "
        "image for the node's Talos version is used.",
    )
