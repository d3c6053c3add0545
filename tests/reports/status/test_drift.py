"""Which fields of a spec count as different."""

import pytest

from gpusteward.lifecycle.helm.values import spelled
from gpusteward.reports.status.drift import differences


@pytest.mark.parametrize(
    ("declared", "live", "found"),
    [
        ({"a": {"b": 1}, "c": [1, 1]}, {"c": [1, 1], "a": {"b": 1}}, []),
        ({"a": {"b": 1}}, {"a": {"b": 2}}, ["spec.a.b"]),
        ({"a": {"b": False}}, {"a": {}}, ["spec.a.b"]),
        ({"a": {"b": 1}}, {}, ["spec.a"]),
        ({}, {"a": {"b": 1}}, ["+spec.a"]),
        ({"a": [{"id": "x"}]}, {"a": [{"id": "w"}, {"id": "x"}, {"id": "y"}]}, ["+spec.a[0]", "+spec.a[2]"]),
        ({"a": [{"id": "x", "n": 1}]}, {"a": [{"id": "x", "n": 2}]}, ["spec.a"]),
        ({"a": [1, 2]}, {"a": [2, 1]}, ["spec.a"]),
    ],
)
def test_differences(declared, live, found):
    assert ["+" * one.is_added + spelled(one.path) for one in differences(declared, live)] == found
