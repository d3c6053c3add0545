"""A Node annotation with the node's latest operations, written in the same patch as their steps.

The history controller moves the entries to the NodeHistory.
"""

from datetime import datetime
from typing import Literal

from gpusteward.fleet.nodes import Node
from gpusteward.fleet.records import Record
from gpusteward.runtime.kube.objects import Obj, format_time
from gpusteward.runtime.text import cut
from gpusteward_render.api.kinds.nodehistory import Entry, Outcome
from gpusteward_render.errors import InputError

JOURNAL = "gpusteward.dev/journal"
MAX_MESSAGE_BYTES = 300
# While the history cannot be written, older entries are lost.
_MAX_ENTRIES = 20


class _Journal(Record):
    format: Literal[1]
    entries: tuple[Entry, ...]


def journal_of(node: Node) -> tuple[Entry, ...] | None:
    """None if the journal has an unknown format. It is then left unchanged, and blocks no work."""
    try:
        return _Journal.read(node.annotations[JOURNAL]).entries if JOURNAL in node.annotations else ()
    except InputError:
        return None


def beginning(node: Node, entry: Entry, now: datetime) -> Obj:
    """The merge patch that opens an entry. Work that is already under way keeps its entry."""
    entries = journal_of(node)
    if entries is None or any(
        not e.end and (e.by, e.reason, e.event) == (entry.by, entry.reason, entry.event) for e in entries
    ):
        return {}
    return _storing([*_ended(entries, "withdrawn", f"{entry.by} began {entry.reason}", now), entry])


def ending(node: Node, outcome: Outcome, why: str, now: datetime) -> Obj:
    """The merge patch that ends the open entries."""
    entries = journal_of(node) or ()
    return {} if all(entry.end for entry in entries) else _storing(_ended(entries, outcome, why, now))


def _ended(entries: tuple[Entry, ...], outcome: Outcome, why: str, now: datetime) -> list[Entry]:
    end = {"end": format_time(now), "outcome": outcome, "message": cut(why, MAX_MESSAGE_BYTES)}
    return [entry if entry.end else entry.model_copy(update=end) for entry in entries]


def _storing(entries: list[Entry]) -> Obj:
    return {"metadata": {"annotations": {JOURNAL: _Journal(format=1, entries=tuple(entries[-_MAX_ENTRIES:])).stored()}}}
