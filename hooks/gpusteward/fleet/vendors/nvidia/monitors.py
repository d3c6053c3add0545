"""Faults that a monitor, such as NVSentinel or the EKS agent, reports in a Node condition."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpusteward.fleet.vendors.model import AGENT_CONDITION, Fault, Need
from gpusteward.fleet.vendors.nvidia.xids import FELL_OFF_THE_BUS, fault_of_sxid, fault_of_xid
from gpusteward.runtime.kube.typed import Condition
from gpusteward_render.node_jobs import GPU_UUID

# NVSentinel leaves the function digit out of an XID's address.
_PCI = re.compile(r"\b([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2})(\.[0-7])?\b", re.IGNORECASE)
# The kernel's own line reads `Xid (PCI:0000:04:00): 79`.
_XID = re.compile(r"(?:ErrorCode:|\bXid(?: \([^()]*\))?[ :]+|NvidiaXID)(\d{1,5})(?!\d)", re.IGNORECASE)
_SXID = re.compile(r"\bSXid(?: \([^()]*\))?[ :]+(\d{1,5})(?!\d)", re.IGNORECASE)
_OFF_THE_BUS = re.compile(r"fallen\s+off\s+the\s+bus", re.IGNORECASE)
_SERIAL = re.compile(r"(?:\bSERIAL:|serial number(?::| is) )(?!0\b)([0-9A-Za-z]{1,40})\b", re.IGNORECASE)
_ACTION = re.compile(r"Recommended Action=(\w+)")
_OWN = re.compile(r" ?([-a-z0-9]{1,63}) \[([^][]{0,200})\] ")
_ACTIONS = {
    "NONE": Need.NOTHING,
    "COMPONENT_RESET": Need.RESET,
    "RESTART_VM": Need.REBOOT,
    "RESTART_BM": Need.REBOOT,
    "REPLACE_VM": Need.REPLACEMENT,
}
# NVSentinel cuts a message at about 1024 bytes.
_MAY_BE_CUT = 900


def faults_in(condition: Condition) -> Iterator[Fault]:
    """For a condition whose status means a fault. Harmless ones are among them."""
    message = condition.message
    # An entry that was cut short has lost its address or its advice, and would be misjudged.
    entries = message.split(";")[:-1] if _ACTION.search(message) and ";" in message else [message]
    for entry in filter(str.strip, entries) if message.strip() else [""]:
        fault, action = _named_in(entry, condition), _ACTION.search(entry)
        if action and (need := _ACTIONS.get(action[1], Need.PERSON)) != fault.need:
            fault = replace(fault, need=need, note=f"its monitor advises {action[1][:40]}")
        # The kernel gives the address of the switch.
        pci = None if fault.reason.startswith("sxid-") and not action else _PCI.search(entry)
        uuid, serial = GPU_UUID.search(entry), _SERIAL.search(entry)
        yield replace(
            fault,
            source=condition.type,
            bdf=f"{pci[1]}{pci[2] or '.0'}".lower() if pci else "",
            uuid=uuid[0] if uuid else "",
            serial=serial[1] if serial else "",
        )


def entry_for(fault: Fault) -> str:
    """As our own agent reports it: in NVSentinel's form, with the reason and the note in front."""
    action = next(
        (name for name, need in _ACTIONS.items() if need == fault.need and name != "RESTART_VM"), "CONTACT_SUPPORT"
    )
    ids = (
        f"{name}:{value} "
        for name, value in (("PCI", fault.bdf), ("GPU_UUID", fault.uuid), ("SERIAL", fault.serial))
        if value
    )
    return f"{fault.reason} [{fault.note}] {''.join(ids)}Recommended Action={action};"


def _named_in(entry: str, condition: Condition) -> Fault:
    if (own := _OWN.match(entry)) and condition.type == AGENT_CONDITION and (action := _ACTION.search(entry)):
        return Fault(_ACTIONS.get(action[1], Need.PERSON), own[1], own[2])
    text = f"{condition.reason} {entry}"
    code, is_a_switchs = _XID.search(text), "SXID" in condition.type
    if sxid := _SXID.search(text) or (code if is_a_switchs else None):
        return fault_of_sxid(sxid[1], entry)
    if code:
        return fault_of_xid(code[1], entry)
    if _OFF_THE_BUS.search(entry) or "FallenOff" in condition.type:
        return fault_of_xid(str(FELL_OFF_THE_BUS))
    return Fault(Need.REBOOT if is_a_switchs else Need.RESET, condition.type[:63])


def lists_every_gpu(condition: Condition) -> bool:
    """Whether a GPU that the message does not name is free of this fault."""
    message = condition.message
    is_whole = condition.type == AGENT_CONDITION or len(message.encode()) < _MAY_BE_CUT
    return bool(_ACTION.search(message)) and is_whole
