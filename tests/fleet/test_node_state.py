import json
import re
from pathlib import Path

import pytest

from gpusteward.fleet.holds import ISOLATED
from gpusteward.fleet.node_state import NodeState, node_state
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.kube.patches import merged
from tests.reports.status.scenes import drawn, held, labeled, overview_of
from tests.support.cli import gpusteward

REASON = {"metadata": {"annotations": {ISOLATED: "its reset failed"}}}
NODES = {
    NodeState.IN_SERVICE: labeled("a", **REASON),
    NodeState.CORDONED: labeled("a", spec={"unschedulable": True}),
    NodeState.QUEUED: held("a", queued=True, waits=True),
    NodeState.PREPARING: held("a", step="draining"),
    NodeState.DISRUPTED: held("a", step="job", disruptive="a reset", unfit="xid-79"),
    NodeState.RETRYING: held("a", step="draining", unfit="xid-79"),
    NodeState.QUARANTINED: merged(held("a", isolated="xid-79", waits=True), REASON),
    NodeState.ISOLATED: merged(held("a", isolated="its reset failed"), REASON),
    NodeState.HANDED_OVER: labeled("a", spec={"unschedulable": True}, **REASON),
}


@pytest.mark.parametrize("state", NodeState)
def test_status_and_capacity_give_a_node_the_same_state(state, tmp_path):
    (tmp_path / "dump.json").write_text(json.dumps(NODES[state]))
    report = overview_of([NODES[state]])

    assert node_state(Node.of(NODES[state])) is report.fleet.groups[0].nodes[0].service is state
    assert json.loads(gpusteward("capacity", "-f", tmp_path / "dump.json", "-o", "json").stdout)["nodesByService"] == {
        state: 1
    }
    if state.needs_manual_action:
        assert report.needs_manual_action
        assert f"1 {state}" in drawn(report)
        assert f"1 {state}" in gpusteward("capacity", "-f", tmp_path / "dump.json").stdout


def test_the_diagram_and_the_reference_name_every_state_and_no_other():
    docs = Path(__file__).parents[2] / "docs"
    diagram = (docs / "architecture.md").read_text().partition("stateDiagram-v2")[2].partition("```")[0]
    assert set(re.findall(r"--> (\w+)", diagram)) == {state.name for state in NodeState}
    assert all(f"| `{state}` |" in (docs / "reference/status.md").read_text() for state in NodeState)
