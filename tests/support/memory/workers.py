"""Runs reconcilers one decision at a time, with no threads and no clock."""

from collections import defaultdict

from gpusteward.runtime.engine.actions import Announce, Evict, Require
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.lane_failures import LaneFailures
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.objects import key_of


class Workers:
    """Decides and acts for each key as the engine does, but at a time that the test sets."""

    def __init__(self, client, reconcilers, on_done=lambda action: None):
        self.client, self.reconcilers, self.on_done = client, reconcilers, on_done
        self._lane_failures = defaultdict(LaneFailures)

    def step(self, look, now):
        """Makes one decision for each key, on the view that `look` returns. Returns whether any write was attempted."""
        is_busy = False
        for reconciler in self.reconcilers:
            keys = (
                [key_of(obj) for source in reconciler.each for obj in look().all(source)] if reconciler.each else [""]
            )
            for key in keys:
                is_busy |= self.perform(reconciler, key, self.decide(reconciler, key, look(), now), now)
        return is_busy

    def decide(self, reconciler, key, view, now):
        view.lane_failures = self._lane_failures[reconciler.name, key].known
        return reconciler.decide(view, key, now)

    def perform(self, reconciler, key, decision, now):
        lane_failures, done = self._lane_failures[reconciler.name, key], []
        failing_lanes = set(lane_failures.known)
        executor = Executor(self.client, on_done=lambda action: (done.append(action), self.on_done(action)))
        try:
            lane_failures.perform(executor, decision.actions, decision.unread, now)
        except ApiError as error:
            # Another writer came first, which is normal. The next decision sees its write.
            if error.code not in (404, 409):
                raise
            return True
        return failing_lanes != set(lane_failures.known) or any(
            not isinstance(a, Announce | Evict | Require) for a in done
        )
