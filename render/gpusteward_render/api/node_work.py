"""The work on a node that several kinds can ask for."""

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

MAX_PACKAGES = 32
BUSYBOX = "docker.io/library/busybox:1.37.0"
HOST_REBOOT = ["chroot", "/host", "reboot"]

Command = Annotated[list[str], Field(min_length=1, max_length=256)]


class Uninstall(Model):
    command: Command = Field(description="Runs in the package's image, with the rest of the package's settings.")


class Package(Model):
    name: DnsLabel = Field(description="Name under which each node records the package.")
    image: ImageReference = Field(description="Its image. Without a tag or a digest, the version is the tag.")
    version: str = Field(pattern=f"^{TAG}$", description="A node that has another version, or none, runs the package.")
    command: Command | None = Field(None, description="What to run. Unset means the image's entry point.")
    env: list[EnvVar] = Field(default_factory=list, description="Variables, beside NODE_NAME.")
    resources: Resources | None = Field(None, description="Requests and limits of its container.")
    privileged: bool = Field(
        False, description="Run privileged, in the host's PID and network namespaces, with the host's root at /host."
    )
    drain: bool = Field(False, description="Cordon the node and evict its workloads first.")
    reboot: bool = Field(False, description="Drain the node first, and reboot it before anything else runs there.")
    timeout_seconds: int = Field(
        3600, ge=1, le=86400, description="How long its drain may take, and then how long its Job may."
    )
    uninstall: Uninstall | None = Field(None, description="Undoes the package when the NodeSetup is deleted.")

    @property
    def drains(self) -> bool:
        return self.drain or self.reboot


def _named_apart(packages: list[Package]) -> list[Package]:
    if len({package.name for package in packages}) < len(packages):
        raise ValueError("two packages have the same name")
    return packages


Packages = Annotated[
    list[Package],
    Field(
        max_length=MAX_PACKAGES,
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    ),
    AfterValidator(_named_apart),
]


class Verify(Model):
    image: ImageReference = Field(description="Its image.")
    pull_policy: PullPolicy = Field("IfNotPresent", description="When the kubelet pulls it.")
    command: list[str] = Field([], max_length=64, description="Replaces the image's entry point.")
    env: list[EnvVar] = Field([], max_length=64, description="Added to NODE_NAME, GPU_BDF and GPU_UUID.")
    resources: Resources | None = Field(None, description="Its requests and limits, such as a GPU.")
    privileged: bool = Field(False, description="Run it privileged, which shows it the node's devices.")
    runtime_class_name: ObjectName | None = Field(None, description="Its RuntimeClass, such as nvidia.")


class RebootProgram(Model):
    timeout_seconds: Seconds = Field(1200, description="How long the node may take to be Ready in a new boot.")
    image: ImageReference = Field(BUSYBOX, description="An image with a shell.")
    pull_policy: PullPolicy = Field("IfNotPresent", description="When the kubelet pulls it.")
    command: list[str] = Field(
        HOST_REBOOT,
        min_length=1,
        max_length=64,
        description="It runs privileged, among the host's processes, with the host's root at /host.",
    )
    talosctl_image: ImageReference | None = Field(
        None,
        description="On Talos, it runs in place of the default command. By default Sidero's, in the node's version.",
    )
