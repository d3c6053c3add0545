"""Whether a pod's node had a GPU fault when the pod failed, or has had one while it hangs."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from gpusteward.diagnosis.pods import containers_of
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, parse_time

# A fault is noticed some time after it has killed a process.
_NOTICED_WITHIN = timedelta(minutes=5)

# A node's entries of the kind `fault`.
Faults = Callable[[str], Sequence[Obj]]


def fault_under(pod: Obj, faults: Faults, now: datetime) -> str:
    """A phrase."""
    if not (node := dig(pod, "spec", "nodeName")) or not (known := faults(node)):
        return ""
    ends = (dig(c, state, "terminated") for _, c in containers_of(pod) for state in ("state", "lastState"))
    spans = [(at := parse_time(e["finishedAt"]), at) for e in ends if e and e.get("exitCode") and e.get("finishedAt")]
    ready = condition_of(pod, "ContainersReady") or {}
    changed = ready.get("lastTransitionTime") or pod["metadata"].get("creationTimestamp")
    if dig(pod, "status", "phase") != "Failed":
        spans.append((parse_time(changed) if changed and ready.get("status") != "True" else now, now))
    elif changed and not spans:
        spans.append((parse_time(changed), parse_time(changed)))
    for fault in reversed(known):
        start, end = parse_time(fault["start"]), fault.get("end")
        if any(start - _NOTICED_WITHIN <= last and not (end and parse_time(end) < first) for first, last in spans):
            period = f"from {fault['start']} to {end}" if end else f"since {fault['start']}"
            return f"node {node} {'had' if end else 'has had'} the GPU fault {fault['reason']} {period}"
    return ""
