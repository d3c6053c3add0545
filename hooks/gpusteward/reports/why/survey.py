"""Groups the pods and queue entries of one namespace, or of all, by workload. Healthy pods are only counted."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from gpusteward.diagnosis.causes.collect import CauseFinder
from gpusteward.diagnosis.causes.occupancy import Occupancy, is_a_gpu
from gpusteward.diagnosis.causes.queues import GROUP_NAMED_BY, KAI_GROUP, VOLCANO_GROUP, WORKLOAD, QueueWait, wait_of
from gpusteward.diagnosis.causes.starting import is_refused
from gpusteward.diagnosis.events import WarningEvents
from gpusteward.diagnosis.pods import is_live
from gpusteward.fleet.pods import Pod, pods_in
from gpusteward.reports.why.catalog import Catalog
from gpusteward.reports.why.context import ClusterContext
from gpusteward.reports.why.findings import Workload, WorkloadFinding, examine
from gpusteward.reports.why.owners import Owner, Owners, owner_references_of, parent_among
from gpusteward.reports.why.states import POD_CREATION_FAILING, SUSPENDED
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import NODE_HISTORY, POD, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, name_of, uid_of

# Only a LeaderWorkerSet's leader pod is known to own other pods, through a StatefulSet.
_OWNS_PODS = "leaderworkerset.sigs.k8s.io/name"


@dataclass(frozen=True)
class Explanation:
    findings: list[WorkloadFinding]
    warnings: list[str]


def survey_all(view: View, catalog: Catalog, namespace: str | None, now: datetime, grace: timedelta) -> Explanation:
    """A finding for each top-level owner that has a cause or a note. With no `namespace`, it covers all."""
    survey = _Survey(view, catalog, namespace)
    findings = survey.examine(survey.workloads(survey.owners.top_of), now, grace)
    noteworthy = sorted((f for f in findings if f.causes or f.note), key=lambda f: (not f.blocked, str(f.subject)))
    hidden = (f"you may not list {kind.plural}, so one that has no pod is left out" for kind in survey.owners.forbidden)
    return Explanation(noteworthy, [*hidden, *survey.omissions(noteworthy)])


def survey_one(
    view: View, catalog: Catalog, subject: Obj, namespace: str, now: datetime, grace: timedelta
) -> Explanation:
    def as_subject(uid: str) -> Owner | None:
        return next((owner for owner in survey.owners.chain_from(uid) if owner.uid == uid_of(subject)), None)

    survey = _Survey(view, catalog, namespace, subject)
    named = survey.owners.by_uid[uid_of(subject)]
    workload = next(iter(survey.workloads(as_subject)), None) or Workload(named)
    # It is the top-level owner that waits in a queue.
    above = (wait for owner in survey.owners.chain_from(named.uid) for wait in survey.waits.get(owner.uid, ()))
    workload.waits, workload.named = list(dict.fromkeys((*workload.waits, *above))), subject
    findings = survey.examine([workload], now, grace)
    return Explanation(findings, survey.omissions(findings))


class _Survey:
    def __init__(self, view: View, catalog: Catalog, namespace: str | None, subject: Obj | None = None) -> None:
        self._view, self._namespace, self._subject = view, namespace, subject
        self.owners, self._context = Owners(view, catalog, namespace), ClusterContext(view, catalog)
        self._pods: list[Pod] = []
        # By the UID of their owner.
        self._healthy = Counter[str]()
        self.waits: dict[str, list[QueueWait]] = defaultdict(list)
        self._gangs: dict[tuple[Kind, str, str], QueueWait] = {}
        self._read_pods()
        self._read_queues()
        if subject:
            self.owners.add(subject)
        self.owners.read()

    def workloads(self, root_of: Callable[[str], Owner | None]) -> list[Workload]:
        found: dict[str, Workload] = {}

        def of(uid: str) -> Workload | None:
            return found.setdefault(root.uid, Workload(root)) if (root := root_of(uid)) else None

        for pod in self._pods:
            if workload := of(pod.uid):
                workload.pods.append(pod)
                gangs = (
                    (GROUP_NAMED_BY[key], pod.namespace, name)
                    for key, name in (pod.placement.gangs.items() if pod.placement else ())
                )
                workload.waits += (self._gangs[gang] for gang in gangs if gang in self._gangs and is_live(pod))
        for owner in self.owners.by_uid.values():
            if (owner.obj or owner.state.name == POD_CREATION_FAILING or owner.uid in self.waits) and (
                workload := of(owner.uid)
            ):
                workload.owners.append(owner)
                workload.waits += self.waits.get(owner.uid, ())
        for uid, count in self._healthy.items():
            if (root := root_of(uid)) and root.uid in found:
                found[root.uid].healthy += count
        for workload in found.values():
            workload.waits = list(dict.fromkeys(workload.waits))
            refused = filter(is_refused, workload.pods)
            workload.wants_pods = any(
                all(o.wants_pods and not o.state.name for o in self.owners.chain_from(p.uid)) for p in refused
            )
        return list(found.values())

    def examine(self, workloads: list[Workload], now: datetime, grace: timedelta) -> list[WorkloadFinding]:
        context = self._context
        placed = (pod for one in workloads for pod in one.pods if is_live(pod) and pod.node)
        lacking = (owner.uid for one in workloads for owner in one.owners if owner.obj)
        events = WarningEvents(self._view, self._namespace, {*(pod.uid for pod in placed), *lacking})
        faults = context.faults
        finder = CauseFinder(
            self._view,
            now,
            grace,
            events,
            lambda node: faults.get(node, ()),
            lambda: context.fit_analysis,
            context.omissions,
        )
        return [examine(workload, finder) for workload in workloads]

    def omissions(self, findings: list[WorkloadFinding]) -> list[str]:
        """Warnings about what could not be read, if it may have changed the findings."""
        forbidden, omissions = self._context.forbidden, list(self._context.omissions)
        if NODE_HISTORY in forbidden and any(cause.nodes for finding in findings for cause in finding.causes):
            omissions.append("you may not list nodehistories, so the GPU faults of their nodes are left out")
        is_waiting = any(owner.state.name == SUSPENDED for owner in self.owners.by_uid.values())
        is_waiting = is_waiting or any(pod.placement for pod in self._pods)
        queues = (kind for kind in (WORKLOAD, VOLCANO_GROUP, KAI_GROUP) if kind in forbidden and is_waiting)
        return [
            *omissions,
            *(f"you may not list {k.plural}.{k.group}, so a wait in its queue is left out" for k in queues),
        ]

    def _read_pods(self) -> None:
        occupancy = self._context.occupancy = None if self._namespace else Occupancy()
        for pod in self._view.each(pods_in(self._namespace)):
            if occupancy:
                occupancy.add(pod)
            namespace = pod.namespace
            parent, is_noteworthy = (
                self.owners.add_reference(parent_among(pod.owners), namespace),
                self._is_noteworthy(pod),
            )
            if is_noteworthy or _OWNS_PODS in pod.labels:
                self.owners.by_uid[pod.uid] = Owner(Ref(POD, pod.name, namespace), pod.uid, parent)
            if is_noteworthy:
                self._pods.append(pod)
            elif parent and is_live(pod):
                self._healthy[parent] += 1

    def _is_noteworthy(self, pod: Pod) -> bool:
        if is_live(pod) and not pod.is_true("ContainersReady"):
            return True
        has_failed = pod.status.phase == "Failed"
        if has_failed and (self._subject or is_refused(pod)):
            return True
        is_on_a_faulty_node = (has_failed or is_live(pod)) and pod.node in self._context.faults
        return is_on_a_faulty_node and bool(pod.spec.has_claims or any(is_a_gpu(name) for name, _ in pod.spec.requests))

    def _read_queues(self) -> None:
        for kind in (WORKLOAD, VOLCANO_GROUP, KAI_GROUP):
            for obj in self._context.each(kind, self._namespace):
                if not (wait := wait_of(obj, self._context.volcano_queue)):
                    continue
                namespace = obj["metadata"]["namespace"]
                self._gangs[kind, namespace, name_of(obj)] = wait
                # KAI's condition may outlast the wait, so it counts only for a pod that has no node.
                owners = () if kind == KAI_GROUP else owner_references_of(obj)
                for uid in (*(self.owners.add_reference(owner, namespace) for owner in owners), *self._if_named(obj)):
                    self.waits[uid].append(wait)

    def _if_named(self, obj: Obj) -> list[str]:
        return [uid_of(obj)] if self._subject and uid_of(obj) == uid_of(self._subject) else []
