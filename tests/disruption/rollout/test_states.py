"""The states of a rollout, as its conditions and `rollout status` show them."""

import json
import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from gpusteward.disruption.ledger import empty_ledger
from gpusteward.disruption.rollout.state import (
    RolloutFacts,
    RolloutState,
    condition_reason,
    not_ready,
    recorded_state,
    rollout_state,
)
from gpusteward.runtime.kube.objects import condition_of
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import NEW, Site, policy, runs
from tests.controllers.node_setup.builders import node_setup, package
from tests.disruption.rollout.scene import maintenance
from tests.support.cli import gpusteward
from tests.support.objects import NS, resource

BAD_ZONE = {"maintenanceWindows": [{"start": "01:00", "end": "02:00", "timeZone": "Europe/Berlim"}]}
NO_SUCH_CANARY = {"canary": {"nodeSelector": {"canary": "true"}}}
KINDS = ("ClusterPolicy", "NVIDIADriver", "NodeSetup", "PlannedMaintenance")
PROBLEMS = [state for state in RolloutState if state.needs_manual_action]


class Clock:
    """Stands in for the `time` module of the command, so that a watch that would never end fails at once."""

    def __init__(self):
        self.seconds = 0
        self.on_sleep = lambda: None

    def monotonic(self):
        return self.seconds

    def sleep(self, _seconds):
        self.seconds += 100
        assert self.seconds < 1000, "the watch never ends"
        self.on_sleep()


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(import_module("gpusteward.cli.commands.rollout.status"), "time", made := Clock())
    return made


def status_of(cluster, about, *flags):
    """The exit code of `rollout status`, and its entry for the resource."""
    result = gpusteward("rollout", "status", about["metadata"]["name"], "-o", "json", *flags, cluster=cluster)
    return result.exit_code, json.loads(result.stdout)["rollouts"][0]


def start_both(cluster, scene, **spec):
    scene.add_nodes("a")
    made = cluster.create(node_setup(**spec)), cluster.create(maintenance(reboot=True, **spec))
    scene.settle()
    return made


def condition(scene, about, condition_type):
    return condition_of({"status": scene.status(about)}, condition_type)


@pytest.mark.parametrize(
    ("rollout", "mistake"),
    [({"protect": {"podSelector": "a b"}}, "spec.rollout.protect.podSelector"), (BAD_ZONE, "Europe/Berlim")],
)
def test_a_mistake_in_the_spec_stalls_the_resource_and_ends_a_watch_until_it_is_fixed(
    cluster, scene, clock, rollout, mistake
):
    setup, work = start_both(cluster, scene, rollout=rollout)

    for about in (setup, work):
        code, shown = status_of(cluster, about, "--watch")
        assert (code, shown["phase"], shown["state"], shown["needsPerson"]) == (1, "InvalidSpec", "InvalidSpec", True)
        assert mistake in shown["work"] and mistake in condition(scene, about, "Ready")["message"]
        assert condition(scene, about, "Stalled")["status"] == "True"
    assert [scene.condition(about)["reason"] for about in (setup, work)] == ["Unreadable", "InvalidSpec"]
    assert scene.waves == []

    for about in (setup, work):
        scene.edit(about, rollout=None)
        scene.reach(about, "Complete")
        assert (condition(scene, about, "Stalled"), status_of(cluster, about, "--watch")[0]) == (None, 0)


def test_an_unreadable_ledger_needs_manual_action_but_is_no_mistake_in_the_spec(cluster, scene, clock):
    scene.run("nodesetup", "maintenance")
    scene.workers.reconcilers = [reconciler for reconciler in scene.workers.reconcilers if reconciler.each]
    cluster.create(empty_ledger(NS) | {"data": {"format": "2"}})

    for about in start_both(cluster, scene):
        code, shown = status_of(cluster, about, "--watch")
        assert (code, shown["state"], condition(scene, about, "Stalled")) == (1, "Unreadable", None)


def test_a_canary_selector_that_matches_no_node_starts_nothing_and_ends_a_watch(cluster, scene, clock):
    made = start_both(cluster, scene, rollout=NO_SUCH_CANARY)

    for about in made:
        code, shown = status_of(cluster, about, "--watch")
        assert (code, shown["phase"], shown["state"]) == (1, "Canary", "NoCanaries")
        assert "canary=true" in scene.condition(about)["message"]
    assert scene.waves == []

    cluster.patch(scene.node("a"), {"metadata": {"labels": {"canary": "true"}}})
    scene.reach(made[0], "Complete")


@pytest.mark.parametrize(("own", "shared"), [(0, ""), ("0%", ""), (1, "0")])
def test_a_limit_of_zero_is_a_pause(cluster, scene, own, shared):
    scene.settings = replace(scene.settings, max_unavailable=shared)
    scene.run("nodesetup", "maintenance")

    for about in start_both(cluster, scene, maxUnavailable=own):
        code, shown = status_of(cluster, about)
        assert (code, shown["phase"], scene.condition(about)["reason"]) == (0, "Paused", "Paused")
        assert "axUnavailable allows 0 out of service" in shown["message"]


def test_a_watch_waits_five_minutes_for_a_stuck_node(cluster, scene, clock):
    scene.add_nodes("a")
    scene.let(typo=Fate(waiting="ImagePullBackOff"))
    setup = cluster.create(node_setup(package("typo")))
    scene.reach(setup, "PackageStuck")

    code, shown = status_of(cluster, setup)
    assert (code, shown["needsPerson"], shown["state"], clock.seconds) == (1, True, "Stuck", 0)
    assert (status_of(cluster, setup, "--watch")[0], clock.seconds) == (1, 300)

    def recover():
        scene.let()
        scene.reach(setup, "Complete")

    clock.on_sleep = recover
    assert "Finished" in scene.cli("rollout", "status", "base", "--watch")


def test_a_driver_upgrade_that_cannot_proceed_says_so(cluster, steward):
    def reaches(state, reason, text):
        site.wait_until_told(reason, text)
        wait_for(lambda: status_of(cluster, about)[1]["state"] == state, state)
        return status_of(cluster, about)[0]

    site, about = Site(cluster), resource("ClusterPolicy", "main")
    cluster.kubelet.scripts.append(lambda pod: Fate(waiting="ImagePullBackOff") if runs(pod, "590.9") else None)
    with steward.running("labeling", "operands"):
        site.build(1, policy(rollout=BAD_ZONE))
        site.change_driver(version="590.9")
        assert reaches("InvalidSpec", "InvalidUpgradePolicy", "Europe/Berlim") == 1

        site.change_driver(upgradePolicy={"rollout": {"maintenanceWindows": None, **NO_SUCH_CANARY}})
        assert reaches("NoCanaries", "NoCanaries", "canary=true") == 1

        site.change_driver(upgradePolicy={"rollout": None, "maxUnavailable": 0})
        assert reaches("Paused", "Waiting", "maxUnavailable allows 0") == 0

        site.change_driver(upgradePolicy={"maxUnavailable": 1})
        assert reaches("Stuck", "UpgradeStuck", "ImagePullBackOff") == 1

        site.change_driver(version=NEW, resources={"requests": {"cpu": "100000"}})
        assert reaches("Stuck", "UpgradeStuck", "to be scheduled") == 1

        site.change_driver(resources=None)
        assert reaches("Finished", "UpToDate", "") == 0


@pytest.mark.parametrize(
    ("facts", "state"),
    [
        (RolloutFacts("Soaking"), "Soaking"),
        (RolloutFacts("Finished"), "Rolling"),
        (RolloutFacts("Finished", is_finished=True), "Finished"),
        (RolloutFacts("Halted", has_failed_nodes=True, has_stuck_nodes=True), "Failed"),
        (RolloutFacts("Paused", has_stuck_nodes=True), "Stuck"),
        (RolloutFacts("Paused", has_no_canaries=True), "Paused"),
    ],
)
def test_the_worst_fact_decides_the_state(facts, state):
    assert rollout_state(facts) == state


def stored(kind, state, generation=2):
    """A resource of generation 2, whose controller found it in this state at `generation`."""
    condition_type = "Complete" if kind in ("NodeSetup", "PlannedMaintenance") else "DriverUpgrade"
    own = {"type": condition_type, "status": "False", "reason": condition_reason(kind, state)}
    ready = {"type": "Ready", "status": "False", "reason": not_ready(state, "").reason}
    conditions = [own | {"observedGeneration": generation}, *([ready] if state == "InvalidSpec" else [])]
    return resource(kind, "x", generation=2) | {"status": {"observedGeneration": 2, "conditions": conditions}}


@pytest.mark.parametrize("kind", KINDS)
def test_every_problem_is_read_back_unless_the_spec_has_changed_since(kind):
    assert [recorded_state(stored(kind, state)) for state in PROBLEMS] == PROBLEMS
    assert {recorded_state(stored(kind, state, generation=1)) for state in PROBLEMS} == {"Unseen"}


def test_the_reference_has_the_same_table():
    page = (Path(__file__).parents[3] / "docs/reference/rollouts.md").read_text()
    section = page.partition("## States")[2].partition("\n## ")[0]
    rows = [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("| `")]

    assert [row[0].strip(" `") for row in rows] == list(RolloutState)
    for state, (_, _, needs_action, *cells) in zip(RolloutState, rows, strict=True):
        assert (needs_action.strip() == "Yes") == state.needs_manual_action
        for kind, cell in zip(KINDS[1:], cells, strict=True):
            if named := set(re.findall(r"`(\w+)`", cell)):
                assert {condition_reason(kind, state, is_busy=is_busy) for is_busy in (True, False)} <= named
