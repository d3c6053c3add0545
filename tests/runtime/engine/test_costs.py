"""What keeps a large fleet cheap, shown without a cluster."""

import json
from datetime import UTC, datetime

from gpusteward.disruption.cleanup import holders_of_nodes
from gpusteward.disruption.runner import Operation, Runner
from gpusteward.fleet.holds import HELD_NODES, MAINTENANCE
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.settings import Settings
from gpusteward_sandbox.fleet import gpu_node

NOW = datetime(2030, 1, 1, tzinfo=UTC)
REPAIR, UPGRADE = "GPURecoveryPlan/plan", "ClusterPolicy/policy"


def held(name, holder, **fields):
    node = gpu_node(name, {MAINTENANCE: "active"})
    node["metadata"] |= {
        "uid": name,
        "annotations": {MAINTENANCE: json.dumps({"format": 2, "holder": holder} | fields)},
    }
    return node


def test_a_step_of_other_work_wakes_a_holder_only_if_it_bears_on_its_limits():
    view = Snapshot.of_objects([held("a", REPAIR), held("b", UPGRADE)])

    def is_woken_by(node):
        woken = []
        view._store(HELD_NODES).sweep()
        view._waker = lambda: woken.append(True)
        runner = Runner(Settings(), view, REPAIR, NOW, Operation(()))
        assert [each.name for each in runner.held_nodes()] == ["a"]
        assert runner.admission.why_no_room(Node.of(gpu_node("c")))
        assert holders_of_nodes(view, runner.ledger) == {REPAIR, UPGRADE}
        view._store(HELD_NODES).observe(HELD_NODES.read(node), deleted=False)
        return bool(woken)

    assert not is_woken_by(held("b", UPGRADE, step="drain"))
    assert not is_woken_by(held("d", UPGRADE))
    assert is_woken_by(held("a", REPAIR, step="draining"))
    assert is_woken_by(held("b", UPGRADE, heir={"holder": REPAIR, "reason": "a fault"}))
    assert is_woken_by(held("e", "GPURecoveryPlan/another"))
