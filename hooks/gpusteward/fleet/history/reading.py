"""Reads and filters history entries for the commands and reports."""

from datetime import datetime

from gpusteward.runtime.engine.view import View
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import NODE_HISTORY
from gpusteward.runtime.kube.objects import Obj, dig, name_of, parse_time
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.kinds.nodehistory import Entry

FIELDS = ("node", "kind", "reason", "start", "end", "outcome")
FIELDS_IN_FULL = tuple(dict.fromkeys((*FIELDS, *(field.alias or name for name, field in Entry.model_fields.items()))))


def histories_of(view: View, node: str | None) -> list[Obj]:
    source = Source(NODE_HISTORY, fields=f"metadata.name={node}" if node else "")
    if not view.served_as(source):
        raise Problem("the cluster lacks the CRD of NodeHistory, so no history is kept; upgrade the CRDs chart")
    return view.all(source)


def entries_in(histories: list[Obj], gpu: str = "", since: datetime | None = None) -> list[Obj]:
    """The entries, oldest first and with every field. `since` keeps those that had not ended by then."""
    entries = [
        dict.fromkeys(FIELDS_IN_FULL) | entry | {"node": name_of(history)}
        for history in histories
        for entry in dig(history, "spec", "entries", default=())
    ]
    names = _names_of(gpu, entries)
    return sorted(
        (
            entry
            for entry in entries
            if (not gpu or names & _ids_of(entry)) and not (since and entry["end"] and parse_time(entry["end"]) < since)
        ),
        key=lambda entry: (entry["start"], entry["node"]),
    )


def omitted_from(histories: list[Obj]) -> int:
    return sum(dig(history, "spec", "omittedEntries", default=0) for history in histories)


def _names_of(gpu: str, entries: list[Obj]) -> set[str]:
    """Every UUID and serial of the GPU. Some entries have only one of the two."""
    return {gpu.lower()}.union(*(ids for ids in map(_ids_of, entries) if gpu.lower() in ids))


def _ids_of(entry: Obj) -> set[str]:
    return {entry[field].lower() for field in ("gpuUUID", "gpuSerial") if entry[field]}
