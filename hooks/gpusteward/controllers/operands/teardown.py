"""Removes the operands of a resource that is being deleted."""

from collections.abc import Sequence
from datetime import datetime

from gpusteward.controllers.operands import owned
from gpusteward.controllers.operands.leftovers import remove_all
from gpusteward.controllers.operands.owned import OperandSet
from gpusteward.controllers.operands.report import OperandReport
from gpusteward.diagnosis.jobs import ending_of
from gpusteward.fleet.retention import is_forced
from gpusteward.runtime.engine.actions import Require
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import has_finalizer, remove_finalizer
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import JOB
from gpusteward.runtime.kube.objects import ARGO_TRACKING, Obj, annotations_of, is_deleting, is_spec_written_by, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings


def tear_down(settings: Settings, view: View, owner: Obj, successors: Sequence[Obj], now: datetime) -> Decision:
    """Handles a resource that is being deleted. Its operands pass to the first successor, if there is one."""
    # Under `--cascade=orphan`, the garbage collector first takes the owner references away.
    if not has_finalizer(owner) or "orphan" in owner["metadata"]["finalizers"]:
        return Decision()
    hook = _argo_cd_hook(settings, view, owner)
    if hook and not ending_of(hook):
        # Argo CD does not always wait for its hook, but it does for our finalizer, which the hook removes last.
        return Decision(
            OperandReport.halted("notReady", "Deleting", f"Job {name_of(hook)} removes it.").write(owner, now)
        )
    operand_set = OperandSet.of(owner, settings.operand_namespace)
    live = operand_set.fetch(view)
    if successors:
        handovers = [action for obj in live for action in owned.hand_to(obj, successors)]
        report = OperandReport.halted(
            "ignored", "Deleting", f"{owner['kind']} {name_of(successors[0])} has the operands"
        )
        return Decision([*handovers, *report.write(owner, now), *remove_finalizer(owner)])
    if any(map(owned.was_orphaned, live)):
        report = OperandReport.halted("ignored", "Deleting", "Its operands stay for a later resource.")
        return Decision([*report.write(owner, now), *remove_finalizer(owner)])

    subject = f"{owner['kind']} {name_of(owner)}"
    removal = remove_all(view, operand_set, live, f"{subject} is being deleted", is_forced=is_forced(owner))
    reason, message = (
        (removal.reason, removal.waiting) if removal.waiting else ("Deleting", "Its operands are removed.")
    )
    held_back = [f"{subject}: {removal.waiting}"] if removal.waiting else []
    # The finalizer does not wait for jobs: a revert in Git cannot recreate a resource that is still terminating.
    actions = [
        *removal.actions,
        *OperandReport.halted("notReady", reason, message).write(owner, now),
        *remove_finalizer(owner),
    ]
    return Decision([Require(owner, "it has not been recreated"), *actions], warnings=held_back, held_back=held_back)


def _argo_cd_hook(settings: Settings, view: View, owner: Obj) -> Obj | None:
    """The pre-delete Job, while Argo CD is deleting the Application that the resource came from."""
    if ARGO_TRACKING not in annotations_of(owner):
        return None
    labels = "app.kubernetes.io/name=gpusteward,app.kubernetes.io/component=pre-delete"
    jobs = view.all(Source(JOB, settings.namespace, labels, keep=dict))
    return next((job for job in jobs if is_spec_written_by(job, "argocd") and not is_deleting(job)), None)
