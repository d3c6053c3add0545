"""Argo CD's application controller, repo server and Redis, as local processes. It needs no more to sync."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gitops.listening import wait_until_listening
from gitops.settings import ARGOCD_NAMESPACE
from gpusteward_sandbox.controlplane import ControlPlane, free_port
from gpusteward_sandbox.tools import tool

CONTROLLER, REPO_SERVER = "argocd-application-controller", "argocd-repo-server"
# Argo CD waits two to three minutes, and only then notices that a new CRD has become established.
_RESYNC_SECONDS = 10


@contextmanager
def running(plane: ControlPlane, version: str, folder: Path, registry_ca: Path) -> Iterator[None]:
    """Each server logs to `<its name>.log` in the folder."""
    environment = {
        "GOGC": "400",
        "HOME": str(folder),
        "TMPDIR": str(folder),
        # Both versions come with Helm 3.
        "PATH": os.pathsep.join([str(tool("helm3").parent), os.environ["PATH"]]),
        "SSL_CERT_FILE": str(registry_ca),
        "KUBECONFIG": str(plane.kubeconfig),
        # The examples' in-cluster destination then means the cluster of the kubeconfig.
        "ARGOCD_FAKE_IN_CLUSTER": "true",
        "ARGOCD_GPG_ENABLED": "false",
        "ARGOCD_ASK_PASS_SOCK": str(folder / "ask-pass"),
    }
    # As in Argo CD's image. The name picks the server, and the API server takes it for the field manager.
    for name in (CONTROLLER, REPO_SERVER):
        (folder / name).symlink_to(tool(f"argocd-{version}"))

    with ExitStack() as stack:

        def start(program: Path, port_flag: str, *flags: str) -> str:
            port, log = free_port(), folder / f"{program.name}.log"
            process = plane.launch([program, port_flag, str(port), *flags], log, environment)
            stack.callback(_end, process)
            wait_until_listening(process, port, log)
            return f"127.0.0.1:{port}"

        redis = start(tool("redis-server"), "--port", "--bind", "127.0.0.1", "--save", "")
        shared = (f"--redis={redis}", "--logformat=text")
        loopback = ("--address=127.0.0.1", "--metrics-address=127.0.0.1", "--metrics-port=0")
        repo_server = start(folder / REPO_SERVER, "--port", *shared, *loopback, "--disable-tls")
        start(
            folder / CONTROLLER,
            "--metrics-port",
            *shared,
            f"--kubeconfig={plane.kubeconfig}",
            f"--namespace={ARGOCD_NAMESPACE}",
            f"--repo-server={repo_server}",
            "--repo-server-plaintext",
            "--persist-resource-health",
            f"--app-resync={_RESYNC_SECONDS}",
            "--app-resync-jitter=0",
        )
        yield


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
