"""Namespaces that keep the node off this machine, and end its processes, mounts and files when they end.

They guard against accidents, and are no security boundary: a privileged pod sees the machine's devices.
"""

import os
import subprocess
from pathlib import Path

from e2e import cgroups, programs

# When the caller dies, so does `unshare`, and with it the first process inside, and so every other.
DIE_WITH_CALLER = ("setpriv", "--pdeathsig=KILL", "unshare", "--kill-child", "--pid", "--mount-proc")
UNSHARE = (*DIE_WITH_CALLER, "--net", "--uts", "--ipc", "--cgroup")
# The kubelet, containerd, CNI and buildah have fixed paths in these.
PRIVATE_FOLDERS = ("/run", "/var/lib", "/var/log", "/var/tmp")
STATE = Path("/run/e2e")
# The kubelet would set these for the whole machine. It leaves them alone when they already read like this.
_KERNEL_SETTINGS = {
    "kernel/keys/root_maxbytes": 25_000_000,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
}
_INHERITED = ("GPUSTEWARD_KUBERNETES", "HOME", "PATH", "PYTHONPATH", "TERM", "XDG_CACHE_HOME")


def run(command: list[str]) -> int:
    """Runs a command in new namespaces. The command must call `set_up_mounts` first."""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with cgroups.subtrees() as folders:
        return subprocess.call(
            # The shell stays as process 1, and reaps containerd's orphans.
            [*UNSHARE, "sh", "-c", '"$@"; exit $?', "init", *command],
            env=environment,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=lambda: cgroups.join(folders),
        )


def set_up_mounts() -> None:
    if os.getppid() != 1 or os.getpid() != 2:
        raise SystemExit("This changes mounts, so it runs only in the namespaces that `make e2e` makes.")
    for folder in PRIVATE_FOLDERS:
        _mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    STATE.mkdir()
    os.environ["TMPDIR"] = "/var/tmp"
    _show_own_cgroups()
    _shield_kernel()
    # Last, so that the kubelet's mounts spread to its containers but not to the machine.
    _mount("--make-rshared", "/")


def _show_own_cgroups() -> None:
    programs.run("umount", "--lazy", "/sys")
    _mount("-t", "sysfs", "sysfs", "/sys")
    _mount("-t", "tmpfs", "tmpfs", cgroups.ROOT)
    for option in cgroups.hierarchies():
        folder = cgroups.mount_point(option)
        folder.mkdir()
        _mount("-t", "cgroup", "-o", f"none,{option}" if option.startswith("name=") else option, "cgroup", folder)


def _shield_kernel() -> None:
    settings = Path("/proc/sys")
    for part in ("fs", "kernel", "vm"):
        _mount("--bind", "--read-only", settings / part, settings / part)
    for name, value in _KERNEL_SETTINGS.items():
        decoy = STATE / name.replace("/", ".")
        decoy.write_text(f"{value}\n")
        _mount("--bind", decoy, settings / name)
    _mount("--bind", "/dev/null", "/dev/kmsg")


def _mount(*args: str | Path) -> None:
    programs.run("mount", "--no-mtab", *args)
