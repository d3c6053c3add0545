import gzip
import json
import os
import random

import pytest

from gpusteward.agent.health_check import HANGS, HealthChecker
from gpusteward.agent.kmsg import Kmsg
from gpusteward.fleet.vendors.nvidia.kernel_log import KernelLog
from gpusteward_sandbox import gpus
from gpusteward_sandbox.hosts import Host
from tests.support.cli import gpusteward
from tests.support.objects import vendor_file

BDF, UUID = "0000:3b:00.0", gpus.uuid_of("a", 0)
GPU = {"bdf": BDF, "uuid": UUID, "serial": "165"}
XID = "NVRM: Xid (PCI:0000:3b:00): %s"
LOG = f"""[1.0] NVRM: GPU at PCI:0000:3b:00: {UUID}
[1.1] NVRM: GPU Board Serial Number: 165
[2.0] {XID % "13, pid=1, name=Größe, Graphics Exception"}
[3.0] {XID % "119, pid=1, name=a, Timeout"}
[4.0] {XID % "119, pid=2, name=b, Timeout"}
"""


@pytest.fixture
def host(tmp_path, monkeypatch):
    made = Host(tmp_path / "host")
    monkeypatch.setenv("PYTHONPATH", made.python_path)
    return made


def scan(*args):
    result = gpusteward("scan", *map(str, args), "-o", "json")
    assert result.exit_code in (0, 1), result.output
    findings = json.loads(result.stdout)["findings"]
    assert result.exit_code == any(finding["action"] != "ignore" for finding in findings)
    return findings


def scan_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "log").write_bytes(text.encode(encoding))
    return scan("-f", tmp_path / "log")


def test_every_recorded_line_gives_its_result_bare_and_as_a_record_of_the_kernel(tmp_path, host):
    for case in map(json.loads, vendor_file("lines.jsonl", "kernel-log").read_text().splitlines()):
        host.boot()
        start = min(position for word in ("NVRM", "nvidia-nvswitch") if (position := case["line"].find(word)) >= 0)
        host.log(case["line"][start:].replace("\n", "\\x0a"))
        expected = [(case["xid"], case["sxid"], case["pci"])] if case["pci"] else []
        for findings in (scan_text(tmp_path, case["line"]), scan("--host-root", host.root)):
            assert [(f["xid"], f["sxid"], f["pci"]) for f in findings] == expected, case["line"]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_repeats_are_folded_and_the_most_severe_comes_first_however_the_log_was_saved(tmp_path, encoding, newline):
    findings = scan_text(tmp_path, LOG.replace("\n", newline), encoding)
    assert [(f["xid"], f["action"], f["count"], f["uuid"], f["serial"]) for f in findings] == [
        (119, "gpu-reset", 2, UUID, "165"),
        (13, "ignore", 1, UUID, "165"),
    ]


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        (f"Jan 1 node monitor[77]: {XID % 79}", []),
        (f"12,7,100,-;{XID % 79}", []),
        (XID % "13, pid=1, name=Xid 79, fallen off the bus", ["ignore"]),
        (XID % "149, pid=1, name=a, Nonfatal, NETIR_LINK_EVT Fatal XC0", ["reboot"]),
        (
            "\n".join(f"nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 10001, {s}" for s in ("Non-fatal, x", "Severity 0")),
            ["ignore"],
        ),
    ],
    ids=["a program's line", "a program's record", "a name like a fault", "a name like a verdict", "a follow-up"],
)
def test_only_the_drivers_own_words_count(tmp_path, text, actions):
    assert [finding["action"] for finding in scan_text(tmp_path, text)] == actions


def test_a_line_across_two_chunks_is_found_once(tmp_path):
    text = "x" * ((1 << 18) - 12) + f"\n{XID % 48}, DBE\n" + "y" * 100_000
    assert [(finding["xid"], finding["count"]) for finding in scan_text(tmp_path, text)] == [(48, 1)]


def test_what_cannot_be_read_is_an_error_and_not_a_healthy_result(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(LOG.encode()))
    results = [
        gpusteward("scan", *args)
        for args in (("-f", tmp_path / "log.gz"), ("-f", tmp_path / "no"), ("--host-root", tmp_path))
    ]
    assert [result.exit_code for result in results] == [2, 2, 2]
    assert "zcat" in results[0].stderr


def test_arbitrary_bytes_break_nothing(tmp_path):
    dice = random.Random(1)
    words = [b"4,%d,5,-;" % n for n in range(99)] + [
        b"\n",
        b"NVRM: ",
        b"Xid (PCI:0000:3b:00): ",
        b"GPU ",
        b"79",
        b"9" * 5000,
    ] * 30
    words += [
        b"nvidia-nvswitch0: SXid (PCI:0000:06:00.0): ",
        b"The NVIDIA GPU 0000:3b:00.0",
        b"154, recovery action",
    ] * 30
    seen = 0
    for _ in range(60):
        (path := tmp_path / "log").write_bytes(
            b"a\n\n\n" + b"".join(dice.choice([*words, *[dice.randbytes(9)] * 40]) for _ in range(400))
        )
        log, kmsg = KernelLog(), Kmsg(path)
        seen += len(scan("-f", path)) + len([log.read(message) for message in kmsg.messages()])
        kmsg.close()
    assert seen


def test_a_wrapped_buffer_is_counted_and_read_on(tmp_path, monkeypatch):
    reads = iter(
        [b"4,7,1,-;old\n", BrokenPipeError(), f"4,12,1,-;{XID % 79}\n SUBSYSTEM=pci\n".encode(), BlockingIOError()]
    )

    def read(_descriptor, _size):
        if isinstance(data := next(reads), OSError):
            raise data
        return data

    (tmp_path / "kmsg").touch()
    kmsg = Kmsg(tmp_path / "kmsg", after=7)
    with monkeypatch.context() as patch:
        patch.setattr(os, "read", read)
        assert (list(kmsg.messages()), kmsg.lost, kmsg.has_caught_up) == ([XID % 79], 4, True)
    kmsg.close()


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"action": 0, "remapped": [3, 0, 0, 0], "links": 18, "fabric": {"state": 3, "healthSummary": 1}}, []),
        ({"action": 2}, [("recovery-action", "reboot")]),
        ({"remapped": [0, 1, 1, 0]}, [("row-remap-pending", "gpu-reset")]),
        ({"remapped": [0, 9, 0, 1]}, [("row-remap-failed", "replace")]),
        ({"fabric": {"state": 3, "status": 999}}, [("fabric-failed", "person")]),
        ({"error": 15}, [("gpu-lost", "reboot")]),
    ],
)
def test_nvmls_answers_are_judged(host, answers, expected):
    host.has_gpus(GPU | answers)
    assert [(finding["reason"], finding["action"]) for finding in scan("--host-root", host.root)] == expected


@pytest.mark.parametrize(("slot", "expected"), [("16", ["pcie-narrowed"]), ("8", []), ("255", [])])
def test_a_link_is_narrowed_only_if_card_and_slot_allow_more(host, slot, expected):
    card = {"vendor": "0x10de", "class": "0x030200", "current_link_width": "8", "max_link_width": "16"}
    for name, text in {**{f"{BDF}/{key}": value for key, value in card.items()}, "max_link_width": slot}.items():
        host.write(f"sys/devices/port/{name}", f"{text}\n")
    (host.root / "sys/bus/pci/devices").mkdir(parents=True)
    (host.root / "sys/bus/pci/devices" / BDF).symlink_to(host.root / "sys/devices/port" / BDF)
    assert [finding["reason"] for finding in scan("--host-root", host.root)] == expected


def test_nvml_that_hangs_is_given_up_at_the_deadline(host):
    host.has_gpus(GPU | {"hangs": True})
    assert list(HealthChecker(host.root, deadline=0.3).check().faults()) == [HANGS]
