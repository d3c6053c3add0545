"""Storage migration: rewrites every object of a CRD in its storage version, then trims `status.storedVersions`.

An empty patch changes no field, but the API server stores the object again unless its bytes would be the same. So the
work needs no record of its progress: after a crash it is simply run again.
"""

import base64
import hashlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from gpusteward.lifecycle.crds.pruning import as_read
from gpusteward.lifecycle.crds.schema_changes import CLOSED, DEFAULT, REMOVED, children, schema_changes, spelled
from gpusteward.lifecycle.crds.updates import again_on_conflict
from gpusteward.lifecycle.crds.versions import (
    kind_at,
    schema_of,
    served_versions,
    storage_version,
    versions_of,
    webhook_of,
)
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Kind, Ref
from gpusteward.runtime.kube.objects import Obj, dig, is_deleting, key_of, name_of, pick, version_of
from gpusteward.runtime.text import cut

_WRITERS = 4
_MOST_FAILURES = 20
_SWITCH_SECONDS = 30
_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


@dataclass(frozen=True)
class StorageMigration:
    client: Client
    crd: Obj

    @property
    def older_versions(self) -> list[str]:
        return [
            name for name in dig(self.crd, "status", "storedVersions", default=()) if name != storage_version(self.crd)
        ]

    def count(self) -> int:
        return self.client.count_and_version(self._kind, None)[0]

    def refuse_loss(self) -> None:
        """Raises Problem if a rewrite would lose data. With no conversion webhook, it prunes by the storage schema."""
        if is_deleting(self.crd):
            raise Problem(f"nothing was changed, because {name_of(self.crd)} is being deleted")
        if storage_version(self.crd) not in served_versions(self.crd):
            raise Problem(
                f"nothing was changed, because the storage version {storage_version(self.crd)} is not served, and a "
                "write through another version erases the fields which that one lacks. Serve it, and run this again"
            )
        target = schema_of(self.crd, storage_version(self.crd))
        for version in () if webhook_of(self.crd) else self.older_versions:
            changes = schema_changes(schema_of(self.crd, version), target)
            if not any(change.rule in (REMOVED, CLOSED, "nullable", "type") for change in changes):
                continue
            if not versions_of(self.crd)[version].get("served"):
                raise Problem(
                    f"nothing was changed, because {version} has fields that the storage version lacks, and is not "
                    "served. Serve it, so that its objects can be checked"
                )
            for obj in self._items(kind_at(self.crd, version)):
                if lost := as_read(obj, target)[1]:
                    raise Problem(
                        f"nothing was changed, because {key_of(obj)} would lose {spelled(lost[0].place.field)}, which "
                        f"{storage_version(self.crd)} lacks. There may be more such objects"
                    )

    def rewrite(self, advance: Callable[[int], None], *, dry_run: bool) -> None:
        self._await_storage_version()
        failures: list[str] = []
        with ThreadPoolExecutor(_WRITERS) as pool:
            for page in self.client.pages(self._kind, metadata_only=not self._has_defaults, is_consistent=False):
                objects = list(page.items)
                # An admission webhook may change whatever is written. A dry run finds that before an object is changed.
                for sample in () if dry_run else objects[:1]:
                    self._write(sample, dry_run=True)
                failures += filter(None, pool.map(lambda obj: self._write(obj, dry_run=dry_run), objects))
                advance(page.size)
                if len(failures) >= _MOST_FAILURES:
                    break
        if failures:
            more = f"; and at least {len(failures) - 3} more" * (len(failures) > 3)
            raise Problem(f"status.storedVersions stays, because a write was refused: {'; '.join(failures[:3])}{more}")

    def trim(self) -> None:
        """Leaves only the storage version in `status.storedVersions`."""

        def attempt() -> None:
            live = self.client.get(Ref.of(self.crd))
            if not live or pick(live["metadata"], "uid", "generation") != pick(
                self.crd["metadata"], "uid", "generation"
            ):
                raise Problem(
                    f"status.storedVersions stays, because {name_of(self.crd)} has changed since; run this again"
                )
            changes = {
                "metadata": {"resourceVersion": version_of(live)},
                "status": {"storedVersions": [storage_version(live)]},
            }
            self.client.patch(Ref.of(live), changes, subresource="status")

        again_on_conflict(attempt)

    @property
    def _kind(self) -> Kind:
        return kind_at(self.crd, storage_version(self.crd))

    @cached_property
    def _has_defaults(self) -> bool:
        """Storing a default raises the generation as a change would, so such a CRD's objects are compared whole."""
        return _has_default(schema_of(self.crd, storage_version(self.crd)))

    def _content(self, obj: Obj) -> Obj:
        """The part of an object that an empty patch must leave unchanged."""
        metadata = {"metadata": pick(obj["metadata"], *_METADATA)}
        if self._has_defaults:
            return as_read(obj, schema_of(self.crd, storage_version(self.crd)))[0] | metadata
        return metadata | pick(obj["metadata"], "generation")

    def _items(self, kind: Kind) -> Iterator[Obj]:
        return (obj for page in self.client.pages(kind, is_consistent=False) for obj in page.items)

    def _write(self, obj: Obj, *, dry_run: bool) -> str:
        """Returns why the write was refused, or "". The precondition ensures that only this write changes the reply."""
        ref = Ref(self._kind, name_of(obj), obj["metadata"].get("namespace"))
        latest: list[Obj] = [obj]

        def attempt() -> None:
            if read := latest.pop() if latest else self.client.get(ref, metadata_only=not self._has_defaults):
                precondition = {"metadata": {"resourceVersion": version_of(read)}}
                reply = self.client.patch(ref, precondition, dry_run=dry_run, metadata_only=not self._has_defaults)
                if self._content(reply) != self._content(read):
                    verb = "would change" if dry_run else "has changed"
                    raise Problem(f"stopped, because admission {verb} {key_of(obj)} in a write with an empty patch")

        try:
            again_on_conflict(attempt)
        except ApiError as error:
            # An object that others keep writing is in the storage version already. A 404 is harmless only if it is
            # about the object, and not about the version.
            if error.code != 409 and not (error.code == 404 and error.details.get("name") == name_of(obj)):
                return f"{key_of(obj)}: {cut(error.message, 300)}"
        return ""

    def _await_storage_version(self) -> None:
        """Waits for the API server, which takes a moment to switch to a CRD's new storage version."""
        kind = self._kind
        digest = hashlib.sha256(f"{kind.group}/{storage_version(self.crd)}/{kind.name}".encode()).digest()
        deadline = time.monotonic() + _SWITCH_SECONDS
        while True:
            resources = self.client.request("GET", f"/apis/{kind.api_version}")["resources"]
            hashes = {resource.get("storageVersionHash") for resource in resources if resource["name"] == kind.plural}
            if hashes & {None, base64.b64encode(digest[:8]).decode()}:
                return
            if time.monotonic() > deadline:
                raise Problem(
                    f"nothing was changed, because the API server does not store {storage_version(self.crd)} yet"
                )
            time.sleep(0.1)


def _has_default(schema: Obj) -> bool:
    return DEFAULT in schema or any(map(_has_default, children(schema).values()))
