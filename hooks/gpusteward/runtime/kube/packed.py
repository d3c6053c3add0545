"""For a cache of very many: what a source keeps of an object, as a tuple in place of dicts."""

from typing import Protocol

from gpusteward.runtime.kube.objects import Obj, uid_of, version_of


class Packed(Protocol):
    """A tuple that begins with these two."""

    @property
    def key(self) -> str: ...

    @property
    def stamp(self) -> str: ...

    def __getitem__(self, part: slice, /) -> object: ...

    def unpacked(self) -> Obj: ...


def stamp_of(obj: Obj) -> str:
    """The version fits in what the allocator rounds a UID up by."""
    return f"{version_of(obj)} {uid_of(obj)}"


def version_and_uid(packed: Packed) -> list[str]:
    return packed.stamp.split(" ", 1)


def metadata_of(packed: Packed, deleted_at: str | None) -> Obj:
    (namespace, _, name), (version, uid) = packed.key.rpartition("/"), version_and_uid(packed)
    metadata = {"name": name, "uid": uid, "resourceVersion": version, "namespace": namespace}
    return metadata | {"deletionTimestamp": deleted_at} if deleted_at else metadata
