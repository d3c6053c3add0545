"""What the docs say is stored. The names are literals, so that no change to the product can move them."""

import json
import re

from gpusteward.runtime.kube.objects import annotations_of, dig

LEDGER = "gpusteward-ledger"
HOLD = "gpusteward.dev/maintenance"
ISOLATED = "gpusteward.dev/isolated"
JOURNAL = "gpusteward.dev/journal"
RECOVERY = "gpusteward.dev/recovery"
NODE_UID = "gpusteward.dev/node-uid"
UPGRADE_STATE = "nvidia.com/gpu-driver-upgrade-state"
SKIP_UPGRADE = "nvidia.com/gpu-driver-upgrade.skip"

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z")
# Each case has a node and a resource of this name, which so turns up in all that is stored for the case.
CASE = re.compile(r"(?:step|late)-\d{3}")


def case_name(writes, *, is_late=False):
    """For the case that is stopped after so many writes. In a late one, pods move on before a release takes over."""
    return f"{'late' if is_late else 'step'}-{writes:03}"


def writes_of(case):
    return int(case.partition("-")[2])


def case_of(obj):
    found = CASE.search(json.dumps([obj["metadata"]["name"], obj.get("spec"), annotations_of(obj)]))
    return found and found[0]


def is_cordoned(node):
    return bool(dig(node, "spec", "unschedulable"))


def is_isolated(node):
    return is_cordoned(node) and bool(annotations_of(node).get(ISOLATED))


def ending_of(job):
    """`Complete`, `Failed` or None."""
    holding = {c["type"] for c in dig(job, "status", "conditions", default=()) if c["status"] == "True"}
    return next(iter(holding & {"Complete", "Failed"}), None)


def may_run(job):
    return not job["spec"].get("suspend") and job["spec"].get("parallelism") != 0 and not ending_of(job)


def is_ready(pod):
    return any((c["type"], c["status"]) == ("Ready", "True") for c in dig(pod, "status", "conditions", default=()))
