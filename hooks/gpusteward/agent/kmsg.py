"""Reads /dev/kmsg, or a file of its records."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from gpusteward.fleet.vendors.table import AGENT_PROBE
from gpusteward.runtime.errors import Problem

_HEADER = re.compile(rb"([0-9]{1,4}),([0-9]{1,20}),[0-9]{1,20},[^;]{0,100};")
_MOST_READS = 10_000
# The device gives one record for each read, and refuses a buffer that is too short for it.
_READ_BYTES = 65536
_PREFIXES = tuple(prefix.encode() for prefix in AGENT_PROBE.log_prefixes)


def is_from_kernel(priority: int) -> bool:
    """No program can write a record of facility 0."""
    return priority >> 3 == 0


class Kmsg:
    def __init__(self, path: Path, after: int = -1) -> None:
        try:
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise Problem(f"cannot read the kernel's log at {path}: {error.strerror}") from error
        self.is_a_device = path.is_char_device()
        # The number of the latest record, and how many were overwritten before they were read.
        self.sequence, self.lost = after, 0
        self.has_caught_up = False
        self._rest = b""

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        os.close(self._descriptor)

    def messages(self) -> Iterator[str]:
        """The GPU driver's new messages. A flood is read over several calls; see `has_caught_up`."""
        self.has_caught_up = False
        for _ in range(_MOST_READS):
            try:
                data = os.read(self._descriptor, _READ_BYTES)
            except BrokenPipeError:
                continue
            except BlockingIOError:
                data = b""
            if not data:
                self.has_caught_up = True
                return
            *lines, rest = (self._rest + data).split(b"\n")
            self._rest = rest[:_READ_BYTES]
            yield from filter(None, map(self._message_in, lines))

    def _message_in(self, line: bytes) -> str:
        if not (header := _HEADER.match(line)) or (sequence := int(header[2])) <= self.sequence:
            return ""
        self.lost += sequence - self.sequence - 1 if self.sequence >= 0 else 0
        self.sequence = sequence
        is_from_driver = line.startswith(_PREFIXES, header.end()) and is_from_kernel(int(header[1]))
        return line[header.end() :].decode(errors="replace") if is_from_driver else ""
