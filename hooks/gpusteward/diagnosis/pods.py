"""What is wrong with one pod, and since when."""

import re
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from gpusteward.fleet.pods import Pod
from gpusteward.runtime.kube.api_pod import ContainerState, ContainerStatus
from gpusteward.runtime.kube.objects import Obj, format_time
from gpusteward.runtime.kube.typed import Condition
from gpusteward.runtime.text import cut

SCHEDULING_BLOCKED = "WorkloadSchedulingBlocked"
PODS_NOT_READY = "WorkloadPodsNotReady"
MAX_MESSAGE_BYTES = 1024

# Our containers mark a termination message in this way if it may be shown outside their namespace.
_PUBLIC_MESSAGE = re.compile(r"gpusteward: ([ -~]{1,200})")
STARTING_REASONS = ("ContainerCreating", "PodInitializing")


def without_output(pod: Pod) -> Pod:
    """The pod without its termination messages, which may contain a secret. For reports outside its namespace."""

    def redacted(state: ContainerState) -> ContainerState:
        if not state.terminated:
            return state
        public = _PUBLIC_MESSAGE.match(state.terminated.message)
        return replace(state, terminated=replace(state.terminated, message=public[1] if public else ""))

    def all_redacted(containers: tuple[ContainerStatus, ...]) -> tuple[ContainerStatus, ...]:
        return tuple(replace(c, state=redacted(c.state), last_state=redacted(c.last_state)) for c in containers)

    status = replace(
        pod.status,
        init_container_statuses=all_redacted(pod.status.init_container_statuses),
        container_statuses=all_redacted(pod.status.container_statuses),
    )
    return replace(pod, status=status)


@dataclass(frozen=True)
class PodProblem:
    pod: Pod
    reason: str
    # When the pod became unschedulable, or stopped being Ready.
    since: datetime
    # When its grace period began.
    counts_from: datetime
    cause: str
    # The container that the cause is about, if it waits or has failed.
    container: ContainerStatus | None = None

    @property
    def is_running(self) -> bool:
        return bool(self.pod.status.phase == "Running")

    def to_obj(self) -> Obj:
        node = {"node": name} if (name := self.pod.node) else {}
        cause = {"reason": self.reason, "message": cut(self.cause, MAX_MESSAGE_BYTES), "since": format_time(self.since)}
        return {"name": self.pod.name} | node | cause


def is_live(pod: Pod) -> bool:
    return not pod.is_deleting and pod.status.phase in ("Pending", "Running")


def unschedulable(pod: Pod, now: datetime, episode: datetime | None = None) -> PodProblem | None:
    """The pod's problem, if the scheduler has refused it. `episode` is when its workload became unschedulable."""
    condition = pod.condition("PodScheduled")
    if (
        not is_live(pod)
        or pod.node
        or not condition
        or (condition.status, condition.reason) != ("False", "Unschedulable")
    ):
        return None
    since = condition.last_transition_time or pod.created_at or now
    return PodProblem(pod, SCHEDULING_BLOCKED, since, min(since, episode or since), condition.message or "no room")


def not_ready(pod: Pod, now: datetime, episode: datetime | None = None, was_stuck: bool = False) -> PodProblem | None:
    """The pod's problem, or None if the pod is Ready or only starting.

    With `was_stuck`, a container's restart does not begin a new grace period.
    """
    condition = pod.condition("ContainersReady")
    if not is_live(pod) or not pod.node or not condition or condition.status != "False":
        return None
    since = condition.last_transition_time or pod.created_at or now
    starts = []
    for container in pod.status.all_containers:
        if _is_blocked(container) or failure_of(container.state):
            starts.append(min(since, episode or since))
        elif (running := container.state.running) and not container.ready:
            is_looping = was_stuck and container.restart_count
            # A container that ran well for hours gets its grace period too.
            starts.append(max(running.started_at, since) if running.started_at and not is_looping else since)
    return PodProblem(pod, PODS_NOT_READY, since, min(starts), *_cause(pod, condition)) if starts else None


def pod_and_node(pod: Pod) -> str:
    return f"pod {pod.name} on {pod.node}" if pod.node else f"pod {pod.name}"


def kubelet_reason(pod: Pod) -> str:
    """The reason and message that the kubelet gives a pod which it evicts or refuses to start."""
    return colon_joined(pod.status.reason, pod.status.message)


def containers_of(pod: Pod) -> list[tuple[str, ContainerStatus]]:
    """Each container's name for messages, with its status. Init containers come first."""
    return [
        *((f"init container {container.name}", container) for container in pod.status.init_container_statuses),
        *((f"container {container.name}", container) for container in pod.status.container_statuses),
    ]


def failure_of(state: ContainerState) -> str:
    """A phrase such as `exited with code 3 (Error): termination message`. Empty unless the container failed."""
    if not (ended := state.terminated) or not ended.exit_code:
        return ""
    reason = f" ({ended.reason})" if ended.reason else ""
    return colon_joined(f"exited with code {ended.exit_code}{reason}", ended.message)


def _cause(pod: Pod, condition: Condition) -> tuple[str, ContainerStatus | None]:
    containers = containers_of(pod)
    for name, container in containers:
        if (waiting := container.state.waiting) and _is_blocked(container):
            cause = colon_joined(f"{name} is waiting", waiting.reason, waiting.message)
            last_failure = failure_of(container.last_state)
            return f"{cause}; it last {last_failure}" if last_failure else cause, container
    for name, container in containers:
        if failure := failure_of(container.state):
            return f"{name} {failure}", container
    if pod.status.phase == "Pending":
        running = next(name for name, container in containers if container.state.running and not container.ready)
        for name, container in containers:
            if container.waiting_reason:
                return f"{name} is waiting: {container.waiting_reason}; {running} is running and not ready", None
    return colon_joined(condition.reason, condition.message) or "its containers are not ready", None


def _is_blocked(container: ContainerStatus) -> bool:
    return container.waiting_reason not in ("", *STARTING_REASONS)


def colon_joined(*parts: str) -> str:
    return ": ".join(part.strip() for part in parts if part)
