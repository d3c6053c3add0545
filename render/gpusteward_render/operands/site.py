"""The facts about a cluster that the operands' manifests depend on, in addition to the spec."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gpusteward_render.operands import marks


@dataclass(frozen=True, order=True)
class System:
    """An operating system, identified by ID and VERSION_ID in its os-release file."""

    id: str
    version: str
    # The kernel version as Node Feature Discovery spells it. Empty if it is unknown or does not matter.
    kernel: str = ""

    @property
    def any_kernel(self) -> "System":
        return replace(self, kernel="")

    def may_be(self, other: "System") -> bool:
        """Whether both could be the same system. An unknown kernel matches any kernel."""
        return self.any_kernel == other.any_kernel and (
            self.kernel == other.kernel or "" in (self.kernel, other.kernel)
        )

    @property
    def family(self) -> str:
        if self.id in ("rhel", "rocky", "ol", "centos", "almalinux", "amzn", "fedora"):
            return "redhat"
        return "suse" if self.id in ("sles", "sl-micro") else "debian"

    @property
    def image_suffix(self) -> str:
        version = self.version.partition(".")[0] if self.id in ("rhel", "rocky", "ol") else self.version
        return f"{f'-{self.kernel}' if self.kernel else ''}-{self.id}{version}"


def system_served(labels: Mapping[str, str]) -> System:
    """The operating system that a driver's DaemonSet or pod is for, from its labels."""
    return System(*(labels.get(key, "") for key in (marks.OS_ID, marks.OS_VERSION, marks.KERNEL)))


@dataclass(frozen=True)
class Site:
    namespace: str
    # The systems that get a driver DaemonSet.
    systems: tuple[System, ...] = ()
    runtime: str = "containerd"
    dra_api_version: str = "resource.k8s.io/v1"
    has_compute_domains: bool = False
    # Whether pods still have claims on compute domains, although the spec has disabled them.
    has_domain_claims: bool = False
    has_service_monitors: bool = False
    # The name and the keys of each ConfigMap that the driver mounts file by file.
    config_keys: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # NVIDIADrivers that still own nodes on which a ClusterPolicy would put its own driver.
    rival_pools: tuple[str, ...] = ()
    # The content of the conventions ConfigMap, for `conventions.conform`.
    conventions: str = ""
    # Further container runtimes, each with its own toolkit DaemonSet. The toolkit for `runtime` serves all other nodes.
    other_runtimes: tuple[str, ...] = ()
    # The systems that get a vGPU manager DaemonSet. None means the same as `systems`.
    vgpu_systems: tuple[System, ...] | None = None
    # Whether the cluster was migrated from NVIDIA's operator. Our pods then avoid nodes that NVIDIA's pods still serve.
    came_by_migration: bool = False
