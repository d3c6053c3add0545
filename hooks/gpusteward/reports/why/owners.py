"""The owners of pods, and their owners. There may be as many owners as pods, so little is kept of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from gpusteward.controllers.workload_run.missing_pods import WANTED_PODS, lacks_pods
from gpusteward.reports.why.catalog import REPLICA_SET, STATEFUL_SET, Catalog
from gpusteward.reports.why.states import STATE_FIELDS, OwnerState, owner_state
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.kinds import DAEMON_SET, DEPLOYMENT, JOB, POD, WORKLOAD_RUN, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, dig, is_deleting, name_of, pick, uid_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.kube.typed import OwnerReference

_USUAL = (WORKLOAD_RUN, JOB, DAEMON_SET, STATEFUL_SET, DEPLOYMENT, REPLICA_SET)
_MAX_DEPTH = 10
_kind = cache(Kind)


@dataclass(slots=True)
class Owner:
    ref: Ref
    uid: str
    parent: str = ""
    state: OwnerState = field(default_factory=OwnerState)
    # Kept only for a WorkloadRun, and for an owner that lacks pods.
    obj: Obj | None = None
    wants_pods: bool = True


def owner_references_of(obj: Obj) -> list[OwnerReference]:
    return [
        OwnerReference(owner["apiVersion"], owner["kind"], owner["name"], owner["uid"], bool(owner.get("controller")))
        for owner in dig(obj, "metadata", "ownerReferences", default=())
    ]


def parent_among(owners: Sequence[OwnerReference]) -> OwnerReference | None:
    """The controller, or else the first owner."""
    return next((owner for owner in owners if owner.controller), owners[0] if owners else None)


def keep_everything(obj: Obj) -> Obj:
    return obj


class Owners:
    def __init__(self, view: View, catalog: Catalog, namespace: str | None) -> None:
        self._view, self._catalog, self._namespace = view, catalog, namespace
        self.by_uid: dict[str, Owner] = {}
        self.forbidden: list[Kind] = []
        self._asked: set[tuple[str, str]] = set()
        self._unread = [*((kind.group, kind.name) for kind in _USUAL), *STATE_FIELDS]

    def add_reference(self, reference: OwnerReference | None, namespace: str | None) -> str:
        """Returns the owner's UID. The reference stands in for the owner until the owner itself is read."""
        if not reference:
            return ""
        if (uid := reference.uid) not in self.by_uid:
            kind = _kind(reference.api_version, reference.kind)
            entry = self._catalog.find(kind.group, kind.name)
            self.by_uid[uid] = Owner(
                Ref(kind, reference.name, None if entry and not entry.is_namespaced else namespace), uid
            )
            self._unread += [(kind.group, kind.name)] if (kind.group, kind.name) not in self._unread else []
        return self.by_uid[uid].uid

    def add(self, obj: Obj) -> Owner:
        namespace, is_a_run = obj["metadata"].get("namespace"), obj["kind"] == WORKLOAD_RUN.name
        owner = self.by_uid[uid_of(obj)] = Owner(
            Ref(_kind(obj["apiVersion"], obj["kind"]), name_of(obj), namespace),
            uid_of(obj),
            self.add_reference(parent_among(owner_references_of(obj)), namespace),
            owner_state(obj),
            _keep(obj) if is_a_run or _lacks_pods(obj) else None,
            dig(obj, "spec", "replicas") != 0,
        )
        return owner

    def read(self) -> None:
        """Lists the common kinds of owner, and every kind that an owner reference has named."""
        while self._unread:
            entry = self._catalog.find(*(key := self._unread.pop(0)))
            # What a pod owns is known from the pods.
            if key in self._asked or not entry or not entry.is_namespaced or entry.kind == POD:
                continue
            self._asked.add(key)
            try:
                for obj in self._view.each(Source(entry.kind, self._namespace, keep=keep_everything)):
                    self.add(obj)
            except Unreadable as error:
                if not error.is_forbidden:
                    raise
                self.forbidden.append(entry.kind)

    def chain_from(self, uid: str) -> Iterator[Owner]:
        """The object and all its owners, from the bottom up."""
        for _ in range(_MAX_DEPTH):
            if not (owner := self.by_uid.get(uid)):
                return
            yield owner
            uid = owner.parent

    def top_of(self, uid: str) -> Owner | None:
        """The top-level owner. A cluster-scoped owner, such as a Node or a policy, is no workload and is skipped."""
        return next(reversed([owner for owner in self.chain_from(uid) if owner.ref.namespace]), None)


def _lacks_pods(owner: Obj) -> bool:
    spec, status = owner.get("spec") or {}, owner.get("status") or {}
    kind = None if is_deleting(owner) else _kind(owner["apiVersion"], owner["kind"])
    if kind == JOB:
        return lacks_pods(owner)
    if kind == DAEMON_SET:
        return bool(status.get("currentNumberScheduled", 0) < status.get("desiredNumberScheduled", 0))
    return kind in (REPLICA_SET, STATEFUL_SET) and status.get("replicas", 0) < spec.get("replicas", 1)


def _keep(obj: Obj) -> Obj:
    return pick(obj, "apiVersion", "kind") | {
        "metadata": pick(obj["metadata"], "name", "namespace", "uid", "creationTimestamp"),
        "spec": pick(obj.get("spec"), "suspend", *WANTED_PODS),
        "status": obj.get("status") or {},
    }
