"""Why GPU pods fit on no node."""

import json
import random

import pytest

from gpusteward.fleet.holds import Hold, held
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod
from gpusteward.reports.why.catalog import Catalog
from gpusteward.reports.why.context import ClusterContext
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.kinds import POD, WORKLOAD_RUN, Ref
from gpusteward.runtime.kube.objects import condition_of, dig
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox import gpus
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.workload_run.builders import job_spec, workload_run
from tests.diagnosis.builders import stamp
from tests.reports.why.builders import GPU, asking, gpu_node, holding, only, pending, thing
from tests.support.cli import gpusteward
from tests.support.objects import needs_dra, pod, resource

TAINT = {"key": "pool", "value": "train", "effect": "NoSchedule"}


def demand_of(unscheduled):
    return Pod.of(unscheduled).placement.demand


def held_by(holder, name, **hold):
    node = merged(gpu_node(name), {"metadata": {"uid": name}})
    typed = Node.of(node)
    return merged(node, typed.patch_to(held(typed, Hold(format=2, holder=holder, **hold), cordon=True, labels={})))


def test_it_compares_what_the_pods_need_with_what_the_nodes_have():
    job, other = thing("PyTorchJob", "big"), merged(thing("PyTorchJob", "llm"), {"metadata": {"namespace": "ml"}})
    fault = {"id": "e", "kind": "fault", "reason": "xid-79", "start": stamp(0)}
    dump = [
        *(pending(f"big-{number}", job, schedulerName="volcano") for number in range(16)),
        *(gpu_node(f"n{number}") for number in range(14)),
        *(merged(holding(f"llm-{n}", f"n{n}", other), {"metadata": {"namespace": "ml"}}) for n in range(9)),
        held_by("GPURecoveryPlan/nvidia", "c4", isolated="a fault", waits=True),
        resource("NodeHistory", "c4", {"entries": [fault]}),
        held_by("NVIDIADriver/default", "d1", step="pod-restart-required"),
    ]
    (cause,) = only(job, *dump, about="pytorchjob/big")["causes"]
    assert cause["message"].endswith("0/9 nodes are available: 9 Insufficient GPUs.")
    assert cause["detail"] == (
        "needs 16 nodes with 8 free GPUs; 5 have them; 9 are used by ml/llm; "
        "c4 is quarantined (XID 79); d1 is in a driver upgrade"
    )


@pytest.mark.parametrize(
    ("asked", "fleet", "expected"),
    [
        (
            {},
            [gpu_node("a"), gpu_node("b"), holding("x", "a", gpus=2), holding("y", "b", gpus=4)],
            "10 are free in all, but no more than 6",
        ),
        ({"gpus": 16}, [gpu_node("a")], "no node that it may use has more than 8"),
        ({}, [gpu_node("a", taints=[TAINT])], "does not tolerate the taint pool=train:NoSchedule"),
        ({"nodeSelector": {"gpu": "h200"}}, [gpu_node("a", labels={"gpu": "h100"})], "gpu=h200; they have h100"),
        ({"resource": "nvida.com/gpu"}, [gpu_node("a")], "Did you mean nvidia.com/gpu?"),
        (
            {"resource": "nvidia.com/mig-1g.5gb"},
            [
                merged(
                    gpu_node("a"),
                    {"status": {part: {"nvidia.com/mig-1g.10gb": "7"} for part in ("capacity", "allocatable")}},
                )
            ],
            "Did you mean nvidia.com/mig-1g.10gb?",
        ),
        ({}, [gpu_node("a", healthy=7)], "a offers only 7 of its 8 GPUs"),
        ({}, [gpu_node("a", healthy=7), gpu_node("b", healthy=7)], "a, b offer only 7 of their 8 GPUs"),
        ({}, [gpu_node(name, unschedulable=True) for name in "ab"], "a, b are cordoned"),
        ({"cpu": 100}, [gpu_node("a")], "a has the GPUs but too little cpu"),
        ({}, [gpu_node("a")], "1 has them, so something else is in the way, as the scheduler says"),
    ],
)
def test_each_obstacle_is_named(asked, fleet, expected):
    (cause,) = only(pending("mine", **asked), *fleet)["causes"]
    assert expected in f"{cause['detail']} {cause['nextStep']}"


def test_init_containers_count_as_the_scheduler_counts_them():
    def container(gpus, **more):
        return {"resources": {"limits": {GPU: gpus}}, **more}

    first = [container(1, restartPolicy="Always"), container(4)]
    assert demand_of(pod("x", initContainers=first, containers=[container(2)])).requests == {GPU: 5000}


def test_demands_that_differ_only_in_the_order_of_their_keys_are_one():
    first, second = (demand_of(pod("x", nodeSelector=dict.fromkeys(keys, "1"))) for keys in ("ab", "ba"))
    assert len({first, second}) == len({first.key, second.key}) == 1


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))])
def test_the_real_scheduler_places_as_many_as_it_says(bare, seed):
    dice, verdicts = random.Random(seed), set()
    for number in range(8):
        spec = dice.choice([{}, {}, {}, {"taints": [TAINT]}, {"unschedulable": True}])
        size = dice.choice([4, 8, 8])
        bare.create(gpu_node(f"n{number}", size, {"zone": dice.choice("ab")}, size - dice.choice([0, 0, 1]), **spec))
        bare.create(
            asking(pod(f"there-{number}", f"n{number}"), dice.choice([0, 0, 1, 3]), cpu=dice.choice([1, 1, 50]))
        )
    # Every size is asked for, so that each fleet has room for some and none for others.
    for round, count in enumerate([3, 3, 4, 4, 8, 9]):
        spec = dice.choice(
            [{}, {}, {"nodeSelector": {"zone": dice.choice("abc")}}, {"tolerations": [{"operator": "Exists"}]}]
        )
        spec |= {"gpus": count, "cpu": dice.choice([1, 20])}
        fit_analysis = ClusterContext(Snapshot.of_cluster(bare.client), Catalog.of_cluster(bare.client)).fit_analysis
        expected = fit_analysis.explain(demand_of(asking(pod("x"), schedulerName="gang", **spec)), 100, "")
        bare.create(*(asking(pod(f"r{round}-{n}", labels={"job": "a"}), **spec) for n in range(expected.room + 1)))

        def decided():
            pods = bare.all(POD, "default", "job")
            return all(dig(p, "spec", "nodeName") or condition_of(p, "PodScheduled") for p in pods) and pods

        pods = wait_for(decided)
        assert sum("nodeName" in p["spec"] for p in pods) == expected.room, expected
        verdicts.add(expected.room > 0)
        for one in sorted(pods, key=lambda p: "nodeName" in p["spec"]):
            bare.client.delete(Ref.of(one), grace_seconds=0)
        wait_for(lambda: not bare.all(POD, "default", "job"))
    assert verdicts == {True, False}


def test_a_user_of_one_namespace_is_told_what_was_left_out(bare):
    def grant(kind, *resources):
        scope = {"namespace": "default"} if kind == "Role" else {}
        head = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "reader", **scope}}
        subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": "default"}]
        bare.create(head | {"kind": kind, "rules": [{"apiGroups": [""], "resources": resources, "verbs": ["list"]}]})
        bare.create(
            head | {"kind": f"{kind}Binding", "subjects": subjects, "roleRef": {"kind": kind, "name": "reader"}}
        )

    def ask():
        return gpusteward("why", "pod/mine", "-n", "default", "--kubeconfig", config)

    bare.create(gpu_node("a"), gpu_node("b", unschedulable=True), asking(pod("there", "a")), asking(pod("mine")))
    config = bare.plane.write_kubeconfig("reader", {"token": bare.token_of("default", "default")})
    grant("Role", "pods")
    wait_for(lambda: "Insufficient nvidia.com/gpu" in ask().stdout)
    assert "you may not list nodes" in ask().stderr
    grant("ClusterRole", "nodes")
    wait_for(lambda: "b is cordoned" in ask().stdout)
    assert "you may not list the pods of other namespaces" in ask().stderr


def test_a_runs_status_has_the_same_analysis_but_names_no_job_of_another_namespace(cluster, steward):
    cluster.create_namespace("ml")
    cluster.create(gpu_node("a"), asking(pod("secret-project", "a", "ml")))
    cluster.create(workload_run(job=job_spec(asking(pod("x"))["spec"]), grace=0))
    with steward.running("workloads"):
        (cause,) = wait_for(lambda: dig(cluster.get(WORKLOAD_RUN, "train", "default"), "status", "causes"))
    assert cause["detail"] == "needs 1 node with 8 free GPUs; none has them; 1 is used by other namespaces"
    (found,) = json.loads(gpusteward("why", "gswr/train", "-n", "default", "-o", "json", cluster=cluster).stdout)[
        "workloads"
    ]
    assert found["causes"][0]["detail"] == cause["detail"].replace("other namespaces", "ml/secret-project")


@needs_dra
@pytest.mark.parametrize(
    ("name", "expected"), [("gpu.nvidia.con", "Did you mean gpu.nvidia.com?"), ("gpu.nvidia.com", "are tainted: ")]
)
def test_a_claim_that_the_real_scheduler_refuses_is_explained(bare, name, expected):
    head = {"apiVersion": "resource.k8s.io/v1"}
    selectors = [{"cel": {"expression": "device.driver == 'gpu.nvidia.com'"}}]
    published = gpus.nvidia_slice("a")
    for device in published["spec"]["devices"]:
        device["taints"] = [{"key": "gpu.nvidia.com/xid", "value": "79", "effect": "NoSchedule"}]
    asked = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": name}}]}}
    bare.create(
        gpu_node("a"),
        published,
        head | {"kind": "DeviceClass", "metadata": {"name": "gpu.nvidia.com"}, "spec": {"selectors": selectors}},
        head | {"kind": "ResourceClaim", "metadata": {"name": "gpu", "namespace": "default"}, "spec": asked},
        pod("mine", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}]),
    )
    wait_for(lambda: expected in gpusteward("why", "pod/mine", "-n", "default", cluster=bare).stdout)
