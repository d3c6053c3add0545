"""Why a pod's ResourceClaims get no device. A DeviceClass's CEL is not evaluated, so only certain causes are named."""

import difflib
import re
from collections.abc import Iterator

from gpusteward.diagnosis.causes.fit_analysis import FitResult, key_and_value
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


def explain_claims(view: View, pod: Pod, scheduler_message: str) -> FitResult | None:
    """Why a claim of the pod cannot be allocated, or None if that is not known. Raises Unreadable."""
    requests = list(_unallocated_requests(view, pod))
    classes = {name_of(found): found for found in view.fetch(_CLASSES)} if requests else {}
    for request in requests:
        name = request.get("deviceClassName", "")
        # A dump may have left the classes out.
        if name not in classes and (classes or "device class" in scheduler_message):
            close = difflib.get_close_matches(name, classes, 1)
            step = f"Did you mean {close[0]}?" if close else "Install the DRA driver that brings it"
            hint = f"; there are {some_of(classes)}" if classes else ""
            return FitResult(f"there is no DeviceClass {name}{hint}", step, cannot_ever_fit=True)
        expressions = (
            dig(one, "cel", "expression", default="") for one in dig(classes, name, "spec", "selectors", default=())
        )
        if (driver := next(filter(None, map(_DRIVER.search, expressions)), None)) and (
            result := _count_devices(view, driver[1], request)
        ):
            return result
    return None


def _unallocated_requests(view: View, pod: Pod) -> Iterator[Obj]:
    for name in pod.placement.claims if pod.placement else ():
        source = Source(
            RESOURCE_CLAIM,
            pod.namespace,
            fields=f"metadata.name={name}",
            older_versions=OLDER_DRA_VERSIONS,
        )
        for claim in (claim for claim in view.fetch(source) if not dig(claim, "status", "allocation")):
            # A request with alternatives may be met by any of them.
            asked = (
                one for one in dig(claim, "spec", "devices", "requests", default=()) if "firstAvailable" not in one
            )
            yield from (one.get("exactly", one) for one in asked)


def _count_devices(view: View, driver: str, request: Obj) -> FitResult | None:
    slices = view.fetch(
        Source(RESOURCE_SLICE, fields=f"spec.driver={driver}", keep=_keep, older_versions=OLDER_DRA_VERSIONS)
    )
    in_use = {
        (d["pool"], d["device"])
        for claim in view.all(CLAIMS)
        for d in devices_of(claim)
        if d["driver"] == driver and not d.get("adminAccess")
    }
    total, allocated, tainted = 0, 0, []
    for one in slices:
        for name, taints in one["devices"].items():
            untolerated = [
                t for t in taints if t["effect"] != "None" and not tolerates(request.get("tolerations", ()), t)
            ]
            total += 1
            if untolerated:
                tainted.append(f"{name} of {one['pool']} ({key_and_value(untolerated[0])})")
            else:
                allocated += (one["pool"], name) in in_use
    if not total:
        return None
    text = f"a pod needs {request.get('count', 1)} of the {total} devices of {driver}; {allocated} are allocated"
    if not tainted:
        return FitResult(text)
    return FitResult(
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
