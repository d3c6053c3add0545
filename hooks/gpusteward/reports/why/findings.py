"""What `why` reports about one workload."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from gpusteward.controllers.workload_run.runs import (
    STUCK_REASONS,
    is_blocked,
    known_probe_failures,
    outcome_of,
    state_of,
)
from gpusteward.diagnosis.causes.collect import CauseFinder
from gpusteward.diagnosis.causes.model import Cause, Topic, blocked_by, root_first
from gpusteward.diagnosis.causes.queues import Outlook, QueueWait
from gpusteward.diagnosis.findings import Blocked, diagnose
from gpusteward.diagnosis.jobs import ending_of, last_failure
from gpusteward.diagnosis.pods import PodProblem, is_live
from gpusteward.fleet.pods import Pod
from gpusteward.reports.why.owners import Owner
from gpusteward.reports.why.states import FAILED, POD_CREATION_FAILING, SUCCEEDED, SUSPENDED, OwnerState
from gpusteward.runtime.kube.kinds import JOB, POD, WORKLOAD_RUN, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, name_of, parse_time

_PODS_LISTED = 10
# Without an Event, only time distinguishes a refused pod from a controller that is about to create one.
_FIRST_POD_WITHIN = timedelta(minutes=1)
_POD_COUNTS = ("active", "succeeded", "failed", "replicas", "currentNumberScheduled")


@dataclass
class Workload:
    root: Owner
    # Only the owners and pods that may have a problem. Other live pods are counted in `healthy`.
    owners: list[Owner] = field(default_factory=list)
    pods: list[Pod] = field(default_factory=list)
    healthy: int = 0
    waits: list[QueueWait] = field(default_factory=list)
    # Whether a pod that a kubelet has refused is still wanted.
    wants_pods: bool = False
    # The object itself, if the user has named it.
    named: Obj | None = None


@dataclass(frozen=True)
class Note:
    """What is worth knowing about a workload that is not stuck."""

    # Failed, Succeeded, Queued, Waiting or Starting.
    title: str
    text: str

    def __str__(self) -> str:
        return f"{self.title}: {self.text}"


@dataclass(frozen=True)
class WorkloadFinding:
    subject: Ref
    # `stuck`, `queued`, `suspended`, `failed`, `succeeded` or `fine`.
    state: str
    blocked: Blocked | None = None
    causes: Sequence[Cause] = ()
    stuck: Sequence[PodProblem] = ()
    stuck_count: int = 0
    note: Note | None = None


def examine(workload: Workload, finder: CauseFinder) -> WorkloadFinding:
    root, pods = workload.root, workload.pods
    diagnosis = diagnose(pods, finder.now, finder.grace)
    running = (problem.pod.uid for problem in diagnosis.stuck if problem.is_running)
    probes = known_probe_failures(root.obj or {}) | {
        uid: text for uid in running if (text := finder.events.message(uid, "Unhealthy"))
    }
    diagnosis = replace(diagnosis.with_probe_failures(probes), live_pods=diagnosis.live_pods + workload.healthy)
    is_short = not diagnosis.live_pods or any(owner.obj and owner.ref.kind != WORKLOAD_RUN for owner in workload.owners)
    causes = finder.causes(pods, diagnosis, workload.waits, workload.wants_pods and is_short)
    blocked = blocked_by(causes, diagnosis)
    if not blocked and (blocked := _blocked_in_run_status(workload)):
        causes = [Cause(Topic.NO_POD, blocked.message, blocked.since), *causes]
    if not blocked and not workload.waits:
        causes = root_first([*list(_missing_pods(workload, finder))[:1], *causes])
        blocked = blocked_by(causes, diagnosis)
    if not blocked:
        state, note = _state_and_note(workload, finder)
        return WorkloadFinding(root.ref, state, causes=causes, note=note)
    known = {problem.pod.uid: problem for problem in diagnosis.stuck}
    stuck = [
        known.get(pod.uid) or PodProblem(pod, cause.reason, cause.since, cause.since, cause.message)
        for cause in causes
        for pod in (cause.pods if cause.is_stuck else ())
    ]
    return WorkloadFinding(root.ref, "stuck", blocked, causes, stuck[:_PODS_LISTED], len(stuck))


def _blocked_in_run_status(workload: Workload) -> Blocked | None:
    """What a WorkloadRun's status says blocks it. The pods take precedence, since the status may be out of date."""
    run = workload.root.obj if workload.root.ref.kind == WORKLOAD_RUN else None
    has_pods = workload.pods or workload.healthy or workload.waits
    if not run or not is_blocked(run) or (state_of(run) in STUCK_REASONS and has_pods):
        return None
    state = condition_of(run, "InProgress") or {}
    return Blocked(state["reason"], state["message"], parse_time(state["lastTransitionTime"]))


def _missing_pods(workload: Workload, finder: CauseFinder) -> Iterator[Cause]:
    now, grace, has_pods = finder.now, finder.grace, workload.pods or workload.healthy
    for owner in workload.owners:
        who = f"{owner.ref.kind.name} {owner.ref.name}"
        if owner.state.name == POD_CREATION_FAILING:
            yield Cause(Topic.NO_POD, f"{who} cannot create a pod: {owner.state.details}", now)
        if not owner.obj or owner.ref.kind == WORKLOAD_RUN:
            continue
        created_at = parse_time(moment) if (moment := owner.obj["metadata"].get("creationTimestamp")) else now
        if (not grace or created_at + grace <= now) and (refusal := finder.events.message(owner.uid, "FailedCreate")):
            yield Cause(Topic.NO_POD, f"{who} cannot create a pod: {refusal}", created_at)
        has_had_pods = has_pods or any(map(owner.obj["status"].get, _POD_COUNTS))
        if created_at + max(grace, _FIRST_POD_WITHIN) <= now and not has_had_pods:
            yield Cause(Topic.NO_POD, f"{who} has no pod", created_at)


def _state_and_note(workload: Workload, finder: CauseFinder) -> tuple[str, Note | None]:
    """For a workload that is not stuck."""
    state = workload.root.state
    if wait := next(iter(workload.waits), None):
        if wait.outlook is Outlook.SUSPENDED:
            return "suspended", Note("Waiting", wait.message)
        return "queued", Note("Queued", wait.message)
    note = _outcome(workload.named, workload.pods, state) if workload.named else None
    if state.name == FAILED or (note and note.title == FAILED):
        name = "failed"
    else:
        name = {SUCCEEDED: "succeeded", SUSPENDED: "suspended"}.get(state.name, "fine")
    return name, note or _slow_start(workload.pods, finder)


def _slow_start(pods: Sequence[Pod], finder: CauseFinder) -> Note | None:
    for pod in filter(is_live, pods):
        if pod.is_gated:
            return Note("Waiting", f"pod {pod.name} has a scheduling gate")
        if pod.status.phase == "Pending" and pod.node:
            warnings = finder.events.warnings(pod.uid)
            return Note("Starting", f"pod {pod.name}; its last warning: {warnings[-1].message}") if warnings else None
    return None


def _outcome(subject: Obj, pods: Sequence[Pod], state: OwnerState) -> Note | None:
    """How the object that the user named has ended, or that it has not begun."""
    kind = Kind.of(subject)
    if kind == POD:
        has_failed = dig(subject, "status", "phase") == "Failed"
        return Note(FAILED, last_failure(pods) or name_of(subject)) if has_failed else None
    if kind == JOB and (ending := ending_of(subject, pods)):
        return Note(SUCCEEDED if ending.succeeded else FAILED, ending.message)
    if kind == WORKLOAD_RUN and (outcome := outcome_of(subject)):
        return Note(outcome["type"], outcome["message"])
    if kind == WORKLOAD_RUN and not state_of(subject):
        return Note("Waiting", "no gpusteward controller has looked at this run yet")
    if state.name in (FAILED, SUCCEEDED):
        details = (state.details, last_failure(pods) if state.name == FAILED else "")
        return Note(state.name, "; ".join(filter(None, details)) or "it has ended")
    return Note("Waiting", "it is suspended") if state.name == SUSPENDED else None
