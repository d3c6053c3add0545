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

# A termination message that begins so is meant for everyone.
_FOR_THE_STATUS = re.compile(r"gpusteward: ([ -~]{1,200})")
_STARTING = ("ContainerCreating", "PodInitializing")


def without_output(pod: Pod) -> Pod:
    """The pod without its termination messages, which may hold a secret. For reports outside its namespace."""

    def silent(state: ContainerState) -> ContainerState:
        if not state.terminated:
            return state
        public = _FOR_THE_STATUS.match(state.terminated.message)
        return replace(state, terminated=replace(state.terminated, message=public[1] if public else ""))

    def silenced(containers: tuple[ContainerStatus, ...]) -> tuple[ContainerStatus, ...]:
        return tuple(replace(c, state=silent(c.state), last_state=silent(c.last_state)) for c in containers)

    status = replace(
        pod.status,
        init_container_statuses=silenced(pod.status.init_container_statuses),
        container_statuses=silenced(pod.status.container_statuses),
    )
    return replace(pod, status=status)


@dataclass(frozen=True)
class Trouble:
    pod: Pod
    reason: str
    # When the pod became unschedulable, or stopped being Ready.
    since: datetime
    # When its grace time began.
    counts_from: datetime
    cause: str

    @property
    def is_running(self) -> bool:
        return bool(self.pod.status.phase == "Running")

    def to_obj(self) -> Obj:
        node = {"node": name} if (name := self.pod.node) else {}
        cause = {"reason": self.reason, "message": cut(self.cause, MAX_MESSAGE_BYTES), "since": format_time(self.since)}
        return {"name": self.pod.name} | node | cause


def is_live(pod: Pod) -> bool:
    return not pod.is_deleting and pod.status.phase in ("Pending", "Running")


def unschedulable(pod: Pod, now: datetime, episode: datetime | None = None) -> Trouble | None:
    """`episode` is when the pod's workload became unschedulable, if that was earlier."""
    condition = pod.condition("PodScheduled")
    if (
        not is_live(pod)
        or pod.node
        or not condition
        or (condition.status, condition.reason) != ("False", "Unschedulable")
    ):
        return None
    since = condition.last_transition_time or pod.created_at or now
    return Trouble(pod, SCHEDULING_BLOCKED, since, min(since, episode or since), condition.message or "no room")


def not_ready(pod: Pod, now: datetime, episode: datetime | None = None, was_stuck: bool = False) -> Trouble | None:
    """None for a pod that is only starting. With `was_stuck`, a restart does not begin a new grace time."""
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
            # A container that ran well for hours gets its grace time too.
            starts.append(max(running.started_at, since) if running.started_at and not is_looping else since)
    return Trouble(pod, PODS_NOT_READY, since, min(starts), _cause(pod, condition)) if starts else None


def containers_of(pod: Pod) -> list[tuple[str, ContainerStatus]]:
    """Each container's status, with what to call it. Init containers come first."""
    return [
        *((f"init container {container.name}", container) for container in pod.status.init_container_statuses),
        *((f"container {container.name}", container) for container in pod.status.container_statuses),
    ]


def failure_of(state: ContainerState) -> str:
    """`exited with code 3 (Error): its termination message`, or nothing."""
    if not (ended := state.terminated) or not ended.exit_code:
        return ""
    reason = f" ({ended.reason})" if ended.reason else ""
    return _joined(f"exited with code {ended.exit_code}{reason}", ended.message)


def _cause(pod: Pod, condition: Condition) -> str:
    containers = containers_of(pod)
    for name, container in containers:
        if (waiting := container.state.waiting) and _is_blocked(container):
            cause = _joined(f"{name} is waiting", waiting.reason, waiting.message)
            last_failure = failure_of(container.last_state)
            return f"{cause}; it last {last_failure}" if last_failure else cause
    for name, container in containers:
        if failure := failure_of(container.state):
            return f"{name} {failure}"
    if pod.status.phase == "Pending":
        running = next(name for name, container in containers if container.state.running and not container.ready)
        for name, container in containers:
            if container.waiting_reason:
                return f"{name} is waiting: {container.waiting_reason}; {running} is running and not ready"
    return _joined(condition.reason, condition.message) or "its containers are not ready"


def _is_blocked(container: ContainerStatus) -> bool:
    return container.waiting_reason not in ("", *_STARTING)


def _joined(*parts: str | None) -> str:
    return ": ".join(part.strip() for part in parts if part)
