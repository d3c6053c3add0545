"""Each rule of the drain, for each of the operations that share it. The cluster is in memory."""

from datetime import timedelta

import pytest

from gpusteward.fleet.pods import DO_NOT_DISRUPT, SAFE_TO_EVICT
from gpusteward.runtime.kube.kinds import NODE, Ref
from gpusteward.runtime.kube.objects import is_deleting, name_of
from gpusteward.runtime.kube.patches import merged
from tests.disruption.drain_work import (
    FOR_ALL,
    FOR_GPUS,
    ON_N1,
    RESOURCES,
    ROLLOUTS,
    Work,
    each_operation,
    on_n1,
    with_a_gpu,
)
from tests.disruption.machine.invariants import workloads_on
from tests.disruption.machine.objects import workload
from tests.disruption.machine.world import World
from tests.disruption.stored import hold_on
from tests.support.objects import is_cordoned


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
