"""Every version of every Node, Job and pod, and what must hold at each of them."""

import threading
from collections import Counter, defaultdict
from contextlib import contextmanager

from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.kinds import JOB, NODE, POD
from gpusteward.runtime.kube.objects import is_deleting
from gpusteward.runtime.kube.source import Source, list_source
from gpusteward_sandbox.waiting import wait_for
from tests.released.marks import case_of, ending_of, is_cordoned, is_ready, may_run
from tests.released.operations import (
    DEVICE_PLUGIN,
    DRIVER,
    FIRMWARE,
    JOB_RUNS,
    NO_DRIVER,
    RESET,
    RESET_FAILED,
    VERIFY,
    WORKLOAD,
    is_new_driver,
    role_of,
)
from tests.released.scene import uid_of
from tests.support.objects import is_finished

_KINDS = (NODE, JOB, POD)


def _version(obj):
    return int(obj["metadata"]["resourceVersion"])


class CaseHistory:
    """The history of one case. `see` gets the changes in the order in which they were stored."""

    def __init__(self, objects):
        self.now = {uid_of(obj): obj for obj in objects}
        self.ever = dict(self.now)
        self.uncordons = 0
        self.violations = set(self._violations())

    def see(self, change, obj):
        if obj["kind"] == NODE.name:
            self.uncordons += is_cordoned(self.now[uid_of(obj)]) and not is_cordoned(obj)
        self.now[uid_of(obj)] = self.ever[uid_of(obj)] = obj
        if change == "DELETED":
            del self.now[uid_of(obj)]
        self.violations.update(self._violations())

    def jobs_made(self):
        return Counter(map(role_of, _of(self.ever, JOB)))

    def jobs_run(self):
        return Counter(role_of(pod) for pod in _of(self.ever, POD) if pod["spec"]["restartPolicy"] == "Never")

    def new_drivers(self):
        return sum(map(is_new_driver, _of(self.ever, POD, DRIVER)))

    def risks(self):
        """The reasons for which the node must be cordoned now."""
        endings = {ending_of(job) for job in _of(self.ever, JOB, RESET)}
        has_driver = any(is_ready(pod) and not is_deleting(pod) for pod in _of(self.now, POD, DRIVER))
        holds = {
            JOB_RUNS: self._may_run(RESET, VERIFY, FIRMWARE),
            RESET_FAILED: "Failed" in endings and "Complete" not in endings,
            NO_DRIVER: _of(self.ever, POD, DRIVER) and not has_driver,
        }
        return {risk for risk, applies in holds.items() if applies}

    def _may_run(self, *roles):
        return any(map(may_run, _of(self.now, JOB, *roles))) or not all(map(is_finished, _of(self.now, POD, *roles)))

    def _violations(self):
        (node,) = _of(self.now, NODE)
        risks = self.risks()
        if not is_cordoned(node):
            yield from (f"the node was schedulable while {risk}" for risk in risks)
        if (self._may_run(RESET, FIRMWARE) or NO_DRIVER in risks) and _of(self.now, POD, WORKLOAD):
            yield "its workload was still there at the disruptive step"
        if self._may_run(RESET) and _of(self.now, POD, DEVICE_PLUGIN):
            yield "the device plugin was there during the reset"


def _of(objects, kind, *roles):
    return [obj for obj in objects.values() if obj["kind"] == kind.name and (not roles or role_of(obj) in roles)]


class History:
    """A cache would skip versions. The sandbox has one etcd, so resource versions order the changes of all kinds."""

    def __init__(self, scene):
        self._scene = scene
        self._client = scene.cluster.client
        self._changes = {kind: [] for kind in _KINDS}
        self._failures = []
        listings = [list_source(self._client, Source(kind)) for kind in _KINDS]
        self._first = [obj for listing in listings for obj in listing.objects]
        self._watches = [
            self._client.watch(
                listing.kind, None, {"resourceVersion": listing.resource_version}, seconds=3600, metadata_only=False
            )
            for listing in listings
        ]
        for kind, watch in zip(_KINDS, self._watches, strict=True):
            threading.Thread(target=self._follow, args=(kind, watch), daemon=True).start()

    def close(self):
        for watch in self._watches:
            watch.interrupt()

    def check(self):
        """Call it while no release runs. Returns the history of each case."""
        wait_for(self._has_caught_up, "the watches")
        first = defaultdict(list)
        for obj in self._first:
            first[case_of(obj)].append(obj)
        pasts = {case: CaseHistory(first[case]) for case in self._scene.cases}
        changes = [change for kind in _KINDS for change in self._changes[kind].copy()]
        for change, case, obj in sorted(changes, key=lambda change: _version(change[2])):
            pasts[case].see(change, obj)
        for case, past in pasts.items():
            if extra := past.jobs_run() - Counter(self._scene.operation.allowed_jobs(self._scene, case)):
                past.violations.add(f"it ran too many of {', '.join(extra)}")
        violations = {case: sorted(past.violations) for case, past in pasts.items() if past.violations}
        assert not violations, violations
        return pasts

    def _follow(self, kind, watch):
        try:
            for change, obj in watch:
                if change != "BOOKMARK":
                    self._changes[kind].append((change, case_of(obj), obj))
        except KubeError as error:
            self._failures.append(error)
        else:
            self._failures.append(f"the watch on {kind.plural} has ended")

    def _has_caught_up(self):
        assert not self._failures, self._failures
        followed = {uid_of(obj): _version(obj) for obj in self._first}
        for kind in _KINDS:
            for change, _, obj in self._changes[kind].copy():
                followed[uid_of(obj)] = None if change == "DELETED" else _version(obj)
        stored = {uid_of(obj): _version(obj) for kind in _KINDS for obj in self._scene.cluster.all(kind)}
        return {uid: version for uid, version in followed.items() if version} == stored


@contextmanager
def followed(scene):
    history = History(scene)
    try:
        yield history
    finally:
        history.close()
