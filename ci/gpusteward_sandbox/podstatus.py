"""The status that a kubelet would report for a pod."""

from dataclasses import dataclass

from gpusteward.runtime.kube.objects import Obj, condition_of, dig, is_deleting

# A kubelet keeps any other condition. To drop the DisruptionTarget of an eviction would make that eviction conflict.
_OWN_CONDITIONS = ("PodScheduled", "Initialized", "ContainersReady", "Ready")


@dataclass(frozen=True)
class Fate:
    """What becomes of a simulated pod's containers. By default they run and are ready."""

    exit_code: int | None = None
    ready: bool = True
    # A reason such as ImagePullBackOff. The pod is then Pending, or Running if it has restarted.
    waiting: str = ""
    message: str = ""
    restarts: int = 0


def status_for(pod: Obj, fate: Fate, now: str) -> Obj:
    started = dig(pod, "status", "startTime", default=now)
    ready = fate.ready and fate.exit_code is None and not fate.waiting
    if fate.exit_code is not None and is_deleting(pod) and dig(pod, "status", "phase") == "Pending":
        # As a kubelet reports a container that it never started.
        state = {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}
        never = [_container(container, state, False, 0) for container in pod["spec"]["containers"]]
        return {"phase": "Failed", "containerStatuses": never}
    if fate.exit_code is not None:
        phase = "Failed" if fate.exit_code else "Succeeded"
        state = _terminated(fate.exit_code, fate.message, started, now)
    elif fate.waiting:
        phase = "Running" if fate.restarts else "Pending"
        state = {"waiting": {"reason": fate.waiting} | ({"message": fate.message} if fate.message else {})}
    else:
        phase, state = "Running", {"running": {"startedAt": started}}
    unready = f"containers with unready status: [{' '.join(c['name'] for c in pod['spec']['containers'])}]"
    why = {} if ready else {"reason": "ContainersNotReady", "message": unready}
    status = {
        "phase": phase,
        "startTime": started,
        "conditions": [
            _condition(pod, "PodScheduled", True, now),
            _condition(pod, "Initialized", True, now),
            _condition(pod, "ContainersReady", ready, now) | why,
            _condition(pod, "Ready", ready, now) | why,
            *(other for other in dig(pod, "status", "conditions", default=()) if other["type"] not in _OWN_CONDITIONS),
        ],
        "containerStatuses": [_container(c, state, ready, fate.restarts) for c in pod["spec"]["containers"]],
    }
    if init_containers := pod["spec"].get("initContainers"):
        done = _terminated(0, "", started, started)
        # The pod of a Job gets stuck at its first container.
        first = state if phase == "Pending" and pod["spec"].get("restartPolicy") == "Never" else done
        status["initContainerStatuses"] = [_container(one, first, first is done, 0) for one in init_containers]
    return status


def _terminated(exit_code: int, message: str, started: str, finished: str) -> Obj:
    reason = "Error" if exit_code else "Completed"
    details = {"exitCode": exit_code, "reason": reason, "startedAt": started, "finishedAt": finished}
    return {"terminated": details | ({"message": message} if message else {})}


def _condition(pod: Obj, condition_type: str, holds: bool, now: str) -> Obj:
    before = condition_of(pod, condition_type) or {}
    since = before["lastTransitionTime"] if before.get("status") == str(holds) else now
    return {"type": condition_type, "status": str(holds), "lastProbeTime": None, "lastTransitionTime": since}


def _container(container: Obj, state: Obj, ready: bool, restarts: int) -> Obj:
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "ready": ready,
        "restartCount": restarts,
        "state": state,
    }
