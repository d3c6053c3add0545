"""A node's latest operations, noted in the same write as their steps. `history` moves them to its NodeHistory."""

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
# While the history cannot be written, older ones are lost.
_MAX_ENTRIES = 20


class _Journal(Record):
    format: Literal[1]
    entries: tuple[Entry, ...]


def journal_of(node: Node) -> tuple[Entry, ...] | None:
    """None if it is in a format that we do not know. It is then left as it is, and holds up no work."""
    try:
        return _Journal.read(node.annotations[JOURNAL]).entries if JOURNAL in node.annotations else ()
    except InputError:
        return None


def beginning(node: Node, entry: Entry, now: datetime) -> Obj:
    """A merge patch for the node, as is `ending`. The same work under way keeps its entry."""
    entries = journal_of(node)
    if entries is None or any(
        not e.end and (e.by, e.reason, e.event) == (entry.by, entry.reason, entry.event) for e in entries
    ):
        return {}
    return _storing([*_ended(entries, "withdrawn", f"{entry.by} began {entry.reason}", now), entry])


def ending(node: Node, outcome: Outcome, why: str, now: datetime) -> Obj:
    entries = journal_of(node) or ()
    return {} if all(entry.end for entry in entries) else _storing(_ended(entries, outcome, why, now))


def _ended(entries: tuple[Entry, ...], outcome: Outcome, why: str, now: datetime) -> list[Entry]:
    end = {"end": format_time(now), "outcome": outcome, "message": cut(why, MAX_MESSAGE_BYTES)}
    return [entry if entry.end else entry.model_copy(update=end) for entry in entries]


def _storing(entries: list[Entry]) -> Obj:
    return {"metadata": {"annotations": {JOURNAL: _Journal(format=1, entries=tuple(entries[-_MAX_ENTRIES:])).stored()}}}
