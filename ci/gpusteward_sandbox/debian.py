"""Programs that conda-forge lacks, from Debian's packages."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from gpusteward.runtime.errors import Problem
from gpusteward_sandbox.tools import cache_folder


def is_within_reach(program: str) -> bool:
    return bool(shutil.which(program) or shutil.which("apt-get"))


def unpacked(program: str, *packages: str) -> Path:
    """Unpacks the first of the packages that apt has. Installing it would need root, and would start a server."""
    if installed := shutil.which(program):
        return Path(installed)
    cached = cache_folder() / program
    if not cached.exists():
        print(f"Fetching {program} with apt", file=sys.stderr)
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder()) as folder:
            for package in packages:
                fetch = subprocess.run(["apt-get", "download", package], cwd=folder, capture_output=True, text=True)
                if not fetch.returncode:
                    break
            else:
                raise Problem(f"cannot fetch {program}: {fetch.stderr.strip()}\nRun apt-get update, and try again.")
            subprocess.run(["dpkg-deb", "--extract", *Path(folder).glob("*.deb"), folder], check=True)
            Path(folder, "usr", "bin", program).rename(cached)
    return cached
