"""Faults in a Node condition, as monitors such as NVSentinel and our own agent write them for any vendor."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpusteward.fleet.vendors.model import AGENT_CONDITION, Fault, Need, Vendor
from gpusteward.runtime.kube.typed import Condition
from gpusteward_render.node_jobs import GPU_UUID

# NVSentinel leaves the function digit out of some addresses.
_PCI = re.compile(r"\b([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2})(\.[0-7])?\b", re.IGNORECASE)
_SERIAL = re.compile(r"(?:\bSERIAL:|serial number(?::| is) )(?!0\b)([0-9A-Za-z]{1,40})\b", re.IGNORECASE)
_ACTION = re.compile(r"Recommended Action=(\w+)")
_AGENT_ENTRY = re.compile(r" ?([-a-z0-9]{1,63}) \[([^][]{0,200})\] ")
_ACTIONS = {
    "NONE": Need.NOTHING,
    "COMPONENT_RESET": Need.RESET,
    "RESTART_VM": Need.REBOOT,
    "RESTART_BM": Need.REBOOT,
    "REPLACE_VM": Need.REPLACEMENT,
}
# NVSentinel cuts a message at about 1024 bytes.
_MAY_BE_CUT = 900


def faults_in(condition: Condition, vendor: Vendor) -> Iterator[Fault]:
    """The faults in a condition whose status means a fault, including harmless ones."""
    message = condition.message
    # An entry that was cut short has lost its address or its advice, and would be misjudged.
    entries = message.split(";")[:-1] if _ACTION.search(message) and ";" in message else [message]
    for entry in filter(str.strip, entries) if message.strip() else [""]:
        fault, action = _fault_in(entry, condition, vendor), _ACTION.search(entry)
        if action and (need := _ACTIONS.get(action[1], Need.MANUAL_ACTION)) != fault.need:
            fault = replace(fault, need=need, note=f"its monitor advises {action[1][:40]}")
        pci = _PCI.search(entry) if action or vendor.logs_gpu_address(fault) else None
        uuid, serial = GPU_UUID.search(entry), _SERIAL.search(entry)
        yield replace(
            fault,
            source=condition.type,
            bdf=f"{pci[1]}{pci[2] or '.0'}".lower() if pci else "",
            uuid=uuid[0] if uuid else "",
            serial=serial[1] if serial else "",
        )


def entry_for(fault: Fault) -> str:
    """The agent's entry for a fault: the reason and the note, followed by NVSentinel's format."""
    action = next(
        (name for name, need in _ACTIONS.items() if need == fault.need and name != "RESTART_VM"), "CONTACT_SUPPORT"
    )
    ids = (
        f"{name}:{value} "
        for name, value in (("PCI", fault.bdf), ("GPU_UUID", fault.uuid), ("SERIAL", fault.serial))
        if value
    )
    return f"{fault.reason} [{fault.note}] {''.join(ids)}Recommended Action={action};"


def _fault_in(entry: str, condition: Condition, vendor: Vendor) -> Fault:
    if (own := _AGENT_ENTRY.match(entry)) and condition.type == AGENT_CONDITION and (action := _ACTION.search(entry)):
        return Fault(_ACTIONS.get(action[1], Need.MANUAL_ACTION), own[1], own[2])
    return vendor.fault_in_condition(condition, entry) or Fault(Need.RESET, condition.type[:63])


def lists_every_gpu(condition: Condition) -> bool:
    """Whether a GPU that the message does not name is free of this fault."""
    message = condition.message
    is_whole = condition.type == AGENT_CONDITION or len(message.encode()) < _MAY_BE_CUT
    return bool(_ACTION.search(message)) and is_whole
