import socket
import subprocess
from pathlib import Path

from gpusteward.runtime.errors import Problem
from gpusteward_sandbox.waiting import wait_for


def wait_until_listening(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    def listens() -> bool:
        if server.poll() is not None:
            raise Problem(f"{server.args!r} has stopped:\n{log.read_text()[-2000:]}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listens, f"{server.args!r} to listen")
