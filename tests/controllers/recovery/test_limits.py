import json
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from gpusteward.controllers.recovery.decide import decide_plan
from gpusteward.controllers.recovery.housekeeping import MAX_REMEMBERED_SELECTORS
from gpusteward.controllers.recovery.status.gauges import NEEDING_MANUAL_ACTION
from gpusteward.disruption.ledger import NAME
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.kinds import CONFIG_MAP, EVENT, NODE
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from tests.controllers.recovery.fleet import INTEL, NVIDIA, ONCE, STANDING, plan_of
from tests.support.objects import NS, is_cordoned, needs_dra

pytestmark = needs_dra


def states(fleet):
    return Counter(event["state"] for event in fleet.events())


def wedged(name, count=1, faulty=1):
    published = gpus.intel_slice(name, count)
    for device in published["spec"]["devices"][:faulty]:
        device["taints"] = [gpus.WEDGED]
    return published


def test_a_fault_that_keeps_returning_gets_its_attempts_and_then_needs_manual_action(fleet):
    fleet.intel("a", attemptCap={"attempts": 2}, approvals=[STANDING])
    for resets in (1, 2):
        fleet.until(lambda resets=resets: states(fleet) == {"succeeded": resets})
        fleet.gpus.inject("a")
    event = fleet.reach("failed", saying="stays cordoned")
    assert event["needsPerson"]
    assert "needs manual action" in fleet.isolation()
    assert [reading.value for reading in fleet.decide().readings if reading.gauge == NEEDING_MANUAL_ACTION] == [1]
    assert len(fleet.jobs()) == 2

    fleet.skip(3 * 86400)
    fleet.settle()
    assert states(fleet) == {"failed": 1}
    fleet.approve(event)
    fleet.reach("draining")


@pytest.mark.parametrize(
    ("spec", "taken"),
    [({}, 1), ({"maxUnavailable": 0}, 0), ({"maxUnavailable": "30%"}, 2), ({"maxUnavailablePercent": 50}, 1)],
)
def test_max_unavailable_counts_only_the_plans_nodes(fleet, spec, taken):
    fleet.cluster.create(*(node(f"cpu-{number}") for number in range(4)))
    fleet.intel("a", "b", "c", "d", approvals=[ONCE], **spec)
    fleet.reach("blocked", None)
    assert states(fleet) == +Counter({"draining": taken, "blocked": 4 - taken})
    assert sum(map(is_cordoned, fleet.cluster.all(NODE))) == taken


def test_plans_share_the_limit_and_a_fault_belongs_to_one_plan(fleet):
    fleet.intel("a", approvals=[STANDING])
    fleet.gpus.let_resets("a", gpus.HANG)
    fleet.reach("draining")
    fleet.cluster.create(node("b"), gpus.intel_slice("b", device_id="0xe20b"), plan_of(name="twin"))
    fleet.cluster.create(plan_of(INTEL | {"deviceId": "0xe20b"}, "other", approvals=[STANDING]))
    fleet.gpus.inject("b")
    fleet.reach("blocked", "b", "taken by a")
    assert len(fleet.events("a")) == 1
    assert "plan twin: a fault on node a is left to the plan plan" in fleet.decide().warnings


def test_the_breaker_suspends_standing_approvals_and_not_those_by_event_id(fleet):
    fleet.intel("a", "b", "c", breaker={"minNodes": 2}, maxUnavailable=3, approvals=[STANDING])
    fleet.approve(fleet.reach("blocked", saying="3 of 3 nodes have a fault"))
    fleet.reach("draining")
    assert (states(fleet)["blocked"], fleet.condition("MayStart")["reason"]) == (2, "BreakerTripped")
    fleet.gpus.heal("a")
    fleet.gpus.heal("b")
    fleet.reach("draining", "c")


def test_the_breaker_counts_the_gpu_nodes_on_which_a_monitor_has_set_no_condition(fleet):
    offering = {"status": {"capacity": {"nvidia.com/gpu": "8"}}}
    fleet.cluster.create(*(merged(node(f"n{number}"), offering) for number in range(5)))
    fleet.cluster.create(plan_of(NVIDIA, nodeConditions=[{"type": "SysLogsXIDError"}], breaker={"minNodes": 2}))
    for name, reason in (("n0", "Allowed"), ("n1", "Allowed"), ("n2", "BreakerTripped")):
        fleet.gpus.report_xid(name, 119, "COMPONENT_RESET")
        fleet.reach("waiting-approval", name)
        assert fleet.condition("MayStart")["reason"] == reason
    assert fleet.condition("MayStart")["message"].startswith("3 of 5 nodes")


def test_a_dry_run_a_closed_window_and_a_dead_node_start_nothing(fleet):
    fleet.intel("a", dryRun=True, approvals=[ONCE])
    fleet.reach("blocked", saying="Its sbr is approved by once, but the plan is a dry run")

    window = {side: f"{datetime.now(UTC) + timedelta(hours=hours):%H:%M}" for side, hours in (("start", 2), ("end", 4))}
    fleet.edit(dryRun=False, maintenanceWindows=[window | {"timeZone": "Mars/Olympus"}])
    fleet.reach("blocked", saying="there is no time zone 'Mars/Olympus'")
    assert fleet.condition("Ready")["status"] == "False"
    fleet.edit(maintenanceWindows=[window])
    fleet.reach("blocked", saying=f"T{window['start']}:00Z")
    wakes = decide_plan(fleet.steward.settings, Snapshot.of_cluster(fleet.client), "plan", datetime.now(UTC)).again_at
    assert f"{wakes:%H:%M}" == window["start"]

    fleet.skip(3 * 3600)
    fleet.gpus.report("a", "Ready", "Unknown")
    fleet.reach("blocked", saying="not Ready")
    assert (fleet.is_untouched(), fleet.approvals()) == (True, {"once": "active"})
    fleet.gpus.report("a", "Ready", "True")
    fleet.reach("draining")


@pytest.mark.slow
def test_the_status_is_capped_and_counts_what_it_left_out(fleet):
    names = [f"n{number}" for number in range(18)]
    fleet.cluster.create_many(obj for name in names for obj in (node(name), wedged(name, 60, 60)))
    fleet.cluster.create(plan_of())
    fleet.settle()
    status = fleet.plan()["status"]
    assert (len(status["events"]), status["omittedEvents"]) == (1000, 80)
    assert (len(status["messages"]), status["omittedMessages"]) == (50, 951)
    # By UID, as an earlier test on this cluster may have used the same names.
    told = Counter(event["involvedObject"].get("uid") for event in fleet.cluster.all(EVENT, "default"))
    assert told[fleet.plan()["metadata"]["uid"]] in range(1, 30)
    assert max(told[fleet.node(name)["metadata"]["uid"]] for name in names) == 8
    fleet.gpus.heal(names[0])
    fleet.settle()
    assert (len(fleet.events()), fleet.plan()["status"]["omittedEvents"]) == (1000, 20)


def test_the_ledger_forgets_old_selectors_but_never_one_that_a_plan_still_lists(fleet):
    fleet.intel("a", paused=True, approvals=[ONCE])
    fleet.reach("blocked")
    newer = {f"approval.{n}": json.dumps({"matched": "2100-01-01T00:00:00Z"}) for n in range(MAX_REMEMBERED_SELECTORS)}
    fleet.cluster.patch(fleet.cluster.get(CONFIG_MAP, NAME, NS), {"data": newer})
    fleet.settle()
    kept = [key for key in fleet.cluster.get(CONFIG_MAP, NAME, NS)["data"] if key.startswith("approval.")]
    assert len(kept) == MAX_REMEMBERED_SELECTORS
    assert f"approval.{fleet.plan()['status']['approvals'][0]['key']}" in kept


@pytest.mark.slow
def test_two_writers_and_a_handover_never_exceed_the_limit_in_a_large_fleet(fleet):
    fleet.cluster.create_many(node(f"n{number}") for number in range(2500))
    fleet.cluster.create_many(wedged(f"n{number}", faulty=number < 300) for number in range(2000))
    version = fleet.cluster.client.request("GET", NODE.path(), {"limit": 1})["metadata"]["resourceVersion"]
    watch = fleet.cluster.client.watch(NODE, None, {"resourceVersion": version}, seconds=600, metadata_only=False)

    def most_cordoned_until(nodes_taken):
        nonlocal most
        for _, seen in changes:
            (cordoned.add if is_cordoned(seen) else cordoned.discard)(seen["metadata"].get("name"))
            ever.update(cordoned)
            most = max(most, len(cordoned))
            if len(ever) >= nodes_taken:
                break
        assert len(ever) >= nodes_taken
        return most

    changes, cordoned, ever, most = iter(watch), set(), set(), 0
    fleet.cluster.create(plan_of(maxUnavailable=5, maxUnavailablePercent=1, approvals=[STANDING]))
    with fleet.steward.running("recovery"):
        with fleet.steward.running("recovery"):
            assert most_cordoned_until(7) == 5
        assert most_cordoned_until(12) == 5
    changes.close()

    assert len({job["metadata"]["annotations"]["gpusteward.dev/node"] for job in fleet.jobs()}) == len(fleet.jobs())
    waiting = [event["stateMessage"] for event in fleet.events() if event["state"] == "blocked"]
    assert len(waiting) > 200
    assert all("maxUnavailable allows 5" in message for message in waiting)
