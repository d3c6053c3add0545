"""What the node agent needs from a vendor to check GPUs on the machine itself."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from gpusteward.fleet.vendors.model import Fault
from gpusteward.runtime.kube.objects import Obj


@dataclass(frozen=True)
class LoggedFault:
    # The address in the log line, as domain:bus:device. For an SXid it is the switch's.
    pci: str
    fault: Fault
    xid: int | None = None
    sxid: int | None = None


class KernelLogReader(Protocol):
    """Must be given the messages in order, because some lines refer to earlier ones."""

    # By address, as domain:bus:device.
    uuids: dict[str, str]
    serials: dict[str, str]

    def read(self, message: str) -> LoggedFault | None:
        """`message` begins with one of the probe's `log_prefixes`."""

    def identified(self, logged: LoggedFault) -> Fault:
        """The fault with its GPU's UUID and serial, if they are known."""


@dataclass(frozen=True, kw_only=True)
class HostProbe:
    pci_vendor: str
    kernel_module: str
    # Every kernel message that the reader understands begins with one of the prefixes. It also matches one of the
    # RE2 patterns, which search a saved log.
    log_prefixes: tuple[str, ...]
    log_patterns: tuple[bytes, ...]
    log_reader: Callable[[], KernelLogReader]
    # The vendor's management library, and the Python module that queries it in a child process. The module takes the
    # host's root as its argument, and prints {"gpus": [...]} or {"trouble": "why"}. The agent itself reads these keys
    # of a GPU: bdf, uuid, serial, links, and error.
    library: str
    query_module: str
    # The faults in one GPU's answers, given the most active links that the GPU has had.
    faults_of: Callable[[Obj, int], Iterable[Fault]]
    # The reasons of the faults that also appear briefly while a machine or its driver starts.
    transient_reasons: tuple[str, ...] = ()
