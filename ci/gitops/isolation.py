"""Namespaces with no network but loopback, whose processes all end when the namespaces do.

Argo CD's controller serves its metrics on every address, and the registry needs port 443.
"""

import fcntl
import os
import socket
import struct
import subprocess
import tempfile

from e2e.isolation import DIE_WITH_CALLER

_INHERITED = ("GPUSTEWARD_KUBERNETES", "HOME", "PATH", "PYTHONPATH", "TERM", "XDG_CACHE_HOME")
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def unshare() -> list[str]:
    return [*DIE_WITH_CALLER, "--net", *(["--map-root-user"] if os.geteuid() else [])]


def run(command: list[str]) -> int:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with tempfile.TemporaryDirectory(prefix="gitops-", ignore_cleanup_errors=True) as folder:
        return subprocess.call(
            # The shell stays as process 1, and reaps orphans.
            [*unshare(), "sh", "-c", '"$@"; exit $?', "init", *command],
            env=environment | {"TMPDIR": folder},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )


def raise_loopback() -> None:
    if os.getppid() != 1 or os.getpid() != 2:
        raise SystemExit("This runs only in the namespaces that `make gitops` makes.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
