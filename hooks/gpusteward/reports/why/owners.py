"""Who owns whom. There may be as many owners as pods, so little is kept of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from gpusteward.controllers.workload_run.missing_pods import WANTED_PODS, lacks_pods
from gpusteward.reports.why.catalog import REPLICA_SET, STATEFUL_SET, Catalog
from gpusteward.reports.why.states import PLACES, state_of
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.kinds import DAEMON_SET, DEPLOYMENT, JOB, POD, WORKLOAD_RUN, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, dig, is_deleting, name_of, pick, uid_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.kube.typed import OwnerReference

_USUAL = (WORKLOAD_RUN, JOB, DAEMON_SET, STATEFUL_SET, DEPLOYMENT, REPLICA_SET)
_DEEPEST = 10
_kind = cache(Kind)


@dataclass(slots=True)
class Owner:
    ref: Ref
    uid: str
    parent: str = ""
    state: tuple[str, str] = ("", "")
    # Only where it has more to tell: a run, and one that lacks pods.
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


def whole(obj: Obj) -> Obj:
    return obj


class Owners:
    def __init__(self, view: View, catalog: Catalog, namespace: str | None) -> None:
        self._view, self._catalog, self._namespace = view, catalog, namespace
        self.by_uid: dict[str, Owner] = {}
        self.forbidden: list[Kind] = []
        self._asked: set[tuple[str, str]] = set()
        self._due = [*((kind.group, kind.name) for kind in _USUAL), *PLACES]

    def note(self, reference: OwnerReference | None, namespace: str | None) -> str:
        """Gives its UID. Until the owner is read, if it can be, the reference stands in for it."""
        if not reference:
            return ""
        if (uid := reference.uid) not in self.by_uid:
            kind = _kind(reference.api_version, reference.kind)
            entry = self._catalog.find(kind.group, kind.name)
            self.by_uid[uid] = Owner(
                Ref(kind, reference.name, None if entry and not entry.is_namespaced else namespace), uid
            )
            self._due += [(kind.group, kind.name)] if (kind.group, kind.name) not in self._due else []
        return self.by_uid[uid].uid

    def add(self, obj: Obj) -> Owner:
        namespace, is_a_run = obj["metadata"].get("namespace"), obj["kind"] == WORKLOAD_RUN.name
        owner = self.by_uid[uid_of(obj)] = Owner(
            Ref(_kind(obj["apiVersion"], obj["kind"]), name_of(obj), namespace),
            uid_of(obj),
            self.note(parent_among(owner_references_of(obj)), namespace),
            state_of(obj),
            _keep(obj) if is_a_run or _lacks_pods(obj) else None,
            dig(obj, "spec", "replicas") != 0,
        )
        return owner

    def read(self) -> None:
        """Every kind that is usual, or that something has named as its owner."""
        while self._due:
            entry = self._catalog.find(*(key := self._due.pop(0)))
            # What a pod owns is known from the pods.
            if key in self._asked or not entry or not entry.is_namespaced or entry.kind == POD:
                continue
            self._asked.add(key)
            try:
                for obj in self._view.each(Source(entry.kind, self._namespace, keep=whole)):
                    self.add(obj)
            except Unreadable as error:
                if not error.is_forbidden:
                    raise
                self.forbidden.append(entry.kind)

    def line_of(self, uid: str) -> Iterator[Owner]:
        """It, and all above it."""
        for _ in range(_DEEPEST):
            if not (owner := self.by_uid.get(uid)):
                return
            yield owner
            uid = owner.parent

    def top_of(self, uid: str) -> Owner | None:
        """One without a namespace, as a Node or a policy, is no workload."""
        return next(reversed([owner for owner in self.line_of(uid) if owner.ref.namespace]), None)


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
