"""The objects of one source, with their indexes and the readers to wake when something changes."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, Generic

import msgspec

from gpusteward.runtime.kube.objects import Obj, key_of
from gpusteward.runtime.kube.source import Index, T
from gpusteward.runtime.kube.typed import Typed

Waker = Callable[[], None]

_EVERYTHING = "everything"
_FEW = 16


class _Sets:
    """Named sets, stored as tuples while small and then as dicts. A `set` takes up to four times the memory."""

    def __init__(self) -> None:
        self.by_name: dict[Any, tuple[Any, ...] | dict[Any, None]] = {}

    def get(self, name: Hashable) -> Collection[Any]:
        return self.by_name.get(name, ())

    def add(self, name: Hashable, member: Hashable) -> None:
        members = self.by_name.get(name, ())
        if isinstance(members, dict):
            members[member] = None
        elif member not in members:
            self.by_name[name] = (*members, member) if len(members) < _FEW else dict.fromkeys((*members, member))

    def remove(self, name: Hashable, member: Hashable) -> None:
        members = self.by_name.get(name, ())
        if isinstance(members, dict):
            members.pop(member, None)
        else:
            members = self.by_name[name] = tuple(other for other in members if other != member)
        if not members:
            del self.by_name[name]


class Store(Generic[T]):
    """Each read takes a waker, which is called once, when the answer may have changed."""

    def __init__(self, on_change: Callable[[str], None] = lambda key: None) -> None:
        self._on_change = on_change
        self._lock = threading.RLock()
        self._items: dict[str, T] = {}
        self._indexes: dict[Index[T], _Sets] = {}
        self._indexes_in_use: set[Index[T]] = set()
        self._wakers = _Sets()
        # The version of the latest list or watch event, and of our latest write.
        self._position = 0
        self._written = 0

    @property
    def newest_version(self) -> int:
        """The highest resourceVersion that the server is known to have reached."""
        return max(self._position, self._written)

    def keys(self) -> list[str]:
        with self._lock:
            return list(self._items)

    def deduplicated(self, item: T) -> T:
        """The stored object if it is equal to the item, or else the item. So a relist does not double the memory."""
        with self._lock:
            stored = self._items.get(key_of(item))
        return stored if stored is not None and stored == item else item

    def get(self, key: str, waker: Waker) -> T | None:
        with self._lock:
            self._wakers.add(("object", key), waker)
            found: T | None = self._items.get(key)
            return found

    def all(self, waker: Waker) -> list[T]:
        with self._lock:
            self._wakers.add(_EVERYTHING, waker)
            return [self._items[key] for key in sorted(self._items)]

    def select(self, index: Index[T], group: str, waker: Waker) -> dict[str, T]:
        with self._lock:
            self._wakers.add(("members", index, group), waker)
            return {key: self._items[key] for key in sorted(self._index(index).get(group))}

    def count(self, index: Index[T], group: str, waker: Waker) -> int:
        with self._lock:
            self._wakers.add(("count", index, group), waker)
            return len(self._index(index).get(group))

    def groups(self, index: Index[T], waker: Waker) -> list[str]:
        with self._lock:
            self._wakers.add(("groups", index), waker)
            return sorted(self._index(index).by_name)

    def replace(self, items: Iterable[T], resource_version: str, known_version: int = 0) -> None:
        """Stores a full list, but keeps any object that we wrote after the list was made.

        `known_version` is what `newest_version` was before the list was requested.
        """
        listed = {key_of(item): item for item in items}
        with self._lock:
            # The version goes back when etcd is restored or the API is removed. Our own writes are then lost too.
            went_back = int(resource_version) < max(self._position, known_version)
            for key in [*listed, *(key for key in self._items if key not in listed)]:
                if went_back or not self._is_ahead(key, int(resource_version)):
                    self._set(key, listed.get(key))
            self._position = int(resource_version)
            if went_back:
                self._written = 0

    def observe(self, item: T, *, deleted: bool) -> None:
        """Applies a watch event."""
        with self._lock:
            if not self._is_ahead(key_of(item), version_number(item)):
                self._set(key_of(item), None if deleted else item)
            self._position = version_number(item)

    def remember_write(self, item: T) -> None:
        """Stores the reply to our own write, so that the next decision sees the write before the watch shows it."""
        with self._lock:
            self._written = max(self._written, version_number(item))
            if version_number(item) > self._position and not self._is_ahead(key_of(item), version_number(item)):
                self._set(key_of(item), item)

    def sweep(self) -> None:
        """Forgets all wakers, and the indexes unused since the last sweep. The caller then wakes every reader."""
        with self._lock:
            self._wakers = _Sets()
            self._indexes = {index: self._indexes[index] for index in self._indexes_in_use}
            self._indexes_in_use = set()

    def _is_ahead(self, key: str, version: int) -> bool:
        """Whether the stored object comes from a write of ours that is newer than this version and the watch."""
        stored = version_number(self._items[key]) if key in self._items else 0
        return stored > max(version, self._position)

    def _index(self, index: Index[T]) -> _Sets:
        if index not in self._indexes:
            groups = _Sets()
            for key, item in self._items.items():
                for group in index(item):
                    groups.add(group, key)
            self._indexes[index] = groups
        self._indexes_in_use.add(index)
        return self._indexes[index]

    def _set(self, key: str, new: T | None) -> None:
        old = self._items.get(key)
        if new is None:
            self._items.pop(key, None)
        else:
            self._items[key] = new
        if old is new or _content(old) == _content(new):
            return
        topics: list[Hashable] = [_EVERYTHING, ("object", key)]
        for index, groups in self._indexes.items():
            before, after = (set(index(obj)) if obj else set() for obj in (old, new))
            topics += [("members", index, group) for group in before | after]
            for group in before ^ after:
                (groups.add if group in after else groups.remove)(group, key)
                topics.append(("count", index, group))
                if len(groups.get(group)) == (group in after):
                    topics.append(("groups", index))
        for topic in topics:
            for waker in self._wakers.by_name.pop(topic, ()):
                waker()
        self._on_change(key)


def version_number(item: Obj | Typed) -> int:
    """The object's resourceVersion as a number, which is etcd's revision."""
    return int(item["metadata"].get("resourceVersion", 0)) if isinstance(item, dict) else item.resource_version


def _content(item: Any) -> object:
    """The object without its resourceVersion, which also changes for fields that we do not keep."""
    if isinstance(item, dict):
        return item | {"metadata": item["metadata"] | {"resourceVersion": None}}
    return item and msgspec.structs.replace(item, resource_version=0)
