"""Seeded stories of a bad version among ordinary events. A failure prints its story."""

import random
from copy import deepcopy
from datetime import timedelta

import pytest

from gpusteward.disruption.global_pause import PAUSED
from gpusteward.disruption.ledger import NAME
from gpusteward.fleet.holds import MAINTENANCE
from gpusteward.fleet.pods import DO_NOT_DISRUPT
from gpusteward.fleet.vendors.model import AGENT_CONDITION
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import dig, is_deleting, labels_of, name_of, uid_of, version_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.podstatus import Fate, status_for
from tests.controllers.driver_upgrade.site import policy
from tests.controllers.node_setup.builders import TAINT, node_setup, package
from tests.disruption.machine.objects import workload
from tests.disruption.rollout.scene import maintenance
from tests.disruption.rollout.world import FAILS, KILLS, World
from tests.restore.backup import as_restored

GOOD, BAD = "1.0", "2.0"
KINDS = ("driver", "setup", "maintenance")
MOVES = 25


class Story:
    def __init__(self, kind, seed):
        self.kind, self.dice, self.world, self.moves = kind, random.Random(f"{kind} {seed}"), World(), 0
        self.limit, self.has_canaries = self.dice.choice([1, 2]), seed % 2 == 0
        self.world.harm[BAD] = FAILS if seed % 4 < 2 else KILLS
        self.canaries, self.version, self.extras, self.metadata = set(), GOOD, {}, {}
        self.reason = "CHG"
        for number in range(5):
            self.join(f"n{number}", is_canary=number == 0, is_tainted=False)
        if kind != "maintenance":
            self.sync()
            self.world.settle()
        self.version = BAD
        self.sync()

    def declared(self):
        canary = {"canary": {"nodeSelector": {"canary": "true"}, "soakSeconds": 5}} if self.has_canaries else {}
        common = {"maxUnavailable": self.limit, "rollout": canary}
        if self.kind == "driver":
            made = policy(driver={"version": self.version} | self.extras, maxParallelUpgrades=self.limit, **common)
        else:
            kernel = package("kernel", self.version, drain=True, **self.extras)
            made = node_setup(kernel, runtimeRequired=True, **common)
            made = made if self.kind == "setup" else maintenance(packages=[kernel], reason=self.reason, **common)
        return merged(made, {"metadata": deepcopy(self.metadata)})

    @property
    def live(self):
        return self.world.get(Ref.of(self.declared()))

    def sync(self):
        if not self.live:
            self.world.create(self.declared())
        elif not is_deleting(self.live):
            self.world.change(self.live, self.declared())

    def join(self, name, is_canary, is_tainted):
        node = gpu_node(name, {"pool": "gpu", "canary": str(is_canary).lower()})
        made = self.world.create(node | {"spec": {"taints": [TAINT]} if is_tainted else {}})
        self.canaries |= {uid_of(made)} if is_canary else set()

    def a_node(self):
        return self.dice.choice(self.world.all("Node"))

    def tell(self):
        moves = [getattr(self, name) for name in sorted(vars(Story)) if name.startswith("move_")]
        for _ in range(MOVES):
            for _ in range(self.dice.randint(0, 4)):
                self.world.step()
                self.check()
            self.sync()
            move = self.dice.choice(moves)
            self.moves += 1
            print(move.__name__)
            move()
        self.world.refused = None
        self.sync()
        if self.live:
            self.world.change(self.live, {"metadata": {"annotations": {PAUSED: None}}})
        self.move_time_passes()
        self.world.settle()
        self.check()

    def check(self):
        reached = self.world.reached[BAD]
        if self.has_canaries:
            assert reached <= self.canaries, "it has reached a node that is no canary"
        else:
            assert len(reached) <= self.limit

    # Git.

    def move_git_edits_what_changes_nothing(self):
        self.world.settle()
        self.sync()
        self.world.settle()
        # The clock stands still from here on, since a timer that runs out may write to a node.
        self.world.settle(seconds=0)
        before = {name_of(node): version_of(node) for node in self.world.all("Node")}
        defaults = {"imagePullPolicy": "IfNotPresent"} if self.kind == "driver" else {"privileged": False}
        self.extras = {name: None if self.extras.get(name) is not None else value for name, value in defaults.items()}
        self.reason = f"CHG-{self.moves}"
        self.sync()
        self.world.settle(seconds=0)
        assert {name_of(node): version_of(node) for node in self.world.all("Node")} == before

    def move_git_reverts_and_tries_again(self):
        """The runbook's answer to a halt. The second trial may reach as many nodes as the first."""
        if self.dice.random() < 0.3:
            self.version = GOOD
            self.sync()
            self.world.settle()
            self.world.reached[BAD].clear()
            self.version = BAD
            self.sync()

    def move_git_deletes_and_recreates(self):
        self.world.step()
        if self.live:
            self.world.delete(Ref.of(self.live))
        for _ in range(self.dice.randint(0, 8)):
            self.world.step()

    def move_the_installer_changes(self):
        self.metadata["labels"] = {"app.kubernetes.io/managed-by": self.dice.choice(["Helm", "Flux", "Argo"])}
        self.sync()

    # A restore.

    def move_a_restore_with_or_without_the_ledger(self):
        self.world.settle()
        self.sync()
        self.world.settle()
        ledger = self.world.objects.get(("ConfigMap", NAME))
        for obj in filter(None, (ledger, self.live)):
            self.world.remove(obj)
            if not is_deleting(obj) and (obj is not ledger or self.dice.random() < 0.5):
                self.world.create(as_restored(obj))
        self.world.settle()

    # An autoscaler or a cloud.

    def move_a_node_joins(self):
        self.join(f"new-{self.moves}", self.dice.random() < 0.2, self.kind == "setup" and self.dice.random() < 0.5)

    def move_the_cloud_replaces_nodes_that_are_dead_or_held(self):
        for node in self.world.all("Node"):
            if node["status"]["conditions"][0]["status"] != "True" or MAINTENANCE in labels_of(node):
                self.world.remove(node)
                self.world.step()
                name = self.dice.choice([name_of(node), f"{name_of(node)}-{self.moves}"])
                self.join(name, labels_of(node)["canary"] == "true", False)

    # Another controller.

    def move_a_program_cordons_or_uncordons(self):
        self.world.change(self.a_node(), {"spec": {"unschedulable": self.dice.choice([True, None, None])}})

    def move_a_program_suspends_our_job(self):
        for job in self.world.all("Job"):
            self.world.change(job, {"spec": {"suspend": True}})

    def move_a_webhook_refuses_writes_to_a_node(self):
        self.world.refused = name_of(self.a_node())
        self.world.step()
        self.world.refused = None
        self.move_time_passes()

    def move_a_program_rewrites_our_labels(self):
        if MAINTENANCE in labels_of(node := self.a_node()):
            self.world.change(node, {"metadata": {"labels": {MAINTENANCE: "other"}}})

    # Workloads, machines and people.

    def move_a_workload_arrives(self):
        kind = self.dice.choice(["web", "tolerant", "budgeted", "bare"])
        pod = self.world.create(workload(kind, f"pod-{self.moves}", name_of(self.a_node())))
        self.world.change(pod, {"status": status_for(pod, Fate(), "2030-01-01T00:00:00Z")})

    def move_a_machine_stays_down(self):
        self.world.go_down(self.a_node())

    def move_a_machine_reports_an_unknown_code_or_nothing(self):
        node = self.a_node()
        report = {"type": AGENT_CONDITION, "status": self.dice.choice(["True", "Unknown"]), "message": "xid-999"}
        self.world.change(node, {"status": {"conditions": [node["status"]["conditions"][0], report]}})

    def move_many_machines_fail_at_once(self):
        for node in self.world.all("Node")[self.dice.randint(1, 4) :: 2]:
            self.world.go_down(node)

    def move_a_tenant_protects_their_pods(self):
        for pod in self.world.all("Pod"):
            if pod["metadata"]["namespace"] == "default":
                self.world.change(pod, {"metadata": {"annotations": {DO_NOT_DISRUPT: "true"}}})

    def move_time_passes(self):
        self.world.time += timedelta(minutes=10)

    def move_a_person_pauses_or_resumes(self):
        if self.live:
            is_paused = dig(self.live, "metadata", "annotations", PAUSED)
            self.world.change(self.live, {"metadata": {"annotations": {PAUSED: None if is_paused else "a moment"}}})


def seeds(quick, slow, exhaustive):
    marks = [[]] * quick + [[pytest.mark.slow]] * slow + [[pytest.mark.exhaustive]] * exhaustive
    return [pytest.param(seed, marks=mark) for seed, mark in enumerate(marks)]


@pytest.mark.parametrize("seed", seeds(4, 8, 88))
@pytest.mark.parametrize("kind", KINDS)
def test_a_bad_version_stays_within_its_bounds_and_an_idle_edit_writes_no_node(kind, seed):
    Story(kind, seed).tell()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_left_alone_the_bad_version_reaches_exactly_its_bound(kind, seed):
    story = Story(kind, seed)
    story.world.settle()
    assert len(story.world.reached[BAD]) == (1 if story.has_canaries else story.limit)
