"""Creates a run's Job, once."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from gpusteward.controllers.workload_run import report
from gpusteward.controllers.workload_run.privileged_namespaces import forbidden_privilege
from gpusteward.controllers.workload_run.runs import RUN_LABEL, RUNNING, has_started, outcome_of, template_of
from gpusteward.controllers.workload_run.time_limit import RunClock
from gpusteward.diagnosis.jobs import TTL
from gpusteward.fleet.conventions import conventions_in
from gpusteward.runtime.engine.actions import Action, Create
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import WORKLOAD_RUN
from gpusteward.runtime.kube.objects import Obj, dig, format_time, name_of, owner_reference
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward_render.conventions import conform

RETRY = timedelta(seconds=30)


def job_for(run: Obj) -> Obj:
    """The run's Job. It gets its TTL only once the outcome is recorded, or a short TTL could delete it before then."""
    label = {"labels": {RUN_LABEL: name_of(run)}}
    address = {"name": name_of(run), "namespace": run["metadata"]["namespace"]}
    metadata = merged(dig(run, "spec", "jobTemplate", "metadata"), label)
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata | address | {"ownerReferences": [owner_reference(run)]},
        "spec": merged(template_of(run), {"template": {"metadata": label}, TTL: None}),
    }


def start(settings: Settings, view: View, run: Obj, now: datetime) -> Decision:
    if objection := forbidden_privilege(settings, run):
        return Decision(_failed(run, *objection, now))
    if not _is_still_new(view, run):
        return Decision(again_at=now + RETRY)

    def refused(error: ApiError) -> Sequence[Action]:
        message = f"the Job was refused: {error.message}"
        # The template cannot change, so only a refusal that is not about it, such as a quota's, is retried.
        if error.code in (400, 422):
            return _failed(run, "InvalidJob", message, now)
        return report.cannot_proceed(run, "JobRefused", message, now)

    started = report.in_progress(run, RUNNING, report.describe(run, template_of(run)), RunClock(now).fields(), now)
    # The other conventions would put our Secrets and mounts into someone else's pod.
    job = conform(job_for(run), conventions_in(view, settings.operand_namespace), only_marks=True)
    return Decision([Create(job, "the run's Job", if_refused=refused), *started], again_at=now + RETRY)


def _is_still_new(view: View, run: Obj) -> bool:
    """Asks the API server. With a stale cache, a run that another process has finished would run again."""
    source = Source(WORKLOAD_RUN, run["metadata"]["namespace"], fields=f"metadata.name={name_of(run)}")
    return any(
        live["metadata"]["uid"] == run["metadata"]["uid"] and not has_started(live) and not outcome_of(live)
        for live in view.fetch(source)
    )


def _failed(run: Obj, reason: str, message: str, now: datetime) -> list[Action]:
    return report.finished(run, False, reason, message, {"completionTime": format_time(now)}, now)
