"""Records a run's progress in an annotation, because a restore drops the status and the run must not start again."""

from datetime import datetime

from gpusteward.controllers.workload_run import report
from gpusteward.controllers.workload_run.runs import PROGRESS, RUN_LABEL, has_started, outcome_of
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, format_time, labels_of, name_of, owner_reference

_STARTED = "Started"


def remember_progress(run: Obj) -> list[Action]:
    if not has_started(run):
        return []
    text = f"{run['identity']}/{dig(outcome_of(run), 'type', default=_STARTED)}"
    mark = Patch(run, "a restore must not run it again", {"metadata": {"annotations": {PROGRESS: text}}})
    return [] if annotations_of(run).get(PROGRESS) == text else [mark]


def after_a_restore(run: Obj, job: Obj | None, now: datetime) -> list[Action]:
    """The actions for a run that had started before a restore dropped its status. Empty for any other run.

    `job` is a Job with the run's name that the run does not own.
    """
    identity, _, state = annotations_of(run).get(PROGRESS, "").partition("/")
    if identity != run["identity"] or has_started(run):
        return []
    name = name_of(run)
    if state == _STARTED and job and labels_of(job).get(RUN_LABEL) == name:
        return [
            Patch(job, "it is the Job of a restored run", {"metadata": {"ownerReferences": [owner_reference(run)]}})
        ]
    message = (
        f"The run had {state.lower()} before it was restored, so it does not run again. To run it again, create it "
        f"without the annotation {PROGRESS}."
    )
    fields = {"jobName": name, "completionTime": format_time(now)}
    return report.finished(run, state == "Succeeded", "Restored", message, fields, now)
