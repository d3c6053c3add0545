"""Folds what is wrong with one workload's pods into causes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from gpusteward.diagnosis.causes.devices import explain_claims
from gpusteward.diagnosis.causes.fit_analysis import Arithmetic, Sum
from gpusteward.diagnosis.causes.model import Cause, Topic, root_first
from gpusteward.diagnosis.causes.node_faults import Faults, fault_under
from gpusteward.diagnosis.causes.occupancy import is_a_gpu
from gpusteward.diagnosis.causes.queues import Outlook, Wait
from gpusteward.diagnosis.causes.starting import (
    LONG,
    is_creating,
    is_refused,
    lasting_warning,
    next_step_after,
    placed_at,
)
from gpusteward.diagnosis.events import Heard
from gpusteward.diagnosis.findings import Diagnosis
from gpusteward.diagnosis.pods import SCHEDULING_BLOCKED
from gpusteward.fleet.owners import job_named_in
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.text import some_of

_NEXT_STEPS = {
    "ImagePull": "Check the image's name, and the pod's pull secrets",
    "OOMKilled": "Raise its memory limit",
    "CreateContainerConfigError": "Make the Secret or ConfigMap that it names",
    "exited with code": "Read its log: kubectl logs --previous",
}


@dataclass(frozen=True)
class Inquiry:
    view: View
    now: datetime
    grace: timedelta
    heard: Heard
    faults: Faults
    # Raises Unreadable.
    arithmetic: Callable[[], Arithmetic]
    # A sentence for each thing that could not be read.
    gaps: dict[str, None] = field(default_factory=dict)

    def causes(self, pods: Sequence[Pod], diagnosis: Diagnosis, waits: Iterable[Wait], lacks_pods: bool) -> list[Cause]:
        """`pods` need not have the healthy ones. A kubelet's refusal is stuck only while the workload `lacks_pods`."""
        waits = list(waits)
        queued = [self._when_due(wait.as_cause(self.now)) for wait in waits]
        has_no_turn = any(wait.outlook is not Outlook.NO_ROOM for wait in waits)
        found = [
            *self._refused(pods, lacks_pods),
            *self._unplaced(diagnosis, has_no_turn),
            *self._creating(pods),
            *self._unready(diagnosis),
        ]
        found = [self._blamed(cause) for cause in found]
        told = {pod.name for cause in found for pod in cause.pods}
        return root_first([*queued, *found, *self._under_a_fault(pod for pod in pods if pod.name not in told)])

    def _when_due(self, cause: Cause) -> Cause:
        return replace(cause, is_stuck=False) if self.grace and self.now < cause.since + self.grace else cause

    def _refused(self, pods: Sequence[Pod], lacks_pods: bool) -> Iterator[Cause]:
        def why(pod: Pod) -> str:
            return f"{pod.status.reason}: {pod.status.message}".removesuffix(": ")

        for key, some in _fold((pod, why(pod)) for pod in pods if is_refused(pod)).items():
            nodes = some_of({pod.node or "its node" for pod, _ in some}, limit=3)
            message = f"the kubelet of {nodes} has refused {len(some)} pod{'s' * (len(some) != 1)}: {some[0][1]}"
            step = f"Run `gpusteward status {nodes.split(',')[0]}`, and cordon the node if it is at fault"
            since, refused = min(placed_at(pod, self.now) for pod, _ in some), [pod for pod, _ in some]
            yield self._when_due(Cause(Topic.REFUSED, message, since, lacks_pods, "", step, refused, f"{nodes} {key}"))

    def _unplaced(self, diagnosis: Diagnosis, has_no_turn: bool) -> Iterator[Cause]:
        by_demand = defaultdict(list)
        for trouble in (trouble for trouble in diagnosis.stuck if trouble.reason == SCHEDULING_BLOCKED):
            by_demand[trouble.pod.placement and trouble.pod.placement.demand].append(trouble)
        for demand, some in by_demand.items():
            first = some[0]
            worked_out = self._work_out(first.pod, first.cause, len(some)) or Sum("")
            if not has_no_turn or worked_out.is_hopeless:
                message = replace(diagnosis, stuck=some).message
                key, pods = (
                    f"{demand and demand.key} {_shape(first.cause, first.pod)}",
                    [trouble.pod for trouble in some],
                )
                yield Cause(
                    Topic.UNSCHEDULABLE, message, first.since, True, worked_out.text, worked_out.next_step, pods, key
                )

    def _work_out(self, pod: Pod, schedulers_word: str, count: int) -> Sum | None:
        try:
            if pod.placement and any(map(is_a_gpu, pod.placement.demand.requests)):
                return self.arithmetic().explain(pod.placement.demand, count, job_named_in(pod))
            return explain_claims(self.view, pod, schedulers_word)
        except Unreadable as error:
            self.gaps[f"what is in the way cannot be worked out, as we {error}"] = None
            return None

    def _creating(self, pods: Sequence[Pod]) -> Iterator[Cause]:
        slow = (
            pod for pod in pods if is_creating(pod) and placed_at(pod, self.now) + max(LONG, self.grace) <= self.now
        )
        warned = {pod.name: (pod, said) for pod in slow if (said := lasting_warning(pod, self.heard))}
        for key, some in _fold((pod, f"{said.reason}: {said.message}") for pod, said in warned.values()).items():
            (first, why), alike = some[0], [pod for pod, _ in some]
            message = f"pod {first.name} on {first.node} ({len(some)} cannot start): {why}"
            step = next_step_after(warned[first.name][1])
            yield Cause(Topic.CANNOT_START, message, placed_at(first, self.now), next_step=step, pods=alike, key=key)

    def _unready(self, diagnosis: Diagnosis) -> Iterator[Cause]:
        by_shape = defaultdict(list)
        for trouble in (trouble for trouble in diagnosis.stuck if trouble.reason != SCHEDULING_BLOCKED):
            by_shape[_shape(trouble.cause, trouble.pod)].append(trouble)
        for key, some in by_shape.items():
            step = next((step for words, step in _NEXT_STEPS.items() if words in some[0].cause), "")
            message, pods = replace(diagnosis, stuck=some).message, [trouble.pod for trouble in some]
            yield Cause(Topic.NOT_READY, message, some[0].since, next_step=step, pods=pods, key=key)

    def _blamed(self, cause: Cause) -> Cause:
        by_node = {pod.node: pod for pod in cause.pods}
        if not (
            faults := {told: node for node, pod in by_node.items() if (told := fault_under(pod, self.faults, self.now))}
        ):
            return cause
        return cause.adding(some_of(faults, limit=3), _not_your_code(next(iter(faults.values()))))

    def _under_a_fault(self, pods: Iterable[Pod]) -> Iterator[Cause]:
        """Pods that have failed, or that look well and may hang."""
        by_fault = defaultdict(list)
        for pod in pods:
            if pod.status.phase != "Succeeded" and (told := fault_under(pod, self.faults, self.now)):
                by_fault[told, pod.status.phase == "Failed"].append(pod)
        for (told, has_failed), some in by_fault.items():
            message = f"pod {some[0].name} {'has failed' if has_failed else 'may hang'}: {told}"
            step = _not_your_code(some[0].node)
            yield Cause(Topic.GPU_FAULT, message, self.now, is_stuck=False, next_step=step, pods=some)


def _not_your_code(node: str) -> str:
    return f"Suspect the node before your code: `gpusteward history {node}`"


def _fold(told: Iterable[tuple[Pod, str]]) -> dict[str, list[tuple[Pod, str]]]:
    by_shape = defaultdict(list)
    for pod, text in told:
        by_shape[_shape(text, pod)].append((pod, text))
    return by_shape


def _shape(text: str, pod: Pod) -> str:
    """Without what differs from one pod to the next. An exit code and an image tell causes apart."""
    for own in filter(None, (pod.name, pod.uid)):
        text = re.sub(rf"\b{re.escape(own)}\b", "", text) if own in text else text
    return re.sub(r'(code \d+|image "[^"]*")|[0-9a-f]{12,}|\d[\dms.]*', lambda found: found[1] or "", text)
