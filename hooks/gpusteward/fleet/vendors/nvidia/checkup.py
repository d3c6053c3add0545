"""A machine's GPUs as NVML and sysfs show them, and the faults in that."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpusteward.fleet.vendors.model import Fault, Need
from gpusteward.fleet.vendors.nvidia.xids import RECOVERY_ACTIONS
from gpusteward.runtime.kube.objects import Obj

# A call has been seen to block for 45 s.
DEADLINE_SECONDS = 60
HANGS = Fault(Need.REBOOT, "nvml-hangs", f"NVML does not answer within {DEADLINE_SECONDS} s")
# These also show for a while as a machine or a driver starts.
FLEETING = (HANGS.reason, "nvlink-down", "fabric-failed", "pcie-narrowed")
_ON_THE_BUS = ("gpu-missing", "pcie-narrowed")
_NO_DRIVER = "the driver is not loaded"


@dataclass(frozen=True)
class Checkup:
    # By address: the width of its PCIe link, and the widest that card and slot allow. 0 if unknown.
    cards: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    # NVML's answers. None if it has given none, for the reason in `trouble`.
    gpus: list[Obj] | None = None
    trouble: str = ""

    def answers(self, bdf: str) -> bool:
        """For no address, whether every GPU does."""
        working = {gpu.get("bdf") for gpu in self.gpus or () if "error" not in gpu}
        return bdf in working if bdf else bool(working) and len(working) == len(self.gpus or ())

    def can_judge(self, reason: str) -> bool:
        return self.gpus is not None or reason in _ON_THE_BUS

    def faults(self, cards_before: int = 0, links_before: Mapping[str, int] | None = None) -> Iterator[Fault]:
        """Only the past can tell how many cards and active NVLinks a machine should have."""
        yield from [HANGS] if self.trouble == HANGS.note else []
        if len(self.cards) < cards_before:
            yield Fault(Need.REBOOT, "gpu-missing", f"the bus has {len(self.cards)} of its {cards_before} GPUs")
        for bdf, (width, widest) in self.cards.items():
            if 0 < width < widest:
                yield Fault(Need.PERSON, "pcie-narrowed", f"its PCIe link has {width} of {widest} lanes", bdf=bdf)
        for gpu in self.gpus or ():
            ids = {name: gpu.get(name, "") for name in ("bdf", "uuid", "serial")}
            yield from (replace(fault, **ids) for fault in _faults_of(gpu, (links_before or {}).get(ids["uuid"], 0)))


class Examiner:
    """A child that hangs in the driver cannot be killed, so no other starts until it has ended."""

    def __init__(self, host: Path, deadline: float = DEADLINE_SECONDS) -> None:
        self._host, self._deadline = host, deadline
        self._child: subprocess.Popen[bytes] | None = None

    def examine(self, *, may_open_gpus: bool = True) -> Checkup:
        # NVML would load a driver that someone is replacing.
        if not (self._host / "sys/module/nvidia").exists():
            return Checkup(cards_in(self._host), trouble=_NO_DRIVER)
        answer: Obj = self._ask() if may_open_gpus else {"trouble": "other work needs the GPUs closed"}
        return Checkup(cards_in(self._host), answer.get("gpus"), answer.get("trouble", ""))

    def _ask(self) -> Obj:
        if self._child and self._child.poll() is None:
            return {"trouble": HANGS.note}
        command = [sys.executable, "-m", "gpusteward.fleet.vendors.nvidia.nvml", str(self._host)]
        child = self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        try:
            lines = child.communicate(timeout=self._deadline)[0].splitlines()
        except subprocess.TimeoutExpired:
            child.kill()
            return {"trouble": HANGS.note}
        return (
            {"trouble": f"NVML ended its process with {child.returncode}"}
            if child.returncode
            else dict(json.loads(lines[-1]))
        )


def cards_in(host: Path) -> dict[str, tuple[int, int]]:
    cards = {}
    for device in sorted((host / "sys/bus/pci/devices").glob("*")):
        is_a_gpu = _attribute(device, "vendor") == "0x10de" and _attribute(device, "class").startswith("0x03")
        if is_a_gpu and not (device / "physfn").exists():
            # A virtual machine has no slot above the card, or one that says nothing.
            widest = min(_width(place, "max_link_width") for place in (device, device.resolve().parent))
            cards[device.name] = _width(device, "current_link_width"), widest
    return cards


def _faults_of(gpu: Obj, links_before: int) -> Iterator[Fault]:
    is_pending, has_failed = gpu.get("remap", (False, False))
    need, note = RECOVERY_ACTIONS.get(gpu.get("action", 0), (Need.PERSON, "the driver asks for an unknown recovery"))
    # MIG turns a GPU's links off.
    lacks_links = "error" not in gpu and not gpu.get("mig") and gpu.get("links", 0) < links_before
    findings = (
        (gpu.get("error") == "lost", Need.REBOOT, "gpu-lost", "a GPU does not answer"),
        (gpu.get("error") == "needs-reset", Need.RESET, "reset-required", "the driver asks for a reset"),
        (need != Need.NOTHING, need, "recovery-action", note),
        (has_failed, Need.REPLACEMENT, "row-remap-failed", "its memory has no spare row left"),
        (is_pending or gpu.get("retiring"), Need.RESET, "row-remap-pending", "a bad row of its memory is still in use"),
        (lacks_links, Need.REBOOT, "nvlink-down", f"{gpu.get('links', 0)} of its {links_before} NVLinks are up"),
        (
            gpu.get("fabric"),
            Need.PERSON,
            "fabric-failed",
            "it has not joined its NVLink fabric, so see the fabric manager",
        ),
    )
    return (Fault(need, reason, note) for applies, need, reason, note in findings if applies)


def _width(device: Path, name: str) -> int:
    text = _attribute(device, name)
    return int(text) if text.isdecimal() and int(text) <= 32 else 0


def _attribute(device: Path, name: str) -> str:
    """A card that has just gone has none."""
    try:
        return (device / name).read_text().strip()
    except OSError:
        return ""
