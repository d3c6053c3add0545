"""What the image is built from, kept in the user's cache: a base system with Python, and wheels."""

import fcntl
import hashlib
import os
import platform
import shutil
import sys
import tarfile
import tomllib
from collections.abc import Callable
from pathlib import Path

from e2e.isolation import DIE_WITH_CALLER
from e2e.programs import run
from gpusteward.runtime.errors import Problem
from gpusteward_render.charts import CHECKOUT
from gpusteward_sandbox.tools import cache_folder

# It is built in memory and leaves as an archive. Without EXTERNALLY-MANAGED, pip works as in the usual Python images.
_BOOTSTRAP = """
mount --no-mtab -t tmpfs -o mode=755 tmpfs /mnt
debootstrap --variant=minbase --include=python3-pip --components="$1" "$2" /mnt "$3" >&2
cd /mnt
rm -rf dev/* usr/lib/python3*/EXTERNALLY-MANAGED usr/share/doc usr/share/locale var/cache/apt var/lib/apt/lists
tar --create .
"""


def base_system() -> Path:
    """An archive of the release that this machine runs."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]

    def bootstrap(folder: Path) -> None:
        mirror, components = _apt_source(release)
        with (folder / "system.tar").open("wb") as archive:
            run(*DIE_WITH_CALLER, "sh", "-ec", _BOOTSTRAP, "sh", components, release, mirror, stdout=archive)

    return _cached("base", release + _BOOTSTRAP, bootstrap) / "system.tar"


def wheels(base: Path) -> Path:
    """All that building and running gpusteward takes, for the Python of the base system."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    wanted = [*project["build-system"]["requires"], *project["project"]["dependencies"]]
    constraints = CHECKOUT / "ci" / "constraints.txt"
    with tarfile.open(base) as archive:
        python = archive.getmember("./usr/bin/python3").linkname.removeprefix("python")

    def download(folder: Path) -> None:
        flags = ("--no-cache-dir", "--only-binary=:all:", f"--python-version={python}", f"--constraint={constraints}")
        pip = (sys.executable, "-m", "pip", "download", *flags, f"--dest={folder}", *wanted)
        run(*DIE_WITH_CALLER, *pip, env=os.environ | {"TMPDIR": str(folder)})

    return _cached("wheels", f"{python} {wanted} {constraints.read_text()}", download)


def _apt_source(release: str) -> tuple[str, str]:
    """The mirror from which apt takes a release, and its components."""
    query = ("--format", "$(REPO_URI) $(COMPONENT)", f"Release: {release}", "Identifier: Packages")
    sources = [line.split() for line in run("apt-get", "indextargets", *query).splitlines()]
    if not sources:
        raise Problem(f"apt knows no mirror of {release}; run apt-get update")
    mirror = sources[0][0]
    return mirror, ",".join(dict.fromkeys(component for uri, component in sources if uri == mirror))


def _cached(name: str, recipe: str, fill: Callable[[Path], None]) -> Path:
    folder = cache_folder() / f"e2e-{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    partial = cache_folder() / "e2e-partial"
    with (cache_folder() / "e2e-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(partial, ignore_errors=True)
        if not folder.exists():
            print(f"Fetching the image's {name} into {folder}", file=sys.stderr)
            partial.mkdir()
            try:
                fill(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder
