"""Why a pod's ResourceClaims get no device. A class's CEL is not evaluated, so only what is certain is said."""

import difflib
import re
from collections.abc import Iterator

from gpusteward.diagnosis.causes.fit_analysis import Sum
from gpusteward.fleet.pods import Pod
from gpusteward.fleet.resource_claims import CLAIMS, devices_of
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import OLDER_DRA_VERSIONS, RESOURCE_CLAIM, RESOURCE_SLICE, Kind
from gpusteward.runtime.kube.objects import Obj, dig, name_of, pick
from gpusteward.runtime.kube.selectors import tolerates
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import some_of

_CLASSES = Source(Kind(RESOURCE_CLAIM.api_version, "DeviceClass"), older_versions=OLDER_DRA_VERSIONS)
_DRIVER = re.compile(r"""device\.driver *== *['"]([^'"]+)""")


def explain_claims(view: View, pod: Pod, schedulers_word: str) -> Sum | None:
    """Raises Unreadable."""
    requests = list(_open_requests(view, pod))
    classes = {name_of(found): found for found in view.fetch(_CLASSES)} if requests else {}
    for request in requests:
        name = request.get("deviceClassName", "")
        # A dump may have left the classes out.
        if name not in classes and (classes or "device class" in schedulers_word):
            close = difflib.get_close_matches(name, classes, 1)
            step = f"Did you mean {close[0]}?" if close else "Install the DRA driver that brings it"
            return Sum(
                f"there is no DeviceClass {name}" + f"; there are {some_of(classes)}" * bool(classes), step, True
            )
        expressions = (
            dig(one, "cel", "expression", default="") for one in dig(classes, name, "spec", "selectors", default=())
        )
        if (driver := next(filter(None, map(_DRIVER.search, expressions)), None)) and (
            told := _count(view, driver[1], request)
        ):
            return told
    return None


def _open_requests(view: View, pod: Pod) -> Iterator[Obj]:
    for name in pod.placement.claims if pod.placement else ():
        source = Source(
            RESOURCE_CLAIM,
            pod.namespace,
            fields=f"metadata.name={name}",
            older_versions=OLDER_DRA_VERSIONS,
        )
        for claim in (claim for claim in view.fetch(source) if not dig(claim, "status", "allocation")):
            # One with alternatives may be met by any of them.
            asked = (
                one for one in dig(claim, "spec", "devices", "requests", default=()) if "firstAvailable" not in one
            )
            yield from (one.get("exactly", one) for one in asked)


def _count(view: View, driver: str, request: Obj) -> Sum | None:
    slices = view.fetch(
        Source(RESOURCE_SLICE, fields=f"spec.driver={driver}", keep=_keep, older_versions=OLDER_DRA_VERSIONS)
    )
    taken = {
        (d["pool"], d["device"])
        for claim in view.all(CLAIMS)
        for d in devices_of(claim)
        if d["driver"] == driver and not d.get("adminAccess")
    }
    total, allocated, tainted = 0, 0, []
    for one in slices:
        for name, taints in one["devices"].items():
            barring = [t for t in taints if t["effect"] != "None" and not tolerates(request.get("tolerations", ()), t)]
            total += 1
            if barring:
                tainted.append(
                    f"{name} of {one['pool']} ({barring[0]['key']}={barring[0].get('value', '')})".replace("=)", ")")
                )
            else:
                allocated += (one["pool"], name) in taken
    if not total:
        return None
    text = f"a pod needs {request.get('count', 1)} of the {total} devices of {driver}; {allocated} are allocated"
    if not tainted:
        return Sum(text)
    return Sum(
        f"{text}; {len(tainted)} are tainted: {some_of(tainted, limit=3)}",
        "`gpusteward recovery list` shows their repair",
    )


def _keep(resource_slice: Obj) -> Obj:
    devices = dig(resource_slice, "spec", "devices", default=())
    return pick(resource_slice, "apiVersion", "kind") | {
        "metadata": pick(resource_slice["metadata"], "name", "uid", "resourceVersion"),
        "pool": resource_slice["spec"]["pool"]["name"],
        "devices": {device["name"]: device.get("basic", device).get("taints", ()) for device in devices},
    }
