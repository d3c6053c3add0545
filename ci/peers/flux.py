"""Flux's own helm-controller and command on the sandbox.

The other controllers are simulated: `commit` applies as kustomize-controller does, and a thread serves each HelmChart's
package on loopback as source-controller does.
"""

import hashlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TypeVar

from gpusteward.lifecycle.helm.flux import HELM_RELEASE
from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, format_time, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.documents import read_objects
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox
from gpusteward_sandbox.waiting import wait_for
from peers.programs import peer_file

T = TypeVar("T")

HOME = "flux-system"
MAIN, CRDS = "gpusteward", "gpusteward-crds"
_HELM_CHART = Kind("source.toolkit.fluxcd.io/v1", "HelmChart")
# By default the first two listen on every interface.
_FLAGS = ("--metrics-addr=0", "--health-addr=0", "--log-encoding=console", "--requeue-dependency=2s")
_SECONDS = 420


def example(name: str, spec: Obj | None = None, tree: Path = CHECKOUT) -> Obj:
    """A file of examples/flux, with the sandbox's image and these changes to its spec."""
    (obj,) = read_objects(tree / "examples" / "flux" / f"{name}.yaml")
    if name == MAIN:
        obj["spec"]["values"]["image"]["repository"] = "localhost/gpusteward"
    changed: Obj = merged(obj, {"spec": spec} if spec else {})
    return changed


class Flux:
    def __init__(self, cluster: Sandbox, packages: Path, process: subprocess.Popen[bytes], log: Path) -> None:
        self.cluster = cluster
        self._packages = packages
        self._process = process
        self._log = log

    def publish(self, tree: Path = CHECKOUT) -> None:
        """Both charts."""
        charts = (tree / "crds-chart", tree / "charts" / "gpusteward")
        self.cluster.run("helm4", "package", *charts, "--destination", self._packages)

    def commit(self, *objects: Obj) -> None:
        for obj in objects:
            self.cluster.client.apply(obj, manager="kustomize-controller")

    def roll_out(self, *releases: Obj) -> None:
        """Commits HelmReleases, and waits until each is ready. A failed attempt fails the test."""
        self.commit(*releases)
        for release in releases:
            outcome = self.outcome(name_of(release))
            assert outcome["status"] == "True", outcome["message"]

    def outcome(self, name: str = MAIN) -> Obj:
        """The Ready condition, once Flux has finished an attempt at the HelmRelease as it is now."""

        def finished() -> Obj | None:
            release = self.release(name)
            ready, busy = (condition_of(release, kind) or {} for kind in ("Ready", "Reconciling"))
            # It is also Reconciling between a failure and its remediation, and while it waits minutes for a retry.
            is_at_work = busy and not busy["message"].startswith("retrying after")
            is_current = ready.get("observedGeneration") == release["metadata"]["generation"]
            has_ended = ready.get("reason", "").endswith(("Succeeded", "Failed"))
            return ready if is_current and has_ended and not is_at_work else None

        return self.wait_for(finished, f"an attempt at HelmRelease {name}")

    def release(self, name: str = MAIN) -> Obj:
        return self.cluster.get(HELM_RELEASE, name, HOME) or {}

    def wait_for(self, probe: Callable[[], T | None], what: str) -> T:
        """Fails at once if helm-controller has crashed."""

        def while_alive() -> T | None:
            self.assert_alive()
            return probe()

        try:
            return wait_for(while_alive, what, _SECONDS)
        except TimeoutError as error:
            error.add_note(f"{dig(self.release(), 'status', 'conditions')}\n{self._log.read_text()[-3000:]}")
            raise

    def assert_alive(self) -> None:
        """helm-controller survives a panic in an install or an uninstall, and only logs it."""
        log = self._log.read_text()
        assert "panic" not in log, f"helm-controller has panicked: {log[log.index('panic') :][:1500]}"
        assert self._process.poll() is None, f"helm-controller has stopped: {log[-1500:]}"

    def shell(self, line: str) -> subprocess.CompletedProcess[str]:
        """Runs a line as a user would paste it. `stdout` has both streams."""
        env = self.cluster.environment()
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), str(peer_file("flux").parent), env["PATH"]])
        return subprocess.run(
            ["sh", "-c", f"exec 2>&1; {line}"],
            env=env,
            cwd=self.cluster.plane.folder,
            input="",
            capture_output=True,
            text=True,
        )

    def run(self, line: str) -> str:
        result = self.shell(line)
        assert result.returncode == 0, f"{line} failed:\n{result.stdout}"
        return result.stdout


@contextmanager
def under_flux() -> Iterator[Flux]:
    """A cluster with Flux, and the examples' namespace and chart repository. It has this checkout's charts."""
    program, crds, _ = map(peer_file, ("helm-controller", "flux-crds.yaml", "flux"))
    with ExitStack() as stack:
        cluster = stack.enter_context(start_sandbox(audit=False))
        folder = cluster.plane.folder
        cluster.create_crds(read_objects(crds))
        cluster.create_namespace(HOME)
        (packages := folder / "packages").mkdir()
        stack.enter_context(_serving_charts(cluster, packages))
        env = {"KUBECONFIG": str(cluster.kubeconfig), "HOME": str(folder / "home"), "RUNTIME_NAMESPACE": HOME}
        log = folder / "helm-controller.log"
        process = cluster.plane.launch([program, *_FLAGS], log, env)
        stack.callback(process.wait)
        stack.callback(process.kill)
        flux = Flux(cluster, packages, process, log)
        flux.publish()
        flux.commit(example("namespace"), example("source"))
        yield flux
        flux.assert_alive()


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def _serving_charts(cluster: Sandbox, packages: Path) -> Iterator[None]:
    stopped = threading.Event()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=str(packages)))

    def announce() -> None:
        while not stopped.wait(0.5):
            # A HelmChart may go at any moment.
            with suppress(KubeError):
                for chart in cluster.all(_HELM_CHART):
                    if dig(chart, "status", "observedGeneration") != chart["metadata"]["generation"]:
                        cluster.patch(chart, {"status": _pulled(chart, packages, server.server_port)}, "status")

    threads = [threading.Thread(target=work, daemon=True) for work in (server.serve_forever, announce)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopped.set()
        server.shutdown()
        server.server_close()
        for thread in threads:
            thread.join()


def _pulled(chart: Obj, packages: Path, port: int) -> Obj:
    """The status of a HelmChart whose package is ready."""
    spec, now = chart["spec"], format_time(datetime.now(UTC))
    package = packages / f"{spec['chart']}-{spec['version']}.tgz"
    observed = {"observedGeneration": chart["metadata"]["generation"]}
    artifact = {
        "url": f"http://127.0.0.1:{port}/{package.name}",
        "path": package.name,
        "revision": spec["version"],
        "digest": f"sha256:{hashlib.sha256(package.read_bytes()).hexdigest()}",
        "lastUpdateTime": now,
    }
    ready = {"type": "Ready", "status": "True", "reason": "Succeeded", "message": "pulled", "lastTransitionTime": now}
    return observed | {"artifact": artifact, "conditions": [ready | observed]}
