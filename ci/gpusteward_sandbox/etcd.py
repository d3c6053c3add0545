"""Direct access to the sandbox's etcd, through its JSON gateway."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable
from itertools import islice
from typing import Any

import urllib3

_ALL_OBJECTS = {"key": b64encode(b"/registry/").decode(), "range_end": b64encode(b"/registry0").decode()}
# The control plane creates these objects for itself, some of them after startup, so a reset leaves them.
_SYSTEM_KEYS = ("/kube-system/", "/kube-public/", "/kube-node-lease/", "/registry/ranges/", "/default/default")


class Etcd:
    def __init__(self, url: str) -> None:
        self._url = url
        self._pool = urllib3.PoolManager()

    def revision(self) -> int:
        return int(self._call("range", {**_ALL_OBJECTS, "count_only": True})["header"]["revision"])

    def values(self, prefix: str) -> list[bytes]:
        """What is stored under a prefix that ends in a slash."""
        found: list[bytes] = []
        start, end = prefix.encode(), b64encode(f"{prefix[:-1]}0".encode()).decode()
        # In pages, since a reply may have 4 MB at most.
        while page := self._call("range", {"key": b64encode(start).decode(), "range_end": end, "limit": 500}).get(
            "kvs"
        ):
            found += (b64decode(kv["value"]) for kv in page)
            start = b64decode(page[-1]["key"]) + b"\0"
        return found

    def put_pods(self, objects: Iterable[dict[str, Any]]) -> None:
        """Writes pods straight to etcd, for speed. Each must have the fields that the API server would add."""
        objects = iter(objects)
        while batch := list(islice(objects, 50)):
            keys = (f"/registry/pods/{obj['metadata']['namespace']}/{obj['metadata']['name']}" for obj in batch)
            pairs = (
                (b64encode(text.encode()).decode() for text in pair)
                for pair in zip(keys, map(json.dumps, batch), strict=True)
            )
            self._call("txn", {"success": [{"request_put": {"key": key, "value": value}} for key, value in pairs]})

    def compact(self) -> None:
        self._call("compaction", {"revision": self.revision(), "physical": True})

    def versions(self, after: int, until: int) -> dict[str, str]:
        """By key, the revision of the last change to each existing object that was created between two revisions."""
        query = {**_ALL_OBJECTS, "keys_only": True, "min_create_revision": after + 1, "max_create_revision": until}
        found = self._call("range", query).get("kvs", ())
        return {b64decode(kv["key"]).decode(): kv["mod_revision"] for kv in found if not _is_system(kv["key"])}

    def delete_created_after(self, revision: int) -> None:
        """Much quicker than starting a new cluster, and no finalizer or admission policy can get in the way."""
        query = {**_ALL_OBJECTS, "keys_only": True, "min_create_revision": revision + 1}
        while keys := [kv["key"] for kv in self._call("range", query).get("kvs", ()) if not _is_system(kv["key"])]:
            # Owners go before their pods, and objects before their CRDs, so that no controller recreates them.
            keys.sort(key=lambda key: (b"apiextensions" in b64decode(key), b"/pods/" in b64decode(key)))
            # One at a time. A transaction's deletions share a revision, and a watch that resumes there misses the rest.
            for key in keys:
                self._call("deleterange", {"key": key})

    def _call(self, method: str, body: dict[str, Any]) -> Any:
        response = self._pool.request("POST", f"{self._url}/v3/kv/{method}", json=body, timeout=60)
        if response.status != 200:
            raise RuntimeError(f"etcd refused {method}: {response.data!r}")
        return response.json()


def _is_system(key: str) -> bool:
    return any(part in b64decode(key).decode() for part in _SYSTEM_KEYS)
