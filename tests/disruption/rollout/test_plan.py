"""The waves, as `rollout plan`, `plan` and `diff` show them from a dump."""

import json

import pytest

from gpusteward.runtime.kube.patches import merged
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.tools import tool
from tests.controllers.driver_upgrade.site import NEW, policy
from tests.disruption.rollout.scene import PROTECT, maintenance, with_a_gpu, worker
from tests.support.cli import gpusteward

RACKS = {"a1": "a", "a2": "a", "a3": "a", "b1": "b", "b2": "b"}
ROLLOUT = {"groupBy": "rack", "protect": PROTECT, "canary": {"nodeSelector": {"canary": "true"}, "promote": "Manual"}}
BEFORE = policy(maxParallelUpgrades=2, maxUnavailable=2, rollout=ROLLOUT)
AFTER = merged(BEFORE, {"spec": {"driver": {"version": NEW}}})


@pytest.fixture
def write(tmp_path):
    def to(name, *objects):
        (tmp_path / name).write_text(dump_yaml(*objects))
        return tmp_path / name

    return to


@pytest.fixture
def dump(write):
    nodes = [with_a_gpu(name, {"rack": rack, "canary": str(name == "b2").lower()}) for name, rack in RACKS.items()]
    pods = [merged(worker("llm", f"llm-{name}"), {"spec": {"nodeName": name}}) for name in ("a1", "a2")]
    return write("dump.yaml", *nodes, *pods, BEFORE)


def rollouts(*args):
    result = gpusteward(*args, "-o", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["rollouts"]


def test_a_changed_driver_is_laid_over_a_dump_and_diff_shows_the_same(write, dump):
    assert rollouts("rollout", "plan", "-f", dump) == []
    (told,) = rollouts("rollout", "plan", "-f", dump, "-f", write("new.yaml", AFTER))
    assert [(wave["group"], wave["nodes"], wave["after"], wave["interrupts"]) for wave in told["waves"]] == [
        ("the canaries of rack=b", ["b2"], [], []),
        ("rack=b", ["b1"], ["the soak", "`rollout promote`"], []),
        ("rack=a", ["a3"], [], []),
        ("rack=a", ["a1", "a2"], ["the end of default/llm"], []),
    ]
    assert told["awaitedJobs"] == [{"job": "default/llm", "nodes": ["a1", "a2"]}]
    sides = write("old.yaml", BEFORE), write("new.yaml", AFTER)
    assert rollouts("diff", *sides, "-f", dump) == [told]
    for output in ("table", "markdown"):
        assert (
            "Wave 4 (rack=a), after the end of default/llm: a1, a2"
            in gpusteward("diff", *sides, "-f", dump, "-o", output).stdout
        )


@pytest.mark.parametrize(("limit", "evicted"), [(0, "evicts 0 pods"), (3600, "evicts 2 pods")])
def test_diff_counts_a_protected_pod_as_evicted_only_under_a_time_limit(write, dump, limit, evicted):
    policy = {"rollout": {"protect": {"maxWaitSeconds": limit}}}
    new = write("new.yaml", merged(AFTER, {"spec": {"driver": {"upgradePolicy": policy}}}))
    assert evicted in gpusteward("diff", write("old.yaml", BEFORE), new, "-f", dump).stdout


def test_a_field_that_the_changed_resource_drops_is_gone_and_diff_calls_that_a_risk(write, dump):
    unguarded = write("new.yaml", merged(AFTER, {"spec": {"driver": {"upgradePolicy": {"rollout": None}}}}))
    (told,) = rollouts("rollout", "plan", "main", "-f", dump, "-f", unguarded)
    assert [wave["interrupts"] for wave in told["waves"]] == [[], ["default/llm"], ["default/llm"]]
    risks = gpusteward("diff", write("old.yaml", BEFORE), unguarded).stdout
    assert "may evict pods that it waited for" in risks
    assert "reaches every node untried" in risks


def test_a_maintenance_shows_in_plan_and_in_diff_with_what_blocks_it(write, dump):
    work = maintenance(migConfig="all-1g.10gb", reboot=True, rollout={"paused": True})
    (told,) = rollouts("plan", "maintenance", "-f", dump, "-f", write("work.yaml", work))
    assert [blocked["node"] for blocked in told["blocked"]] == list(RACKS)
    assert told["notes"] == ["nothing starts now: the rollout is paused by spec.rollout.paused"]
    shown = gpusteward("diff", write("old.yaml", BEFORE), write("new.yaml", BEFORE, work)).stdout
    assert "PlannedMaintenance work drains and reboots and partitions the nodes" in shown


def test_the_shared_limit_of_the_values_narrows_the_waves(write, dump):
    files = "-f", dump, "-f", write("work.yaml", maintenance(maxUnavailable=5))
    assert len(rollouts("rollout", "plan", "work", *files)[0]["waves"]) == 1
    assert len(rollouts("rollout", "plan", "work", *files, "--max-unavailable=40%")[0]["waves"]) == 3
    sides = (write(f"{most}.yaml", {"maintenance": {"maxUnavailable": most}}) for most in (2, "50%"))
    assert (
        "maintenance.maxUnavailable goes from 2 to 50%"
        in gpusteward("diff", *sides, env={"PATH": str(tool("helm4").parent)}).stdout
    )


def test_a_refused_resource_keeps_no_other_from_being_forecast(write, dump):
    window = {"start": "22:00", "end": "06:00", "timeZone": "Europe/Berln"}
    refusal = {"type": "Complete", "status": "False", "reason": "InvalidSpec", "message": "there is no time zone"}
    refused = maintenance("refused", rollout={"maintenanceWindows": [window]})
    refused["status"] = {
        "observedGeneration": 1,
        "conditions": [refusal | {"lastTransitionTime": "2030-01-01T00:00:00Z"}],
    }
    files = ("-f", dump, "-f", write("more.yaml", with_a_gpu("c1"), refused, maintenance("good", reboot=True)))

    assert [told["name"] for told in rollouts("rollout", "plan", *files)] == ["good"]
    named = gpusteward("rollout", "plan", "refused", *files)
    assert (named.exit_code, "PlannedMaintenance/refused: there is no time zone" in named.output) == (2, True)


def test_plan_says_that_a_resource_alone_is_no_cluster(write):
    assert "the dump has no Node" in gpusteward("plan", "-f", write("work.yaml", maintenance(reboot=True))).stderr
