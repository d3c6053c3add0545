"""cases.jsonl holds inputs with the results that NVIDIA's gpu-operator (commit a063aa9f5, Apache-2.0) gave for them."""

import json
from pathlib import Path

import pytest

from tests.support.cli import gpusteward

CASES = [json.loads(line) for line in (Path(__file__).parent / "cases.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_plan_agrees_with_nvidias_controller(case):
    result = gpusteward(
        "plan", "-f", "-", "-o", "json", "--default-mode", case["defaultMode"], stdin=json.dumps(case["dump"])
    )

    plan, expected = json.loads(result.stdout), case["expect"]
    assert plan["nodes"] == sorted(expected["nodes"], key=lambda node: node["name"])
    assert [error.partition(":")[0] for error in plan["errors"]] == ([expected["error"]] if expected["error"] else [])
    assert result.exit_code == (1 if expected["error"] else 0)
