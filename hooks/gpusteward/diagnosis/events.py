"""What only Events record. Events are listed live and never cached. If a list fails, a message lacks detail."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from gpusteward.diagnosis.pods import MAX_MESSAGE_BYTES, PodProblem
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.kinds import EVENT
from gpusteward.runtime.kube.objects import Obj, dig, name_of, parse_time, pick
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import cut

# For up to this many objects, Events are listed for each object. For more, all Events are listed once.
FEW_OBJECTS = 5
_NEVER = datetime.min.replace(tzinfo=UTC)


def probe_failures(view: View, stuck: Iterable[PodProblem], known: Mapping[str, str] | None = None) -> dict[str, str]:
    """The newest `Unhealthy` message of each Running pod, by UID. The pods must be in one namespace.

    A pod with no such Event gets an empty string. Store the answer and pass it back as `known`: Events are then listed
    once an episode, and a message is kept after its Event expires.
    """
    pods = {problem.pod.uid: problem.pod for problem in stuck if problem.is_running}
    texts = {uid: text for uid, text in (known or {}).items() if uid in pods}
    if not (new := [uid for uid in pods if uid not in texts]):
        return texts
    subject = f"involvedObject.uid={new[0]}" if len(new) == 1 else "involvedObject.kind=Pod"
    found = _newest_by_uid(view, pods[new[0]].namespace, f"reason=Unhealthy,{subject}")
    return texts if found is None else texts | {uid: found.get(uid, "") for uid in new}


def creation_refusal(view: View, owner: Obj, since: datetime = _NEVER) -> str:
    """Why the API server last refused a pod of this Job or DaemonSet, such as for a quota. Empty if it has not."""
    return newest_event(view, owner, "FailedCreate", since)


def newest_event(view: View, obj: Obj, reason: str, since: datetime = _NEVER) -> str:
    """The message of the newest Event with this reason about the object, or an empty string."""
    uid, namespace = obj["metadata"]["uid"], obj["metadata"].get("namespace")
    return (_newest_by_uid(view, namespace, f"reason={reason},involvedObject.uid={uid}", since) or {}).get(uid, "")


def newest_warning(view: View, obj: Obj) -> str:
    warnings = WarningEvents(view, obj["metadata"].get("namespace"), [uid := obj["metadata"]["uid"]]).warnings(uid)
    return warnings[-1].message if warnings else ""


class EventSummary(NamedTuple):
    """All the Events of one reason about one object."""

    reason: str
    message: str
    times: int
    last_seen: datetime


class WarningEvents:
    """The Warning Events about some objects, listed when they are first needed."""

    def __init__(self, view: View, namespace: str | None, uids: Collection[str]) -> None:
        self._view, self._namespace, self._uids = view, namespace, uids
        self._found: dict[str, dict[str, dict[str, EventSummary]]] = {}

    def warnings(self, uid: str) -> list[EventSummary]:
        """The object's warnings, the newest last."""
        return sorted(self._read("type=Warning").get(uid, {}).values(), key=lambda summary: summary.last_seen)

    def message(self, uid: str, reason: str) -> str:
        return next((summary.message for summary in self.warnings(uid) if summary.reason == reason), "")

    def has_pulled_image_since(self, uid: str, since: datetime) -> bool:
        """Whether the kubelet has begun to pull an image, which it does only once volumes and sandbox are ready."""
        return any(summary.last_seen > since for summary in self._read("reason=Pulling").get(uid, {}).values())

    def _read(self, fields: str) -> dict[str, dict[str, EventSummary]]:
        if fields not in self._found:
            found = self._found[fields] = {}
            with suppress(Unreadable):
                for event in self._events(fields):
                    if (uid := event["involvedObject"].get("uid")) in self._uids:
                        _add(found.setdefault(uid, {}), event)
        return self._found[fields]

    def _events(self, fields: str) -> Iterable[Obj]:
        if len(self._uids) > FEW_OBJECTS:
            return self._view.each(Source(EVENT, self._namespace, fields=fields, keep=_keep))
        each = (
            Source(EVENT, self._namespace, fields=f"{fields},involvedObject.uid={u}", keep=_keep) for u in self._uids
        )
        return (event for source in each for event in self._view.fetch(source))


def _add(by_reason: dict[str, EventSummary], event: Obj) -> None:
    reason, times = event.get("reason", ""), dig(event, "series", "count") or event.get("count") or 1
    summary = EventSummary(reason, _message_of(event), times, _last_seen(event))
    before = by_reason.get(reason)
    by_reason[reason] = (
        max(before, summary, key=lambda one: one.last_seen)._replace(times=before.times + times) if before else summary
    )


def newest_warning_about_pods_of(view: View, job: Obj) -> str:
    """The newest warning about a pod of the Job, which may be gone."""
    try:
        events = _about_pods_of(view, job, "type=Warning")
    except Unreadable:
        return ""
    return _message_of(max(events, key=_last_seen)) if events else ""


def has_started_a_container(view: View, job: Obj) -> bool:
    """Whether an Event shows that a pod of the Job started a container. The pod may be gone. Raises Unreadable."""
    return bool(_about_pods_of(view, job, "reason=Started"))


def _about_pods_of(view: View, job: Obj, fields: str) -> list[Obj]:
    source = Source(EVENT, job["metadata"]["namespace"], fields=f"{fields},involvedObject.kind=Pod", keep=_keep)
    since = parse_time(job["metadata"]["creationTimestamp"])
    return [e for e in view.fetch(source) if name_of(e).startswith(f"{name_of(job)}-") and _last_seen(e) >= since]


def _newest_by_uid(view: View, namespace: str | None, fields: str, since: datetime = _NEVER) -> dict[str, str] | None:
    """The newest message for each object. None after a transient error, when a retry may succeed."""
    try:
        events = view.fetch(Source(EVENT, namespace, fields=fields, keep=_keep))
    except Unreadable as error:
        return None if error.is_transient else {}
    return {
        dig(event, "involvedObject", "uid"): _message_of(event)
        for event in sorted(events, key=_last_seen)
        if _last_seen(event) >= since
    }


def _keep(event: Obj) -> Obj:
    return pick(event, "apiVersion", "kind", "reason", "message", "count", "series", "lastTimestamp", "eventTime") | {
        "metadata": pick(event["metadata"], "name", "namespace", "uid", "resourceVersion", "creationTimestamp"),
        "involvedObject": pick(event.get("involvedObject"), "uid"),
    }


def _message_of(event: Obj) -> str:
    return cut(event.get("message") or "", MAX_MESSAGE_BYTES).strip()


def _last_seen(event: Obj) -> datetime:
    # Which of these is set depends on the API through which the Event was written.
    moment = (
        dig(event, "series", "lastObservedTime")
        or event.get("lastTimestamp")
        or event.get("eventTime")
        or event["metadata"].get("creationTimestamp")
    )
    return parse_time(moment) if moment else _NEVER
