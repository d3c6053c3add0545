"""Merging values, and handing them to Helm."""

import json
import os

import pytest

from gpusteward.lifecycle.helm.program import Helm, flags_for
from gpusteward.lifecycle.helm.values import carryover, overlaid, without_nulls
from gpusteward_sandbox.tools import tool

DEFAULTS = {"replicas": 1, "plans": {}, "resources": {"limits": {"cpu": "2"}}}
PLAN = {"plans": {"nv": {"vendor": "nvidia", "approvals": [{"id": "standing"}]}}}
NO_LIMIT = {"resources": {"limits": {"cpu": None}}}


@pytest.mark.parametrize(
    ("earlier", "given", "unmentioned", "removed"),
    [
        (PLAN, PLAN, [], []),
        (PLAN, {"plans": {"nv": {"vendor": "intel"}}}, ["plans.nv.approvals"], []),
        (PLAN, {"plans": {"nv": {"vendor": "nvidia", "approvals": []}}}, [], []),
        (PLAN, {"plans": {}}, ["plans.nv.approvals", "plans.nv.vendor"], []),
        (PLAN, {"plans": {"nv": None}}, [], ["plans.nv.approvals", "plans.nv.vendor"]),
        ({"plans": {"nv": {}}}, {}, ["plans.nv"], []),
        ({"plans": {"nv": {}}}, PLAN, [], []),
        ({"plans": {}, "replicas": None, "own": True}, {}, [], []),
        ({"replicas": 0, "a.b/c": {"d": False}}, {}, [r"a\.b/c.d", "replicas"], []),
        (NO_LIMIT, {}, ["resources.limits.cpu"], []),
        (NO_LIMIT, NO_LIMIT, [], []),
    ],
)
def test_what_is_not_given_again(earlier, given, unmentioned, removed):
    change = carryover(earlier, given, DEFAULTS, {("own",)})
    assert (change.unmentioned, change.removed) == (unmentioned, removed)


@pytest.mark.parametrize(
    ("earlier", "given", "values"),
    [
        (PLAN, {"plans": {"nv": None, "never": None}}, {"plans": {}}),
        (PLAN, {"plans": {"nv": {"approvals": [None]}}}, {"plans": {"nv": {"vendor": "nvidia", "approvals": [None]}}}),
        ({"replicas": 2}, {"replicas": None, "plans": None}, {}),
        (
            {"resources": {"limits": {"cpu": "4", "gpu": 1}}},
            {"resources": {"limits": {"cpu": None, "gpu": None}}},
            NO_LIMIT,
        ),
        (NO_LIMIT, {}, NO_LIMIT),
        ({}, {"resources": None}, {"resources": None}),
    ],
)
def test_null_removes_and_does_the_same_a_second_time(earlier, given, values):
    for before in (earlier, values):
        assert without_nulls(overlaid(before, given), DEFAULTS) == values


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_any_value_reaches_helm_and_comes_back_unchanged(helm, monkeypatch):
    monkeypatch.setenv("PATH", f"{tool(helm).parent}{os.pathsep}{os.environ['PATH']}")
    text = "".join(map(chr, range(0x100))) + " \u2028 \u2029 \ufeff\ufffd\ufffe\uffff 🚀\U0010ffff {{ x }}\n---\n"
    values = {
        text: text,
        "words": ["y", "on", "null", "1e3", "0123", "", "<<"],
        "<<": {"y": None, "empty": {}},
        "numbers": [0, True, 1.5, 10**6, 2**53 + 1, -(2**63), 1e300],
        "a.b,c=d[0]\\": [[{"id": 2**63 - 1, "beside": "it"}]],
    }
    with flags_for(values) as flags:
        assert json.dumps(Helm().merged_values(flags), sort_keys=True) == json.dumps(values, sort_keys=True)
