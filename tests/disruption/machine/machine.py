"""The seeded state machine. It alternates between a move of the outside world and a run of gpusteward.

The seed fixes a run: its limits, which moves it has, and their order.
"""

import random
from contextlib import suppress

from gpusteward.disruption.node_status import RETRY
from gpusteward.fleet.vendors.nvidia.upgrade_marks import REQUESTED
from gpusteward.runtime.kube.kinds import (
    CLUSTER_POLICY,
    CONFIG_MAP,
    CONTROLLER_REVISION,
    JOB,
    NODE,
    NODE_SETUP,
    POD,
    RECOVERY_PLAN,
    RESOURCE_SLICE,
    Ref,
)
from gpusteward.runtime.kube.objects import annotations_of, dig, is_deleting, labels_of, name_of, uid_of
from gpusteward_render.node_jobs import NODE_NAME
from tests.disruption.machine import at_rest, objects
from tests.disruption.machine.hardware import FAULTS, GPUS
from tests.disruption.machine.invariants import workloads_on
from tests.disruption.machine.kubernetes import JOB_NAME
from tests.disruption.machine.objects import NODES, NVIDIA_NODES, VENDOR_OF
from tests.disruption.machine.world import MOST_ROUNDS, World
from tests.disruption.machine.writers import Outage
from tests.disruption.stored import hold_on, record_on
from tests.support.memory import MemoryApi
from tests.support.objects import is_cordoned

_CACHED = (CONFIG_MAP, JOB, NODE, NODE, POD, POD, RECOVERY_PLAN, RESOURCE_SLICE, NODE_SETUP, CONTROLLER_REVISION)
_MOVES, _RUNS = {}, {}


def move(weight, *, always=False):
    """Registers a move. Each run leaves out some moves, never those marked `always`, and so makes the others often."""

    def register(method):
        _MOVES[method] = weight, always
        return method

    return register


def way_to_run(weight):
    """Registers a way for gpusteward to run. One of them follows each move."""

    def register(method):
        _RUNS[method] = weight
        return method

    return register


class Crash(Exception):
    pass


class Machine(World):
    def __init__(self, seed, connect=MemoryApi, **of_plans):
        self.dice = dice = random.Random(seed)
        self.moves = {move: weight for move, (weight, always) in _MOVES.items() if always or self.chance(0.6)}
        self.stalled = []
        repairs, setups, upgrades, unavailable = (dice.randint(1, 2) for _ in range(4))
        plans = (objects.new_plan(vendor, repairs, verifies=self.chance(0.3), **of_plans) for vendor in FAULTS)
        super().__init__(*plans, objects.new_setup(setups), objects.new_policy(upgrades, unavailable), connect=connect)

    @property
    def kinds_of_move(self):
        """The names of all moves and ways to run that a machine of this class can draw, as they appear in `tally`."""
        return {method.__name__ for method in (*_MOVES, *_RUNS, *self.moves)}

    def play(self, steps):
        self.begin()
        for _ in range(steps):
            self.draw(self.moves)
            self.draw(_RUNS)
        self.end()

    def begin(self):
        self.pods_are_scheduled()
        self.a_person_cordons()
        self.the_driver_changes()
        for vendor in FAULTS:
            self.a_gpu_breaks(vendor)
            self.approve(vendor, selector={}, persistent=self.chance(0.6))

    def end(self):
        """Removes every fault and obstacle, and checks that all work then gets done."""
        self.tell("the end")
        self.client.outage = None
        for vendor in FAULTS:
            self.git[vendor]["spec"]["approvals"] = []
        self.kubernetes.change_driver()
        for _ in range(MOST_ROUNDS):
            self.jobs_succeed()
            for pod in (*self.kubernetes.lingering(), *(p for name in NODES for p in workloads_on(self.cluster, name))):
                self.kubernetes.stop(pod)
            for name in NODES:
                self.hardware.heal(name)
            self.sync()
            self.settle()
            if not (left := at_rest.what_is_left(self.cluster, self.kubernetes)):
                return
            if not self.kubernetes.running_jobs():
                self.take_manual_action()
        raise AssertionError(f"the work never ends: {left}")

    def take_manual_action(self):
        self.skip(400)
        self.the_setup_is_retried()
        self.git["main"]["metadata"]["annotations"] = {RETRY: str(next(self.serial))}
        for node in filter(is_cordoned, self.cluster.all(NODE)):
            if not hold_on(node) or any(
                event.unverified_reason or event.stays_open_if_cleared for event in record_on(node).events
            ):
                self.uncordon(node)

    # Random choices.

    def draw(self, moves):
        (chosen,) = self.dice.choices(list(moves), list(moves.values()))
        self.tell(chosen.__name__.replace("_", " "))
        self.tally[chosen.__name__] += 1
        chosen(self)

    def chance(self, share):
        return self.dice.random() < share

    def one_of(self, choices):
        chosen = self.dice.choice(list(choices)) if choices else None
        self.cluster.story[-1:] = [f"{line} / {_short(chosen)}" for line in self.cluster.story[-1:]]
        return chosen

    def a_node(self):
        """A random node. A held node is more likely, and one with a lingering Job pod is most likely."""
        held = [name_of(node) for node in self.cluster.all(NODE) if hold_on(node)]
        in_use = [annotations_of(pod)[NODE_NAME] for pod in self.kubernetes.lingering()]
        in_use = [name for name in in_use if self.node(name)]
        return self.cluster.get(NODE, self.one_of([*NODES, *held * 3, *in_use * 6]))

    def tell(self, line):
        self.cluster.story.append("  " * len(self.client.in_progress) + line)

    # The machines.

    @move(5, always=True)
    def a_gpu_breaks(self, vendor=None):
        name = self.one_of([name for name in NODES if vendor in (None, VENDOR_OF[name])])
        self.hardware.break_gpu(name, self.one_of(GPUS), self.one_of(FAULTS[VENDOR_OF[name]]))

    @move(2)
    def gpus_heal(self):
        self.hardware.heal(name_of(self.a_node()))

    @move(4)
    def a_node_reboots(self):
        name = name_of(self.a_node())
        self.hardware.go_down(name)
        self.run(self.one_of([0, 0, 2]), self.writer())
        was_alive = set(self.kubernetes.alive)
        self.kubernetes.boot(name)
        self.tally["reboots that ended a pod"] += was_alive != set(self.kubernetes.alive)

    @move(1.5)
    def a_node_is_recreated(self):
        node = self.a_node()
        self.tally["nodes recreated under a Job"] += bool(self.kubernetes.active_job_on(node))
        self.skip(1)
        self.kubernetes.replace(name_of(node))

    @move(5, always=True)
    def time_passes(self):
        self.skip(self.one_of([10, 70, 200, 400]))

    # Jobs and pods.

    @move(14, always=True)
    def jobs_succeed(self):
        for job in self.kubernetes.running_jobs():
            self.finish(job, "helps")

    @move(3)
    def a_job_does_not_help(self):
        if job := self.one_of(self.kubernetes.running_jobs()):
            self.finish(job, self.one_of(["fails", "does nothing"]))

    @move(3)
    def a_job_fails_before_its_pod_stops(self):
        if job := self.one_of(self.kubernetes.running_jobs()):
            self.kubernetes.time_out(job, waits_for_the_pod=self.chance(0.5))
            self.tally["pods that outlasted a failed Job"] += self.is_alive(job)

    @move(3)
    def a_job_is_deleted(self):
        if job := self.one_of([job for job in self.cluster.all(JOB) if not dig(job, "status", "conditions")]):
            self.delete_job(job, orphan=self.chance(0.2))
            self.tally["pods that outlasted a deleted Job"] += self.is_alive(job)

    def is_alive(self, job):
        return any(labels_of(pod)[JOB_NAME] == name_of(job) for pod in self.kubernetes.alive.values())

    @move(3, always=True)
    def a_pod_stops(self):
        ending = (pod for pod in self.cluster.all(POD) if is_deleting(pod) or "job" in labels_of(pod))
        if pod := self.one_of([*self.kubernetes.lingering(), *ending]):
            self.kubernetes.stop(pod)

    @move(4, always=True)
    def pods_are_scheduled(self):
        kind = self.one_of(["web", "train", "train", "slow", "job"])
        for name in self.dice.sample(NODES, 3):
            self.kubernetes.schedule(name, kind)

    # People and Git.

    @move(1)
    def a_person_cordons(self):
        node = self.cluster.get(NODE, self.one_of(NODES))
        if not is_cordoned(node):
            self.cluster.change(node, {"spec": {"unschedulable": True}})
            self.invariants.cordoned_by_a_person |= (
                set() if hold_on(node) and hold_on(node).cordoned else {uid_of(node)}
            )

    @move(3)
    def a_person_uncordons(self):
        if is_cordoned(node := self.a_node()):
            self.tally["held nodes uncordoned"] += bool(hold_on(node))
            self.uncordon(node)
            self.kubernetes.schedule(name_of(node), "train")

    @move(1.5)
    def the_ledger_is_lost(self):
        self.tally["ledgers lost while a node was held"] += any(map(hold_on, self.cluster.all(NODE)))
        self.lose_the_ledger()

    @move(4, always=True)
    def an_event_is_approved(self):
        plans = self.cluster.all(RECOVERY_PLAN)
        events = [(name_of(p), e) for p in plans for e in dig(p, "status", "events", default=())]
        if chosen := self.one_of([(plan, event["id"]) for plan, event in events if event["state"] != "succeeded"]):
            self.approve(chosen[0], eventId=chosen[1])

    @move(2)
    def a_selector_is_approved(self):
        selector = self.one_of([{}, {}, {"nodeName": "i1"}, {"nodeName": "n1"}, {"recoveryType": "sbr"}])
        self.approve(self.one_of(FAULTS), selector=selector, persistent=self.one_of([False, True]))

    @move(2)
    def an_approval_is_revoked(self):
        del self.git[self.one_of(FAULTS)]["spec"]["approvals"][:1]
        self.sync()

    @move(2)
    def a_resource_is_deleted(self):
        if found := self.one_of([*self.cluster.all(RECOVERY_PLAN), *self.cluster.all(NODE_SETUP)]):
            self.cluster.delete(Ref.of(found))
            if (found := self.cluster.get(Ref.of(found).kind, name_of(found))) and self.one_of([0, 0, "by force"]):
                self.cluster.change(found, {"metadata": {"finalizers": None}})
            self.tally["resources deleted"] += 1

    @move(2, always=True)
    def git_syncs(self):
        self.sync()

    @move(1)
    def a_package_changes(self):
        self.one_of(self.git["base"]["spec"]["packages"])["version"] = f"v{next(self.serial)}"
        self.sync()

    @move(3, always=True)
    def the_setup_is_retried(self):
        if dig(self.cluster.get(NODE_SETUP, "base"), "status", "failedNodes"):
            self.git["base"]["metadata"]["annotations"] = {RETRY: str(next(self.serial))}
            self.sync()

    @move(2)
    def the_driver_changes(self):
        kind = self.one_of(["works", "works", "works", "keeps the modules", "crashes"])
        self.kubernetes.change_driver(keeps_modules=kind == "keeps the modules", crashes=kind == "crashes")

    @move(1)
    def an_upgrade_is_requested(self):
        node = self.cluster.get(NODE, self.one_of(NVIDIA_NODES))
        self.cluster.change(node, {"metadata": {"annotations": {REQUESTED: "true"}}})
        self.invariants.requests[uid_of(node)] += 1

    @move(0.5)
    def upgrades_are_turned_off_for_a_while(self):
        self.invariants.upgrades_are_turned_off()
        off = {"spec": {"driver": {"upgradePolicy": {"autoUpgrade": False}}}}
        self.cluster.change(self.cluster.get(CLUSTER_POLICY, "main"), off)

    # The API server.

    @move(3)
    def writes_for_one_node_fail(self):
        if self.client.outage:
            self.client.outage = None
        else:
            kinds = self.one_of([(NODE,), (JOB, POD), (NODE, JOB, POD)])
            self.client.outage = Outage(name_of(self.a_node()), kinds, is_stored=self.one_of([False, True]))

    # gpusteward.

    def run(self, rounds, writer=None, behind=None):
        for _ in range(rounds):
            if self.chance(0.85):
                self.kubernetes.act()
            if not (writer or self.controller).step(behind):
                return

    @way_to_run(5)
    def only_kubernetes_acts(self):
        self.kubernetes.act()

    @way_to_run(5)
    def the_controller_works(self):
        self.run(self.dice.randint(1, 5))

    @way_to_run(2)
    def the_controller_settles(self):
        self.settle()

    @way_to_run(2)
    def the_controller_crashes(self):
        def die():
            self.tally["crashes"] += 1
            self.controller = self.writer("controller")
            raise Crash

        for _ in range(self.dice.randint(1, 3)):
            with suppress(Crash):
                self.interrupted(die)

    @way_to_run(5)
    def a_hook_overtakes_the_controller(self):
        def overtake():
            self.tally["races"] += 1
            hook = self.writer()
            for _ in range(self.dice.randint(1, 3)):
                if self.chance(0.5):
                    self.draw(self.moves)
                self.run(self.dice.randint(1, 4), hook, self.lagging() if self.chance(0.2) else None)
            if self.chance(0.5):
                self.draw(
                    {move: weight for move, weight in self.moves.items() if move in _RISKIEST_MOVES} or self.moves
                )

        self.interrupted(overtake)

    def interrupted(self, interruption):
        """Interrupts the controller after a random action, most often after one that its next action relies on."""
        after = self.one_of(["", "", "require Node", "require Node", "patch ConfigMap", "patch Node", "create Job"])
        self.controller.interrupt(after, self.dice.randint(1, 2 if after else 6), interruption)
        self.run(6)
        self.controller.interrupt("", 0, None)

    @way_to_run(2)
    def a_hook_decides_and_stalls(self):
        self.stalled += self.writer("stalled hook").decisions()
        self.run(self.dice.randint(1, 3))

    @way_to_run(2)
    def a_stalled_hook_continues(self):
        while self.stalled:
            self.tally["stalled decisions"] += 1
            self.stalled.pop(0)()

    @way_to_run(5)
    def a_cache_lags(self):
        self.run(self.dice.randint(2, 6), self.writer("lagging hook"), self.lagging())

    def lagging(self):
        """Makes the caches of one kind lag. In some draws only some of them lag, as each has a watch of its own."""
        kind, age, share = self.one_of(_CACHED), self.one_of([1, 1, 2, 3, 5, 8, 13, 21]), self.one_of([1, 0.5])
        earlier, lags = self.cluster.before_changes(kind, age), {}
        self.tally[f"lagging caches of {kind.plural}"] += 1

        def behind(source):
            if source.kind == kind and source not in lags:
                lags[source] = self.chance(share)
            return earlier if lags.get(source) else None

        return behind


_RISKIEST_MOVES = (Machine.a_job_is_deleted, Machine.a_person_uncordons, Machine.a_node_is_recreated)


def _short(chosen):
    if isinstance(chosen, dict):
        return dig(chosen, "metadata", "name") or chosen.get("name") or chosen
    return getattr(chosen, "name", chosen)
