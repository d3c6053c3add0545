"""Removes the operands of a resource that is being deleted or has gone."""

from collections.abc import Sequence
from datetime import datetime

from gpusteward.diagnosis.jobs import ending_of
from gpusteward.engine.reconciler import Decision
from gpusteward.engine.status import has_finalizer, remove_finalizer
from gpusteward.engine.view import Snapshot, View
from gpusteward.kube.kinds import DAEMON_SET, GPU_CLUSTER, JOB, POD
from gpusteward.kube.objects import Obj, annotations_of, dig, identity, is_deleting, is_made_by, name_of, pick
from gpusteward.kube.source import Source
from gpusteward.operands import owned
from gpusteward.operands.owned import Holdings, component_of
from gpusteward.operands.removal import is_leaving, remove
from gpusteward.operands.report import Report
from gpusteward.retention import is_forced
from gpusteward.settings import Settings
from gpusteward_render.operands import marks

# An annotation on a resource: it goes with an uninstall, so its deletion must not wait for a busy fleet.
UNINSTALLING = "gpusteward.dev/uninstalling"
ARGO_TRACKING = "argocd.argoproj.io/tracking-id"


def let_go(settings: Settings, view: View, owner: Obj, heirs: Sequence[Obj], now: datetime) -> Decision:
    """For a resource that is being deleted. Its operands go to the first of the heirs, if there is one."""
    # Under `--cascade=orphan`, the garbage collector first takes the owner references away.
    if not has_finalizer(owner) or "orphan" in owner["metadata"]["finalizers"]:
        return Decision()
    hook = _argo_cds_hook(settings, view, owner)
    if hook and not ending_of(hook):
        # Argo CD does not always wait for its hook, but it does for our finalizer, which the hook removes last.
        return Decision(Report.halted("notReady", "Deleting", f"Job {name_of(hook)} removes it.").write(owner, now))
    holdings = Holdings.of(owner, settings.operand_namespace)
    live = holdings.fetch(view)
    if heirs:
        handovers = [action for obj in live for action in owned.hand_to(obj, heirs)]
        report = Report.halted("ignored", "Deleting", f"{owner['kind']} {name_of(heirs[0])} has the operands")
        return Decision([*handovers, *report.write(owner, now), *remove_finalizer(owner)])
    if any(map(_was_orphaned, live)):
        report = Report.halted("ignored", "Deleting", "Its operands stay for a later resource.")
        return Decision([*report.write(owner, now), *remove_finalizer(owner)])

    subject = f"{owner['kind']} {name_of(owner)}"
    doomed = [*stray_driver_pods(view, holdings), *live]
    removal = remove(view, holdings.namespace, doomed, f"{subject} is being deleted", is_forced=is_forced(owner))
    if not removal.waiting:
        report = Report.halted("notReady", "Deleting", "Its operands are removed.")
        return Decision([*removal.actions, *report.write(owner, now), *remove_finalizer(owner)])
    report = Report.halted("notReady", removal.reason, removal.waiting)
    farewell = remove_finalizer(owner) if hook or UNINSTALLING in annotations_of(owner) else []
    held_back = [f"{subject}: {removal.waiting}"]
    return Decision([*removal.actions, *report.write(owner, now), *farewell], warnings=held_back, held_back=held_back)


def decide_leftovers(namespace: str, view: View, _key: str, _now: datetime) -> Decision:
    """Carries on with what an uninstall had to leave on a busy fleet, where no resource wants it back."""
    narrowed = view.select(owned.source_of(DAEMON_SET, namespace), _by_leaving, "leaving")
    actions, warnings = [], []
    for holdings in dict.fromkeys(Holdings.holding(daemonset, namespace) for daemonset in narrowed):
        if holdings.owner_kind in owned.OPERAND_KINDS and not holdings.owners(view):
            removal = remove(view, namespace, holdings.read(view), "its resource has gone")
            # A resource may have come that our cache has yet to show.
            if removal.actions and not holdings.owners(Snapshot.uncached(view)):
                actions += removal.actions
            warnings += [f"of a {holdings.owner_kind.name} that has gone, {removal.waiting}"] if removal.waiting else []
    return Decision(actions, warnings=warnings)


def stray_driver_pods(view: View, holdings: Holdings) -> list[Obj]:
    """Those that were left running for an upgrade to replace, and that nothing else would ever remove."""
    if holdings.owner_kind == GPU_CLUSTER:
        return []
    selector = f"{marks.OPERAND}={marks.DRIVER},{marks.OWNER_KIND}={holdings.owner_kind.name}"
    selector += f",{marks.DRIVER_POOL}={holdings.pool}" if holdings.pool else ""
    pods = view.fetch(Source(POD, holdings.namespace, selector, keep=_placement))
    return [pod for pod in pods if not dig(pod, "metadata", "ownerReferences")]


def _argo_cds_hook(settings: Settings, view: View, owner: Obj) -> Obj | None:
    """The pre-delete Job, while Argo CD is deleting the Application that the resource came from."""
    if ARGO_TRACKING not in annotations_of(owner):
        return None
    labels = "app.kubernetes.io/name=gpusteward,app.kubernetes.io/component=pre-delete"
    jobs = view.all(Source(JOB, settings.namespace, labels, keep=dict))
    return next((job for job in jobs if is_made_by(job, "argocd") and not is_deleting(job)), None)


def _was_orphaned(obj: Obj) -> bool:
    return owned.is_our_work(obj) and component_of(obj) not in owned.OWNERLESS and not owned.our_references(obj)


def _by_leaving(daemonset: Obj) -> list[str]:
    return ["leaving"] if is_leaving(daemonset) else []


def _placement(pod: Obj) -> Obj:
    metadata = identity(pod)["metadata"] | pick(pod["metadata"], "labels", "ownerReferences")
    return identity(pod) | {"metadata": metadata, "spec": pick(pod["spec"], "nodeName")}
