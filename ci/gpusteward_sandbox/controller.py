"""`gpusteward run` as a process of its own, for tests and benchmarks."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from gpusteward.runtime.kube.objects import Obj
from gpusteward_sandbox.controlplane import free_port
from gpusteward_sandbox.waiting import wait_for

# As in the Dockerfile.
ALLOCATOR = {
    "GLIBC_TUNABLES": "glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=131072:glibc.malloc.tcache_count=0"
}


class ControllerProcess:
    def __init__(self, kubeconfig: Path, args: Sequence[str], module: str) -> None:
        self._port = free_port()
        self._log = kubeconfig.with_suffix(f".{self._port}.log")
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", module, "run", f"--port={self._port}", *args],
                env=os.environ | ALLOCATOR | {"KUBECONFIG": str(kubeconfig)},
                stdout=log,
                stderr=log,
            )

    def get(self, path: str) -> urllib3.BaseHTTPResponse:
        return urllib3.request("GET", f"http://127.0.0.1:{self._port}{path}", retries=False, timeout=60)

    def status(self, path: str) -> int | None:
        """The HTTP status of a path, or None if the controller does not listen yet."""
        if self.process.poll() is not None:
            raise RuntimeError(f"the controller has exited: {self._log.read_text()}")
        try:
            return self.get(path).status
        except urllib3.exceptions.HTTPError:
            return None

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").data.decode())
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def logs(self) -> list[Obj]:
        return [json.loads(line) for line in self._log.read_text().splitlines()]

    def peak_rss_mib(self) -> float:
        return self.process_status("VmHWM") / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def process_status(self, field: str) -> int:
        """A number from /proc/PID/status."""
        return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0])


@contextmanager
def controller_process(kubeconfig: Path, *args: str, module: str = "gpusteward") -> Iterator[ControllerProcess]:
    controller = ControllerProcess(kubeconfig, args, module)
    try:
        wait_for(lambda: controller.status("/readyz") == 200, "the controller to be ready")
        yield controller
    finally:
        controller.process.terminate()
        try:
            controller.process.wait(30)
        finally:
            controller.process.kill()
