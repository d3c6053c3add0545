"""Checks a machine's GPUs through sysfs and the vendor's library, and finds the faults in the result."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpusteward.agent.pci import link_widths
from gpusteward.fleet.vendors.model import Fault, Need
from gpusteward.fleet.vendors.table import AGENT_PROBE
from gpusteward.runtime.kube.objects import Obj

_LIBRARY = AGENT_PROBE.library
# A call to NVML has been seen to block for 45 s.
DEADLINE_SECONDS = 60
HANGS = Fault(Need.REBOOT, f"{_LIBRARY.lower()}-hangs", f"{_LIBRARY} does not answer within {DEADLINE_SECONDS} s")
# These faults also appear briefly while a machine or its driver starts.
TRANSIENT_REASONS = (HANGS.reason, "pcie-narrowed", *AGENT_PROBE.transient_reasons)
_SYSFS_REASONS = ("gpu-missing", "pcie-narrowed")


@dataclass(frozen=True)
class HealthCheck:
    # The result of `link_widths`.
    cards: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    # The library's answers for each GPU. None if it gave none, and `trouble` then says why.
    gpus: list[Obj] | None = None
    trouble: str = ""
    is_hung: bool = False

    def answers(self, bdf: str) -> bool:
        """Whether the GPU at this address answers. With no address, whether every GPU does."""
        working = {gpu.get("bdf") for gpu in self.gpus or () if "error" not in gpu}
        return bdf in working if bdf else bool(working) and len(working) == len(self.gpus or ())

    def rules_out(self, fault: Fault) -> bool:
        """For a fault that this check has not found, whether the check would have found it."""
        return self.answers(fault.bdf) or (self.gpus is None and fault.reason in _SYSFS_REASONS)

    def faults(self, cards_before: int = 0, links_before: Mapping[str, int] | None = None) -> Iterator[Fault]:
        """The arguments are the most cards, and the most active links by UUID, that the machine has had."""
        if self.is_hung:
            yield HANGS
        if len(self.cards) < cards_before:
            yield Fault(Need.REBOOT, "gpu-missing", f"the bus has {len(self.cards)} of its {cards_before} GPUs")
        for bdf, (width, widest) in self.cards.items():
            if 0 < width < widest:
                yield Fault(
                    Need.MANUAL_ACTION, "pcie-narrowed", f"its PCIe link has {width} of {widest} lanes", bdf=bdf
                )
        for gpu in self.gpus or ():
            ids = {name: gpu.get(name, "") for name in ("bdf", "uuid", "serial")}
            found = AGENT_PROBE.faults_of(gpu, (links_before or {}).get(ids["uuid"], 0))
            yield from (replace(fault, **ids) for fault in found)


class HealthChecker:
    """Queries the library in a child process with a deadline, because a call can hang in the driver."""

    def __init__(self, host: Path, deadline: float = DEADLINE_SECONDS) -> None:
        self._host, self._deadline = host, deadline
        self._child: subprocess.Popen[bytes] | None = None

    def check(self, *, may_open_gpus: bool = True) -> HealthCheck:
        # The library would load a driver that someone is replacing.
        if not (self._host / "sys/module" / AGENT_PROBE.kernel_module).exists():
            result = HealthCheck(trouble="the driver is not loaded")
        else:
            result = self._query() if may_open_gpus else HealthCheck(trouble="other work needs the GPUs closed")
        return replace(result, cards=link_widths(self._host, AGENT_PROBE.pci_vendor))

    def _query(self) -> HealthCheck:
        hung = HealthCheck(trouble=HANGS.note, is_hung=True)
        # A child that hangs in the driver cannot be killed, so no other starts until it has ended.
        if self._child and self._child.poll() is None:
            return hung
        command = [sys.executable, "-m", AGENT_PROBE.query_module, str(self._host)]
        child = self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        try:
            lines = child.communicate(timeout=self._deadline)[0].splitlines()
        except subprocess.TimeoutExpired:
            child.kill()
            return hung
        if child.returncode:
            return HealthCheck(trouble=f"{_LIBRARY} ended its process with {child.returncode}")
        answer = json.loads(lines[-1])
        return HealthCheck(gpus=answer.get("gpus"), trouble=answer.get("trouble", ""))
