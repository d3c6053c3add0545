"""Marks a DaemonSet's pods as current, after a change to its template that makes no difference to them.

Kubernetes, and NVIDIA's operator too, judge a pod by its revision label alone, and restart one whose label is old.
"""

from collections.abc import Callable

from gpusteward.fleet.pods import Pod, pods_in
from gpusteward.lifecycle.migrate.stages import Due
from gpusteward.runtime.engine.actions import Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CONTROLLER_REVISION
from gpusteward.runtime.kube.objects import REVISION_HASH, Obj, dig, labels_of, name_of, uid_of
from gpusteward.runtime.kube.source import Source


def is_observed(daemonset: Obj) -> bool:
    return bool(dig(daemonset, "status", "observedGeneration") == daemonset["metadata"]["generation"])


def pods_selected_by(view: View, workload: Obj) -> list[Pod]:
    return view.all(pods_in(workload["metadata"]["namespace"], _selector_of(workload)))


def revisions_selected_by(view: View, daemonset: Obj) -> list[Obj]:
    return view.all(Source(CONTROLLER_REVISION, daemonset["metadata"]["namespace"], _selector_of(daemonset)))


def _selector_of(workload: Obj) -> str:
    return ",".join(f"{key}={value}" for key, value in workload["spec"]["selector"]["matchLabels"].items())


def revisions_of(view: View, daemonset: Obj) -> dict[str, Obj]:
    """The template of each revision, by its hash. The current one comes last."""
    found = (one for one in revisions_selected_by(view, daemonset) if _owns(daemonset, one))
    return {
        labels_of(one)[REVISION_HASH]: one["data"]["spec"]["template"]
        for one in sorted(found, key=lambda one: one["revision"])
    }


def mark_current(view: View, daemonset: Obj, is_equivalent: Callable[[str, dict[str, Obj]], bool]) -> Due:
    """Relabels pods of an `OnDelete` DaemonSet if `is_equivalent` accepts their revision, given `revisions_of`."""
    waiting = f"Kubernetes to observe the DaemonSet {name_of(daemonset)}"
    if not is_observed(daemonset) or not (revisions := revisions_of(view, daemonset)):
        return waiting
    current = list(revisions)[-1]
    pods = [pod for pod in pods_selected_by(view, daemonset) if not pod.is_deleting]
    others = [pod for pod in pods if pod.revision != current]
    if due := [pod for pod in others if is_equivalent(pod.revision, revisions)]:
        label = {"metadata": {"labels": {REVISION_HASH: current}}}
        return [Patch(pod.identity(), "it is current, and must not restart", label, independent=True) for pod in due]
    # The DaemonSet controller reads from a cache. Its count shows that it has seen the new labels.
    status = daemonset["status"]
    return waiting if status.get("updatedNumberScheduled", 0) + len(others) < status["currentNumberScheduled"] else []


def _owns(owner: Obj, obj: Obj) -> bool:
    return any(ref["uid"] == uid_of(owner) for ref in dig(obj, "metadata", "ownerReferences", default=()))
