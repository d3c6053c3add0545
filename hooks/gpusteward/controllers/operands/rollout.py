"""Counts each component's pods, and says why a rollout is not finishing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from gpusteward.controllers.operands.owned import component_of, is_stable_driver
from gpusteward.diagnosis.events import creation_refusal, newest_warning, probe_failures
from gpusteward.diagnosis.findings import DEFAULT_GRACE, diagnose
from gpusteward.diagnosis.pods import PodProblem, pod_and_node, without_output
from gpusteward.diagnosis.refusal_advice import with_advice
from gpusteward.fleet.pods import Pod, driver_pods_in, pods_in
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import DAEMON_SET
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, has_labels, name_of
from gpusteward_render.operands import marks
from gpusteward_render.operands.needs import needed_by

# How long a rollout may take before its pods are diagnosed, and a pod before the status names it.
GRACE = timedelta(seconds=30)
_MAX_PODS_DIAGNOSED = 50
# With more unready pods than this, only a sample is read. Otherwise every restart of one would cause a new decision.
_SAMPLE_ABOVE = 200
_ALL, _SAMPLE = "all", "sample"


@dataclass(frozen=True)
class PodCounts:
    name: str
    desired: int
    ready: int
    updated: int
    # False while a workload is missing, or Kubernetes has not yet counted for its latest spec.
    is_current: bool

    @property
    def is_done(self) -> bool:
        return self.is_current and min(self.ready, self.updated) >= self.desired

    def __str__(self) -> str:
        outdated = f", {self.updated} updated" if self.updated < self.desired else ""
        return (
            f"{self.name} {self.ready}/{self.desired} ready{outdated}" if self.is_current else f"{self.name} starting"
        )


def count_pods(workloads: Sequence[Obj], changing: set[str]) -> list[PodCounts]:
    """The counts of each component that has a workload, or is about to get a new or changed one."""
    counts = []
    for component in marks.COMPONENTS:
        own = [workload for workload in workloads if component_of(workload) == component]
        if own or component in changing:
            desired, ready, updated = (sum(numbers) for numbers in zip((0, 0, 0), *map(_numbers, own), strict=True))
            updated -= _on_an_earlier_driver(own)
            is_current = component not in changing and all(map(_is_counted, own))
            counts.append(PodCounts(component, desired, ready, updated, is_current))
    return counts


def _on_an_earlier_driver(workloads: Sequence[Obj]) -> int:
    """How many pods are current for the stable driver's DaemonSet, while the spec asks for another driver."""
    wanted = {annotations_of(obj).get(marks.REVISION) for obj in workloads if not is_stable_driver(obj)}
    earlier = (
        obj for obj in workloads if is_stable_driver(obj) and annotations_of(obj).get(marks.REVISION) not in wanted
    )
    return sum(_numbers(obj)[2] for obj in earlier)


def _numbers(workload: Obj) -> tuple[int, ...]:
    status = workload.get("status") or {}
    if workload["kind"] == DAEMON_SET.name:
        return tuple(
            status.get(name, 0) for name in ("desiredNumberScheduled", "numberReady", "updatedNumberScheduled")
        )
    replicas = dig(workload, "spec", "replicas", default=1)
    return replicas, status.get("readyReplicas", 0), status.get("updatedReplicas", 0)


def _is_counted(workload: Obj) -> bool:
    return bool(dig(workload, "status", "observedGeneration", default=0) >= workload["metadata"].get("generation", 0))


@dataclass(frozen=True)
class RolloutDelay:
    cause: str = ""
    # The caller stores these and passes them back, so that Events are listed once an episode.
    probe_failures: Mapping[str, str] = field(default_factory=dict)


def why_lagging(
    view: View, workloads: Sequence[Obj], now: datetime, known: Mapping[str, str] | None = None
) -> RolloutDelay:
    """The cause in the first workload that has unready pods, since the later components wait for it."""
    for workload in (w for component in marks.COMPONENTS for w in workloads if component_of(w) == component):
        desired, ready, _ = _numbers(workload)
        if ready >= desired:
            continue
        has_no_pod = workload["kind"] == DAEMON_SET.name and not dig(workload, "status", "currentNumberScheduled")
        if has_no_pod and (refusal := creation_refusal(view, workload)):
            return RolloutDelay(f"{name_of(workload)}: {with_advice(refusal, workload['metadata']['namespace'])}")
        pods = _unready_pods(view, workload, _SAMPLE if desired - ready > _SAMPLE_ABOVE else _ALL)
        for problem in diagnose(map(without_output, pods[:_MAX_PODS_DIAGNOSED]), now, GRACE).stuck:
            return _explain(view, problem, now, known)
        # A pod that cannot mount a Secret seems to be starting, and only an Event says why.
        placed = next((pod for pod in pods if pod.node), None)
        uses_secrets = any(needed.kind == "Secret" for needed in needed_by([workload]))
        if placed and uses_secrets and "secret" in (warning := newest_warning(view, placed.identity())):
            return RolloutDelay(f"{pod_and_node(placed)}: {warning}")
        break
    return RolloutDelay()


def _explain(view: View, problem: PodProblem, now: datetime, known: Mapping[str, str] | None) -> RolloutDelay:
    # The first answer is kept, so it must not come too early: the driver's probe fails while the driver is built.
    probes = probe_failures(view, [problem], known) if now >= problem.counts_from + DEFAULT_GRACE else {}
    cause = probes.get(problem.pod.uid) or problem.cause
    return RolloutDelay(f"{pod_and_node(problem.pod)}: {cause}", probes)


def _unready_pods(view: View, workload: Obj, group: str) -> list[Pod]:
    namespace, selector = workload["metadata"]["namespace"], workload["spec"]["selector"]["matchLabels"]
    # The driver's pods are cached for its upgrade anyway.
    is_driver = component_of(workload) == marks.DRIVER
    labels = ",".join(f"{key}={value}" for key, value in selector.items())
    source = driver_pods_in(namespace) if is_driver else pods_in(namespace, labels)
    return [pod for pod in view.select(source, _if_unready, group) if has_labels(pod, selector)]


def _if_unready(pod: Pod) -> list[str]:
    """An index of the unready pods. The sample has one in sixteen of them."""
    if pod.is_true("Ready"):
        return []
    return [_ALL, _SAMPLE] if pod.uid.endswith("0") else [_ALL]
