"""The election, the hand-over and the finalizer."""

from datetime import UTC, datetime

import pytest

from gpusteward.controllers.operands.owned import OWNERLESS, component_of
from gpusteward.controllers.operands.resources import decide_resource
from gpusteward.runtime.engine.actions import Delete
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, GPU_CLUSTER, Kind, Ref
from gpusteward.runtime.kube.objects import dig, labels_of, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.base import FINALIZER
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import (
    BOTH,
    DRA_PLUGIN,
    PLUGIN_ONLY,
    condition,
    daemonsets,
    manifests_of,
    only,
    operands,
    ours,
    placed_pods,
    uids,
    wait_for_reason,
    wait_until_rolled_out,
    written,
)
from tests.support.objects import NS, needs_dra, open_crd, pod, resource
from tests.support.steward import Steward

AMOUNTS = {"resources": {"requests": {"cpu": "4000m", "memory": "8192Mi"}}}
SMALL_SPECS = [
    ("ClusterPolicy", only() | {"devicePlugin": AMOUNTS}),
    pytest.param("GPUCluster", PLUGIN_ONLY | {"draDriver": AMOUNTS}, marks=needs_dra),
    ("NVIDIADriver", AMOUNTS),
]


def delete(cluster, obj, propagation):
    cluster.client.request("DELETE", Ref.of(obj).path(), body={"propagationPolicy": propagation})


def controllers(objects):
    references = (ref for obj in objects for ref in dig(obj, "metadata", "ownerReferences", default=()))
    return {ref["name"] for ref in references if ref.get("controller")}


@pytest.mark.parametrize("propagation", ["Background", pytest.param("Foreground", marks=pytest.mark.slow)])
def test_the_next_oldest_policy_takes_over_with_no_restart(cluster, steward, propagation):
    first = cluster.create(gpu_node("a"), resource("ClusterPolicy", "first", only("driver", "devicePlugin", "gfd")))
    cluster.create(
        resource("ClusterPolicy", "second", only("driver", "devicePlugin")), resource("ClusterPolicy", "third")
    )
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "first", pods=3)
        assert (
            "ClusterPolicy first"
            in wait_for_reason(cluster, "ClusterPolicy", "third", "Ready", "AnotherIsActive")["message"]
        )
        assert ours(cluster, "ClusterPolicy", "second")["status"]["state"] == "ignored"
        shared = [obj for obj in operands(cluster, CLUSTER_POLICY) if component_of(obj) != "gfd"]
        pods = uids(pod for pod in placed_pods(cluster) if component_of(pod) != "gfd")

        delete(cluster, first, propagation)
        wait_until_rolled_out(cluster, "ClusterPolicy", "second", pods=2)
        wait_for(lambda: not ours(cluster, "ClusterPolicy", "first"))
        wait_for(lambda: "ClusterPolicy second" in condition(cluster, "ClusterPolicy", "third", "Ready")["message"])
        wait_for(lambda: uids(placed_pods(cluster)) == pods)

    after = operands(cluster, CLUSTER_POLICY)
    assert [obj["metadata"]["uid"] for obj in after] == [obj["metadata"]["uid"] for obj in shared]
    assert controllers(after) == {"second"}
    assert {daemonset["metadata"]["generation"] for daemonset in daemonsets(cluster).values()} == {1}


@needs_dra
def test_a_gpu_cluster_is_handed_over_while_the_controller_is_down(cluster, steward):
    first = cluster.create(gpu_node("a"), resource("GPUCluster", "first", PLUGIN_ONLY))
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "GPUCluster", "first", pods=1)
    before = [obj["metadata"]["uid"] for obj in (*operands(cluster, GPU_CLUSTER), *placed_pods(cluster))]

    cluster.create(resource("GPUCluster", "second", PLUGIN_ONLY))
    cluster.delete(first)
    steward.reconcile(*BOTH)

    after = operands(cluster, GPU_CLUSTER)
    assert [name_of(obj) for obj in cluster.all(GPU_CLUSTER)] == ["second"]
    assert [obj["metadata"]["uid"] for obj in (*after, *placed_pods(cluster))] == before
    assert controllers(after) == {"second"}
    assert controllers(obj for obj in after if component_of(obj) in OWNERLESS) == set()
    assert daemonsets(cluster)[DRA_PLUGIN]["metadata"]["generation"] == 1


@pytest.mark.slow
def test_a_successor_that_cannot_be_rendered_keeps_the_operands_as_they_are(cluster, steward):
    first = cluster.create(gpu_node("a"), resource("ClusterPolicy", "first", only("devicePlugin")))
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "first", pods=1)
        before = uids(operands(cluster, CLUSTER_POLICY))
        cluster.create(
            resource("ClusterPolicy", "second", {"toolkit": {"env": [{"name": "RUNTIME", "value": "podman"}]}})
        )
        wait_for_reason(cluster, "ClusterPolicy", "second", "Ready", "AnotherIsActive")
        cluster.delete(first)
        assert (
            "RUNTIME is 'podman'"
            in wait_for_reason(cluster, "ClusterPolicy", "second", "Ready", "InvalidSpec")["message"]
        )
        wait_for(lambda: not ours(cluster, "ClusterPolicy", "first"))
    after = operands(cluster, CLUSTER_POLICY)
    assert (uids(after), controllers(after)) == (before, {"second"})


@pytest.mark.slow
def test_an_orphaning_delete_leaves_the_operands_for_a_later_policy(cluster, steward):
    policy = cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", only("devicePlugin")))
    with steward.running(*BOTH):
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)
        before = uids([*operands(cluster, CLUSTER_POLICY), *placed_pods(cluster)])

        delete(cluster, policy, "Orphan")
        wait_for(lambda: not ours(cluster, "ClusterPolicy", "p"))
        cluster.create(resource("ClusterPolicy", "q", only("devicePlugin")))
        wait_until_rolled_out(cluster, "ClusterPolicy", "q", pods=1)
    assert uids([*operands(cluster, CLUSTER_POLICY), *placed_pods(cluster)]) == before
    assert controllers(operands(cluster, CLUSTER_POLICY)) == {"q"}


@pytest.mark.parametrize("is_orphaning", [False, True])
def test_a_driver_pod_without_a_daemonset_goes_with_its_policy_unless_the_operands_stay(is_orphaning):
    """A foreground deletion may leave no operand for us to see, and an orphaning one leaves them without an owner."""
    policy = resource("ClusterPolicy", "p", uid="1", finalizers=[FINALIZER], deletionTimestamp="2030-01-01T00:00:00Z")
    link, account, *_ = manifests_of("ClusterPolicy", only() | {"driver": {"useNvidiaDriverCRD": True}})
    view = Snapshot.of_objects([policy, pod("stray", "a", NS, labels_of(account)), *[link] * is_orphaning])
    actions = decide_resource(CLUSTER_POLICY, Settings(), view, "p", datetime.now(UTC)).actions
    assert [name_of(a.target) for a in actions if isinstance(a, Delete)] == ([] if is_orphaning else ["stray"])


def test_an_operand_that_has_lost_its_owner_is_adopted_only_if_that_is_not_being_deleted():
    spec = only("devicePlugin")
    policy = resource("ClusterPolicy", "p", spec, uid="1", generation=1, finalizers=[FINALIZER])
    link = merged(manifests_of("ClusterPolicy", spec)[0], {"metadata": {"uid": "2"}})
    view = Snapshot.of_objects([policy, link])
    first, second, *_ = decide_resource(CLUSTER_POLICY, Settings(), view, "p", datetime.now(UTC)).actions
    assert [(each.verb, name_of(each.target)) for each in (first, second)] == [
        ("require", "p"),
        ("patch", name_of(link)),
    ]


@pytest.mark.slow
def test_the_operands_move_to_another_namespace_only_once_the_old_ones_are_gone(cluster, steward):
    policy = cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", only("driver")))
    steward.reconcile(*BOTH)
    cluster.create_namespace("other")
    moved = Steward(cluster, {"operandNamespace": "other"}, Settings(operand_namespace="other"))

    cluster.create(resource("NVIDIADriver", "new"))
    moved.reconcile("operands")
    for kind, name in (("ClusterPolicy", "p"), ("NVIDIADriver", "new")):
        ready = condition(cluster, kind, name, "Ready")
        assert (ready["status"], ready["reason"]) == ("False", "NamespaceChanged")
        assert f"run in the namespace {NS}" in ready["message"]

    cluster.delete(policy)
    cluster.create(resource("ClusterPolicy", "q", only("driver")))
    moved.reconcile("operands")
    assert cluster.all(DAEMON_SET, "other") == []

    cluster.delete(ours(cluster, "ClusterPolicy", "q"))
    cluster.delete(ours(cluster, "NVIDIADriver", "new"))
    Steward(cluster).reconcile("operands")
    cluster.create(resource("ClusterPolicy", "q", only("driver")))
    Steward(cluster, {"operandNamespace": "other"}, moved.settings).reconcile("operands")
    assert (daemonsets(cluster), len(cluster.all(DAEMON_SET, "other"))) == ({}, 1)


@pytest.mark.slow
def test_nothing_is_deployed_beside_nvidias_operator(cluster, steward):
    cluster.create_crds([open_crd("ClusterPolicy", "nvidia.com", scope="Cluster")])
    theirs = cluster.create({"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "theirs"}})
    cluster.create(gpu_node("a"), resource("ClusterPolicy", "p", only("devicePlugin")))
    with steward.running(*BOTH):
        ready = wait_for_reason(cluster, "ClusterPolicy", "p", "Ready", "VendorOperatorActive")
        assert (ready["status"], ours(cluster, "ClusterPolicy", "p")["status"]["state"]) == ("True", "ignored")
        assert operands(cluster, CLUSTER_POLICY) == []

        cluster.delete(theirs)
        wait_until_rolled_out(cluster, "ClusterPolicy", "p", pods=1)


@pytest.mark.parametrize(("kind", "spec"), SMALL_SPECS)
def test_a_spec_stays_as_typed_and_others_finalizers_survive(cluster, steward, proxy, kind, spec):
    labels = {"nvidia.com/gpu.present": "true", "nvidia.com/gpu.deploy.driver": "true"}
    cluster.create(gpu_node("a", labels | {"nvidia.com/gpu-operator.driver.owner": "x"}))
    subject = cluster.create(resource(kind, "x", spec))
    rivals = []

    def add_a_finalizer_first(request):
        if rivals and request.method == "PATCH" and request.path == Ref.of(subject).path():
            finalizers = dig(ours(cluster, kind, "x"), "metadata", "finalizers", default=[])
            cluster.patch(subject, {"metadata": {"finalizers": [*finalizers, rivals.pop()]}})

    proxy.intercept = add_a_finalizer_first
    rivals.append("example.com/before-adding")
    steward.reconcile("operands", proxy=proxy)
    stored = ours(cluster, kind, "x")
    assert (stored["spec"], stored["metadata"]["generation"]) == (spec, 1)
    assert stored["metadata"]["finalizers"] == ["example.com/before-adding", FINALIZER]
    # The DaemonSet holds 4 and 8Gi, which is no drift.
    assert len(written(cluster, "daemonsets")) == len(daemonsets(cluster)) == 1

    # A finalizer cannot be added to an object that is being deleted, so the rival's move is to remove its own.
    cluster.patch(subject, {"metadata": {"finalizers": [*stored["metadata"]["finalizers"], "example.com/leaving"]}})
    cluster.delete(subject)
    raced = []

    def remove_a_finalizer_first(request):
        if not raced and request.method == "PATCH" and request.path == Ref.of(subject).path():
            raced.append(cluster.patch(subject, {"metadata": {"finalizers": stored["metadata"]["finalizers"]}}))

    proxy.intercept = remove_a_finalizer_first
    steward.reconcile("operands", proxy=proxy)
    stored = ours(cluster, kind, "x")
    assert raced
    assert stored["metadata"]["finalizers"] == ["example.com/before-adding"]
    assert stored["status"]["observedGeneration"] == stored["metadata"]["generation"]
    assert operands(cluster, Kind.of(subject)) == []
