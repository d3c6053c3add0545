"""A Source names a set of objects, and the fields of them that are worth keeping in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Generic, cast

import msgspec
from typing_extensions import TypeVar

from gpusteward.runtime.kube.client import Client, ListPage, decode_object
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import POD, Kind
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.selectors import parse_selector, selects
from gpusteward.runtime.kube.typed import Typed, to_struct

MANY_PODS = 2000

# What a source's objects are read as: a dict, or a struct for Nodes and Pods.
T = TypeVar("T", bound=Obj | Typed, default=Obj)

# Gives the groups that an object belongs to. The function is also the key of its index, so it must not be a new lambda.
Index = Callable[[T], Iterable[str]]


def without_managed_fields(obj: Obj) -> Obj:
    return obj | {"metadata": {key: value for key, value in obj["metadata"].items() if key != "managedFields"}}


@dataclass(frozen=True)
class Source(Generic[T]):
    """Equal sources share one cache, so `keep` must be a function defined once, not a lambda made on each call.

    `labels` is a label selector, and `fields` has terms `path=value` or `path!=value`, joined by commas. `keep` must
    leave apiVersion, kind and the name, namespace, uid and resourceVersion in place. A change to a dropped
    field wakes no reader.
    """

    kind: Kind
    namespace: str | None = None
    labels: str = ""
    fields: str = ""
    metadata_only: bool = False
    keep: Callable[[Obj], Obj] = without_managed_fields
    older_versions: tuple[str, ...] = ()
    # The struct that the objects are decoded into. `keep` is then not used.
    model: type[T] | None = None
    # A source with all the objects and fields of this source. A process that caches the superset reads that instead.
    superset: "Source[T] | None" = None

    def read(self, obj: Obj) -> T:
        """The part of a whole object that the source keeps."""
        if model := cast("type[Typed] | None", self.model):
            return cast("T", model.from_api(to_struct(obj, model.api_type)))
        return cast("T", self.keep(obj))

    def decode(self, raw: msgspec.Raw, kind: Kind) -> T:
        """Like `read`, but from the API server's bytes. Fields that a struct does not have are never parsed."""
        if model := cast("type[Typed] | None", self.model):
            try:
                return cast("T", model.from_api(msgspec.json.decode(raw, type=model.api_type)))
            except msgspec.ValidationError:
                pass  # `read` is slower, but it accepts nulls, and its error names the object.
        return self.read(decode_object(raw, kind))

    def selects(self, obj: Obj) -> bool:
        kind = Kind.of(obj)
        fields = (term.split("=", 1) for term in self.fields.split(",") if term)
        return (
            (kind.group, kind.name) == (self.kind.group, self.kind.name)
            and self.namespace in (None, obj["metadata"].get("namespace"))
            and selects(_parsed(self.labels), obj)
            and all(
                (dig(obj, *path.removesuffix("!").split("."), default="") == value) != path.endswith("!")
                for path, value in fields
            )
        )

    def __str__(self) -> str:
        group = f".{self.kind.group}" if self.kind.group else ""
        return f"{self.kind.plural}{group}{f' in {self.namespace}' if self.namespace else ''}"


_parsed = lru_cache(256)(parse_selector)


@dataclass(frozen=True)
class Listing(Generic[T]):
    kind: Kind
    objects: list[T]
    resource_version: str


def list_source(
    client: Client,
    source: Source[T],
    *,
    was_absent: bool = False,
    on_item: Callable[[T], T] = lambda item: item,
    unpaginated: bool = False,
) -> Listing[T] | None:
    """Lists a source in the newest version that the cluster serves; None if it serves none.

    `unpaginated` lets selected pods come in one reply, however large. `on_item` may replace each object as it comes.
    """
    for kind in (source.kind, *(Kind(version, source.kind.name) for version in source.older_versions)):
        objects: list[T] = []
        try:
            for page in _pages(client, kind, source, unpaginated):
                objects.extend(on_item(source.decode(raw, kind)) for raw in page.raw_items)
        except ApiError as error:
            if error.code != 404:
                raise
        else:
            return Listing(kind, objects, page.metadata["resourceVersion"])
    if not was_absent:
        # A gateway that has lost its cluster answers 404 too, but to everything.
        client.request("GET", "/version")
    return None


def _pages(client: Client, kind: Kind, source: Source[Any], unpaginated: bool) -> Iterator[ListPage]:
    pages = partial(
        client.pages,
        kind,
        source.namespace,
        labels=source.labels,
        fields=source.fields,
        metadata_only=source.metadata_only,
    )
    # To select pods, Kubernetes 1.30, or any version on an old etcd, reads every pod from etcd. The server's watch
    # cache is just as consistent once it has reached the present version, but it does not paginate.
    may_skip_pages = source.fields.startswith("spec.nodeName=") or (unpaginated and (source.fields or source.labels))
    if kind == POD and may_skip_pages:
        count, now = client.count_and_version(POD, source.namespace)
        try:
            if count > MANY_PODS:
                return iter(list(pages(not_older_than=now)))
        except ApiError as error:
            # On those servers only a pod's event advances the watch cache, and no pod has changed.
            if error.code != 504:
                raise
    return pages()
