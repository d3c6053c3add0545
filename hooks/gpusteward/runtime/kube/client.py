"""Requests to the API server, as raw JSON. Every one has a timeout."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import msgspec
import urllib3

from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.errors import ApiError, Unreachable
from gpusteward.runtime.kube.kinds import Kind, Ref
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render import __version__

FIELD_MANAGER = "gpusteward"
# Each cache lists by itself, and after an outage they all have a page in memory at once.
PAGE_SIZE = 125
_JSON = "application/json"
_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
_METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_LONGEST_RETRY_AFTER = 10

Query = Mapping[str, str | int | None]


class _List(msgspec.Struct):
    metadata: Obj
    items: list[msgspec.Raw] | None = None


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


@dataclass(frozen=True)
class ListPage:
    metadata: Obj
    size: int
    kind: Kind
    # Parsed one by one, since a parsed item takes several times its size. The reply is freed after the last item.
    raw_items: Iterator[msgspec.Raw]

    @property
    def items(self) -> Iterator[Obj]:
        return (decode_object(raw, self.kind) for raw in self.raw_items)


class Client:
    """`retries` is how often to retry when the server asks for that. `before_write` may raise to block a write."""

    def __init__(
        self,
        connection: Connection,
        *,
        timeout: float = 30,
        retries: int = 4,
        before_write: Callable[[], None] = lambda: None,
    ) -> None:
        self.connection = connection
        self._timeout = timeout
        self._retries = retries
        self._before_write = before_write

    def get(self, ref: Ref, *, metadata_only: bool = False) -> Obj | None:
        try:
            return _with_kind(self.request("GET", ref.path(), accept=_METADATA if metadata_only else _JSON), ref.kind)
        except ApiError as error:
            if error.code == 404:
                return None
            raise

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
        is_consistent: bool = True,
        not_older_than: str = "",
    ) -> Iterator[ListPage]:
        """Lists in pages. Without `is_consistent`, an expired list continues, and its later pages are then newer."""
        query: dict[str, str | int | None] = {"labelSelector": labels, "fieldSelector": fields}
        # With a limit, older API servers would go to etcd after all.
        from_cache = {"resourceVersion": not_older_than, "resourceVersionMatch": "NotOlderThan"}
        query.update(from_cache if not_older_than else {"limit": PAGE_SIZE})
        while True:
            try:
                page = self._page(kind, namespace, query, metadata_only)
            except ApiError as error:
                if is_consistent or error.code != 410 or not error.metadata.get("continue"):
                    raise
                query["continue"] = error.metadata["continue"]
                continue
            query["continue"] = page.metadata.get("continue")
            yield page
            if not query["continue"]:
                return

    def count_and_version(self, kind: Kind, namespace: str | None, fields: str = "") -> tuple[int, str]:
        """The number of objects, and the server's present resourceVersion."""
        page = self._page(kind, namespace, {"limit": 1, "fieldSelector": fields}, metadata_only=True)
        return page.size + page.metadata.get("remainingItemCount", 0), page.metadata["resourceVersion"]

    def items(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        labels: str = "",
        fields: str = "",
        metadata_only: bool = False,
    ) -> Iterator[Obj]:
        for page in self.pages(kind, namespace, labels=labels, fields=fields, metadata_only=metadata_only):
            yield from page.items

    def create(self, obj: Obj, *, dry_run: bool = False) -> Obj:
        path = Kind.of(obj).path(obj["metadata"].get("namespace"))
        return self.request("POST", path, {**_write_query(FIELD_MANAGER, dry_run), "fieldValidation": "Strict"}, obj)

    def patch(
        self,
        ref: Ref,
        changes: Obj,
        *,
        subresource: str = "",
        manager: str = FIELD_MANAGER,
        dry_run: bool = False,
        metadata_only: bool = False,
        is_strategic: bool = False,
    ) -> Obj:
        """A JSON merge patch, or a strategic one. A `metadata.resourceVersion` in it is a precondition."""
        reply = self.request(
            "PATCH",
            ref.path(subresource),
            _write_query(manager, dry_run),
            changes,
            content_type=f"application/{'strategic-' * is_strategic}merge-patch+json",
            accept=_METADATA if metadata_only else _JSON,
        )
        return _with_kind(reply, ref.kind)

    def apply(self, obj: Obj, *, manager: str = FIELD_MANAGER, force: bool = True, dry_run: bool = False) -> Obj:
        """Server-side apply."""
        query = {**_write_query(manager, dry_run), "force": "true" if force else None, "fieldValidation": "Strict"}
        return self.request("PATCH", Ref.of(obj).path(), query, obj, content_type="application/apply-patch+yaml")

    def delete(
        self, ref: Ref, *, uid: str | None = None, grace_seconds: int | None = None, orphan: bool = False
    ) -> None:
        """Deletes an object and, unless `orphan`, its dependents. An object that is already gone is no error."""
        options = {
            "propagationPolicy": "Orphan" if orphan else "Background",
            "preconditions": {"uid": uid},
            "gracePeriodSeconds": grace_seconds,
        }
        try:
            self.request("DELETE", ref.path(), body=options)
        except ApiError as error:
            if error.code != 404:
                raise

    def evict(self, ref: Ref, uid: str) -> None:
        """Evicts the pod with this UID, never a newer pod of the same name. A disruption budget refuses with 429."""
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": ref.name, "namespace": ref.namespace},
            "deleteOptions": {"preconditions": {"uid": uid}},
        }
        try:
            self.request("POST", ref.path("eviction"), body=eviction, retries=0)
        except ApiError as error:
            if error.code != 404:
                raise

    def watch(self, kind: Kind, namespace: str | None, query: Query, *, seconds: int, metadata_only: bool) -> "Watch":
        """The server ends the watch after `seconds`. Silence for much longer means that the connection is dead."""
        query = {**query, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        headers = {"Accept": _METADATA if metadata_only else _JSON}
        response = self._send("GET", kind.path(namespace), query, None, headers, 0, seconds * 1.25 + 1)
        return Watch(self.connection, kind, response)

    def request(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        body: Any = None,
        *,
        content_type: str = _JSON,
        accept: str = _JSON,
        retries: int | None = None,
    ) -> Obj:
        payload = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        headers = {"Accept": accept, "Content-Type": content_type}
        retries = self._retries if retries is None else retries
        response = self._send(method, path, query or {}, payload, headers, retries, self._timeout)
        with _transport(self.connection):
            reply: Obj = msgspec.json.decode(response.data)
        return reply

    def _page(self, kind: Kind, namespace: str | None, query: Query, metadata_only: bool) -> ListPage:
        headers = {"Accept": _METADATA_LIST if metadata_only else _JSON}
        response = self._send("GET", kind.path(namespace), query, None, headers, self._retries, self._timeout)
        with _transport(self.connection):
            listed = msgspec.json.decode(response.read(), type=_List)
        items = listed.items or ()
        return ListPage(listed.metadata, len(items), kind, iter(items))

    def _send(
        self,
        method: str,
        path: str,
        query: Query,
        payload: bytes | None,
        headers: dict[str, str],
        retries: int,
        timeout: float,
    ) -> urllib3.BaseHTTPResponse:
        target = f"{path}?{urlencode({name: value for name, value in query.items() if value})}"
        reloaded = False
        while True:
            # A login may take long, so it comes before the last check of whether we may still write.
            identity = self.connection.auth_headers()
            all_headers = identity | {**headers, "User-Agent": f"gpusteward/{__version__}"}
            if method != "GET":
                self._before_write()
            with _transport(self.connection):
                response = self.connection.pool.urlopen(
                    method,
                    self.connection.host + target,
                    body=payload,
                    headers=all_headers,
                    timeout=urllib3.Timeout(connect=min(timeout, 10), read=timeout),
                    retries=False,
                    redirect=False,
                    preload_content=False,
                )
                if response.status < 300:
                    return response
                error = _error_of(f"{method} {path}", response)
            if error.code == 401 and not reloaded:
                self.connection.reload(identity)
                reloaded = True
            elif _asks_for_retry(error) and retries > 0 and error.retry_after <= _LONGEST_RETRY_AFTER:
                retries -= 1
                time.sleep(error.retry_after or 1)
            else:
                raise error


class Watch:
    """The events of one watch request, as (type, object)."""

    def __init__(self, connection: Connection, kind: Kind, response: urllib3.BaseHTTPResponse) -> None:
        self._connection = connection
        self._kind = kind
        self._response = response

    def __iter__(self) -> Iterator[tuple[str, Obj]]:
        return ((change, decode_object(raw, self._kind)) for change, raw in self.raw_events())

    def raw_events(self) -> Iterator[tuple[str, msgspec.Raw]]:
        try:
            with _transport(self._connection):
                for line in self._response:
                    event = msgspec.json.decode(line, type=_Event)
                    if event.type == "ERROR":
                        status = msgspec.json.decode(event.object)
                        raise ApiError(f"watching {self._kind.plural}", status["code"], status)
                    yield event.type, event.object
        finally:
            self._response.close()

    def interrupt(self) -> None:
        """Ends the iteration from another thread."""
        try:
            self._response.shutdown()
        except (OSError, ValueError, RuntimeError):
            return  # It has ended by itself.


@contextmanager
def _transport(connection: Connection) -> Iterator[None]:
    try:
        yield
    except (urllib3.exceptions.HTTPError, OSError, json.JSONDecodeError, msgspec.DecodeError) as error:
        # The idle connections have probably died with this one, and each would cost a timeout.
        connection.pool.clear()
        cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
        raise Unreachable(f"cannot reach the cluster at {connection.host}: {cause}") from error


def _error_of(request: str, response: urllib3.BaseHTTPResponse) -> ApiError:
    is_status = response.headers.get("Content-Type", "").startswith(_JSON)
    status = json.loads(response.data) if is_status else {"message": response.data[:200].decode(errors="replace")}
    delay = response.headers.get("Retry-After", "")
    return ApiError(request, response.status, status, int(delay) if delay.isdecimal() else 0)


def _asks_for_retry(error: ApiError) -> bool:
    # Such a 503 turns away a request that meets a shutdown, or the moment in which a CRD's schema changes.
    return error.code == 429 or (error.code == 503 and error.retry_after > 0)


def _write_query(manager: str, dry_run: bool) -> Query:
    return {"fieldManager": manager, "dryRun": "All" if dry_run else None}


def decode_object(raw: msgspec.Raw, kind: Kind) -> Obj:
    return _with_kind(msgspec.json.decode(raw), kind)


def _with_kind(obj: Obj, kind: Kind) -> Obj:
    # List items and metadata-only replies do not say what they are.
    obj["apiVersion"], obj["kind"] = kind.api_version, kind.name
    return obj
