"""What the agent knows of its machine, and the condition that follows. It outlasts restarts and boots."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field

from gpusteward.fleet.agents import BY_A_PERSON, FOUND, LOG_ONLY, NONE_FOUND
from gpusteward.fleet.records import Record
from gpusteward.fleet.vendors.model import AGENT_CONDITION, Fault, Need
from gpusteward.fleet.vendors.nvidia.checkup import FLEETING, Checkup
from gpusteward.fleet.vendors.nvidia.monitors import entry_for
from gpusteward.runtime.kube.objects import Obj

_CHECKUPS_TO_BE_SURE = 3
_MOST_FAULTS = 64


class State(Record):
    format: Literal[1]
    # Where it is in the kernel's log.
    boot: str = ""
    sequence: int = -1
    # The value of the annotation REPAIRED as it last saw it.
    repair: str | None = None
    # Faults from the log; those of them that a repair or a boot may have mended; and those from the latest checkups.
    logged: tuple[Fault, ...] = ()
    excused: tuple[Fault, ...] = ()
    examined: tuple[Fault, ...] = ()
    # For each fleeting fault, in how many checkups in a row it has shown.
    streaks: dict[str, int] = Field(default_factory=dict)
    # The most cards that the bus has had, and active NVLinks by UUID.
    cards: int = 0
    links: dict[str, int] = Field(default_factory=dict)
    # The UUID and the serial at each address, which a lost GPU no longer tells.
    identities: dict[str, tuple[str, str]] = Field(default_factory=dict)
    # Why the latest checkup had no answer from NVML.
    trouble: str = ""

    def in_boot(self, boot: str) -> Self:
        if boot == self.boot:
            return self
        return self.but(boot=boot, sequence=-1, logged=(), excused=(*self.excused, *self.logged), streaks={})

    def logging(self, fault: Fault) -> Self:
        """A full list gives way to a graver fault."""
        if fault.need == Need.NOTHING or any(
            _key(fault) == _key(other) and fault.need <= other.need for other in self.logged
        ):
            return self
        logged = (*(other for other in self.logged if _key(other) != _key(fault)), fault)
        return self.but(
            logged=tuple(sorted(logged, key=lambda each: -each.need)[:_MOST_FAULTS]),
            excused=tuple(other for other in self.excused if _key(other) != _key(fault)),
        )

    def after(self, repair: str) -> "State":
        """Call it once the log is read to its end."""
        # One from before our own memory may be far older than any fault in the log.
        if self.repair is None or repair in ("", self.repair):
            return self.but(repair=repair)
        what = repair.partition(" ")[2]
        if what == BY_A_PERSON:
            return State(format=1, boot=self.boot, sequence=self.sequence, repair=repair, identities=self.identities)
        mended = tuple(fault for fault in self.logged if what in ("", fault.bdf))
        logged = tuple(fault for fault in self.logged if fault not in mended)
        return self.but(repair=repair, logged=logged, excused=(*self.excused, *mended))

    def with_checkup(self, checkup: Checkup) -> Self:
        found, gpus = list(checkup.faults(self.cards, self.links)), [g for g in checkup.gpus or () if "uuid" in g]
        streaks = {
            _key(f): min(self.streaks.get(_key(f), 0) + 1, _CHECKUPS_TO_BE_SURE) for f in found if f.reason in FLEETING
        }
        known = set(map(_key, self.examined))
        sure = {_key(f): f for f in found if _key(f) in known or streaks.get(_key(f)) in (None, _CHECKUPS_TO_BE_SURE)}
        unjudged = (f for f in self.examined if _key(f) not in sure and not _is_disproved(f, checkup))
        links = {g["uuid"]: max(g.get("links", 0), self.links.get(g["uuid"], 0)) for g in gpus}
        return self.but(
            excused=tuple(fault for fault in self.excused if not checkup.answers(fault.bdf)),
            examined=tuple(sorted((*sure.values(), *unjudged), key=_key)),
            streaks=streaks,
            cards=max(self.cards, len(checkup.cards)),
            links=self.links | {uuid: count for uuid, count in links.items() if count},
            identities=self.identities | {g["bdf"]: (g["uuid"], g.get("serial", "")) for g in gpus if "bdf" in g},
            trouble=checkup.trouble,
        )

    @property
    def condition(self) -> Obj:
        if message := " ".join(map(entry_for, self._faults())):
            return {"type": AGENT_CONDITION, "status": "True", "reason": FOUND, "message": message}
        reason, message = (LOG_ONLY, f"Only the log is read, as {self.trouble}.") if self.trouble else (NONE_FOUND, "")
        return {
            "type": AGENT_CONDITION,
            "status": "False",
            "reason": reason,
            "message": message or "No GPU has a fault.",
        }

    def _faults(self) -> Iterator[Fault]:
        for fault in sorted((*self.logged, *self.excused, *self.examined), key=lambda f: (-f.need, _key(f))):
            uuid, serial = self.identities.get(fault.bdf, ("", ""))
            yield replace(fault, uuid=fault.uuid or uuid, serial=fault.serial or serial)


def _is_disproved(fault: Fault, checkup: Checkup) -> bool:
    """Of one that a checkup has not found."""
    return checkup.answers(fault.bdf) or (checkup.can_judge(fault.reason) and checkup.gpus is None)


def _key(fault: Fault) -> str:
    return f"{fault.bdf} {fault.reason}"
