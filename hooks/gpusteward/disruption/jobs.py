"""Reads our Jobs on nodes. They have no owner, because a foreground deletion would kill them half-way."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from gpusteward.diagnosis.jobs import TTL, ending_of, keep_job
from gpusteward.diagnosis.pods import without_output
from gpusteward.fleet.holds import UNREADABLE, hold_of
from gpusteward.fleet.nodes import NODES, Node, live_node
from gpusteward.fleet.pods import Pod, by_owner_uid, pods_in
from gpusteward.runtime.engine.actions import Action, Delete, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import JOB, NODE_SETUP, PLANNED_MAINTENANCE, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import (
    Obj,
    annotations_of,
    dig,
    is_deleting,
    labels_of,
    name_of,
    parse_time,
    uid_of,
)
from gpusteward.runtime.kube.source import Source
from gpusteward_render.node_jobs import BOOT, NODE_NAME, NODE_UID, PLAN_LABEL, PLANNED_LABEL, REMOTE, SETUP_LABEL

# Annotations of a Job: when we started it, and why it must create no more pods.
STARTED = "gpusteward.dev/started"
CANCELLED = "gpusteward.dev/cancelled"
# QUEUED goes with STARTED: Kueue is to resume the Job. RECREATE goes with CANCELLED: a new Job takes its place.
QUEUED = "gpusteward.dev/queued"
RECREATE = "gpusteward.dev/recreate"

_HOLDER_LABELS = {RECOVERY_PLAN.name: PLAN_LABEL, NODE_SETUP.name: SETUP_LABEL, PLANNED_MAINTENANCE.name: PLANNED_LABEL}
# A pod keeps this label when its Job is deleted.
_JOB_NAME = "batch.kubernetes.io/job-name"


def node_of(obj: Obj | Pod) -> str:
    """The node that a Job or its pod works on, which for a remote Job is not the node that it runs on."""
    return _annotations(obj).get(NODE_NAME) or (obj.node if isinstance(obj, Pod) else "")


def job_name(prefix: str, owner: str, work: str, suffix: str) -> str:
    """A name that is a valid label value, however long the names of the owner and of the work are."""
    return "-".join([prefix, *(part[:20].replace(".", "-").rstrip("-") for part in (owner, work)), suffix])


def is_pod_of_our_job(pod: Pod) -> bool:
    return bool(_by_holder(pod))


def is_unstarted(job: Obj) -> bool:
    """Whether the Job can create no pod until we start it. Kueue may resume a Job, but leaves its parallelism."""
    is_from_an_older_release = bool(dig(job, "spec", "suspend")) and STARTED not in annotations_of(job)
    return dig(job, "spec", "parallelism") == 0 or is_from_an_older_release


def cancelling(job: Obj, why: str, *, recreate: bool = False) -> Patch:
    """The patch after which the Job controller deletes the Job's pod and creates no other, whoever resumes the Job."""
    marks = {CANCELLED: why} | ({RECREATE: "true"} if recreate else {})
    changes = {"metadata": {"annotations": marks}, "spec": {"suspend": True, "parallelism": 0}}
    return Patch(job, f"cancel it, as {why}", changes)


def started_at(job: Obj) -> datetime:
    """When we started the Job or, if that was later, when a queue did."""
    ours = annotations_of(job).get(STARTED) or job["metadata"]["creationTimestamp"]
    by_queue = dig(job, "status", "startTime") if QUEUED in annotations_of(job) else None
    return max(parse_time(ours), parse_time(by_queue or ours))


def is_running(job: Obj) -> bool:
    """Whether the Job may still create a pod. A Job that may not can still have a running pod."""
    return not (is_unstarted(job) or is_deleting(job) or ending_of(job, include_failure_target=True))


class Jobs:
    def __init__(self, view: View, namespace: str) -> None:
        self._view = view
        self._namespace = namespace
        self._jobs = Source(JOB, namespace, keep=keep_job)
        self._pods = pods_in(namespace, _JOB_NAME)

    def holders(self) -> list[str]:
        return self._view.groups(self._jobs, _by_holder)

    def of_holder(self, holder: str) -> list[Obj]:
        return self._view.select(self._jobs, _by_holder, holder)

    def cached(self, name: str) -> Obj | None:
        return self._view.get(self._jobs, f"{self._namespace}/{name}")

    def get(self, name: str, uid: str = "") -> Obj | None:
        """The Job, or None if the API server confirms its absence.

        A process that is behind may recreate a deleted Job.
        """
        if (job := self.cached(name)) and uid in ("", uid_of(job)):
            return job
        by_name = Source(JOB, self._namespace, fields=f"metadata.name={name}", keep=keep_job)
        return next((job for job in self._view.fetch(by_name) if uid in ("", uid_of(job))), None)

    def pods_of(self, job: str) -> list[Pod]:
        return list(map(without_output, self._view.select(self._pods, _by_job, job)))

    def own_pods(self, job: Obj) -> list[Pod]:
        return _owned_by(job, self.pods_of(name_of(job)))

    def live_pods_of(self, job: Obj) -> list[Pod]:
        live = self._view.fetch(replace(self._pods, labels=f"{_JOB_NAME}={name_of(job)}"))
        return _owned_by(job, list(map(without_output, live)))

    def survives_a_boot(self, job: str) -> bool:
        """Whether the kubelet may run the Job's pod again after a boot. It never does that with a terminating pod."""
        return any(not (pod.is_finished or pod.is_deleting) for pod in self.pods_of(job))

    def busy_nodes(self) -> set[str]:
        """The names of the nodes on which one of our Jobs may be running."""
        return {*self._view.groups(self._jobs, _running_by_node), *self._view.groups(self._pods, _unfinished_by_node)}

    def active_job_on(self, node: Node, *, confirm: bool = False) -> str:
        return next(self.active_jobs_on(node, confirm=confirm), "")

    def active_jobs_on(self, node: Node, *, confirm: bool = False) -> Iterator[str]:
        """The names of our Jobs that are active on the node. A Job ends with its pods, its boot or its machine."""
        name, hold = node.name, hold_of(node)
        yield from (
            name_of(job) for job in self._view.select(self._jobs, _running_by_node, name) if _acts_on(job, node)
        )
        ended = hold.ended_by_reboot(node) if hold else ()

        def lingering(pods: Iterable[Pod]) -> Iterator[str]:
            for pod in filter(_unfinished_by_node, pods):
                is_only_hosted_here = node_of(pod) != name
                if is_only_hosted_here or (
                    _acts_on(pod, node) and not (pod.is_deleting and pod.labels[_JOB_NAME] in ended)
                ):
                    yield pod.labels[_JOB_NAME]

        yield from lingering(self._view.select(self._pods, _unfinished_by_node, name))
        if confirm:
            yield from lingering(self._view.fetch(replace(self._pods, fields=f"spec.nodeName={name}")))
        if confirm and hold and hold.remote:
            yield from lingering(self._view.fetch(replace(self._pods, labels=f"{_JOB_NAME}={hold.job}")))

    def reap(self, job: Obj, is_wanted: Callable[[Obj, Node], bool], keep_seconds: int) -> list[Action]:
        """The actions that remove a Job that is no longer needed.

        With `keep_seconds`, a finished Job gets a TTL instead. The TTL is set only now, so that no outage can lose the
        Job's outcome.
        """
        if is_deleting(job) or dig(job, "spec", TTL) is not None:
            return []
        cached = self._view.get(NODES, node_of(job))
        if cached and _is_left_suspended(job, cached):
            live = live_node(self._view, node_of(job), annotations_of(job).get(NODE_UID))
            if live and _is_left_suspended(job, live):
                return [replace(cancelling(job, "nothing waits for it any more"), independent=True)]
        if cached and _is_for(job, cached) and is_wanted(job, cached):
            return []
        node = live_node(self._view, node_of(job), annotations_of(job).get(NODE_UID))
        if node is None:
            # Removing the node may be the purpose of a remote Job.
            is_active = REMOTE in annotations_of(job) and is_running(job)
            return [] if is_active else [Delete(job, "its node is gone", independent=True)]
        has_begun = any(c.state.running for pod in self.pods_of(name_of(job)) for c in pod.status.all_containers)
        if is_wanted(job, node) or (is_running(job) and (has_begun or hold_of(node))):
            return []
        if keep_seconds and ending_of(job):
            return [Patch(job, "its outcome is recorded", {"spec": {TTL: keep_seconds}}, independent=True)]
        return [Delete(job, "nothing needs it any more", independent=True)]


def _owned_by(job: Obj, pods: list[Pod]) -> list[Pod]:
    """The pods of this very Job. Those of an earlier Job with the same name can stay for a moment."""
    return [pod for pod in pods if uid_of(job) in (by_owner_uid(pod) or [uid_of(job)])]


def _is_left_suspended(job: Obj, node: Node) -> bool:
    """Whether another controller could resume the Job at any time, although no step follows it."""
    if not (dig(job, "spec", "suspend") and is_running(job)):
        return False
    hold = hold_of(node)
    return hold is None or (hold is not UNREADABLE and hold.format > 1 and not (hold.step and hold.job == name_of(job)))


def _annotations(obj: Obj | Pod) -> Mapping[str, str]:
    return obj.annotations if isinstance(obj, Pod) else annotations_of(obj)


def _is_for(obj: Obj | Pod, node: Node) -> bool:
    return _annotations(obj).get(NODE_UID) in (None, node.uid)


def _acts_on(obj: Obj | Pod, node: Node) -> bool:
    boot = _annotations(obj).get(BOOT)
    return _is_for(obj, node) and (not boot or node.boot_id in ("", boot))


def _by_holder(obj: Obj | Pod) -> list[str]:
    labels = obj.labels if isinstance(obj, Pod) else labels_of(obj)
    return [f"{kind}/{labels[label]}" for kind, label in _HOLDER_LABELS.items() if label in labels]


def _by_job(pod: Pod) -> list[str]:
    return [pod.labels[_JOB_NAME]]


def _running_by_node(job: Obj) -> list[str]:
    return [node_of(job)] if _by_holder(job) and is_running(job) else []


def _unfinished_by_node(pod: Pod) -> set[str]:
    """An index. A remote Job's pod also counts for its host, whose reboot could run the pod a second time."""
    nodes = {node_of(pod), pod.node or node_of(pod)}
    return nodes if _by_holder(pod) and not pod.is_finished else set()
