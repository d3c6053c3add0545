"""Whether this machine can host the node."""

import os
import shutil
from pathlib import Path

from e2e import cgroups, isolation
from e2e.programs import run
from gpusteward.runtime.errors import Problem
from gpusteward_render.charts import CHECKOUT
from gpusteward_sandbox.tools import cache_folder

CNI_PLUGINS = Path("/usr/lib/cni")
_PACKAGE_OF = {
    "buildah": "buildah",
    "containerd": "containerd",
    f"{CNI_PLUGINS}/bridge": "containernetworking-plugins",
    "debootstrap": "debootstrap",
    "ip": "iproute2",
    "runc": "runc",
}


def why_unsupported() -> str | None:
    """Why this machine cannot host the node, or None. A missing package does not count: it can be installed."""
    if os.geteuid() != 0:
        return "it needs root"
    if not shutil.which("apt-get"):
        return "it does not run Debian or a system like it"
    if missing := cgroups.missing_controllers():
        return f"it needs writable cgroup v1 hierarchies, and there is none for {', '.join(missing)}"
    for needed in (CHECKOUT, cache_folder()):
        if hidden := next((folder for folder in isolation.PRIVATE_FOLDERS if needed.is_relative_to(folder)), None):
            return f"{needed} is under {hidden}, which the node replaces with an empty folder"
    try:
        run(*isolation.UNSHARE, "true")
    except Problem as refusal:
        return f"it does not let us make namespaces ({str(refusal).splitlines()[-1]})"
    return None


def missing_packages() -> list[str]:
    return [package for program, package in _PACKAGE_OF.items() if not shutil.which(program)]


if __name__ == "__main__":
    # For .ci/run, which installs nothing on a machine where it would be of no use.
    print(*([] if why_unsupported() else missing_packages()))
