"""The pinned binaries, fetched from conda-forge into the user's cache on first use.

`python -m gpusteward_sandbox.tools helm3 ARGS...` runs one of them.
"""

import asyncio
import fcntl
import hashlib
import os
import re
import sys
import tomllib
from functools import cache
from pathlib import Path

from gpusteward.runtime.errors import Problem

_PINS = tomllib.loads((Path(__file__).parent / "versions.toml").read_text())


def kubernetes_version() -> str:
    return os.environ.get("GPUSTEWARD_KUBERNETES") or str(_PINS["default"])


def kubernetes_minor() -> int:
    return int(kubernetes_version().split(".")[1])


def argocd_versions() -> list[str]:
    """The default first."""
    pinned = [name.removeprefix("argocd-") for name in _PINS["environments"] if name.startswith("argocd-")]
    return sorted(pinned, key=lambda version: version != _PINS["default-argocd"])


def tool(name: str) -> Path:
    """`helm3`, `helm4`, `kubectl`, `argocd-3.4.3` and the like, or a program of the control plane such as `etcd`."""
    if name in _PINS["environments"]:
        # Helm takes the name of its field manager from its file name, so both versions must be called `helm`.
        return _environment(name) / "bin" / re.sub(r"-?[\d.]+$", "", name)
    return _environment(kubernetes_version()) / "bin" / name


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpusteward"


@cache
def _environment(name: str) -> Path:
    if name not in _PINS["environments"]:
        raise Problem(f"no Kubernetes {name} is pinned in the sandbox's versions.toml")
    packages = _PINS["environments"][name]
    prefix = cache_folder() / f"{name}-{hashlib.sha256(repr(packages).encode()).hexdigest()[:8]}"
    complete = prefix / "complete"
    if not complete.exists():
        cache_folder().mkdir(parents=True, exist_ok=True)
        with (cache_folder() / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Fetching {', '.join(packages)} from conda-forge", file=sys.stderr)
                try:
                    asyncio.run(_install(packages, prefix))
                except Exception as error:  # rattler's errors share no base class.
                    raise Problem(f"cannot fetch {', '.join(packages)} from conda-forge: {error}") from error
                complete.touch()
    return prefix


async def _install(packages: list[str], prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    gateway = Gateway(cache_dir=cache_folder() / "repodata")
    records = await solve(["conda-forge"], packages, gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=cache_folder() / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    program = str(tool(sys.argv[1]))
    os.execv(program, [program, *sys.argv[2:]])
