"""A dump with a wrongly shaped object gets one message, and one with a field missing is still read."""

import json
from copy import deepcopy
from functools import reduce
from itertools import product
from operator import getitem

import pytest

from gpusteward_render.documents import read_objects
from tests.cli.samples import FLEET, fleet
from tests.support.cli import gpusteward

ABSENT = object()
KINDS = [obj["kind"] for obj in fleet()]
VENDORS = read_objects(FLEET.with_name("vendors.yaml"))
# Rendering the operands takes most of a plan's time, so it is left out where it reads nothing.
WITHOUT_OPERANDS = "plan labeling recovery workloads nodesetup"
READERS = [
    *(("plan" if kind in ("ClusterPolicy", "Node") else WITHOUT_OPERANDS, fleet(), kind) for kind in KINDS),
    *(("why -A", fleet(), kind) for kind in ("Event", "Job", "Pod", "WorkloadRun")),
    *(("render", [obj], obj["kind"]) for obj in fleet() if obj["kind"] in ("GPURecoveryPlan", "NodeSetup")),
    *(("import", VENDORS, obj["kind"]) for obj in VENDORS),
]


def paths_in(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, member in members:
        yield (*path, step)
        yield from paths_in(member, (*path, step))


def of_kind(objects, kind):
    return next(obj for obj in objects if obj["kind"] == kind)


def changed(objects, kind, path, value):
    objects = deepcopy(objects)
    parent = reduce(getitem, path[:-1], of_kind(objects, kind))
    if value is ABSENT:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return json.dumps(objects)


@pytest.mark.parametrize(
    ("kind", "path", "value", "message"),
    [
        ("Node", ("spec",), [], "Node gpu-1: spec must be a map, not a list"),
        ("Node", ("metadata", "labels"), [], "Node gpu-1: metadata.labels must be a map, not a list"),
        ("Node", ("status", "conditions"), {}, "Node gpu-1: status.conditions must be a list, not a map"),
        ("Node", ("spec", "unschedulable"), "no", 'Node gpu-1: spec.unschedulable must be true or false, not "no"'),
        (
            "Node",
            ("status", "conditions", 0, "lastTransitionTime"),
            "2026-01-05",
            'Node gpu-1: status.conditions[0].lastTransitionTime must be a time such as 2026-01-31T12:00:00Z, not "20',
        ),
        ("Pod", ("spec", "containers", 0), "main", 'Pod default/train-0: spec.containers[0] must be a map, not "main"'),
        (
            "ResourceClaim",
            ("status", "allocation", "devices"),
            [{}],
            "ResourceClaim default/train-0-gpu: status.allocation.devices must be a map, not a list",
        ),
        (
            "ResourceSlice",
            ("spec", "devices", 0, "taints", 0, "value"),
            79,
            "ResourceSlice gpu-1-nvidia: spec.devices[0].taints[0].value must be a string, not 79",
        ),
        ("ClusterPolicy", ("spec",), ["driver"], "ClusterPolicy cluster-policy: spec must be a map, not a list"),
        ("ClusterPolicy", ("status", "conditions"), 1, "ClusterPolicy cluster-policy: status.conditions: "),
    ],
)
def test_a_wrong_shape_is_named(kind, path, value, message):
    result = gpusteward("plan", "-f", "-", stdin=changed(fleet(), kind, path, value))
    assert result.exit_code == 2
    [line] = result.stderr.splitlines()
    assert line.startswith(f"Error: -: {message}")


@pytest.mark.parametrize(("command", "objects", "kind"), READERS, ids=[f"{c.split()[0]}-{k}" for c, _, k in READERS])
@pytest.mark.parametrize(
    "values", [([{}],), pytest.param((ABSENT, None, {}, "", "text", -1), marks=pytest.mark.slow)], ids=["list", "more"]
)
def test_no_change_to_one_field_gives_a_traceback(command, objects, kind, values):
    assert gpusteward(*command.split(), "-f", "-", stdin=json.dumps(objects)).exit_code != 2
    for path, value in product(paths_in(of_kind(objects, kind)), values):
        try:
            result = gpusteward(*command.split(), "-f", "-", stdin=changed(objects, kind, path, value))
        except Exception as error:
            error.add_note(f"with {path} set to {'nothing' if value is ABSENT else repr(value)}")
            raise
        if result.exit_code == 2:
            assert [line[:6] for line in result.stderr.splitlines() if not line.startswith("Warning")] == ["Error:"]
