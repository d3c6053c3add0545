"""Each rule of the drain, for each of the operations that share it. The cluster is in memory."""

from datetime import timedelta

import pytest

from gpusteward.fleet.pods import DO_NOT_DISRUPT, SAFE_TO_EVICT
from gpusteward.fleet.vendors.nvidia.upgrade_marks import REQUESTED
from gpusteward.runtime.kube.kinds import NODE, POD, Kind, Ref
from gpusteward.runtime.kube.objects import is_deleting, name_of
from gpusteward.runtime.kube.patches import merged
from tests.controllers.driver_upgrade.site import policy
from tests.controllers.node_setup.builders import node_setup, package
from tests.controllers.recovery.stage import standing
from tests.disruption.machine.hardware import LOST
from tests.disruption.machine.invariants import workloads_on
from tests.disruption.machine.objects import budget_of_zero, new_plan, workload
from tests.disruption.machine.world import World
from tests.disruption.rollout.scene import maintenance
from tests.disruption.stored import hold_on
from tests.support.objects import is_cordoned

ON_N1 = {"kubernetes.io/hostname": "n1"}
RESOURCES = {
    "reset": lambda drain: new_plan("nvidia", 1, False, approvals=standing(None), drain=drain),
    "reboot": lambda drain: new_plan(
        "nvidia", 1, False, approvals=standing(None), drain=drain, reboot={"enable": True}
    ),
    "upgrade": lambda drain: policy(podDeletion=drain),
    "setup": lambda drain: node_setup(package(drain=True), nodeSelector=ON_N1, drain=drain),
    "maintenance": lambda drain: maintenance(nodeSelector=ON_N1, packages=[package()], drain=drain),
}
FOR_GPUS, FOR_ALL = ("reset", "upgrade"), ("reboot", "setup", "maintenance")
ROLLOUTS = ("upgrade", "setup", "maintenance")
each_operation = pytest.mark.parametrize("operation", RESOURCES)


class Work(World):
    """One operation on the node n1. The invariants are off, as they allow no loss and know only the machine's specs."""

    def __init__(self, operation, *pods, **drain):
        self.resource, self.evicted = RESOURCES[operation](drain), []
        super().__init__()
        self.client.on_write = self._note
        self.cluster.create(budget_of_zero())
        for each in pods:
            self.kubernetes.start(each)
        self.git[name_of(self.resource)] = self.resource
        self.sync()
        if operation == "upgrade":
            self.cluster.change(self.node("n1"), {"metadata": {"annotations": {REQUESTED: "true"}}})
        elif operation in ("reset", "reboot"):
            self.hardware.break_gpu("n1", 0, LOST if operation == "reboot" else "xid condition")
        self.run()

    def run(self, seconds=0):
        self.skip(seconds)
        for _ in range(15):
            self.kubernetes.act()
            self.controller.step()

    def end(self, name):
        self.kubernetes.stop(self.cluster.get(POD, name))
        self.run()

    @property
    def has_started(self):
        return bool(self.kubernetes.running_jobs() or any(name.startswith("driver") for name in self.evicted))

    @property
    def workloads_evicted(self):
        return [name for name in self.evicted if not name.startswith("driver")]

    @property
    def status(self):
        return str(self.cluster.get(Kind.of(self.resource), name_of(self.resource))["status"])

    def _note(self, _decision, before, _after):
        self.evicted += [name_of(before)] if before and before["kind"] == POD.name else []


def on_n1(kind, **changes):
    return merged(workload(kind, kind, "n1"), changes)


def with_a_gpu(kind):
    return on_n1(kind, spec={"containers": on_n1("train")["spec"]["containers"]})


@each_operation
def test_only_what_must_go_is_evicted(operation):
    work = Work(operation, on_n1("train"), on_n1("web"))
    assert work.has_started
    assert sorted(work.workloads_evicted) == (["train"] if operation in FOR_GPUS else ["train", "web"])


@pytest.mark.parametrize("operation", FOR_GPUS)
@pytest.mark.parametrize("kind", ["bare", "scratch", "budgeted"])
def test_a_pod_that_may_stay_blocks_nothing(operation, kind):
    work = Work(operation, on_n1(kind))
    assert (work.has_started, work.evicted.count(kind)) == (True, 0)


@each_operation
@pytest.mark.parametrize(
    ("kind", "cause"),
    [("bare", "force is off"), ("scratch", "deleteEmptyDir is off"), ("budgeted", "PodDisruptionBudget zero")],
)
def test_no_pod_is_evicted_while_another_is_known_to_block(operation, kind, cause):
    work = Work(operation, on_n1("train"), with_a_gpu(kind))
    work.run(7200)
    assert (work.evicted, work.has_started) == ([], False)
    assert f"pod default/{kind} (" in work.status
    assert cause in work.status
    assert is_cordoned(work.node("n1")) == (operation not in ROLLOUTS), "only a faulty node waits cordoned"

    work.end(kind)
    assert (work.workloads_evicted, work.has_started) == (["train"], True)


@each_operation
@pytest.mark.parametrize(("kind", "option"), [("bare", "force"), ("scratch", "deleteEmptyDir")])
def test_an_option_accepts_its_own_loss_and_no_other(operation, kind, option):
    other = {"force": "deleteEmptyDir", "deleteEmptyDir": "force"}[option]
    assert Work(operation, with_a_gpu(kind), **{option: True}).workloads_evicted == [kind]
    assert Work(operation, with_a_gpu(kind), **{other: True}).evicted == []


@each_operation
@pytest.mark.parametrize("annotation", [{DO_NOT_DISRUPT: "true"}, {SAFE_TO_EVICT: "false"}], ids=str)
def test_an_autoscalers_annotation_protects_from_rollouts_only(operation, annotation):
    work = Work(operation, on_n1("train", metadata={"annotations": annotation}))
    assert work.has_started == (operation not in ROLLOUTS)
    if operation in ROLLOUTS:
        assert hold_on(work.node("n1")).queued
        assert "waits for the job default/train" in work.status
        work.end("train")
        assert (work.has_started, work.workloads_evicted) == (True, [])


def test_an_annotated_pod_that_would_not_be_evicted_delays_nothing():
    assert Work("upgrade", on_n1("web", metadata={"annotations": {DO_NOT_DISRUPT: "true"}})).has_started


@pytest.mark.parametrize("operation", FOR_ALL)
@pytest.mark.parametrize(("tolerations", "evictions"), [([{"operator": "Exists"}], 1), (None, 3)])
def test_a_pod_that_comes_back_does_not_keep_the_drain_going(operation, tolerations, evictions):
    def replica(number):
        return merged(workload("tolerant", f"replica-{number}", "n1"), {"spec": {"tolerations": tolerations}})

    work = Work(operation, merged(replica(0), {"metadata": {"labels": {"slow": "true"}}}))
    for number in range(1, 6):
        if old := next(filter(is_deleting, workloads_on(work.cluster, "n1")), None):
            work.kubernetes.start(merged(replica(number), {"metadata": {"labels": {"slow": "true"}}}))
            work.end(name_of(old))

    assert (len(work.evicted), work.has_started) == (evictions, True)


@each_operation
def test_a_gpu_pod_that_comes_back_is_never_spared(operation):
    first, second = (
        merged(with_a_gpu("tolerant"), {"metadata": {"name": n, "labels": {"slow": "true"}}}) for n in "ab"
    )
    work = Work(operation, first)
    work.kubernetes.start(second)
    work.end("a")
    assert (work.evicted, work.has_started) == (["a", "b"], False)


@each_operation
def test_the_notice_comes_before_the_eviction_and_does_not_use_up_the_time_limit(operation):
    work = Work(operation, on_n1("slow"), noticeSeconds=7200)
    evict_at = hold_on(work.node("n1")).drain.evict_at
    assert evict_at == work.cluster.time + timedelta(seconds=7200)
    work.run(7199)
    assert work.evicted == []
    work.run(1)
    work.run(200)
    work.end("slow")
    assert (work.workloads_evicted, work.has_started) == (["slow"], True)


@each_operation
def test_an_idle_node_waits_for_no_notice(operation):
    assert Work(operation, noticeSeconds=7200).has_started


@pytest.mark.parametrize("operation", ["setup", "maintenance"])
@pytest.mark.parametrize("role", ["control-plane", "master"])
def test_a_control_plane_node_is_taken_only_if_the_selector_names_it(operation, role):
    def is_taken(selector):
        world = World()
        world.cluster.patch(Ref(NODE, "n1"), {"metadata": {"labels": {label: "", "zone": "a"}}})
        for name in ("i1", "i2", "n2", "n3"):
            world.hardware.go_down(name)
        world.client.on_write = lambda *_: None
        world.cluster.create(
            RESOURCES[operation]({}) | {"spec": RESOURCES[operation]({})["spec"] | {"nodeSelector": selector}}
        )
        for _ in range(5):
            world.controller.step()
        return is_cordoned(world.node("n1"))

    label = f"node-role.kubernetes.io/{role}"
    unnamed = [{"zone": "a"}, *([{}] if operation == "setup" else [])]
    assert not any(map(is_taken, unnamed))
    assert all(map(is_taken, [ON_N1, {label: ""}]))
