"""The part of an API server that the executor uses, in memory. It is fast, and behaves the same on every run."""

from datetime import UTC, datetime, timedelta
from itertools import count

from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import dig, format_time, is_deleting, name_of, pick, uid_of, version_of
from gpusteward.runtime.kube.patches import merged
from tests.support.objects import is_finished

_LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


class MemoryApi:
    """Stands in for a Client. It has versions, conflicts, the status subresource, finalizers and graceful deletion."""

    def __init__(self, clock):
        self._clock = clock
        # By the name of the kind and the name of the object, so names must differ across namespaces.
        self.objects = {}
        self._versions = count(1)

    def get(self, ref):
        return self.objects.get((ref.kind.name, ref.name))

    def items(self, kind, _namespace, fields, **_):
        """Lists by name only, which is all that the executor asks for."""
        return filter(None, [self.objects.get((kind.name, fields.removeprefix("metadata.name=")))])

    def create(self, obj):
        if _key(obj) in self.objects:
            raise ApiError(f"create {obj['kind']} {name_of(obj)}", 409, {})
        return self._store(merged({}, obj | {"metadata": obj["metadata"] | self._new_metadata()}))

    def patch(self, ref, changes, subresource="", **_):
        if not (before := self.get(ref)):
            raise ApiError(f"patch {ref}", 404, {})
        if dig(changes, "metadata", "resourceVersion") not in (None, version_of(before)):
            raise ApiError(f"patch {ref}", 409, {})
        after = merged(before, pick(changes, *(["status"] if subresource else ["metadata", "spec", "data"])))
        if after.get("spec") != before.get("spec"):
            after = merged(after, {"metadata": {"generation": before["metadata"]["generation"] + 1}})
        return before if after == before else self._store(after)

    def delete(self, ref, uid=None, grace_seconds=None, **_):
        if not (found := self.get(ref)):
            return
        if uid not in (None, uid_of(found)):
            raise ApiError(f"delete {ref}", 409, {})
        if grace_seconds == 0:
            del self.objects[_key(found)]
        elif not is_deleting(found):
            # The API server stores the end of a pod's grace period.
            at = self._clock() + timedelta(seconds=30 if found["kind"] == "Pod" else 0)
            self._store(merged(found, {"metadata": {"deletionTimestamp": format_time(at)}}))

    def evict(self, ref, uid):
        self.delete(ref, uid)

    def _new_metadata(self):
        return {"uid": f"uid-{next(self._versions)}", "generation": 1, "creationTimestamp": format_time(self._clock())}

    def _store(self, obj):
        obj = self.objects[_key(obj)] = merged(obj, {"metadata": {"resourceVersion": str(next(self._versions))}})
        if is_deleting(obj) and self._can_be_removed(obj):
            del self.objects[_key(obj)]
        return obj

    def _can_be_removed(self, obj):
        waits_for_its_kubelet = obj["kind"] == POD.name and not is_finished(obj)
        return not (obj["metadata"].get("finalizers") or waits_for_its_kubelet)


class Memory(MemoryApi):
    """The same API server for a test that sets every state itself, with `put`.

    An evicted pod stays, as if a PodDisruptionBudget protected it. A resource that `put` has marked as deleted stays
    after its last finalizer is removed, so that the test can read its last status.
    """

    def __init__(self, *objects):
        super().__init__(lambda: _LONG_AGO)
        self.evictions = 0
        # Given the name of an object and a patch for it, returns the HTTP status to refuse the patch with, or None.
        self.refuses = lambda name, changes: None
        for obj in objects:
            self.put(obj)

    def view(self):
        return Snapshot.of_objects(self.objects.values())

    def put(self, obj, changes=None):
        """Creates the object if it is missing, and merges the changes into any of its fields."""
        before = self.objects.get(_key(obj)) or obj | {"metadata": self._new_metadata() | obj["metadata"]}
        return self._store(merged(before, changes or {}))

    def patch(self, ref, changes, subresource="", **_):
        if code := self.refuses(ref.name, changes):
            raise ApiError(f"patch {ref}", code, {"message": "a webhook says no"})
        return super().patch(ref, changes, subresource)

    def delete(self, ref, uid=None, **_):
        super().delete(ref, uid, grace_seconds=0)

    def evict(self, _ref, _uid):
        self.evictions += 1

    def _can_be_removed(self, _obj):
        return False


def _key(obj):
    return obj["kind"], name_of(obj)
