from datetime import UTC, datetime, timedelta

import pytest

from gpusteward.controllers.recovery.approvals.matching import GIVEN
from gpusteward.controllers.recovery.remedies import jobs
from gpusteward.disruption.jobs import CANCELLED
from gpusteward.disruption.ledger import NAME
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import CONFIG_MAP, RESOURCE_SLICE
from gpusteward.runtime.kube.objects import annotations_of, format_time, name_of
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from tests.controllers.driver_upgrade.site import intel_pod
from tests.controllers.recovery.fleet import INTEL, NVIDIA, ONCE, STANDING, plan_of
from tests.support.objects import NS, needs_dra

pytestmark = needs_dra

FIRMWARE = {"source": {"volumeSource": {"name": "firmware"}}, "file": "fdo.bin"}


def stuck_drain(fleet, **spec):
    fleet.cluster.kubelet.holds_termination = lambda pod: True
    fleet.cluster.create(intel_pod("slow", "a"))
    fleet.intel("a", **spec)


def test_nothing_is_touched_without_an_approval_that_fits(fleet):
    misfits = [
        ONCE | {"consumed": True},
        {"id": "expired", "selector": {}, "expiresAt": "2020-01-01T00:00:00+02:00"},
        {"id": "elsewhere", "selector": {"nodeName": "b"}},
        {"id": "labeled", "selector": {"nodeSelector": {"pool": "x"}}},
        {"id": "typed", "selector": {"recoveryType": "amc"}},
        {"id": "another", "eventId": "evt-a-sbr-0"},
    ]
    fleet.intel("a", approvals=misfits)
    fleet.cluster.patch(
        fleet.plan(),
        {
            "metadata": {
                "annotations": {
                    GIVEN + "x": "[",
                    GIVEN + "deep": "[" * 100_000,
                    GIVEN + "z": '{"eventId":"e","expiresAt":"2030-01-01T00:00:00"}',
                    GIVEN + "y": '{"selector":{}}',
                }
            }
        },
    )
    fleet.settle()
    assert [event["state"] for event in fleet.events()] == ["waiting-approval"]
    assert list(fleet.approvals().values()) == ["spent", "expired", *["unmatched"] * 4]
    assert sum("is ignored" in warning for warning in fleet.decide().warnings) == 4
    assert fleet.condition("Ready")["status"] == "True"
    assert fleet.is_untouched()


def test_an_event_id_takes_precedence_over_a_selector_and_two_approvals_mean_one_reset(fleet):
    fleet.intel("a", paused=True, approvals=[STANDING | {"selector": {"nodeName": "b"}}, ONCE])
    fleet.gpus.let_resets("a", gpus.FAIL)
    fleet.approve(fleet.reach("blocked"), override={"recoveryType": "amc"})
    fleet.edit(paused=False)
    event = fleet.reach("failed", saying="needs a new approval")
    assert (event["approvalId"], event["recoveryType"]) == ("by-id", {"type": "amc", "suggestedType": "sbr"})
    fleet.skip(3600)
    fleet.settle()
    assert (len(fleet.jobs()), fleet.approvals()) == (1, {"standing": "active", "once": "spent", "by-id": "spent"})


def test_a_one_shot_selector_covers_those_that_were_waiting_and_never_another(fleet):
    fleet.intel("a", "b", approvals=[ONCE])
    fleet.reach("draining", None)
    fleet.cluster.create(node("c"), gpus.intel_slice("c"))
    fleet.gpus.inject("c")
    fleet.reach("succeeded", "a")
    fleet.reach("succeeded", "b")
    fleet.settle()
    assert (fleet.events("c")[0]["state"], fleet.approvals()) == ("waiting-approval", {"once": "spent"})

    fleet.delete_plan()
    fleet.cluster.create(plan_of(approvals=[ONCE]))
    fleet.settle()
    assert (fleet.events("c")[0]["state"], fleet.approvals()) == ("waiting-approval", {"once": "spent"})

    fleet.cluster.delete(fleet.cluster.get(CONFIG_MAP, NAME, NS))
    fleet.settle()
    assert (fleet.events("c")[0]["state"], fleet.jobs()) == ("waiting-approval", [])


def test_a_fault_that_worsens_or_returns_is_not_covered_by_the_old_approval(fleet):
    stuck_drain(fleet, firmware=FIRMWARE)
    fleet.approve(first := fleet.reach("waiting-approval"))
    fleet.reach("draining", saying="default/slow")
    fleet.gpus.inject("a", gpus.SURVIVABILITY)
    worse = fleet.reach("waiting-approval", saying="reflash")
    assert fleet.is_untouched()

    fleet.gpus.heal("a")
    fleet.until(lambda: not fleet.events())
    fleet.gpus.inject("a")
    again = fleet.reach("waiting-approval")
    assert len({first["id"], worse["id"], again["id"]}) == 3
    assert (fleet.approvals(), fleet.jobs()) == ({"by-id": "lapsed"}, [])


def test_a_missing_slice_keeps_the_event_and_starts_nothing(fleet):
    fleet.intel("a")
    event = fleet.reach("waiting-approval")
    fleet.cluster.delete(fleet.cluster.get(RESOURCE_SLICE, gpus.slice_name("a")))
    fleet.approve(event)
    assert fleet.reach("blocked", saying="its state is unknown")["id"] == event["id"]
    assert fleet.is_untouched()


@pytest.mark.parametrize("ending", ["removed", "expired"])
def test_an_approval_that_ends_during_the_drain_uncordons_the_node(fleet, ending):
    stuck_drain(fleet, approvals=[ONCE | {"expiresAt": format_time(datetime.now(UTC) + timedelta(seconds=200))}])
    fleet.reach("draining", saying="default/slow")
    fleet.edit(approvals=[]) if ending == "removed" else fleet.skip(200)
    fleet.reach("waiting-approval")
    assert (fleet.is_untouched(), fleet.jobs()) == (True, [])


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_job_that_was_created_and_then_revoked_never_runs(fleet, is_recorded):
    fleet.intel("a", approvals=[ONCE])
    fleet.reach("in-progress") if is_recorded else fleet.until(fleet.jobs)
    fleet.edit(approvals=[])
    fleet.until(fleet.is_untouched)
    fleet.settle()
    assert [job["spec"]["suspend"] for job in fleet.jobs()] == [True] * is_recorded


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        (lambda fleet: fleet.gpus.inject("a", gpus.SURVIVABILITY), "its fault is now survivability-mode"),
        (lambda fleet: fleet.gpus.report("a", "Ready", "Unknown"), "the node is not Ready"),
        (lambda fleet: fleet.edit(nodeSelector={"pool": "other"}), "the plan no longer covers"),
        (lambda fleet: fleet.edit(breaker={"minNodes": 1}), "the breaker suspends"),
    ],
    ids=["worse", "not-ready", "out-of-scope", "breaker"],
)
def test_a_recorded_job_is_not_started_once_it_would_not_be_admitted(fleet, change, saying):
    fleet.intel("a", approvals=[STANDING])
    fleet.reach("in-progress")
    change(fleet)
    fleet.step()
    (job,) = fleet.jobs()
    assert (job["spec"]["suspend"], saying in annotations_of(job).get(CANCELLED, "")) == (True, True)
    fleet.settle()
    assert fleet.is_untouched()


def test_missing_firmware_and_a_wrong_override_leave_the_approval_unspent(fleet):
    fleet.cluster.create(intel_pod("bystander", "a"))
    fleet.intel("a", fault=gpus.SURVIVABILITY, approvals=[ONCE | {"override": {"recoveryType": "sbr"}}])
    fleet.reach("blocked", saying="cannot replace reflash with sbr")
    fleet.edit(approvals=[ONCE])
    fleet.reach("missing-firmware")
    assert (fleet.approvals(), fleet.is_untouched()) == ({"once": "active"}, True)
    fleet.edit(firmware=FIRMWARE)
    fleet.reach("succeeded")
    assert fleet.pods() == ["bystander"]


def test_a_rejected_job_is_retried_with_back_off_up_to_a_bound(fleet):
    fleet.intel("a", maxRetries=1, approvals=[ONCE], tolerations=[{"key": "not a key", "operator": "Exists"}])
    assert "was rejected" in fleet.reach("failed", saying="The next attempt is at")["stateMessage"]
    fleet.settle()
    assert fleet.events()[0]["retryCount"] == 1
    fleet.skip(61)
    event = fleet.reach("failed", saying="retries are used up")
    assert (event["needsPerson"], fleet.approvals(), fleet.is_untouched()) == (True, {"once": "active"}, True)

    fleet.edit(tolerations=[], approvals=[ONCE, STANDING])
    fleet.skip(3600)
    fleet.settle()
    assert fleet.jobs() == []
    fleet.approve(event)
    fleet.reach("succeeded")


def test_once_retries_are_used_up_only_a_new_approval_of_the_event_reopens_it(fleet):
    fleet.intel("a", maxRetries=0)
    fleet.gpus.let_resets("a", gpus.FAIL)
    fleet.approve(event := fleet.reach("waiting-approval"))
    fleet.reach("failed", saying="stays cordoned")
    fleet.gpus.let_resets("a", None)
    fleet.edit(approvals=[*fleet.plan()["spec"]["approvals"], STANDING])
    fleet.skip(3600)
    fleet.settle()
    (first,) = fleet.jobs()

    fleet.approve(event, "again")
    assert fleet.reach("succeeded")["pastJobs"] == [name_of(first)]
    assert [annotations_of(job)[jobs.APPROVAL_ID] for job in fleet.jobs()] == ["by-id", "again"]
    assert fleet.is_untouched()
    fleet.skip(86401)
    fleet.settle()
    assert (fleet.events(), fleet.jobs()) == ([], [])
    assert fleet.cluster.get(CONFIG_MAP, NAME, NS)["data"] == {"format": "1"}


def test_a_recreated_node_is_not_covered_by_approvals_for_the_old_one(fleet):
    fleet.intel("a", paused=True, approvals=[ONCE | {"selector": {"nodeName": "a"}}])
    fleet.approve(old := fleet.reach("blocked"))
    fleet.cluster.delete(fleet.node())
    fleet.cluster.create(node("a"))
    fleet.edit(paused=False)
    assert fleet.reach("waiting-approval")["id"] != old["id"]
    fleet.settle()
    assert (fleet.is_untouched(), fleet.jobs()) == (True, [])


@pytest.mark.parametrize(
    ("spec", "saying"),
    [
        ({}, "needs a deviceId"),
        (INTEL | NVIDIA, "only for Intel"),
        (INTEL | {"approvals": [{"id": "a"}]}, "either an eventId or a selector"),
        (INTEL | {"approvals": [{"eventId": "e", "persistent": True}]}, "only a selector can be persistent"),
        (INTEL | {"firmware": FIRMWARE | {"file": "../a; reboot"}}, "spec.firmware.file"),
        (INTEL | {"approvals": [ONCE | {"expiresAt": "2030-01-01t00:00:00z"}]}, "expiresAt"),
        (INTEL | {"maxUnavailable": -1}, "maxUnavailable"),
    ],
)
def test_the_api_server_refuses_a_plan_that_makes_no_sense(cluster, spec, saying):
    with pytest.raises(ApiError, match=saying):
        cluster.create(plan_of(spec))


@pytest.mark.parametrize("is_selector", [False, True])
def test_an_approval_that_comes_during_an_attempt_is_spent_by_that_attempt(fleet, is_selector):
    fleet.intel("a")
    fleet.gpus.let_resets("a", gpus.HANG)
    fleet.approve(event := fleet.reach("waiting-approval"))
    fleet.reach("in-progress", saying="is running")
    late = {"id": "late", **({"selector": {}} if is_selector else {"eventId": event["id"]})}
    fleet.edit(approvals=[*fleet.plan()["spec"]["approvals"], late])
    fleet.settle()
    fleet.gpus.let_resets("a", gpus.FAIL)
    fleet.reach("failed", saying="needs a new approval")
    fleet.skip(3600)
    fleet.settle()
    assert (len(fleet.jobs()), fleet.approvals()) == (1, {"by-id": "spent", "late": "spent"})


def test_an_approval_from_before_a_manual_takeover_does_not_take_it_back(fleet):
    fleet.intel("a", approvals=[ONCE])
    fleet.gpus.let_resets("a", gpus.FAIL)
    event = fleet.reach("failed", saying="stays cordoned")
    fleet.edit(paused=True)
    fleet.approve(event, "early")
    fleet.uncordon()
    fleet.settle()
    fleet.edit(paused=False)
    fleet.skip(3600)
    fleet.settle()
    assert (fleet.is_untouched(), len(fleet.jobs())) == (True, 1)
    fleet.approve(event, "afterwards")
    fleet.reach("draining")


@pytest.mark.parametrize("spec", [{}, {"dryRun": True, "approvals": [STANDING, ONCE]}], ids=["unapproved", "dry run"])
def test_a_fault_that_may_not_be_repaired_writes_nothing_to_its_node(fleet, spec):
    fleet.intel("a", **spec)
    before = fleet.node()
    (event,) = fleet.until(fleet.events)
    fleet.skip(3600)
    fleet.settle()
    assert (fleet.node(), [listed["id"] for listed in fleet.events()]) == (before, [event["id"]])
