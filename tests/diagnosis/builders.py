"""Pods as a kubelet reports them. Times are seconds after START."""

from datetime import UTC, datetime, timedelta

from gpusteward.runtime.kube.objects import format_time

START = datetime(2026, 1, 1, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def stamp(seconds):
    return format_time(at(seconds))


def waiting(reason, message="", name="main"):
    return {"name": name, "ready": False, "state": {"waiting": {"reason": reason, "message": message}}}


def running(since=0, ready=False, name="main", restarts=0):
    return {"name": name, "ready": ready, "restartCount": restarts, "state": {"running": {"startedAt": stamp(since)}}}


def exited(code, message="", name="main"):
    return {"name": name, "ready": False, "state": {"terminated": {"exitCode": code, "message": message}}}


def placed(name, *containers, phase="Running", since=0, init=(), **metadata):
    is_ready = all(container["ready"] for container in containers)
    why = {} if is_ready else {"reason": "ContainersNotReady", "message": "containers with unready status: [main]"}
    condition = {"type": "ContainersReady", "status": str(is_ready), "lastTransitionTime": stamp(since), **why}
    statuses = {"containerStatuses": list(containers), "initContainerStatuses": list(init)}
    return _pod(name, {"nodeName": "gpu-1"}, {"phase": phase, "conditions": [condition], **statuses}, metadata)


def unplaced(name, since=0, reason="Unschedulable", message="0/3 nodes are available", **metadata):
    condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
    status = {"phase": "Pending", "conditions": [condition | {"lastTransitionTime": stamp(since)}]}
    return _pod(name, {}, status, metadata)


def event(about, message, reason="Unhealthy", name="event", **times):
    metadata = about["metadata"]
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name, "namespace": metadata["namespace"]},
        "involvedObject": {"kind": about["kind"], **{key: metadata[key] for key in ("name", "namespace", "uid")}},
        "type": "Warning",
        "reason": reason,
        "message": message,
        **times,
    }


def _pod(name, spec, status, metadata):
    metadata = {"name": name, "namespace": "default", "uid": f"uid-{name}", **metadata}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status}
