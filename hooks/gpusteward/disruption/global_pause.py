"""The one switch for the whole fleet. It is in the ledger, so it needs no resource and outlives every one."""

from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.slots import PAUSE_MARKER, SLOT
from gpusteward.fleet.records import Record
from gpusteward.runtime.text import cut

# An annotation of one resource, with the reason. It holds back only the work for that.
PAUSED = "gpusteward.dev/paused"
FLEET_PAUSED = "the whole fleet is paused"
_SECTION, _ID = "pause", "all"
_PAUSING, _RESUMING = "pause the fleet", "resume the fleet"


class _Pause(Record):
    reason: str = ""


def why_braked(ledger: Ledger) -> str:
    """An entry that is damaged counts too."""
    if not ledger.has(_SECTION, _ID):
        return ""
    pause = ledger.get(_SECTION, _ID, _Pause)
    return f"{FLEET_PAUSED} ({cut((pause and pause.reason) or 'no reason given', 120)})"


def set_brake(ledger: Ledger, reason: str | None) -> None:
    """None lifts it."""
    pause = None if reason is None else _Pause(reason=cut(reason, 1024))
    ledger.put(_SECTION, _ID, pause, _PAUSING if pause else _RESUMING)
    mirror_fleet_pause(ledger)


def mirror_fleet_pause(ledger: Ledger) -> None:
    """Makes the pause outlast a rollback to 0.1.0, which knows none but starts nothing while it cannot read a slot."""
    is_paused = ledger.has(_SECTION, _ID)
    ledger.put(SLOT, PAUSE_MARKER, Record() if is_paused else None, _PAUSING if is_paused else _RESUMING)
