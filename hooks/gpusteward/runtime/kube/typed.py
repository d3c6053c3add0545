"""What the typed kinds, Node and Pod, have in common. Every other kind is a plain dict."""

import re
from collections.abc import Hashable, Mapping
from datetime import datetime
from functools import lru_cache
from sys import intern
from typing import Any, ClassVar, Protocol, Self, TypeVar

import msgspec

from gpusteward_render.documents import Obj
from gpusteward_render.errors import InputError

A = TypeVar("A")
H = TypeVar("H", bound=Hashable)

_YEAR_ZERO = re.compile(r"0000-[0-9]{2}-[0-9]{2}T")


class Struct(msgspec.Struct, frozen=True, rename="camel", gc=False):
    """Fields that a subclass does not name are skipped while decoding. No struct may be part of a reference cycle."""


class OwnerReference(Struct, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class ObjectMeta(Struct, frozen=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = "0"
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()


class Condition(Struct, frozen=True):
    """lastHeartbeatTime is left out, so that a kubelet's heartbeat changes no cache and wakes no reader."""

    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None

    @property
    def is_true(self) -> bool:
        return self.status == "True"


class Typed(Protocol):
    """An object that is cached as a frozen struct."""

    # The struct that the API server's JSON is decoded into, and that `from_api` takes.
    api_type: ClassVar[type[Any]]

    @classmethod
    def from_api(cls, decoded: Any) -> Self: ...

    @property
    def key(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def resource_version(self) -> int: ...

    @property
    def labels(self) -> Mapping[str, str]: ...

    def identity(self) -> dict[str, Any]:
        """The kind, name, UID and version as JSON, for the target of an action."""


def to_struct(obj: Obj, api_type: type[A]) -> A:
    """Converts an object's JSON, with null fields taken as absent. Raises InputError for a field of the wrong type."""
    try:
        return msgspec.convert(obj, api_type)
    except msgspec.ValidationError:
        obj = _without_unset(obj)
    try:
        return msgspec.convert(obj, api_type)
    except msgspec.ValidationError as error:
        metadata = obj.get("metadata", {})
        key = "/".join(str(metadata[part]) for part in ("namespace", "name") if part in metadata)
        raise InputError(f"{obj.get('kind', 'the object')} {key}: {error}") from None


def _without_unset(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_unset(item) for key, item in value.items() if not _is_unset(item)}
    return [_without_unset(item) for item in value if not _is_unset(item)] if isinstance(value, list) else value


def _is_unset(value: Any) -> bool:
    # The API server accepts a time in the year 0, which `datetime` cannot represent.
    return value is None or (isinstance(value, str) and bool(_YEAR_ZERO.match(value)))


def shared(value: H) -> H:
    """A recently seen value that equals this one, so that similar objects share one copy in memory."""
    same: H = _seen(value)
    return same


def shared_map(items: Mapping[str, str]) -> Mapping[str, str]:
    """Like `shared`, for maps such as labels. Maps that differ still share their strings."""
    return _seen_map(tuple(items), tuple(items.values()))


@lru_cache(1024, typed=True)
def _seen(value: Any) -> Any:
    return value


@lru_cache(256)
def _seen_map(keys: tuple[str, ...], values: tuple[str, ...]) -> Mapping[str, str]:
    return interned(dict(zip(keys, values, strict=True)))


def interned(items: Mapping[str, str]) -> dict[str, str]:
    return dict(zip(map(intern, items), map(intern, items.values()), strict=True))
