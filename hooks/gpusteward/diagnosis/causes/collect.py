"""Groups the problems of one workload's pods into causes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from gpusteward.diagnosis.causes.devices import explain_claims
from gpusteward.diagnosis.causes.fit_analysis import FitAnalysis, FitResult
from gpusteward.diagnosis.causes.model import Cause, Topic, root_first
from gpusteward.diagnosis.causes.node_faults import Faults, gpu_fault_affecting
from gpusteward.diagnosis.causes.occupancy import is_a_gpu
from gpusteward.diagnosis.causes.queues import Outlook, QueueWait
from gpusteward.diagnosis.causes.starting import (
    SLOW_CREATION,
    is_creating,
    is_refused,
    next_step_after,
    persistent_warning,
    placed_at,
)
from gpusteward.diagnosis.events import WarningEvents
from gpusteward.diagnosis.findings import Diagnosis
from gpusteward.diagnosis.pods import SCHEDULING_BLOCKED, kubelet_reason, pod_and_node
from gpusteward.fleet.owners import job_named_in
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.api_pod import ContainerStatus, Terminated
from gpusteward.runtime.text import count_of, some_of

# By the reason for which a container waits or has ended.
_NEXT_STEPS = {
    **dict.fromkeys(("ErrImagePull", "ImagePullBackOff"), "Check the image's name, and the pod's pull secrets"),
    "OOMKilled": "Raise its memory limit",
    "CreateContainerConfigError": "Create the Secret or ConfigMap that it names",
}


@dataclass(frozen=True)
class CauseFinder:
    view: View
    now: datetime
    grace: timedelta
    events: WarningEvents
    faults: Faults
    # Raises Unreadable.
    fit_analysis: Callable[[], FitAnalysis]
    # A sentence for each thing that could not be read.
    omissions: dict[str, None] = field(default_factory=dict)

    def causes(
        self, pods: Sequence[Pod], diagnosis: Diagnosis, waits: Iterable[QueueWait], lacks_pods: bool
    ) -> list[Cause]:
        """The workload's causes, the root cause first.

        `pods` need not include the healthy pods. Pods that a kubelet has refused count as stuck only if `lacks_pods`.
        """
        waits = list(waits)
        queued = [self._unless_in_grace_period(wait.as_cause(self.now)) for wait in waits]
        is_in_a_queue = any(wait.outlook is not Outlook.NO_ROOM for wait in waits)
        found = [
            *self._refused(pods, lacks_pods),
            *self._unschedulable(diagnosis, is_in_a_queue),
            *self._creating(pods),
            *self._unready(diagnosis),
        ]
        found = [self._with_gpu_faults(cause) for cause in found]
        explained = {pod.name for cause in found for pod in cause.pods}
        return root_first([*queued, *found, *self._on_faulty_nodes(pod for pod in pods if pod.name not in explained)])

    def _unless_in_grace_period(self, cause: Cause) -> Cause:
        return replace(cause, is_stuck=False) if self.grace and self.now < cause.since + self.grace else cause

    def _refused(self, pods: Sequence[Pod], lacks_pods: bool) -> Iterator[Cause]:
        for key, some in _group_by_text((pod, kubelet_reason(pod)) for pod in pods if is_refused(pod)).items():
            refused = [pod for pod, _ in some]
            nodes = {pod.node or "its node" for pod in refused}
            listed, since = some_of(nodes, limit=3), min(placed_at(pod, self.now) for pod in refused)
            message = f"the kubelet of {listed} has refused {count_of(len(refused), 'pod')}: {some[0][1]}"
            step = f"Run `gpusteward status {min(nodes)}`, and cordon the node if it is at fault"
            cause = Cause(Topic.REFUSED, message, since, lacks_pods, "", step, refused, f"{listed} {key}")
            yield self._unless_in_grace_period(cause)

    def _unschedulable(self, diagnosis: Diagnosis, is_in_a_queue: bool) -> Iterator[Cause]:
        by_demand = defaultdict(list)
        for problem in (problem for problem in diagnosis.stuck if problem.reason == SCHEDULING_BLOCKED):
            by_demand[problem.pod.placement and problem.pod.placement.demand].append(problem)
        for demand, some in by_demand.items():
            first = some[0]
            fit = self._analyze(first.pod, first.cause, len(some)) or FitResult("")
            if not is_in_a_queue or fit.cannot_ever_fit:
                message = replace(diagnosis, stuck=some).message
                key, pods = (
                    f"{demand and demand.key} {_fingerprint(first.cause, first.pod)}",
                    [problem.pod for problem in some],
                )
                yield Cause(Topic.UNSCHEDULABLE, message, first.since, True, fit.text, fit.next_step, pods, key)

    def _analyze(self, pod: Pod, scheduler_message: str, count: int) -> FitResult | None:
        try:
            if pod.placement and any(map(is_a_gpu, pod.placement.demand.requests)):
                return self.fit_analysis().explain(pod.placement.demand, count, job_named_in(pod))
            return explain_claims(self.view, pod, scheduler_message)
        except Unreadable as error:
            self.omissions[f"the pods cannot be compared with the nodes, as we {error}"] = None
            return None

    def _creating(self, pods: Sequence[Pod]) -> Iterator[Cause]:
        slow = (
            pod
            for pod in pods
            if is_creating(pod) and placed_at(pod, self.now) + max(SLOW_CREATION, self.grace) <= self.now
        )
        warned = {pod.name: (pod, warning) for pod in slow if (warning := persistent_warning(pod, self.events))}
        for key, some in _group_by_text(
            (pod, f"{warning.reason}: {warning.message}") for pod, warning in warned.values()
        ).items():
            (first, why), alike = some[0], [pod for pod, _ in some]
            message = f"{pod_and_node(first)} ({len(some)} cannot start): {why}"
            step = next_step_after(warned[first.name][1])
            yield Cause(Topic.CANNOT_START, message, placed_at(first, self.now), next_step=step, pods=alike, key=key)

    def _unready(self, diagnosis: Diagnosis) -> Iterator[Cause]:
        groups = defaultdict(list)
        for problem in (problem for problem in diagnosis.stuck if problem.reason != SCHEDULING_BLOCKED):
            failure = _failure_in(problem.container)
            groups[f"{failure.exit_code if failure else 0} {_fingerprint(problem.cause, problem.pod)}"].append(problem)
        for key, some in groups.items():
            step = _next_step_for(some[0].container)
            message, pods = replace(diagnosis, stuck=some).message, [problem.pod for problem in some]
            yield Cause(Topic.NOT_READY, message, some[0].since, next_step=step, pods=pods, key=key)

    def _with_gpu_faults(self, cause: Cause) -> Cause:
        one_pod_per_node = {pod.node: pod for pod in cause.pods}
        faults = {node: gpu_fault_affecting(pod, self.faults, self.now) for node, pod in one_pod_per_node.items()}
        if not (faulty := [node for node, fault in faults.items() if fault]):
            return cause
        return cause.adding(some_of((faults[node] for node in faulty), limit=3), _suspect_the_node(faulty[0]))

    def _on_faulty_nodes(self, pods: Iterable[Pod]) -> Iterator[Cause]:
        """Causes for pods on a node with a GPU fault that have failed, or that look healthy and may hang."""
        by_fault = defaultdict(list)
        for pod in pods:
            if pod.status.phase != "Succeeded" and (fault := gpu_fault_affecting(pod, self.faults, self.now)):
                by_fault[fault, pod.status.phase == "Failed"].append(pod)
        for (fault, has_failed), some in by_fault.items():
            message = f"pod {some[0].name} {'has failed' if has_failed else 'may hang'}: {fault}"
            step = _suspect_the_node(some[0].node)
            yield Cause(Topic.GPU_FAULT, message, self.now, is_stuck=False, next_step=step, pods=some)


def _failure_in(container: ContainerStatus | None) -> Terminated | None:
    """How the container has failed or, if it waits for a restart, how it last failed."""
    ends = (state.terminated for state in (container.state, container.last_state)) if container else ()
    return next((end for end in ends if end and end.exit_code), None)


def _next_step_for(container: ContainerStatus | None) -> str:
    failure = _failure_in(container)
    reasons = (container and container.waiting_reason, failure and failure.reason)
    otherwise = "Read its log: kubectl logs --previous" if failure else ""
    return next((step for reason, step in _NEXT_STEPS.items() if reason in reasons), otherwise)


def _suspect_the_node(node: str) -> str:
    return f"Suspect the node before your code: `gpusteward history {node}`"


def _group_by_text(texts: Iterable[tuple[Pod, str]]) -> dict[str, list[tuple[Pod, str]]]:
    groups = defaultdict(list)
    for pod, text in texts:
        groups[_fingerprint(text, pod)].append((pod, text))
    return groups


def _fingerprint(text: str, pod: Pod) -> str:
    """The text without the names, IDs and numbers that differ between pods. Error codes and images stay."""
    for own in filter(None, (pod.name, pod.uid)):
        text = re.sub(rf"\b{re.escape(own)}\b", "", text) if own in text else text
    return re.sub(r'(code \d+|image "[^"]*")|[0-9a-f]{12,}|\d[\dms.]*', lambda found: found[1] or "", text)
