"""The faults in the plans' statuses, as history entries."""

from collections import defaultdict

from gpusteward.fleet.history.journal import MAX_MESSAGE_BYTES
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import RECOVERY_PLAN
from gpusteward.runtime.kube.objects import Obj, dig, identity, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import cut


def _keep(plan: Obj) -> Obj:
    faults = []
    for event in dig(plan, "status", "closedEvents", default=()):
        faults.append(_fault(plan, event, event["message"]) | {"end": event["closedAt"], "outcome": event["outcome"]})
    for event in dig(plan, "status", "events", default=()):
        if event["state"] == "succeeded":
            faults.append(
                _fault(plan, event, event["stateMessage"]) | {"end": event["lastUpdated"], "outcome": "repaired"}
            )
        else:
            faults.append(_fault(plan, event, event.get("note", "")))
    return identity(plan) | {"faults": faults}


def _fault(plan: Obj, event: Obj, message: str) -> Obj:
    known = {field: event.get(field) for field in ("id", "nodeName", "reason", "gpuBDF", "gpuUUID", "gpuSerial")}
    known |= {"kind": "fault", "start": event["detectedAt"], "by": f"{RECOVERY_PLAN.name}/{name_of(plan)}"}
    return {field: value for field, value in (known | {"message": cut(message, MAX_MESSAGE_BYTES)}).items() if value}


_PLANS = Source(RECOVERY_PLAN, keep=_keep)


def faults_by_node(view: View) -> dict[str, dict[str, Obj]]:
    """The entries by node name and then by id."""
    found: dict[str, dict[str, Obj]] = defaultdict(dict)
    for fault in (fault for plan in view.all(_PLANS) for fault in plan["faults"]):
        found[fault["nodeName"]][fault["id"]] = {field: value for field, value in fault.items() if field != "nodeName"}
    return found


def plans_in(view: View) -> set[str]:
    """The plans that exist, in the form of an entry's `by`."""
    return {f"{RECOVERY_PLAN.name}/{name_of(plan)}" for plan in view.all(_PLANS)}
