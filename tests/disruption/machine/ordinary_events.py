"""The state machine with the ordinary events of any cluster, from an edit in Git to a forgotten pause."""

from copy import deepcopy

from gpusteward.disruption.global_pause import PAUSED
from gpusteward.disruption.ledger import NAME
from gpusteward.fleet.holds import MAINTENANCE
from gpusteward.fleet.pods import DO_NOT_DISRUPT
from gpusteward.runtime.kube.kinds import CONFIG_MAP, NODE, NODE_SETUP, PLANNED_MAINTENANCE, RECOVERY_PLAN, Ref
from gpusteward.runtime.kube.objects import is_deleting, labels_of, name_of, uid_of
from tests.disruption.machine.hardware import FAULTS, GPUS, LOST, UNKNOWN
from tests.disruption.machine.invariants import is_guarded, workloads_on
from tests.disruption.machine.machine import Machine
from tests.disruption.machine.objects import NODES, NVIDIA_NODES, SCALED_NODE, VENDOR_OF, budget_of_zero
from tests.disruption.machine.shared_limit import SharedLimitMachine
from tests.disruption.stored import hold_on
from tests.restore.backup import as_restored
from tests.support.memory import MemoryApi
from tests.support.objects import is_cordoned

_MOVES = {}


def ordinary(weight):
    def register(method):
        _MOVES[method] = weight
        return method

    return register


class OrdinaryEventsMachine(SharedLimitMachine):
    def __init__(self, seed, connect=MemoryApi):
        super().__init__(seed, connect)
        self.moves |= _MOVES
        self._earlier_packages = deepcopy(self.git["base"]["spec"]["packages"])
        self.cluster.create(budget_of_zero())
        self.git["nvidia"]["spec"] |= {"reboot": {"enable": True, "timeoutSeconds": 300}}
        self.git["nvidia"]["spec"] |= {"protect": {"podSelector": "job", "maxWaitSeconds": 300}} if seed % 2 else {}
        for name in ("nvidia", "base", "work"):
            self.git[name]["spec"]["drain"] = {"noticeSeconds": 60 * (seed % 3 == 1)}
        self.sync()

    def end(self):
        for name in NODES:
            self.hardware.silence(name, False)
            if self.node(name)["status"]["conditions"][0]["status"] != "True":
                self.kubernetes.boot(name)
        if self.node(SCALED_NODE):
            self.kubernetes.remove(SCALED_NODE)
        for plan in self.cluster.all(RECOVERY_PLAN):
            self.cluster.change(plan, {"metadata": {"annotations": {PAUSED: None}}})
        self.kubernetes.tolerated.clear()
        super().end()

    # Git.

    @ordinary(2)
    def git_edits_what_changes_nothing(self):
        self.git[self.one_of(FAULTS)]["spec"]["breaker"] = {"enable": True}
        self.git["base"]["spec"]["maxFailedNodes"] = 3
        self.sync()

    @ordinary(2)
    def git_reverts_the_packages(self):
        spec = self.git["base"]["spec"]
        spec["packages"], self._earlier_packages = self._earlier_packages, spec["packages"]
        self.sync()

    @ordinary(1)
    def the_installer_changes(self):
        installer = self.one_of(["Helm", "Flux", "Argo"])
        for resource in self.git.values():
            resource["metadata"]["labels"] = {"app.kubernetes.io/managed-by": installer}
        self.sync()

    # A restore.

    @ordinary(2)
    def our_objects_are_restored(self):
        kinds = (RECOVERY_PLAN, NODE_SETUP, PLANNED_MAINTENANCE)
        ledger = filter(None, [self.cluster.get(CONFIG_MAP, NAME)])
        for obj in (*ledger, *(each for kind in kinds for each in self.cluster.all(kind) if not is_deleting(each))):
            self.cluster.delete(Ref.of(obj), grace_seconds=0)
            self.cluster.create(as_restored(obj))

    # An autoscaler.

    @ordinary(3)
    def a_node_is_added_or_deleted(self):
        self.skip(1)
        if node := self.node(SCALED_NODE):
            self.tally["held nodes deleted"] += bool(hold_on(node))
            self.kubernetes.remove(SCALED_NODE)
        else:
            self.hardware.join(SCALED_NODE)
            self.hardware.break_gpu(SCALED_NODE, 0, "wedged")

    # Another controller.

    @ordinary(2)
    def a_program_cordons(self):
        self.a_person_cordons()

    @ordinary(8)
    def a_program_uncordons(self):
        if not is_cordoned(node := self.a_node()):
            return
        if is_guarded(node):
            self.tally["uncordons refused"] += 1
            return
        self.uncordon(node)
        if self.kubernetes.schedule(name_of(node), "train"):
            self.invariants.a_program_has_let_a_pod_in(node)

    @ordinary(2)
    def a_program_suspends_our_job(self):
        if job := self.one_of(list(filter(self.is_alive, self.kubernetes.running_jobs()))):
            self.cluster.change(job, {"spec": {"suspend": True}})
            self.invariants.a_job_is_lost(job)

    @ordinary(2)
    def a_program_rewrites_our_labels(self):
        if MAINTENANCE in labels_of(node := self.a_node()):
            self.cluster.change(node, {"metadata": {"labels": {MAINTENANCE: self.one_of(["active", "other", None])}}})

    # Workloads.

    @ordinary(3)
    def a_workload_tolerates_everything(self):
        self.kubernetes.tolerated.add(self.one_of(NODES))

    @ordinary(4)
    def a_pod_that_blocks_is_scheduled(self):
        kind = self.one_of(["bare", "scratch", "budgeted"])
        for name in self.dice.sample(NODES, 2):
            self.kubernetes.schedule(name, kind)

    @ordinary(3)
    def a_pod_is_bound_just_after_the_cordon(self):
        node = self.a_node()
        if (hold := hold_on(node)) and not (hold.changed or hold.job):
            self.kubernetes.bind(name_of(node), self.one_of(["train", "web", "bare", "budgeted"]))

    # Machines.

    @ordinary(2)
    def a_monitor_falls_silent_or_returns(self):
        self.hardware.silence(self.one_of(NVIDIA_NODES), self.chance(0.5))

    @ordinary(1)
    def a_gpu_reports_an_unknown_code(self):
        self.hardware.break_gpu(self.one_of(NVIDIA_NODES), self.one_of(GPUS), UNKNOWN)

    @ordinary(2)
    def many_nodes_fail_at_once(self):
        for name in NODES:
            self.hardware.break_gpu(name, 1, LOST if VENDOR_OF[name] == "nvidia" else "wedged")

    @ordinary(1)
    def a_node_stays_down(self):
        self.hardware.go_down(self.one_of(NODES))

    # People.

    @ordinary(3)
    def a_tenant_protects_or_deletes_a_pod(self):
        if found := self.one_of(workloads_on(self.cluster, name_of(self.a_node()))):
            if self.chance(0.5):
                self.kubernetes.stop(found)
            else:
                self.cluster.change(found, {"metadata": {"annotations": {DO_NOT_DISRUPT: "true"}}})

    @ordinary(2)
    def a_person_follows_the_runbook(self):
        """Cordons each faulty node that is still in service, and approves a repair."""
        for node in self.cluster.all(NODE):
            if self.hardware.faults[name_of(node)] and not (is_cordoned(node) or hold_on(node)):
                self.cluster.change(node, {"spec": {"unschedulable": True}})
                self.invariants.cordoned_by_a_person.add(uid_of(node))
        Machine.an_event_is_approved(self)

    @ordinary(1)
    def a_person_pauses_and_forgets(self):
        if plan := self.one_of(self.cluster.all(RECOVERY_PLAN)):
            self.cluster.change(plan, {"metadata": {"annotations": {PAUSED: "for a moment"}}})
