"""Where the toolkit finds the container runtime. Users give host paths; the toolkit needs them inside its container."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from gpusteward_render.api.common import EnvVar
from gpusteward_render.api.kinds.clusterpolicy import ClusterPolicySpec, Toolkit
from gpusteward_render.documents import Obj
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks
from gpusteward_render.operands.placement import requirement, requiring
from gpusteward_render.operands.site import Site


@dataclass(frozen=True)
class _File:
    volume: str
    folder: str
    # The environment variables with the file's path. The first that the user sets gives the path on the host, and all
    # are then set to the path in the container.
    variables: tuple[str, ...]
    default: str
    may_be_created: bool = True


def _config(variable: str, default: str) -> _File:
    return _File("runtime-config", "/runtime/config-dir", (variable, "RUNTIME_CONFIG"), default)


def _drop_in(default: str) -> _File:
    return _File("runtime-drop-in", "/runtime/config-dir.d", ("RUNTIME_DROP_IN_CONFIG",), default)


def _socket(variable: str, default: str) -> _File:
    return _File("runtime-socket", "/runtime/sock-dir", (variable, "RUNTIME_SOCKET"), default, may_be_created=False)


_FILES = {
    "containerd": (
        _config("CONTAINERD_CONFIG", "/etc/containerd/config.toml"),
        _drop_in("/etc/containerd/conf.d/99-nvidia.toml"),
        _socket("CONTAINERD_SOCKET", "/run/containerd/containerd.sock"),
    ),
    "crio": (_config("CRIO_CONFIG", "/etc/crio/config.toml"), _drop_in("/etc/crio/crio.conf.d/99-nvidia.conf")),
    "docker": (_config("DOCKER_CONFIG", "/etc/docker/daemon.json"), _socket("DOCKER_SOCKET", "/var/run/docker.sock")),
}
_NRI_FILES = (_File("nri-socket", "/runtime/nri-sock-dir", ("NRI_SOCKET",), "/var/run/nri/nri.sock"),)

RUNTIMES = tuple(_FILES)
DAEMONSET = "nvidia-container-toolkit-daemonset"


@dataclass(frozen=True)
class Mount:
    volume: str
    host_folder: str
    folder: str
    may_be_created: bool


@dataclass(frozen=True)
class RuntimeToolkit:
    """The toolkit DaemonSet for one container runtime."""

    name: str
    daemonset: str
    labels: dict[str, str]
    affinity: Obj | None
    mounts: list[Mount]
    # These follow the user's variables, and so replace the host paths in them.
    env: list[EnvVar]


def toolkits(spec: ClusterPolicySpec, site: Site, uses_nri: bool) -> list[RuntimeToolkit]:
    def toolkit(runtime: str, daemonset: str, labels: dict[str, str], nodes: Obj | None) -> RuntimeToolkit:
        mounts, env = _runtime_access(spec.toolkit, runtime, uses_nri)
        if runtime == "containerd":
            # The operands use this RuntimeClass, so it takes precedence over the user's variable.
            env["CONTAINERD_RUNTIME_CLASS"] = spec.operator.runtime_class
        variables = [EnvVar(name=name, value=value) for name, value in env.items()]
        return RuntimeToolkit(runtime, daemonset, labels, nodes and requiring(None, nodes), mounts, variables)

    rest = requirement(marks.RUNTIME, "NotIn", *(name for name in RUNTIMES if name != site.runtime))
    return [
        toolkit(site.runtime, DAEMONSET, {}, rest if site.other_runtimes else None),
        *(
            toolkit(name, f"{DAEMONSET}-{name}", {marks.RUNTIME: name}, requirement(marks.RUNTIME, "In", name))
            for name in site.other_runtimes
        ),
    ]


def chosen_runtime(toolkit: Toolkit) -> str | None:
    """The container runtime that the user has set in RUNTIME, or None. It takes precedence over what nodes report."""
    runtime = _user_env(toolkit).get("RUNTIME")
    if runtime is not None and runtime not in RUNTIMES:
        raise InputError(f"spec.toolkit.env: RUNTIME is {runtime!r}, and must be one of {', '.join(RUNTIMES)}")
    return runtime


def _runtime_access(toolkit: Toolkit, runtime: str, uses_nri: bool) -> tuple[list[Mount], dict[str, str]]:
    given = _user_env(toolkit)
    mounts: list[Mount] = []
    env: dict[str, str] = {}
    for file in _NRI_FILES if uses_nri else _FILES[runtime]:
        variable = next((name for name in file.variables if name in given), file.variables[0])
        path = PurePosixPath(given.get(variable, file.default))
        is_drop_in = variable == "RUNTIME_DROP_IN_CONFIG"
        # An empty drop-in path tells the toolkit to edit the main file.
        if is_drop_in and given.get(variable) == "":
            continue
        if not path.is_absolute() or ".." in path.parts or len(path.parts) < 3:
            raise InputError(f"spec.toolkit.env: {variable} must be the full path of a file in a folder of the host")
        mounts.append(Mount(file.volume, str(path.parent), file.folder, file.may_be_created))
        env |= dict.fromkeys(file.variables, f"{file.folder}/{path.name}")
        if is_drop_in:
            env["RUNTIME_DROP_IN_CONFIG_HOST_PATH"] = str(path)
    if sources := given.get("RUNTIME_CONFIG_SOURCE"):
        # The container has the host's root at /host.
        env["RUNTIME_CONFIG_SOURCE"] = re.sub(r"(^|,)file=/?(?!/?host/)", r"\1file=/host/", sources)
    return mounts, env


def _user_env(toolkit: Toolkit) -> dict[str, str]:
    return {variable.name: variable.value for variable in toolkit.env}
