"""What only Events tell. They are listed live and never cached, and a failed list only makes a message poorer."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from gpusteward.diagnosis.pods import MAX_MESSAGE_BYTES, Trouble
from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.kube.kinds import EVENT
from gpusteward.runtime.kube.objects import Obj, dig, name_of, parse_time, pick
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import cut

# Up to this many are each asked about by name.
FEW_OBJECTS = 5
_NEVER = datetime.min.replace(tzinfo=UTC)


def probe_failures(view: View, stuck: Iterable[Trouble], known: Mapping[str, str] | None = None) -> dict[str, str]:
    """The newest `Unhealthy` text by UID, for the Running ones among pods of one namespace; empty where there is none.

    Store the answer and pass it back as `known`: then Events are listed once an episode, and a text outlives its Event.
    """
    pods = {trouble.pod.uid: trouble.pod for trouble in stuck if trouble.is_running}
    texts = {uid: text for uid, text in (known or {}).items() if uid in pods}
    if not (new := [uid for uid in pods if uid not in texts]):
        return texts
    subject = f"involvedObject.uid={new[0]}" if len(new) == 1 else "involvedObject.kind=Pod"
    found = _newest_by_uid(view, pods[new[0]].identity(), f"reason=Unhealthy,{subject}")
    return texts if found is None else texts | {uid: found.get(uid, "") for uid in new}


def creation_refusal(view: View, owner: Obj) -> str:
    """Why the API server last refused a pod of this Job or DaemonSet (a quota, Pod Security); empty if it never did."""
    return newest_event(view, owner, "FailedCreate")


def newest_event(view: View, obj: Obj, reason: str) -> str:
    uid = obj["metadata"]["uid"]
    return (_newest_by_uid(view, obj, f"reason={reason},involvedObject.uid={uid}") or {}).get(uid, "")


def why_podless(view: View, job: Obj, known: str = "") -> str:
    """`known` is a stored message. If it ends in an earlier answer that gave the cause, no Event is listed."""
    opening = f"Job {name_of(job)} has no pod"
    refusal = known.partition(f"{opening}: ")[2] or creation_refusal(view, job)
    return cut(f"{opening}: {refusal}" if refusal else opening, MAX_MESSAGE_BYTES)


def newest_warning(view: View, obj: Obj) -> str:
    warnings = Heard(view, obj["metadata"].get("namespace"), [uid := obj["metadata"]["uid"]]).warnings(uid)
    return warnings[-1].message if warnings else ""


class Said(NamedTuple):
    """All the Events of one reason about one object."""

    reason: str
    message: str
    times: int
    last: datetime


class Heard:
    """The warnings about some objects, read in one go when they are first asked for."""

    def __init__(self, view: View, namespace: str | None, uids: Collection[str]) -> None:
        self._view, self._namespace, self._uids = view, namespace, uids
        self._found: dict[str, dict[str, dict[str, Said]]] = {}

    def warnings(self, uid: str) -> list[Said]:
        """The newest last."""
        return sorted(self._read("type=Warning").get(uid, {}).values(), key=lambda said: said.last)

    def message(self, uid: str, reason: str) -> str:
        return next((said.message for said in self.warnings(uid) if said.reason == reason), "")

    def has_moved_on(self, uid: str, since: datetime) -> bool:
        """Whether the kubelet has begun to pull an image since, which it does only once all before that has worked."""
        return any(said.last > since for said in self._read("reason=Pulling").get(uid, {}).values())

    def _read(self, fields: str) -> dict[str, dict[str, Said]]:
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


def _add(by_reason: dict[str, Said], event: Obj) -> None:
    reason, times = event.get("reason", ""), dig(event, "series", "count") or event.get("count") or 1
    said = Said(reason, cut(event.get("message") or "", MAX_MESSAGE_BYTES).strip(), times, _last_seen(event))
    before = by_reason.get(reason)
    by_reason[reason] = (
        max(before, said, key=lambda one: one.last)._replace(times=before.times + times) if before else said
    )


def last_word_on_pods_of(view: View, job: Obj) -> str:
    """The newest warning about a pod of the Job, which may be gone."""
    try:
        events = _about_pods_of(view, job, "type=Warning")
    except Unreadable:
        return ""
    return cut(max(events, key=_last_seen).get("message", ""), MAX_MESSAGE_BYTES) if events else ""


def has_started_a_container(view: View, job: Obj) -> bool:
    """Whether a kubelet has said so of a pod of the Job, which may be gone. Raises Unreadable."""
    return bool(_about_pods_of(view, job, "reason=Started"))


def _about_pods_of(view: View, job: Obj, fields: str) -> list[Obj]:
    source = Source(EVENT, job["metadata"]["namespace"], fields=f"{fields},involvedObject.kind=Pod", keep=_keep)
    since = parse_time(job["metadata"]["creationTimestamp"])
    return [e for e in view.fetch(source) if name_of(e).startswith(f"{name_of(job)}-") and _last_seen(e) >= since]


def _newest_by_uid(view: View, beside: Obj, fields: str) -> dict[str, str] | None:
    """None if asking again may give a better answer."""
    try:
        events = view.fetch(Source(EVENT, beside["metadata"].get("namespace"), fields=fields, keep=_keep))
    except Unreadable as error:
        return None if error.is_transient else {}
    return {
        dig(event, "involvedObject", "uid"): cut(event.get("message") or "", MAX_MESSAGE_BYTES).strip()
        for event in sorted(events, key=_last_seen)
    }


def _keep(event: Obj) -> Obj:
    return pick(event, "apiVersion", "kind", "reason", "message", "count", "series", "lastTimestamp", "eventTime") | {
        "metadata": pick(event["metadata"], "name", "namespace", "uid", "resourceVersion", "creationTimestamp"),
        "involvedObject": pick(event.get("involvedObject"), "uid"),
    }


def _last_seen(event: Obj) -> datetime:
    # Which of these is set depends on the API through which the Event was written.
    moment = (
        dig(event, "series", "lastObservedTime")
        or event.get("lastTimestamp")
        or event.get("eventTime")
        or event["metadata"].get("creationTimestamp")
    )
    return parse_time(moment) if moment else _NEVER
