"""The ledger: one ConfigMap for state that spans nodes and needs compare-and-swap, such as the slots.

It has no owner, so it outlives every resource and the release. Each entry is a key, `<section>.<id>`, with JSON.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TypeVar

from pydantic import AwareDatetime

from gpusteward.fleet.records import Record
from gpusteward.runtime.engine.actions import Action, Create, Patch, Require
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CONFIG_MAP
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.patches import difference
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import some_of
from gpusteward_render.errors import InputError

NAME = "gpusteward-ledger"
FORMAT = "1"
# A ConfigMap can store 1 MiB. Only slots may use the last part, so that nothing else can crowd them out.
FULL_BYTES = 850_000
FULL_BYTES_FOR_SLOTS = 1_040_000

# How long an entry outlives its resource. Git, or a restore, may bring the resource back in that time.
_KEPT = timedelta(days=30)


class Expiring(Record):
    # When its resource was first seen to be gone.
    gone_since: AwareDatetime | None = None


R = TypeVar("R", bound=Record)
E = TypeVar("E", bound=Expiring)


def ledger_source(namespace: str) -> Source:
    return Source(CONFIG_MAP, namespace, fields=f"metadata.name={NAME}")


def empty_ledger(namespace: str) -> Obj:
    metadata = {"name": NAME, "namespace": namespace, "labels": {"app.kubernetes.io/part-of": "gpusteward"}}
    return {"apiVersion": "v1", "kind": CONFIG_MAP.name, "metadata": metadata, "data": {"format": FORMAT}}


class Ledger:
    """A working copy for one decision, whose changes land in one write."""

    def __init__(self, view: View, namespace: str) -> None:
        self._namespace = namespace
        self._stored = view.get(ledger_source(namespace), f"{namespace}/{NAME}")
        self._read: dict[str, str] = dig(self._stored or empty_ledger(namespace), "data", default={})
        self._data = dict(self._read)
        self._whys: dict[str, None] = {}
        self.size = sum(len(key) + len(value) for key, value in self._data.items())
        # A sentence for each entry that could not be read, by key.
        self.damage: dict[str, str] = {}
        if self._data.get("format") != FORMAT:
            raise InputError(
                f"the ConfigMap {namespace}/{NAME} has format {self._data.get('format')!r} and this release reads "
                f"{FORMAT!r}, so it starts no maintenance. Run the release that wrote it"
            )

    def ids(self, section: str) -> list[str]:
        """The IDs in the section, including those of damaged entries."""
        return [key.removeprefix(f"{section}.") for key in self._data if key.startswith(f"{section}.")]

    def has(self, section: str, id: str) -> bool:
        return f"{section}.{id}" in self._data

    def get(self, section: str, id: str, model: type[R]) -> R | None:
        key = f"{section}.{id}"
        try:
            return model.read(self._data[key]) if key in self._data else None
        except InputError as error:
            self.damage[key] = f"the entry {key} of the ConfigMap {self._namespace}/{NAME} is damaged ({error})"
            return None

    def entries(self, section: str, model: type[R]) -> dict[str, R]:
        return {id: entry for id in self.ids(section) if (entry := self.get(section, id, model))}

    def put(self, section: str, id: str, entry: Record | None, why: str) -> None:
        """Stores the entry, or removes it if `entry` is None."""
        key, text = f"{section}.{id}", entry and entry.stored()
        before = self._data.pop(key, None)
        self._data |= {key: text} if text else {}
        self.size += (len(key + text) if text else 0) - (len(key + before) if before else 0)
        self._whys |= {why: None} if before != text else {}

    def expire(self, section: str, model: type[E], is_gone: Callable[[str, E], bool], now: datetime) -> datetime | None:
        """Removes the entries whose resource has long been gone. Returns when the next one is due."""
        ends = []
        for id, entry in self.entries(section, model).items():
            if is_gone(id, entry):
                since = entry.gone_since or now.replace(microsecond=0)
                kept = entry.but(gone_since=since) if now < since + _KEPT else None
                self.put(
                    section, id, kept, "note that a resource is gone" if kept else "forget a resource that is gone"
                )
                ends += [since + _KEPT] if kept else []
        return min(ends, default=None)

    def actions(self, *, is_relied_on: bool = False) -> list[Action]:
        changes, why = difference(self._read, self._data), some_of(self._whys, limit=3)
        if not changes:
            return [Require(self._stored, "its slots have not changed")] if is_relied_on and self._stored else []
        if self._stored is None:
            return [Create(empty_ledger(self._namespace) | {"data": self._data}, why)]
        return [Patch(self._stored, why, {"data": changes})]
