"""The finding on one workload."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from gpusteward.controllers.workload_run.runs import (
    STUCK_REASONS,
    blocked_line,
    known_probe_failures,
    outcome_of,
    state_of,
)
from gpusteward.diagnosis.causes.collect import Inquiry
from gpusteward.diagnosis.causes.model import Cause, Topic, blocked_by, root_first
from gpusteward.diagnosis.causes.queues import Outlook, Wait
from gpusteward.diagnosis.findings import Blocked, diagnose
from gpusteward.diagnosis.jobs import ending_of, last_failure
from gpusteward.diagnosis.pods import Trouble, is_live
from gpusteward.fleet.pods import Pod
from gpusteward.reports.why.owners import Owner
from gpusteward.reports.why.states import FAILED, SUCCEEDED, SUSPENDED, TROUBLED
from gpusteward.runtime.kube.kinds import JOB, POD, WORKLOAD_RUN, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, name_of, parse_time

_PODS_LISTED = 10
# Where no Event tells of a refusal, only time tells it from a controller that is about to act.
_FIRST_POD_WITHIN = timedelta(minutes=1)
_POD_COUNTS = ("active", "succeeded", "failed", "replicas", "currentNumberScheduled")


@dataclass
class Workload:
    head: Owner
    # Only those that have something to tell.
    owners: list[Owner] = field(default_factory=list)
    pods: list[Pod] = field(default_factory=list)
    healthy: int = 0
    waits: list[Wait] = field(default_factory=list)
    # Whether a pod that a kubelet has refused is still wanted.
    wants_pods: bool = False
    # The object itself, if the user has named it.
    named: Obj | None = None


@dataclass(frozen=True)
class Finding:
    subject: Ref
    # `stuck`, `queued`, `suspended`, `failed`, `succeeded` or `fine`.
    state: str
    blocked: Blocked | None = None
    causes: Sequence[Cause] = ()
    stuck: Sequence[Trouble] = ()
    stuck_count: int = 0
    # What is worth knowing about a workload that is not stuck.
    note: str = ""


def examine(workload: Workload, inquiry: Inquiry) -> Finding:
    head, pods = workload.head, workload.pods
    diagnosis = diagnose(pods, inquiry.now, inquiry.grace)
    running = (trouble.pod.uid for trouble in diagnosis.stuck if trouble.is_running)
    probes = known_probe_failures(head.obj or {}) | {
        uid: text for uid in running if (text := inquiry.heard.message(uid, "Unhealthy"))
    }
    diagnosis = replace(diagnosis.with_probe_failures(probes), live_pods=diagnosis.live_pods + workload.healthy)
    is_short = not diagnosis.live_pods or any(owner.obj and owner.ref.kind != WORKLOAD_RUN for owner in workload.owners)
    causes = inquiry.causes(pods, diagnosis, workload.waits, workload.wants_pods and is_short)
    blocked = blocked_by(causes, diagnosis)
    if not blocked and (blocked := _as_its_status_says(workload)):
        causes = [Cause(Topic.NO_POD, blocked.message, blocked.since), *causes]
    if not blocked and not workload.waits:
        causes = root_first([*list(_missing_pods(workload, inquiry))[:1], *causes])
        blocked = blocked_by(causes, diagnosis)
    if not blocked:
        state, note = _unstuck(workload, inquiry)
        return Finding(head.ref, state, causes=causes, note=note)
    known = {trouble.pod.uid: trouble for trouble in diagnosis.stuck}
    stuck = [
        known.get(pod.uid) or Trouble(pod, cause.reason, cause.since, cause.since, cause.message)
        for cause in causes
        for pod in (cause.pods if cause.is_stuck else ())
    ]
    return Finding(head.ref, "stuck", blocked, causes, stuck[:_PODS_LISTED], len(stuck))


def _as_its_status_says(workload: Workload) -> Blocked | None:
    """What the pods show now counts for more than a run's status, which is as old as the controller's last look."""
    run = workload.head.obj if workload.head.ref.kind == WORKLOAD_RUN else None
    has_pods = workload.pods or workload.healthy or workload.waits
    if not run or not blocked_line(run) or (state_of(run) in STUCK_REASONS and has_pods):
        return None
    state = condition_of(run, "InProgress") or {}
    return Blocked(state["reason"], state["message"], parse_time(state["lastTransitionTime"]))


def _missing_pods(workload: Workload, inquiry: Inquiry) -> Iterator[Cause]:
    now, grace, has_pods = inquiry.now, inquiry.grace, workload.pods or workload.healthy
    for owner in workload.owners:
        who = f"{owner.ref.kind.name} {owner.ref.name}"
        if owner.state[0] == TROUBLED:
            yield Cause(Topic.NO_POD, f"{who} cannot make a pod: {owner.state[1]}", now)
        if not owner.obj or owner.ref.kind == WORKLOAD_RUN:
            continue
        made = parse_time(moment) if (moment := owner.obj["metadata"].get("creationTimestamp")) else now
        if (not grace or made + grace <= now) and (refusal := inquiry.heard.message(owner.uid, "FailedCreate")):
            yield Cause(Topic.NO_POD, f"{who} cannot make a pod: {refusal}", made)
        has_had_pods = has_pods or any(map(owner.obj["status"].get, _POD_COUNTS))
        if made + max(grace, _FIRST_POD_WITHIN) <= now and not has_had_pods:
            yield Cause(Topic.NO_POD, f"{who} has no pod", made)


def _unstuck(workload: Workload, inquiry: Inquiry) -> tuple[str, str]:
    state, told = workload.head.state
    if wait := next(iter(workload.waits), None):
        is_held = wait.outlook is Outlook.HELD
        return ("suspended", f"Waiting: {wait.message}") if is_held else ("queued", f"Queued: {wait.message}")
    note = (workload.named and _ending(workload.named, workload.pods, state, told)) or _slow_start(
        workload.pods, inquiry
    )
    has_failed = state == FAILED or note.startswith("Failed:")
    return "failed" if has_failed else state.lower() if state in (SUCCEEDED, SUSPENDED) else "fine", note


def _slow_start(pods: Sequence[Pod], inquiry: Inquiry) -> str:
    for pod in filter(is_live, pods):
        if pod.is_gated:
            return f"Waiting: pod {pod.name} has a scheduling gate"
        if pod.status.phase == "Pending" and pod.node:
            warnings = inquiry.heard.warnings(pod.uid)
            return f"Starting: pod {pod.name}; its last warning: {warnings[-1].message}" if warnings else ""
    return ""


def _ending(subject: Obj, pods: Sequence[Pod], state: str, told: str) -> str:
    kind = Kind.of(subject)
    if kind == POD:
        return (
            f"Failed: {last_failure(pods) or name_of(subject)}" if dig(subject, "status", "phase") == "Failed" else ""
        )
    if kind == JOB and (ending := ending_of(subject, pods)):
        return f"{'Succeeded' if ending.succeeded else 'Failed'}: {ending.message}"
    if kind == WORKLOAD_RUN and (outcome := outcome_of(subject)):
        return f"{outcome['type']}: {outcome['message']}"
    if kind == WORKLOAD_RUN and not state_of(subject):
        return "Waiting: no gpusteward controller has looked at this run yet"
    if state in (FAILED, SUCCEEDED):
        return f"{state}: {'; '.join(filter(None, (told, last_failure(pods) * (state == FAILED)))) or 'it has ended'}"
    return "Waiting: it is suspended" if state == SUSPENDED else ""
