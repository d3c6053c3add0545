"""Decisions on objects in memory, for rules that turn on time or on rare states.

It keeps what is written, and nothing else happens: no pod is made, and none leaves.
"""

from collections import defaultdict

from gpusteward.runtime.engine.actions import Announce, Evict, Require
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.lane_failures import Setbacks
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.objects import key_of, name_of
from gpusteward.runtime.kube.patches import merged


class Workers:
    """What the engine does for each key, at a time that the test sets."""

    def __init__(self, client, reconcilers, on_done=lambda action: None):
        self.client, self.reconcilers, self.on_done = client, reconcilers, on_done
        self._setbacks = defaultdict(Setbacks)

    def step(self, look, now):
        """One decision for each key, from the view that `look` gives. Returns whether anything was tried."""
        is_busy = False
        for reconciler in self.reconcilers:
            keys = (
                [key_of(obj) for source in reconciler.each for obj in look().all(source)] if reconciler.each else [""]
            )
            for key in keys:
                is_busy |= self.perform(reconciler, key, self.decide(reconciler, key, look(), now), now)
        return is_busy

    def decide(self, reconciler, key, view, now):
        view.setbacks = self._setbacks[reconciler.name, key].known
        return reconciler.decide(view, key, now)

    def perform(self, reconciler, key, decision, now):
        setbacks, done = self._setbacks[reconciler.name, key], []
        troubled = set(setbacks.known)
        executor = Executor(self.client, on_done=lambda action: (done.append(action), self.on_done(action)))
        try:
            setbacks.perform(executor, decision.actions, decision.unread, now)
        except ApiError as error:
            # A lost race is ordinary.
            if error.code not in (404, 409):
                raise
            return True
        return troubled != set(setbacks.known) or any(not isinstance(a, Announce | Evict | Require) for a in done)


class Memory:
    """It stands in for the client too."""

    def __init__(self, *objects):
        self.objects, self.evictions, self._version = {}, 0, 0
        # Given the name of an object and a patch for it, the HTTP status to refuse that with.
        self.refuses = lambda name, changes: None
        for obj in objects:
            self.put(obj)

    def view(self):
        return Snapshot.of_objects(self.objects.values())

    def put(self, obj, changes=None):
        self._version += 1
        key = obj["kind"], name_of(obj)
        stamps = {"uid": f"uid-{name_of(obj)}-{self._version}", "generation": 1}
        before = self.objects.get(key) or obj | {"metadata": stamps | obj["metadata"]}
        self.objects[key] = merged(merged(before, changes or {}), {"metadata": {"resourceVersion": str(self._version)}})
        return self.objects[key]

    def create(self, obj):
        return self.put(obj)

    def patch(self, ref, changes, **_):
        stored = self.objects[ref.kind.name, ref.name]
        if code := self.refuses(ref.name, changes):
            raise ApiError("patch", code, {"message": "a webhook says no"})
        if changes["metadata"]["resourceVersion"] != stored["metadata"]["resourceVersion"]:
            raise ApiError("patch", 409, {})
        return self.put(stored, changes)

    def delete(self, ref, **_):
        self.objects.pop((ref.kind.name, ref.name), None)

    def evict(self, _ref, _uid):
        self.evictions += 1

    def items(self, kind, _namespace, fields, **_):
        return filter(None, [self.objects.get((kind.name, fields.removeprefix("metadata.name=")))])
