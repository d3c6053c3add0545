"""The driver's manifests. There is one DaemonSet for each operating system or, if precompiled, for each kernel."""

import hashlib
import json
import re
from dataclasses import dataclass

from gpusteward_render.api.driver import Driver, Gdrcopy, Gds
from gpusteward_render.api.kinds.clusterpolicy import ClusterPolicySpec
from gpusteward_render.documents import Obj
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks
from gpusteward_render.operands.operand import Stack
from gpusteward_render.operands.site import Site, System

_CONFIG_FOLDERS = {
    "module-config": dict.fromkeys(("debian", "redhat", "suse"), "/drivers"),
    "repo-config": {"debian": "/etc/apt/sources.list.d", "redhat": "/etc/yum.repos.d", "suse": "/etc/zypp/repos.d"},
    "cert-config": {
        "debian": "/usr/local/share/ca-certificates",
        "redhat": "/etc/pki/ca-trust/extracted/pem",
        "suse": "/etc/pki/trust/anchors",
    },
}
# Host files that a driver build needs, by volume name: (path on the host, path in the container, hostPath type).
HostFiles = dict[str, tuple[str, str, str]]
_SUSE: HostFiles = {
    "zypp-credentials": ("/etc/zypp/credentials.d", "/etc/zypp/credentials.d", "Directory"),
    "suse-connect": ("/etc/SUSEConnect", "/etc/SUSEConnect", "FileOrCreate"),
}
_RHEL: HostFiles = {
    "entitlement": ("/etc/pki/entitlement", "/run/secrets/etc-pki-entitlement", "Directory"),
    "redhat-repo": ("/etc/yum.repos.d/redhat.repo", "/run/secrets/redhat.repo", "File"),
    "rhsm": ("/etc/rhsm", "/run/secrets/rhsm", "Directory"),
}
_SUSE_PRECOMPILED: HostFiles = {"host-modules": ("/lib/modules", "/run/host/lib/modules", "Directory")}


@dataclass(frozen=True)
class Build:
    """Everything that affects a node's kernel modules.

    ClusterPolicy and NVIDIADriver keep these in different fields.
    """

    driver: Driver
    gds: Gds
    gdrcopy: Gdrcopy
    repo_config: str
    topology: str
    host_root: str = "/"

    @property
    def config_maps(self) -> dict[str, str]:
        """Names of the ConfigMaps that the build mounts, by volume name."""
        names = (self.driver.kernel_module_config.name, self.repo_config, self.driver.cert_config.name)
        return {volume: name for volume, name in zip(_CONFIG_FOLDERS, names, strict=True) if name}

    def digest(self, system: System) -> str:
        """A hash of the build's inputs.

        While it is unchanged, a new driver pod keeps the loaded modules. So changing how it is computed would reload
        the driver on every node.
        """
        driver = self.driver
        added_later = [driver.licensing_config.config_map_name, self.topology]
        containers = (driver, *(sidecar for sidecar in (self.gds, self.gdrcopy) if sidecar.enabled))
        return _hash(
            [[c.reference(system.image_suffix), sorted([v.name, v.value] for v in c.env)] for c in containers],
            [
                driver.args,
                driver.kernel_module_type,
                driver.secret_env,
                driver.rdma.enabled,
                driver.rdma.use_host_mofed,
            ],
            [self.config_maps, driver.licensing_config.secret_name, driver.licensing_config.nls_enabled],
            # Hashed only when set, so that drivers from before these fields existed keep their digest.
            *([added_later] if any(added_later) else []),
        )[:16]


@dataclass(frozen=True)
class Variant:
    """One driver DaemonSet, for one operating system or kernel."""

    name: str
    system: System
    labels: dict[str, str]
    digest: str
    config_mounts: list[Obj]
    host_files: HostFiles


def driver_manifests(stack: Stack, build: Build) -> list[Obj]:
    prefix = f"nvidia-gpu-driver-{stack.pool}" if stack.pool else "nvidia-driver-daemonset"
    site = stack.site
    if not build.driver.use_precompiled:
        systems = {system.any_kernel for system in site.systems}
    elif systems := {system for system in site.systems if system.kernel}:
        _check_precompiled(build)
    variants = [
        _variant(prefix, system, build.digest(system), build.config_maps, _host_files(build, system, site), site)
        for system in sorted(systems)
    ]
    return stack.render(marks.DRIVER, build=build, variants=variants, pool=stack.pool)


def vgpu_variants(spec: ClusterPolicySpec, site: Site) -> list[Variant]:
    modules = spec.vgpu_manager.kernel_module_config.name
    systems = {system.any_kernel for system in (site.systems if site.vgpu_systems is None else site.vgpu_systems)}
    return [
        _variant("nvidia-vgpu-manager-daemonset", system, "", {"module-config": modules} if modules else {}, {}, site)
        for system in sorted(systems)
    ]


def _check_precompiled(build: Build) -> None:
    if build.driver.reference("-kernel") == build.driver.reference():
        raise InputError(
            "usePrecompiled needs a branch such as 595 as the driver's version: each kernel has its own tag"
        )
    if build.gds.enabled or build.gdrcopy.enabled:
        raise InputError("gds and gdrcopy are built on the node, which a driver with usePrecompiled cannot do")


def _variant(prefix: str, system: System, digest: str, config: dict[str, str], files: HostFiles, site: Site) -> Variant:
    kernel = [system.kernel] if system.kernel else []
    spelled = _slug("-".join([prefix, *kernel, f"{system.id}{system.version}"]))
    # Mount each file separately, because mounting the folder would hide the image's own files.
    mounts = [
        {
            "name": volume,
            "mountPath": f"{_CONFIG_FOLDERS[volume][system.family]}/{key}",
            "subPath": key,
            "readOnly": True,
        }
        for volume, name in config.items()
        for key in dict(site.config_keys).get(name, ())
    ]
    labels = {marks.OS_ID: system.id, marks.OS_VERSION: system.version} | (
        {marks.KERNEL: system.kernel} if kernel else {}
    )
    # The hash distinguishes systems whose names are the same once they are turned into a slug.
    name = f"{spelled}-{_hash(prefix, system.id, system.version, *kernel)[:5]}"
    return Variant(name, system, labels, digest, mounts, files)


def _host_files(build: Build, system: System, site: Site) -> HostFiles:
    if system.family == "suse":
        return _SUSE_PRECOMPILED if system.kernel else _SUSE
    # CRI-O mounts RHEL's subscription files by itself. Custom repositories and precompiled drivers do not need them.
    is_provided = {site.runtime, *site.other_runtimes} == {"crio"} or build.repo_config or system.kernel
    return _RHEL if system.id == "rhel" and not is_provided else {}


def _slug(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower())


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
