"""The node's own part of each cgroup v1 hierarchy. Only these would outlive its namespaces, so they are cleaned up."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpusteward.runtime.errors import Problem
from gpusteward_sandbox.waiting import wait_for

ROOT = Path("/sys/fs/cgroup")
_KUBELET_NEEDS = ("cpu", "cpuacct", "cpuset", "memory", "pids", "devices", "freezer")


def hierarchies() -> dict[str, Path]:
    """The folder of our cgroup in each hierarchy, by mount option: `memory`, `cpu,cpuacct` or `name=systemd`."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {option: mount_point(option) / path.lstrip("/") for _, option, path in lines if option}


def mount_point(option: str) -> Path:
    return ROOT / option.removeprefix("name=")


def missing_controllers() -> list[str]:
    usable = ",".join(option for option, folder in hierarchies().items() if os.access(folder, os.W_OK)).split(",")
    return [controller for controller in _KUBELET_NEEDS if controller not in usable]


@contextmanager
def subtrees() -> Iterator[list[Path]]:
    """New cgroups below ours, so that our limits go on applying."""
    folders = [folder / f"gpusteward-e2e-{os.getpid()}" for folder in hierarchies().values()]
    # The sweeper acts when its input closes, which happens even if this process is killed.
    command = [sys.executable, "-m", __name__, *map(str, folders)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as sweeper:
        try:
            for folder in folders:
                folder.mkdir()
                for inherited in ("cpuset.cpus", "cpuset.mems"):
                    if (folder / inherited).exists():
                        (folder / inherited).write_text((folder.parent / inherited).read_text())
            yield folders
        finally:
            sweeper.communicate()
    if sweeper.returncode:
        raise Problem(f"could not remove the cgroups {folders[0].name} under {ROOT}")


def join(folders: list[Path]) -> None:
    for folder in folders:
        (folder / "cgroup.procs").write_text("0")


def _removed(top: str) -> bool:
    for folder, _, _ in os.walk(top, topdown=False):
        # A cgroup is busy until the kernel has ended the last process in it.
        with suppress(OSError):
            Path(folder).rmdir()
    return not Path(top).exists()


if __name__ == "__main__":
    sys.stdin.read()
    wait_for(lambda: all(map(_removed, sys.argv[1:])), "the node's cgroups to empty")
