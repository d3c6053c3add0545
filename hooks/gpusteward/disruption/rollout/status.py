"""Builds `status.rollout`. Of what it shows, only the current group is read back: the rest comes from the record."""

from collections import defaultdict

from gpusteward.disruption.rollout.model import RolloutFleet, Verdict
from gpusteward.disruption.rollout.revisions import Revision, RolloutRecord
from gpusteward.disruption.rollout.storage import PROMOTED
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, pick
from gpusteward.runtime.text import cut, sentence, some_of
from gpusteward_render.api.rollout import (
    MAX_GROUPS,
    MAX_NAMED,
    MAX_WAITS,
    GroupProgress,
    Rollout,
    RolloutStatus,
    Waiting,
)


def first_status(record: RolloutRecord, resource: Obj, policy: Rollout) -> RolloutStatus:
    """The status that a decision starts from."""
    version, trial, stored = _wanted(record).id, record.trial, dig(resource, "status", "rollout", default={})
    is_same = stored.get("version") == version
    turn = pick(stored, "group", "groupSince") if is_same else {}
    status = RolloutStatus.from_stored(turn | {"version": version, "phase": "Rolling"}, "status.rollout")
    is_stable = bool(policy.canary and record.stable and not record.candidate)
    is_promoted = trial.promoted or is_stable or annotations_of(resource).get(PROMOTED) == version
    remembered = {
        "started_at": trial.started_at,
        "soaking_since": trial.soaking_since,
        "halted_by": None if is_promoted else trial.halted_by,
        "promoted": is_promoted or None,
    }
    return status.model_copy(update=remembered)


def final_status(record: RolloutRecord) -> RolloutStatus | None:
    """The status while no node is due."""
    if not record.wanted:
        return None
    status = RolloutStatus(version=record.wanted.id, phase="Finished", halted_by=record.trial.halted_by)
    return with_revisions(status, record)


def with_revisions(status: RolloutStatus, record: RolloutRecord) -> RolloutStatus:
    stable = record.stable
    names = {
        "version_name": _wanted(record).name or "unknown",
        "revision": _wanted(record).digest,
        "stable_revision": stable and stable.digest,
        "stable_version_name": (stable and stable.name) or None,
    }
    return status.model_copy(update=names)


def with_progress(verdict: Verdict, fleet: RolloutFleet) -> RolloutStatus:
    status, started, queue = verdict.status, set(verdict.started), set(verdict.queue)
    progress, waits = [], defaultdict(list)
    for group in sorted(fleet.groups, key=lambda group: (not group.is_open, group.name != status.group)):
        due = [node for node in group.due if node not in started]
        is_current = group.name == status.group and status.phase in ("Rolling", "Canary")
        shared = verdict.full if is_current else verdict.why or f"the rollout is working on {status.group}"
        for node in due:
            waits[verdict.waits.get(node, shared) + (", cordoned" if node in queue else "")].append(node)
        progress.append(
            GroupProgress(
                name=group.name,
                canary=group.is_canary,
                done=group.done,
                under_way=len(group.under_way) + len(group.due) - len(due),
                waiting=len(due),
                set_aside=len(group.failed) + group.quarantined,
            )
        )
    for node in (node for node in (*fleet.needing_stable, *fleet.newcomers) if node not in started):
        waits[verdict.waits.get(node) or verdict.full or verdict.why].append(node)
    entries = [Waiting(reason=cut(why, 512), count=len(nodes), nodes=nodes[:MAX_NAMED]) for why, nodes in waits.items()]
    message = " ".join(sentence(phrase) for phrase in (verdict.why, *verdict.notes) if phrase)
    return status.model_copy(
        update={"message": cut(message, 1024) or None, "groups": progress[:MAX_GROUPS], "waits": entries[:MAX_WAITS]}
    )


def why_waiting(verdict: Verdict) -> str:
    """Why nodes wait, as one phrase for a condition's message."""
    nodes = some_of((f"{name} {why}" for name, why in verdict.waits.items()), limit=3)
    return "; ".join(filter(None, (verdict.why, verdict.full, nodes, *verdict.notes)))


def _wanted(record: RolloutRecord) -> Revision:
    return record.wanted or Revision(digest="", id="")
