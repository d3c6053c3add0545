"""What each release had stored for a case at each stop, as fixtures. `make released-fixtures` records the last one's.

A file lists one step for each write: the first in full, and each later one as a merge patch on the one before. Where a
map stands for an annotation or a ledger entry, compact JSON is stored. `$names` differ from one run to the next.
"""

import hashlib
import json
import math
import re
from datetime import UTC, datetime, timedelta
from itertools import accumulate, count, pairwise
from pathlib import Path

import yaml

from gpusteward.runtime.kube.kinds import CONFIG_MAP, JOB, RESOURCE_SLICE
from gpusteward.runtime.kube.objects import (
    annotations_of,
    dig,
    format_time,
    is_deleting,
    labels_of,
    name_of,
    parse_time,
    pick,
)
from gpusteward.runtime.kube.patches import difference, merged
from gpusteward_sandbox.gpus import slice_name, uuid_of
from gpusteward_sandbox.released import VERSION
from tests.released.marks import LEDGER, NODE_UID, RECOVERY, TIME, ending_of, is_cordoned, is_ready, may_run
from tests.released.operations import DEVICE_PLUGIN, DRA_PLUGIN, DRIVER, WORKLOAD, events_of
from tests.released.scene import uid_of
from tests.support.objects import NS

FOLDER = Path(__file__).parent / "fixtures"
HEADER = "# Written by `make released-fixtures`. Do not edit.\n"

# Every stored deadline but that of a back-off is a multiple of this, and a recording takes less.
_TICK = 3600
_FIRST_BACK_OFF = 60
_SERVERS_LABELS = re.compile(r"(batch\.kubernetes\.io/)?(controller-uid|job-name)")
_SERVERS_DEFAULTS = {
    "completionMode": "NonIndexed",
    "completions": 1,
    "dnsPolicy": "ClusterFirst",
    "manualSelector": False,
    "parallelism": 1,
    "podReplacementPolicy": "TerminatingOrFailed",
    "resources": {},
    "schedulerName": "default-scheduler",
    "securityContext": {},
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def steps_of(operation, version=VERSION):
    return list(accumulate(yaml.safe_load((FOLDER / version / f"{operation}.yaml").read_text())["steps"], merged))


def text_of(steps):
    patches = [steps[0], *(difference(*pair) for pair in pairwise(steps))]
    assert list(accumulate(patches, merged)) == steps, "a merge patch cannot hold a null"
    blocks = (
        f"# After {writes} writes\n" + yaml.dump([patch], Dumper=_Dumper, default_flow_style=None, width=120)
        for writes, patch in enumerate(patches)
    )
    return HEADER + "steps:\n" + "".join(blocks)


def can_move(step):
    """Whether a pod may end or become ready while no release runs."""
    states = {*step["pods"].values(), *(job["state"] for job in step["jobs"].values())}
    return not states.isdisjoint({"terminating", "starting", "running"})


def event_ids(seen, case):
    """0.1.0 put an event into the ledger first. Later releases begin with the plan's status."""
    in_ledger = [key.removeprefix("event.") for key in seen.ledger if key.startswith(f"event.evt-{case}-")]
    return in_ledger or [event["id"] for event in events_of(seen.resources[case])]


def capture(scene, seen, case):
    """The step at which the released code has left a case."""
    node, resource = seen.nodes[case], seen.resources[case]
    own = (case, uid_of(node))
    devices = dig(scene.cluster.get(RESOURCE_SLICE, slice_name(case)), "spec", "devices", default=())
    step = {
        "node": {
            "labels": labels_of(node),
            "annotations": _opened(annotations_of(node)),
            "cordoned": is_cordoned(node),
        },
        "ledger": _opened({key: text for key, text in seen.ledger.items() if any(name in key + text for name in own)}),
        "resource": pick(resource["metadata"], "finalizers")
        | {"annotations": annotations_of(resource), "status": scene.operation.status_of(resource)},
        "jobs": {name_of(job): _job(job) for job in seen.jobs[case]},
        "pods": _pods(scene, seen, case),
        "hasFault": any(device.get("taints") for device in devices),
        "approvalsGiven": len(scene.approvals[case]),
    }
    text, now = json.dumps(step), datetime.now(UTC)
    event = next(iter(event_ids(seen, case)), "")
    for name, value in (_job_uids(seen, case) | _names(scene, case, event)).items():
        text = text.replace(value, name)
    text = re.sub(r"(\$node-[-a-z]+-)[0-9a-f]{10}\b", r"\g<1>0000000000", text)
    text = re.sub(r"(?<=-)[bcdfghjklmnpqrstvwxz24-9]{5}(?=[ .:])", "xxxxx", text)
    text = re.sub(r'"version": "\d+"', '"version": "1"', text)
    entries = count(1)
    text = re.sub(r'"id": "[0-9a-f]{8}-\d+"', lambda _: f'"id": "00000000-{next(entries)}"', text)
    text = TIME.sub(lambda time: _relative(parse_time(time[0]) - now), text)
    step = json.loads(text)
    for event in dig(step, "node", "annotations", RECOVERY, "events", default=()):
        if "failure" in event and "until" in event:
            event["until"] = f"$now+{_FIRST_BACK_OFF}"
    return step


def load(scene, steps, version):
    """Puts each case of a fresh scene at its step."""
    cluster, filled, now = scene.cluster, {}, datetime.now(UTC)
    for case, step in steps.items():
        scene.approvals[case] = [f"cli-{number:08}" for number in range(step["approvalsGiven"])]
        filled[case] = _filled(step, _names(scene, case, _event_id(scene, case, step, now)), now)

    entries = {key: text for step in filled.values() for key, text in _closed(step["ledger"]).items()}
    if ledger := cluster.get(CONFIG_MAP, LEDGER, NS):
        cluster.delete(ledger)
    metadata = {"name": LEDGER, "namespace": NS, "labels": {"app.kubernetes.io/part-of": "gpusteward"}}
    cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"format": "1", **entries}})

    seen = scene.look()
    for case, step in filled.items():
        node, resource = seen.nodes[case], seen.resources[case]
        # The pods of Jobs that have ended are replayed, and need the label that the node had then.
        _mark(cluster, node, merged(step["node"], {"labels": {NODE_UID: uid_of(node)}}))
        resource = cluster.patch(resource, {"metadata": pick(step["resource"], "annotations", "finalizers")})
        if status := step["resource"]["status"]:
            conditions = {c["type"]: c for s in (resource["status"], status) for c in s.get("conditions", ())}
            cluster.patch(resource, {"status": status | {"conditions": list(conditions.values())}}, "status")
    # The labels that the nodes must end with are the release's, too.
    untouched = steps_of(scene.operation, version)[0]["node"]
    for case, node in scene.at_first.nodes.items():
        first = _filled(untouched, {"$node": case}, now)
        node["metadata"] |= {"labels": first["labels"], "annotations": _closed(first["annotations"])}

    _load_pods(scene, filled)
    _load_jobs(scene, filled)
    seen = scene.look()
    for case, step in filled.items():
        _mark(cluster, seen.nodes[case], _filled(step["node"], _job_uids(seen, case), now))
        if step["hasFault"]:
            scene.gpus.inject(case, scene.operation.fault)
    seen = scene.look()
    assert {case: _outline(capture(scene, seen, case)) for case in steps} == {c: _outline(s) for c, s in steps.items()}


def _mark(cluster, node, wanted):
    marks = {
        "labels": difference(labels_of(node), wanted["labels"]),
        "annotations": difference(annotations_of(node), _closed(wanted["annotations"])),
    }
    cluster.patch(node, {"metadata": marks, "spec": {"unschedulable": wanted["cordoned"] or None}})


def _outline(step):
    """The parts that are replayed rather than written."""
    return step["pods"], step["hasFault"], {name: job["state"] for name, job in step["jobs"].items()}


def _load_pods(scene, steps):
    ended = []
    for case, step in steps.items():
        for role, state in step["pods"].items():
            if state != "untouched":
                (first,) = scene.at_first.pods_of(case, role)
                scene.cluster.delete(first)
                ended += [] if state == "terminating" else [uid_of(first)]
    scene.let_go(pod for pods in scene.look().pods.values() for pod in pods if uid_of(pod) in ended)
    seen = scene.look()
    replaced = (case for case, step in steps.items() if step["pods"].get(DRIVER) == "replaced")
    scene.let_go(pod for case in replaced for pod in seen.pods_of(case, DRIVER))


def _load_jobs(scene, steps):
    jobs = {name: job for step in steps.values() for name, job in step["jobs"].items()}
    scene.cluster.create_many(
        {
            "apiVersion": JOB.api_version,
            "kind": JOB.name,
            "metadata": {"name": name, "namespace": NS, **pick(job, "labels", "annotations")},
            "spec": job["spec"],
        }
        for name, job in jobs.items()
    )
    scene.wait_until_settled()
    over = {name for name, job in jobs.items() if job["state"] in ("Complete", "Failed")}
    pods = (pod for pods in scene.look().pods.values() for pod in pods)
    # By name, which numbers the attempts.
    scene.let_go(sorted((p for p in pods if p["metadata"]["ownerReferences"][0]["name"] in over), key=name_of))


def _digest(*parts):
    """The hash that the releases used."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def _event_id(scene, case, step, now):
    """From 0.2.0 on, an id ends in a check of the machine, the GPU and the time, which are new in each run."""
    if in_ledger := [key.removeprefix("event.") for key in step["ledger"] if key.startswith("event.")]:
        return in_ledger[0].replace("$node", case)
    if not (events := events_of(step["resource"])):
        return ""
    (event,) = _filled(events, {"$node": case, "$gpuUUID": uuid_of(case, 0)}, now)
    spec, nonce = scene.at_first.resources[case]["spec"], "0000"
    scope, gpu = (
        f"{spec.get('vendor', 'intel')}/{spec.get('deviceId', '')}",
        (event["gpuBDF"], event.get("gpuUUID", "")),
    )
    check = _digest(uid_of(scene.at_first.nodes[case]), scope, *gpu, event["detectedAt"], nonce)[:8]
    return event["id"].replace("$eventEnd", nonce + check)


def _job_uids(seen, case):
    return {f"$job{number}UID": uid_of(job) for number, job in enumerate(sorted(seen.jobs[case], key=name_of), 1)}


def _names(scene, case, event):
    """What stands for each `$name`."""
    names = {"$selectorKey": _digest(case, False, "once"), "$gpuUUID": uuid_of(case, 0)}
    if end := re.search("-([0-9a-f]{12})$", event):
        names["$eventEnd"] = end[1]
    for number, approval in enumerate(scene.approvals[case], 1):
        names |= {f"$approval{number}": approval, f"$key{number}": _digest(approval, event)}
    if plugins := scene.at_first.pods_of(case, DRA_PLUGIN):
        names["$draPluginUID"] = uid_of(plugins[0])
    node = scene.at_first.nodes[case]
    return names | {"$uid": uid_of(node), "$boot": node["status"]["nodeInfo"]["bootID"], "$node": case}


def _filled(step, names, now):
    text = json.dumps(step)
    for name, value in names.items():
        text = text.replace(name, value)
    return json.loads(
        re.sub(r"\$now(?:\+(\d+))?", lambda m: format_time(now + timedelta(seconds=int(m[1] or 0))), text)
    )


def _relative(ahead):
    # The start of a step is rounded up to the next second.
    seconds = math.ceil((ahead.total_seconds() - 1) / _TICK) * _TICK
    return f"$now+{seconds}" if seconds > 0 else "$now"


def _opened(texts):
    return {key: json.loads(text) if text.startswith("{") else text for key, text in texts.items()}


def _closed(values):
    return {
        key: value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), sort_keys=True)
        for key, value in values.items()
    }


def _job(job):
    state = ending_of(job) or ("running" if may_run(job) else "suspended")
    spec = _as_sent({key: value for key, value in job["spec"].items() if key != "selector"})
    return {"state": state, "labels": labels_of(job), "annotations": annotations_of(job), "spec": spec}


def _as_sent(value):
    if isinstance(value, list):
        return list(map(_as_sent, value))
    if not isinstance(value, dict):
        return value
    return {
        key: _as_sent(inner)
        for key, inner in value.items()
        if inner not in (None, _SERVERS_DEFAULTS.get(key)) and not _SERVERS_LABELS.fullmatch(key)
    }


def _pods(scene, seen, case):
    def state(first, role):
        match seen.pods_of(case, role):
            case []:
                return "gone"
            case [pod] if uid_of(pod) == uid_of(first):
                return "terminating" if is_deleting(pod) else "untouched"
            case [pod]:
                return "replaced" if is_ready(pod) else "starting"

    roles = (WORKLOAD, DEVICE_PLUGIN, DRA_PLUGIN, DRIVER)
    return {role: state(first, role) for role in roles for first in scene.at_first.pods_of(case, role)}
