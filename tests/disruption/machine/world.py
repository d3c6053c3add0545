"""A fleet in memory that gpusteward manages, with the invariants checked after each write. A test drives each move."""

from collections import Counter
from copy import deepcopy
from datetime import timedelta
from itertools import count

from gpusteward.controllers.recovery.remedies import jobs
from gpusteward.controllers.recovery.remedies.table import is_whole_node
from gpusteward.disruption.ledger import NAME
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.kube.kinds import CONFIG_MAP, NODE, Kind, Ref
from gpusteward.runtime.kube.objects import annotations_of, labels_of, name_of, pick, uid_of
from gpusteward.runtime.settings import Settings
from gpusteward_render.node_jobs import BOOT, NODE_NAME, NODE_UID, REBOOT_REFUSED
from tests.disruption.machine import at_rest
from tests.disruption.machine.hardware import Hardware
from tests.disruption.machine.invariants import PACKAGE, Invariants, remedy_of
from tests.disruption.machine.kubernetes import Kubernetes
from tests.disruption.machine.objects import NODES
from tests.disruption.machine.writers import UnreliableClient, Writer
from tests.support.memory import MemoryApi, RecordedCluster
from tests.support.objects import NS

MOST_ROUNDS = 60


class World:
    settings = Settings()

    def __init__(self, *resources, connect=MemoryApi):
        self.cluster, self.tally = RecordedCluster(connect), Counter()
        self.serial = count(1)
        self.git = {name_of(resource): resource for resource in resources}
        self.hardware = Hardware(self.cluster)
        self.kubernetes = Kubernetes(self.cluster, self.hardware)
        self.invariants = Invariants(self.cluster, self.hardware, self.kubernetes, self.git, self.tally, self.settings)
        self.client = UnreliableClient(self.cluster, self.tally, self.invariants)
        self.controller = self.writer("controller")
        for name in NODES:
            self.hardware.join(name)
        self.kubernetes.act()
        self.sync()

    def writer(self, name="hook"):
        return Writer(name, self.client, self.settings)

    def node(self, name):
        return self.cluster.get(NODE, name)

    def skip(self, seconds):
        self.cluster.time += timedelta(seconds=seconds)

    def sync(self):
        """Applies the resources in `git`, as Flux or Argo CD would."""
        for wanted in deepcopy(list(self.git.values())):
            if found := self.cluster.get(Kind.of(wanted), name_of(wanted)):
                self.cluster.change(found, pick(wanted, "metadata", "spec"))
            else:
                self.cluster.create(wanted)

    def approve(self, plan, **terms):
        self.git[plan]["spec"]["approvals"].append({"id": f"a{next(self.serial)}", **terms})
        self.sync()

    def uncordon(self, node):
        self.cluster.change(node, {"spec": {"unschedulable": None}})
        self.invariants.a_person_uncordons(node)

    def delete_job(self, job, orphan=False):
        self.kubernetes.delete_job(job, orphan)
        self.invariants.a_job_is_lost(job)

    def lose_the_ledger(self):
        self.invariants.the_ledger_is_lost()
        self.cluster.delete(Ref(CONFIG_MAP, NAME, NS))

    def finish(self, job, outcome="helps"):
        """Ends a running Job. It "helps" (succeeds and clears the fault), "does nothing" (only succeeds) or "fails"."""
        self.kubernetes.act()
        if job not in self.kubernetes.running_jobs():
            return
        if is_whole_node(remedy_of(job)):
            self._finish_on_the_machine(job, outcome)
        elif self.kubernetes.end(job, exit_code=int(outcome == "fails")):
            if PACKAGE in labels_of(job):
                self.invariants.a_package_succeeds(job)
            elif outcome == "helps" and remedy_of(job) != "verify":
                self.hardware.reset(annotations_of(job)[NODE_NAME], annotations_of(job)[jobs.GPU])

    def _finish_on_the_machine(self, job, outcome):
        """Ends a reboot, power cycle or replacement. `outcome` is "helps", "does nothing", "fails" or "stays down"."""
        node, remedy = self.node(annotations_of(job)[NODE_NAME]), remedy_of(job)
        if not node:
            self.kubernetes.end(job, exit_code=1)
            return
        name = name_of(node)
        is_the_same_machine = annotations_of(job)[NODE_UID] == uid_of(node) and annotations_of(job).get(BOOT) in (
            None,
            Node.of(node).boot_id,
        )
        if not self.kubernetes.end(job, exit_code=REBOOT_REFUSED * (outcome == "fails")) or not is_the_same_machine:
            return
        self.tally[f"machines after a {remedy}"] += 1
        self.hardware.go_down(name)
        if remedy == "replace" and outcome == "helps":
            self.kubernetes.replace(name)
        elif outcome != "stays down":
            self.hardware.heal(name, lambda gpu, fault: outcome == "helps")
            self.kubernetes.boot(name)

    def settle(self, writer=None, behind=None):
        writer = writer or self.controller
        for _ in range(MOST_ROUNDS):
            before = self.cluster.now
            self.kubernetes.act()
            if not writer.step(behind) and self.cluster.now is before:
                break
        else:
            raise AssertionError("gpusteward never stops writing")
        if not (behind or self.client.outage or self.client.in_progress or writer.is_backing_off):
            at_rest.check_nodes(self.cluster, self.kubernetes, self.invariants)
