"""gpusteward's processes: the real reconcilers and executor, with a client whose writes can fail for one node."""

from dataclasses import dataclass, field
from functools import partial

from gpusteward.controllers.driver_upgrade import reconcilers as upgrades
from gpusteward.controllers.held_nodes.marks import decide_marks
from gpusteward.controllers.node_setup import reconcilers as nodesetup
from gpusteward.controllers.planned_maintenance import reconcilers as planned
from gpusteward.controllers.recovery import reconcilers as recovery
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.rollout.revisions import Revision
from gpusteward.disruption.rollout.storage import StoredRollout
from gpusteward.runtime.engine.actions import Announce
from gpusteward.runtime.engine.reconciler import Decision, Reconciler
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, EVENT, NODE, POD, Kind, Ref
from gpusteward.runtime.kube.objects import annotations_of, dig, key_of, labels_of, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.node_jobs import NODE_NAME
from gpusteward_render.operands import marks
from tests.support.memory import LaggingView, Moment, Workers


@dataclass
class DecisionInProgress:
    """A decision while its actions are performed."""

    # The cluster before the decision's first request.
    began: Moment
    # Whether the decision read a cache that lags, or something else has happened since it was made.
    is_stale: bool
    # By node, the cluster as it was when this decision last wrote or checked that node.
    checked: dict[str, Moment] = field(default_factory=dict)


@dataclass(frozen=True)
class Outage:
    node: str
    # Writes to the node's objects of these kinds get a 503.
    kinds: tuple[Kind, ...]
    # Whether such a write is stored all the same, so that only its reply is lost.
    is_stored: bool


class UnreliableClient:
    """Stands in for a Client. It calls `on_write(decision, before, after)` for each change to an object."""

    def __init__(self, cluster, tally, on_write):
        self.cluster, self._tally, self.on_write = cluster, tally, on_write
        self.outage = None
        # The last of these decisions is being performed. The others were interrupted half-way.
        self.in_progress = []

    def create(self, obj):
        return obj if obj["kind"] == EVENT.name else self._write(Ref.of(obj), lambda: self.cluster.create(obj), obj)

    def patch(self, ref, changes, subresource, **_):
        return self._write(ref, lambda: self.cluster.patch(ref, changes, subresource))

    def delete(self, ref, uid, orphan):
        self._write(ref, lambda: self.cluster.delete(ref, uid=uid))

    def evict(self, ref, uid):
        if (found := self.cluster.get(POD, ref.name)) and "budgeted" in labels_of(found):
            raise ApiError(f"evicting {ref}", 429, {})
        self._write(ref, lambda: self.cluster.evict(ref, uid))

    def items(self, kind, _namespace, fields, metadata_only):
        name = fields.removeprefix("metadata.name=")
        self.in_progress[-1].checked |= {name: self.cluster.now} if kind == NODE else {}
        return filter(None, [self.cluster.get(kind, name)])

    def _write(self, ref, request, made=None):
        before, outage = self.cluster.get(ref.kind, ref.name), self.outage
        fails = outage and ref.kind in outage.kinds and _node_of(before or made) == outage.node
        if not fails or outage.is_stored:
            try:
                reply = request()
            except ApiError:
                self._tally["lost races"] += 1
                raise
            self.in_progress[-1].checked |= {ref.name: self.cluster.now} if ref.kind == NODE else {}
            if (after := self.cluster.get(ref.kind, ref.name)) != before:
                self.on_write(self.in_progress[-1], before, after)
        if fails:
            self._tally["lost replies" if outage.is_stored else "refused writes"] += 1
            self.cluster.story.append(f"      503 for {ref}, which was {'' if outage.is_stored else 'not '}stored")
            raise ApiError(f"writing {ref}", 503, {})
        return reply


class Writer:
    """One process, the controller or a hook. Between decisions it remembers only its errors for each node."""

    def __init__(self, name, client, settings):
        self._name, self._client, self._cluster = name, client, client.cluster
        modules = (recovery, upgrades, nodesetup, planned)
        reconcilers = [r for module in modules for r in module.reconcilers(settings)]
        recording = Reconciler("operands", partial(_record_the_driver, settings), each=[Source(CLUSTER_POLICY)])
        self._workers = Workers(client, [recording, *reconcilers, Reconciler("node-marks", decide_marks)], self._done)
        self.interrupt("", 0, None)
        # Whether, in its latest round, a decision knew of a failed request for some node.
        self.is_backing_off = False

    def interrupt(self, after, times, interruption):
        """Calls `interruption` after `times` actions whose text starts with `after`, even within a decision."""
        self._awaited, self._left, self._interruption = after, times, interruption

    def decisions(self, behind=None):
        """Decides for one key at a time. For each key that has work, yields a function that performs the actions."""
        self.is_backing_off = False
        for reconciler in self._workers.reconcilers:
            view = LaggingView(self._cluster, behind) if behind else LaggingView(self._cluster)
            keys = [key_of(obj) for source in reconciler.each for obj in view.all(source)]
            for key in keys if reconciler.each else [""]:
                decision = self._workers.decide(reconciler, key, view, self._cluster.time)
                self.is_backing_off |= bool(view.lane_failures)
                if decision.actions or view.lane_failures:
                    yield self._performing(reconciler, key, decision, None if behind else self._cluster.now)

    def step(self, behind=None):
        """Decides and acts once for each key. Returns whether any write was attempted."""
        return any([perform() for perform in self.decisions(behind)])  # noqa: C419

    def _performing(self, reconciler, key, decision, read):
        def perform():
            self._client.in_progress.append(DecisionInProgress(self._cluster.now, read is not self._cluster.now))
            try:
                return self._workers.perform(reconciler, key, decision, self._cluster.time)
            except ApiError as error:
                # The engine tries such a key again later.
                if error.code != 503:
                    raise
                return False
            finally:
                self._client.in_progress.pop()

        return perform

    def _done(self, action):
        if isinstance(action, Announce):
            return
        self._cluster.story.append(f"    {self._name}{' (stale)' * self._client.in_progress[-1].is_stale}: {action}")
        if self._left and str(action).startswith(self._awaited):
            self._left -= 1
            if not self._left:
                self._client.in_progress[-1].is_stale = True
                self._interruption()


def _record_the_driver(settings, view, name, now):
    """The part of the operands' controller that a rollout needs. Here a driver changes with no change to its spec."""
    (driver,) = view.fetch(Source(DAEMON_SET, labels=f"{marks.OPERAND}={marks.DRIVER}"))
    stored = StoredRollout(Ledger(view, settings.namespace), view.get(Source(CLUSTER_POLICY), name))
    stored.want(Revision(digest=(id := annotations_of(driver)[marks.REVISION]), id=id), now)
    stored.save()
    return Decision(stored.ledger.actions())


def _node_of(obj):
    if obj and obj["kind"] == NODE.name:
        return name_of(obj)
    return obj and (annotations_of(obj).get(NODE_NAME) or dig(obj, "spec", "nodeName"))
