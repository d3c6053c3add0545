"""What each XID and SXid needs, according to NVIDIA's XID catalog and its guide to the fabric manager."""

import re

from gpusteward.fleet.vendors.model import Fault, Need

XID_TAINT = "gpu.nvidia.com/xid"
FELL_OFF_THE_BUS = 79

_APPLICATION = {8, 11, 13, 25, 31, 32, 39, 40, 41, 60, 75, 76, 77, 80, 88, 89, 94, 139}
_APPLICATION |= {*range(68, 73), *range(82, 87), *range(96, 106), *range(126, 136)}
_IGNORED = {14, 37, 38, 43, 44, 63, 66, 67, 92, 93, 106, 107, 108, 121, 137, 141, 152, 153, 157, 160, 161}
_NVLINK = {74, *range(144, 151)}
_RECOVERY_ACTION = 154
# A taint's effect is no guide: XID 109 has none, and 63 and 94 have NoSchedule.
_XIDS: dict[int, tuple[Need, str]] = {
    **dict.fromkeys(_APPLICATION, (Need.NOTHING, "the application is at fault, and only it needs a restart")),
    **dict.fromkeys(_IGNORED, (Need.NOTHING, "NVIDIA's catalog says to ignore it")),
    **dict.fromkeys((46, 62, 109, 110, 136, 143, 155, 156, 158), (Need.RESET, "the GPU has stopped working")),
    **dict.fromkeys((48, 64, 95, 140), (Need.RESET, "the GPU has a memory error that it cannot correct")),
    **dict.fromkeys((119, 120), (Need.RESET, "the GPU's firmware has failed")),
    # Both ends of a link must be reset.
    **dict.fromkeys(_NVLINK, (Need.REBOOT, "an NVLink has failed")),
    45: (Need.NOTHING, "it only follows another error, or a job that was killed"),
    54: (Need.MANUAL_ACTION, "the card lacks its auxiliary power, so check its cables"),
    78: (Need.MANUAL_ACTION, "a vGPU could not start, so update its software"),
    FELL_OFF_THE_BUS: (Need.REBOOT, "the GPU has fallen off the bus"),
    142: (Need.MANUAL_ACTION, "a video encoder has failed, which is a case for NVIDIA's support"),
    151: (Need.REBOOT, "a key rotation has failed"),
    _RECOVERY_ACTION: (Need.MANUAL_ACTION, "the driver asks for a recovery, and the report does not say which"),
    159: (
        Need.MANUAL_ACTION,
        "the link between CPU and GPU has an error, so check whether the job used unified memory",
    ),
}
_UNKNOWN = Need.MANUAL_ACTION, "NVIDIA's catalog has no remedy for it, so ask NVIDIA's support"

_DRAIN_AND_RESET = 4
# XID 154 and NVML use the same numbers.
RECOVERY_ACTIONS: dict[int, tuple[Need, str]] = {
    0: (Need.NOTHING, "the driver asks for no recovery"),
    1: (Need.RESET, "the driver asks for a reset"),
    2: (Need.REBOOT, "the driver asks for a reboot"),
    3: (Need.MANUAL_ACTION, "the driver asks that peer-to-peer traffic be drained"),
    _DRAIN_AND_RESET: (Need.RESET, "the driver asks for a drain and a reset"),
    5: (Need.MANUAL_ACTION, "the driver asks that the IMEX domain be recovered"),
    6: (Need.REBOOT, "the driver asks for a reset of the bus"),
    7: (Need.REBOOT, "the driver asks for a reboot"),
}
# The wording of XID 154 differs between drivers, but the action's number does not.
_ASKED_FOR = re.compile(r"recovery action changed from .{0,80}? to 0x([0-9a-f]{1,8})\b", re.IGNORECASE)
_NOT_FATAL = re.compile(r"\bNon-?fatal\b", re.IGNORECASE)
_FATAL = re.compile(r"\bFatal\b")
_HARMLESS_SXIDS = {11004, 11012, 11021, 11022, 11023, 12021, 12023, 12028, 15008, 15011, 19049, 19055, 19057, 19059}
_HARMLESS_SXIDS |= {19062, 19065, 19068, 19071, 19084, 20001, 20009, 20012, 22013, 24001, 24002, 24003}


def fault_of_xid(xid: str, text: str = "") -> Fault:
    """`text` is the rest of the log line or message, if any."""
    number = int(xid) if xid.isdecimal() and len(xid) < 6 else -1
    need, note = _XIDS.get(number, _UNKNOWN)
    if number == _RECOVERY_ACTION and (asked := _ASKED_FOR.search(text)):
        need, note = RECOVERY_ACTIONS.get(int(asked[1], 16), _UNKNOWN)
    elif number in _NVLINK and _NOT_FATAL.search(text):
        need, note = Need.NOTHING, "an NVLink had an error that was not fatal"
    return Fault(need, f"xid-{xid}", note)


def can_wait(fault: Fault) -> bool:
    """Whether running jobs can finish first: a memory error was contained, or the driver itself asks for a drain."""
    is_drain_and_reset = (fault.need, fault.note) == RECOVERY_ACTIONS[_DRAIN_AND_RESET]
    return is_drain_and_reset or fault.reason in ("row-remap-pending", "xid-63", "xid-92")


def fault_of_sxid(sxid: str, text: str = "") -> Fault:
    """The driver's "Fatal" or "Non-fatal" in `text` takes precedence over the code."""
    if _NOT_FATAL.search(text) or (int(sxid) in _HARMLESS_SXIDS and not _FATAL.search(text)):
        return Fault(Need.NOTHING, f"sxid-{sxid}", "an NVSwitch had an error that was not fatal")
    return Fault(Need.REBOOT, f"sxid-{sxid}", "an NVSwitch has failed")
