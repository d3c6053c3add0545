"""As much of an API server as the runner meets, in memory: fast, and the same on every run."""

from itertools import count

from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import POD, Ref
from gpusteward.runtime.kube.objects import dig, format_time, is_deleting, is_finished, pick, uid_of, version_of
from gpusteward.runtime.kube.patches import merged


class MemoryApi:
    """It has the methods of a Client."""

    def __init__(self, clock):
        self._clock = clock
        self._objects = {}
        self._versions = count(1)

    def get(self, ref):
        return self._objects.get(ref)

    def create(self, obj):
        if (ref := Ref.of(obj)) in self._objects:
            raise ApiError(f"create {ref}", 409, {})
        stamps = {"uid": f"uid-{next(self._versions)}", "generation": 1, "creationTimestamp": self._time}
        return self._store(ref, merged({}, obj | {"metadata": obj["metadata"] | stamps}))

    def patch(self, ref, changes, subresource=""):
        if not (before := self.get(ref)):
            raise ApiError(f"patch {ref}", 404, {})
        if dig(changes, "metadata", "resourceVersion") not in (None, version_of(before)):
            raise ApiError(f"patch {ref}", 409, {})
        after = merged(before, pick(changes, *(["status"] if subresource else ["metadata", "spec", "data"])))
        if after.get("spec") != before.get("spec"):
            after = merged(after, {"metadata": {"generation": before["metadata"]["generation"] + 1}})
        return before if after == before else self._store(ref, after)

    def delete(self, ref, uid=None, grace_seconds=None):
        if not (found := self.get(ref)):
            return
        if uid not in (None, uid_of(found)):
            raise ApiError(f"delete {ref}", 409, {})
        if grace_seconds == 0:
            del self._objects[ref]
        elif not is_deleting(found):
            self._store(ref, merged(found, {"metadata": {"deletionTimestamp": self._time}}))

    def evict(self, ref, uid):
        self.delete(ref, uid)

    @property
    def _time(self):
        return format_time(self._clock())

    def _store(self, ref, obj):
        obj = self._objects[ref] = merged(obj, {"metadata": {"resourceVersion": str(next(self._versions))}})
        waits_for_its_kubelet = ref.kind == POD and not is_finished(obj)
        if is_deleting(obj) and not (obj["metadata"].get("finalizers") or waits_for_its_kubelet):
            del self._objects[ref]
        return obj
