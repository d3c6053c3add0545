"""What the typed kinds, Node and Pod, have in common. Every other kind is a plain dict."""

from collections.abc import Hashable, Mapping
from datetime import datetime
from functools import lru_cache
from sys import intern
from typing import Any, ClassVar, Protocol, Self, TypeVar

import msgspec

H = TypeVar("H", bound=Hashable)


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
    """It has no lastHeartbeatTime, so a kubelet's heartbeat changes nothing in a cache and wakes nobody."""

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
        """Its kind, name, UID and version as JSON, for the target of an action."""


def shared(value: H) -> H:
    """An equal value that was seen lately, so that similar objects hold one copy."""
    same: H = _seen(value)
    return same


def shared_map(items: Mapping[str, str]) -> Mapping[str, str]:
    """The same for labels and the like. Maps that differ still share their strings."""
    return _seen_map(tuple(items), tuple(items.values()))


@lru_cache(1024, typed=True)
def _seen(value: Any) -> Any:
    return value


@lru_cache(256)
def _seen_map(keys: tuple[str, ...], values: tuple[str, ...]) -> Mapping[str, str]:
    return interned(dict(zip(keys, values, strict=True)))


def interned(items: Mapping[str, str]) -> dict[str, str]:
    return dict(zip(map(intern, items), map(intern, items.values()), strict=True))
