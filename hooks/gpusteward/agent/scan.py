"""Runs the agent's detection once: on this machine, or on a saved log of any size."""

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

from gpusteward.agent.health_check import HealthCheck
from gpusteward.agent.kmsg import Kmsg, is_from_kernel
from gpusteward.fleet.vendors.model import Fault, Need
from gpusteward.fleet.vendors.probe import LoggedFault
from gpusteward.fleet.vendors.table import AGENT_PROBE
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.errors import InputError

IGNORE = "ignore"
_ACTIONS = {Need.NOTHING: IGNORE, Need.RESET: "gpu-reset", Need.REBOOT: "reboot", Need.REPLACEMENT: "replace"}
_CHUNK, _LONGEST_LINE = 1 << 18, 1 << 14
# gzip, xz, zstd, bzip2, zip and a journal's own files.
_BINARY = (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9", b"PK\x03\x04", b"LPKSHHRH")
# RE2 searches several times faster than `bytes.find`.
_PATTERNS = tuple(map(re2.compile, AGENT_PROBE.log_patterns))
_PREFIX = re.compile("|".join(map(re.escape, AGENT_PROBE.log_prefixes)))
_RECORD = re.compile(r"([0-9]{1,4}),[0-9]+,[0-9]+,[^;]*;")
# Marks the syslog line of a program, which may only be quoting the driver.
_PROGRAM_TAG = re.compile(r"\S\[[0-9]+\]: ")


def messages_in_file(stream: "io.BufferedReader[Any]", name: str) -> Iterator[str]:
    head = stream.peek(8)[:8]
    if head.startswith(_BINARY):
        raise InputError(f"{name} is not text. Pipe it through zcat, or journalctl -k --file, into `scan -f -`")
    encoding = json.detect_encoding(head)
    utf8 = stream if encoding == "utf-8" else codecs.EncodedFile(stream, "utf-8", encoding, errors="replace")
    while chunk := utf8.read(_CHUNK) + utf8.readline(_LONGEST_LINE):
        for start in sorted(
            {_start_of_line(chunk, hit.start()) for pattern in _PATTERNS for hit in pattern.finditer(chunk)}
        ):
            yield _message_in(chunk[start : start + _LONGEST_LINE].splitlines()[0].decode(errors="replace"))


def messages_of_machine(host: Path) -> Iterator[str]:
    with closing(Kmsg(host / "dev/kmsg")) as kmsg:
        while not kmsg.has_caught_up:
            yield from kmsg.messages()


def findings(messages: Iterable[str], check: HealthCheck) -> list[Obj]:
    """The faults, most severe first. Repeats of one fault are counted in one finding."""
    log, counts = AGENT_PROBE.log_reader(), Counter[LoggedFault]()
    counts.update(filter(None, map(log.read, messages)))
    for gpu in (gpu for gpu in check.gpus or () if {"bdf", "uuid"} <= gpu.keys()):
        log.uuids.setdefault(gpu["bdf"][:-2], gpu["uuid"])
        log.serials.setdefault(gpu["bdf"][:-2], gpu.get("serial", ""))
    found = [(replace(logged, fault=log.identified(logged)), count) for logged, count in counts.items()]
    found += [(LoggedFault(fault.bdf[:-2], fault), 1) for fault in check.faults()]
    return [_finding(s, s.fault, count) for s, count in sorted(found, key=lambda each: -each[0].fault.need)]


def _finding(logged: LoggedFault, fault: Fault, count: int) -> Obj:
    ids = {"pci": logged.pci or None, "uuid": fault.uuid or None, "serial": fault.serial or None}
    details = {"reason": fault.reason, "note": fault.note, "action": _ACTIONS.get(fault.need, "person"), "count": count}
    return {"xid": logged.xid, "sxid": logged.sxid, **ids, **details}


def _start_of_line(data: bytes, position: int) -> int:
    earliest = max(position - _LONGEST_LINE // 2, 0)
    return max(earliest, *(data.rfind(end, earliest, position) + 1 for end in (b"\n", b"\r")))


def _message_in(line: str) -> str:
    if not (prefix := _PREFIX.search(line)) or _PROGRAM_TAG.search(line, 0, prefix.start()):
        return ""
    record = _RECORD.match(line)
    return "" if record and not is_from_kernel(int(record[1])) else line[prefix.start() :]
