"""The agent's detection by hand: on this machine, or in a saved log of any size."""

import codecs
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import re2

from gpusteward.agent.kmsg import Kmsg, is_the_kernels
from gpusteward.fleet.vendors.model import Fault, Need
from gpusteward.fleet.vendors.nvidia.checkup import Checkup
from gpusteward.fleet.vendors.nvidia.kernel_log import KernelLog, Sighting
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.errors import InputError

IGNORE = "ignore"
_ACTIONS = {Need.NOTHING: IGNORE, Need.RESET: "gpu-reset", Need.REBOOT: "reboot", Need.REPLACEMENT: "replace"}
_CHUNK, _LONGEST_LINE = 1 << 18, 1 << 14
# gzip, xz, zstd, bzip2, zip and a journal's own files.
_BINARY = (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9", b"PK\x03\x04", b"LPKSHHRH")
# RE2 jumps to a first letter several times faster than `find` does, so each begins with a rare one.
_WORDS = (re2.compile(b"VRM: "), re2.compile(rb"Xid \("))
_MARKER = re.compile(r"NVRM: |nvidia-nvswitch")
_RECORD = re.compile(r"([0-9]{1,4}),[0-9]+,[0-9]+,[^;]*;")
# A program that quotes the driver.
_A_PROGRAMS = re.compile(r"\S\[[0-9]+\]: ")


def messages_in_file(stream: "io.BufferedReader[Any]", name: str) -> Iterator[str]:
    head = stream.peek(8)[:8]
    if head.startswith(_BINARY):
        raise InputError(f"{name} is not text. Pipe it through zcat, or journalctl -k --file, into `scan -f -`")
    encoding = json.detect_encoding(head)
    utf8 = stream if encoding == "utf-8" else codecs.EncodedFile(stream, "utf-8", encoding, errors="replace")
    while chunk := utf8.read(_CHUNK) + utf8.readline(_LONGEST_LINE):
        for start in sorted({_start_of_line(chunk, hit.start()) for word in _WORDS for hit in word.finditer(chunk)}):
            yield _message_in(chunk[start : start + _LONGEST_LINE].splitlines()[0].decode(errors="replace"))


def messages_of_machine(host: Path) -> Iterator[str]:
    with closing(Kmsg(host / "dev/kmsg")) as kmsg:
        while not kmsg.has_caught_up:
            yield from kmsg.messages()


def findings(messages: Iterable[str], checkup: Checkup) -> list[Obj]:
    """The gravest first, and repeats folded."""
    log, counts = KernelLog(), Counter[Sighting]()
    counts.update(filter(None, map(log.read, messages)))
    for gpu in (gpu for gpu in checkup.gpus or () if {"bdf", "uuid"} <= gpu.keys()):
        log.uuids.setdefault(gpu["bdf"][:-2], gpu["uuid"])
        log.serials.setdefault(gpu["bdf"][:-2], gpu.get("serial", ""))
    found = [(replace(sighting, fault=log.identified(sighting)), count) for sighting, count in counts.items()]
    found += [(Sighting(fault.bdf[:-2], fault), 1) for fault in checkup.faults()]
    return [_finding(s, s.fault, count) for s, count in sorted(found, key=lambda each: -each[0].fault.need)]


def _finding(sighting: Sighting, fault: Fault, count: int) -> Obj:
    ids = {"pci": sighting.pci or None, "uuid": fault.uuid or None, "serial": fault.serial or None}
    told = {"reason": fault.reason, "note": fault.note, "action": _ACTIONS.get(fault.need, "person"), "count": count}
    return {"xid": sighting.xid, "sxid": sighting.sxid, **ids, **told}


def _start_of_line(data: bytes, position: int) -> int:
    earliest = max(position - _LONGEST_LINE // 2, 0)
    return max(earliest, *(data.rfind(end, earliest, position) + 1 for end in (b"\n", b"\r")))


def _message_in(line: str) -> str:
    if not (marker := _MARKER.search(line)) or _A_PROGRAMS.search(line, 0, marker.start()):
        return ""
    record = _RECORD.match(line)
    return "" if record and not is_the_kernels(int(record[1])) else line[marker.start() :]
