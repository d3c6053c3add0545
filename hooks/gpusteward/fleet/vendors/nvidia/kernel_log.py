"""The lines in which NVIDIA's drivers report a fault, or say which GPU has an address."""

import re
from dataclasses import replace

from gpusteward.fleet.vendors.model import Fault
from gpusteward.fleet.vendors.nvidia.xids import FELL_OFF_THE_BUS, fault_of_sxid, fault_of_xid
from gpusteward.fleet.vendors.probe import LoggedFault
from gpusteward_render.node_jobs import GPU_UUID

PREFIXES = ("NVRM: ", "nvidia-nvswitch")

_ADDRESS = r"([0-9a-fA-F]{4,8}(?::[0-9a-fA-F]{2}){1,2})(?:\.[0-7])?"
_XID = re.compile(rf"NVRM: Xid \((?:PCI:)?{_ADDRESS}[^()]{{0,40}}\): ([0-9]{{1,5}}),?(.*)", re.DOTALL)
_SXID = re.compile(rf"nvidia-nvswitch[0-9]*: SXid \((?:PCI:)?{_ADDRESS}\): ([0-9]{{1,5}}),?(.*)", re.DOTALL)
_LOST = re.compile(rf"NVRM: GPU (?:at )?{_ADDRESS}(?:: GPU)? has fallen off the bus")
_PROBED = re.compile(rf"NVRM: The NVIDIA GPU {_ADDRESS}")
_NOT_RESPONDING = "fallen off the bus and is not responding"
_UUID = re.compile(rf"NVRM: GPU at (?:PCI:)?{_ADDRESS}: ({GPU_UUID.pattern})")
_SERIAL = re.compile(rf"NVRM: GPU (?:Board Serial Number: |{_ADDRESS}: GPU serial number is )([0-9A-Za-z]{{1,40}})")
# A user chooses the name of a process, which has up to 15 characters.
_PROCESS = re.compile(r"^ *pid=[^,]*, (?:name=.{0,15}, )?")
_VERDICT = re.compile(r" *(Non-?fatal|Fatal)\b", re.IGNORECASE)
_MOST_REMEMBERED = 4096


class KernelLog:
    """NVIDIA's `KernelLogReader`."""

    def __init__(self) -> None:
        # By address.
        self.uuids: dict[str, str] = {}
        self.serials: dict[str, str] = {}
        self._introduced = self._probed = ""
        self._verdicts: dict[str, str] = {}

    def read(self, message: str) -> LoggedFault | None:
        if found := _XID.match(message):
            return _of_a_gpu(found[1], int(found[2]), _PROCESS.sub("", found[3]))
        if found := _SXID.match(message):
            # The lines that follow an error repeat its code, and not whether it was fatal.
            if verdict := _VERDICT.match(found[3]):
                _remember(self._verdicts, found[2], verdict[1].capitalize())
            fault = fault_of_sxid(str(int(found[2])), self._verdicts.get(found[2], ""))
            return LoggedFault(_short(found[1]), fault, sxid=int(found[2]))
        if found := _LOST.match(message):
            return _of_a_gpu(found[1], FELL_OFF_THE_BUS)
        if found := _PROBED.match(message):
            self._probed = found[1]
        if self._probed and _NOT_RESPONDING in message:
            address, self._probed = self._probed, ""
            return _of_a_gpu(address, FELL_OFF_THE_BUS)
        if found := _UUID.match(message):
            self._introduced = _short(found[1])
            _remember(self.uuids, self._introduced, found[2])
        elif (found := _SERIAL.match(message)) and found[2] != "0":
            _remember(self.serials, _short(found[1]) if found[1] else self._introduced, found[2])
        return None

    def identified(self, logged: LoggedFault) -> Fault:
        if logged.xid is None:
            return logged.fault
        return replace(logged.fault, uuid=self.uuids.get(logged.pci, ""), serial=self.serials.get(logged.pci, ""))


def _of_a_gpu(address: str, xid: int, text: str = "") -> LoggedFault:
    pci = _short(address)
    return LoggedFault(pci, replace(fault_of_xid(str(xid), text), bdf=f"{pci}.0"), xid=xid)


def _short(address: str) -> str:
    """The address as domain:bus:device. The oldest drivers print only the bus and the device."""
    parts = address.lower().split(":")
    return f"0000:{parts[0][-2:]}:{parts[1]}" if len(parts) == 2 else f"{parts[0][-4:]}:{parts[1]}:{parts[2]}"


def _remember(known: dict[str, str], key: str, value: str) -> None:
    if key and (key in known or len(known) < _MOST_REMEMBERED):
        known[key] = value
