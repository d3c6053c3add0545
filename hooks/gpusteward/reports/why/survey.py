"""Sorts the pods and queues of a namespace, or of all, to their workloads. A healthy pod is only counted."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from gpusteward.diagnosis.causes.collect import Inquiry
from gpusteward.diagnosis.causes.occupancy import Occupancy, is_a_gpu
from gpusteward.diagnosis.causes.queues import GROUP_NAMED_BY, KAI_GROUP, VOLCANO_GROUP, WORKLOAD, Wait, wait_of
from gpusteward.diagnosis.causes.starting import is_refused
from gpusteward.diagnosis.events import Heard
from gpusteward.diagnosis.pods import is_live
from gpusteward.fleet.pods import Pod, pods_in
from gpusteward.reports.why.background import Background
from gpusteward.reports.why.catalog import Catalog
from gpusteward.reports.why.owners import Owner, Owners, owner_references_of, parent_among
from gpusteward.reports.why.states import SUSPENDED, TROUBLED
from gpusteward.reports.why.verdict import Finding, Workload, examine
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import NODE_HISTORY, POD, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, name_of, uid_of

# Only a LeaderWorkerSet's leader pod is known to own other pods, through a StatefulSet.
_OWNS_PODS = "leaderworkerset.sigs.k8s.io/name"


@dataclass(frozen=True)
class Explanation:
    findings: list[Finding]
    warnings: list[str]


def survey_all(view: View, catalog: Catalog, namespace: str | None, now: datetime, grace: timedelta) -> Explanation:
    """One finding for each top-level owner that has something to tell. None stands for every namespace."""
    survey = _Survey(view, catalog, namespace)
    findings = survey.examine(survey.workloads(survey.owners.top_of), now, grace)
    telling = sorted((f for f in findings if f.causes or f.note), key=lambda f: (not f.blocked, str(f.subject)))
    hidden = (f"you may not list {kind.plural}, so one that has no pod is left out" for kind in survey.owners.forbidden)
    return Explanation(telling, [*hidden, *survey.gaps(telling)])


def survey_one(
    view: View, catalog: Catalog, subject: Obj, namespace: str, now: datetime, grace: timedelta
) -> Explanation:
    def under_it(uid: str) -> Owner | None:
        return next((owner for owner in survey.owners.line_of(uid) if owner.uid == uid_of(subject)), None)

    survey = _Survey(view, catalog, namespace, subject)
    named = survey.owners.by_uid[uid_of(subject)]
    workload = next(iter(survey.workloads(under_it)), None) or Workload(named)
    # A queue holds the top-level owner.
    above = (wait for owner in survey.owners.line_of(named.uid) for wait in survey.waits.get(owner.uid, ()))
    workload.waits, workload.named = list(dict.fromkeys((*workload.waits, *above))), subject
    findings = survey.examine([workload], now, grace)
    return Explanation(findings, survey.gaps(findings))


class _Survey:
    def __init__(self, view: View, catalog: Catalog, namespace: str | None, subject: Obj | None = None) -> None:
        self._view, self._namespace, self._subject = view, namespace, subject
        self.owners, self._background = Owners(view, catalog, namespace), Background(view, catalog)
        self._pods: list[Pod] = []
        # By the UID of their owner.
        self._healthy = Counter[str]()
        self.waits: dict[str, list[Wait]] = defaultdict(list)
        self._gangs: dict[tuple[Kind, str, str], Wait] = {}
        self._read_pods()
        self._read_queues()
        if subject:
            self.owners.add(subject)
        self.owners.read()

    def workloads(self, head_of: Callable[[str], Owner | None]) -> list[Workload]:
        found: dict[str, Workload] = {}

        def of(uid: str) -> Workload | None:
            return found.setdefault(head.uid, Workload(head)) if (head := head_of(uid)) else None

        for pod in self._pods:
            if workload := of(pod.uid):
                workload.pods.append(pod)
                gangs = (
                    (GROUP_NAMED_BY[key], pod.namespace, name)
                    for key, name in (pod.placement.gangs.items() if pod.placement else ())
                )
                workload.waits += (self._gangs[gang] for gang in gangs if gang in self._gangs and is_live(pod))
        for owner in self.owners.by_uid.values():
            if (owner.obj or owner.state[0] == TROUBLED or owner.uid in self.waits) and (workload := of(owner.uid)):
                workload.owners.append(owner)
                workload.waits += self.waits.get(owner.uid, ())
        for uid, count in self._healthy.items():
            if (head := head_of(uid)) and head.uid in found:
                found[head.uid].healthy += count
        for workload in found.values():
            workload.waits = list(dict.fromkeys(workload.waits))
            refused = filter(is_refused, workload.pods)
            workload.wants_pods = any(
                all(o.wants_pods and not o.state[0] for o in self.owners.line_of(p.uid)) for p in refused
            )
        return list(found.values())

    def examine(self, workloads: list[Workload], now: datetime, grace: timedelta) -> list[Finding]:
        background = self._background
        placed = (pod for one in workloads for pod in one.pods if is_live(pod) and pod.node)
        lacking = (owner.uid for one in workloads for owner in one.owners if owner.obj)
        heard = Heard(self._view, self._namespace, {*(pod.uid for pod in placed), *lacking})
        faults = background.faults
        inquiry = Inquiry(
            self._view,
            now,
            grace,
            heard,
            lambda node: faults.get(node, ()),
            lambda: background.arithmetic,
            background.gaps,
        )
        return [examine(workload, inquiry) for workload in workloads]

    def gaps(self, findings: list[Finding]) -> list[str]:
        """Only those that may matter."""
        forbidden, gaps = self._background.forbidden, list(self._background.gaps)
        if NODE_HISTORY in forbidden and any(cause.nodes for finding in findings for cause in finding.causes):
            gaps.append("you may not list nodehistories, so the GPU faults of their nodes are left out")
        is_waiting = any(owner.state[0] == SUSPENDED for owner in self.owners.by_uid.values())
        is_waiting = is_waiting or any(pod.placement for pod in self._pods)
        queues = (kind for kind in (WORKLOAD, VOLCANO_GROUP, KAI_GROUP) if kind in forbidden and is_waiting)
        return [*gaps, *(f"you may not list {k.plural}.{k.group}, so a wait in its queue is left out" for k in queues)]

    def _read_pods(self) -> None:
        occupancy = self._background.occupancy = None if self._namespace else Occupancy()
        for pod in self._view.each(pods_in(self._namespace)):
            if occupancy:
                occupancy.add(pod)
            namespace = pod.namespace
            parent, is_telling = self.owners.note(parent_among(pod.owners), namespace), self._is_telling(pod)
            if is_telling or _OWNS_PODS in pod.labels:
                self.owners.by_uid[pod.uid] = Owner(Ref(POD, pod.name, namespace), pod.uid, parent)
            if is_telling:
                self._pods.append(pod)
            elif parent and is_live(pod):
                self._healthy[parent] += 1

    def _is_telling(self, pod: Pod) -> bool:
        if is_live(pod) and not pod.is_true("ContainersReady"):
            return True
        has_failed = pod.status.phase == "Failed"
        if has_failed and (self._subject or is_refused(pod)):
            return True
        is_on_a_faulty_node = (has_failed or is_live(pod)) and pod.node in self._background.faults
        return is_on_a_faulty_node and bool(pod.spec.has_claims or any(is_a_gpu(name) for name, _ in pod.spec.requests))

    def _read_queues(self) -> None:
        for kind in (WORKLOAD, VOLCANO_GROUP, KAI_GROUP):
            for obj in self._background.each(kind, self._namespace):
                if not (wait := wait_of(obj, self._background.volcano_queue)):
                    continue
                namespace = obj["metadata"]["namespace"]
                self._gangs[kind, namespace, name_of(obj)] = wait
                # KAI's condition may outlast the wait, so only a pod that has no node leads to it.
                owners = () if kind == KAI_GROUP else owner_references_of(obj)
                for uid in (*(self.owners.note(owner, namespace) for owner in owners), *self._if_named(obj)):
                    self.waits[uid].append(wait)

    def _if_named(self, obj: Obj) -> list[str]:
        return [uid_of(obj)] if self._subject and uid_of(obj) == uid_of(self._subject) else []
