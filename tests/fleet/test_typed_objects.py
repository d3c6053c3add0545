"""Nodes and Pods, as the caches keep them."""

import json

import msgspec
import pytest

from gpusteward.fleet.nodes import NODE_METADATA, NODES, Node
from gpusteward.fleet.pods import PODS, Pod
from gpusteward.runtime.kube.cache import Cache
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.objects import pick
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.kube.selectors import fits_node
from gpusteward.runtime.kube.source import list_source
from gpusteward.runtime.kube.store import Store
from gpusteward.runtime.kube.typed import Condition
from gpusteward_render.errors import InputError
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.support.cli import gpusteward
from tests.support.objects import pod
from tests.support.steward import QUICK

EARLY, LATE = "2030-01-01T00:00:00Z", "2030-01-01T00:01:00Z"


def ready(heartbeat=EARLY, since=EARLY, status="True"):
    condition = {"type": "Ready", "status": status, "lastHeartbeatTime": heartbeat, "lastTransitionTime": since}
    return {"status": {"conditions": [condition]}}


@pytest.mark.parametrize(
    ("source", "obj", "change", "wakes"),
    [
        (NODES, gpu_node("a"), ready(heartbeat=LATE), False),
        (NODES, gpu_node("a"), {"status": {"images": [{"names": ["new"]}]}}, False),
        (NODES, gpu_node("a"), ready(since=LATE, status="False"), True),
        (NODES, gpu_node("a"), {"spec": {"unschedulable": True}}, True),
        (PODS, pod("train", "a"), {"status": {"podIP": "10.0.0.1"}}, False),
        (PODS, pod("train", "a"), {"metadata": {"uid": "another"}}, True),
        (PODS, pod("train", "a"), {"metadata": {"deletionTimestamp": LATE}}, True),
    ],
)
def test_only_a_change_of_a_kept_field_wakes_a_reader(source, obj, change, wakes):
    store, woken = Store(), []
    before = merged(merged(obj, ready()), {"metadata": {"uid": "first", "resourceVersion": "1"}})
    store.observe(source.read(before), deleted=False)
    store.all(lambda: woken.append(True))

    store.observe(source.read(merged(merged(before, change), {"metadata": {"resourceVersion": "2"}})), deleted=False)

    assert bool(woken) == wakes


@pytest.mark.parametrize(("source", "obj"), [(NODES, gpu_node("a")), (PODS, pod("train", "a", labels={"rank": "0"}))])
def test_the_api_servers_json_and_a_dump_give_the_same_object(source, obj):
    obj = merged(obj, ready())
    assert source.decode(msgspec.Raw(json.dumps(obj)), source.kind) == source.read(obj)


def test_the_pods_of_one_workload_share_their_spec_labels_and_status():
    one, other = (
        Pod.of(merged(pod(name, "a", labels={"job": "train"}), ready(since=since)))
        for name, since in (("one", EARLY), ("other", LATE))
    )
    assert (one.spec is other.spec, one.labels is other.labels, one.status is other.status) == (True, True, True)
    assert one.ready_since < other.ready_since


def test_a_patch_is_the_difference_between_two_nodes():
    node = Node.of(gpu_node("a", {"old": "1"}))
    changes = {"metadata": {"labels": {"old": None, "new": "1"}}, "spec": {"unschedulable": True}}
    assert node.patch_to(node.patched(changes)) == changes
    assert node.patch_to(node) == {}


ODD = {
    "null sections": {"spec": None, "status": None},
    "null fields": {
        "spec": {"containers": None, "taints": None, "unschedulable": None, "nodeSelector": None},
        "status": {"conditions": [{"type": "Ready", "status": "True", "reason": None}], "allocatable": None},
    },
    "quantities as numbers": {
        "spec": {"containers": [{"name": "a", "resources": {"limits": {"nvidia.com/gpu": 8, "cpu": 0.5}}}]},
        "status": {"capacity": {"nvidia.com/gpu": 8, "cpu": 0.5}},
    },
    "a time with an offset": ready(since="2030-01-01T02:00:00.123456789+02:00"),
    "no status": {},
}


def odd_objects(oddity):
    """Like files that never were in a cluster, they have no UID or resourceVersion."""
    plain = {NODES: gpu_node("a"), PODS: pod("train", "a")}
    return {source: pick(obj, "apiVersion", "kind", "metadata", "spec") | oddity for source, obj in plain.items()}


@pytest.mark.parametrize("oddity", [*ODD.values(), ready(since="0000-01-01T00:00:00Z")], ids=[*ODD, "the year 0"])
def test_an_odd_but_valid_object_is_decoded(oddity):
    for source, obj in odd_objects(oddity).items():
        assert source.decode(msgspec.Raw(json.dumps(obj)), source.kind) == source.read(obj) == source.model.of(obj)


@pytest.mark.parametrize("oddity", ODD)
def test_a_dump_with_an_odd_but_valid_object_is_counted(oddity, tmp_path):
    dump = {"apiVersion": "v1", "kind": "List", "items": list(odd_objects(ODD[oddity]).values())}
    (tmp_path / "dump.json").write_text(json.dumps(dump))

    total = json.loads(gpusteward("capacity", "-f", tmp_path / "dump.json", "-o", "json").stdout)["total"]

    assert (total["nodes"], total["gpus"]) == (1, 8 if oddity == "quantities as numbers" else 0)


def test_a_time_that_python_cannot_represent_does_not_stop_a_cache(cluster):
    odd = cluster.create(gpu_node("odd"))
    cache = Cache(cluster.client, NODES, QUICK, lambda key: None)
    cache.start()
    try:
        store = cache.current(lambda: None)
        cluster.patch(odd, ready(since="0000-01-01T00:00:00Z", status="Unknown"), "status")

        wait_for(lambda: Condition("Ready", "Unknown") in store.get("odd", lambda: None).conditions)
    finally:
        cache.stop()


def test_our_write_and_its_event_are_one_change_to_a_cache_of_metadata(cluster, proxy):
    cluster.create(gpu_node("a"))
    changes = []
    kubeconfig = cluster.plane.write_kubeconfig("proxied", {"token": cluster.plane.admin_token}, proxy.url)
    cache = Cache(Client(Connection(str(kubeconfig))), NODE_METADATA, QUICK, changes.append)
    cache.start()
    try:
        store = cache.current(lambda: None)
        wait_for(lambda: any(request.is_watch for request in proxy.requests))
        proxy.stall_connections()
        cache.remember_write(cluster.patch(gpu_node("a"), {"metadata": {"labels": {"new": "1"}}}))
        store.observe(list_source(cluster.client, NODE_METADATA).objects[0], deleted=False)

        assert changes == ["a", "a"]
    finally:
        cache.stop()


def test_a_comparison_with_no_value_matches_no_node():
    terms = [{"matchExpressions": [{"key": "size", "operator": "Gt"}]}]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    assert not fits_node({"affinity": affinity}, Node.of(gpu_node("a", {"size": "1"})))


def test_a_field_of_the_wrong_type_is_an_error_that_names_the_object():
    raw = msgspec.Raw(json.dumps(pod("train", nodeName=["a"])))
    with pytest.raises(InputError, match=r"Pod default/train: .*spec\.nodeName"):
        PODS.decode(raw, PODS.kind)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"spec": {"unschedulable": "yes"}}, "spec.unschedulable"),
        ({"metadata": {"labels": {"a": 1}}}, "metadata.labels[a]"),
        ({"metadata": {"creationTimestamp": "20300101T000000Z"}}, "metadata.creationTimestamp"),
        (ready(since="2030-01-01T00:00:00"), "status.conditions[0].lastTransitionTime"),
    ],
)
def test_bad_input_in_a_dump_is_reported_with_its_file_object_and_field(change, field, tmp_path):
    (tmp_path / "dump.json").write_text(json.dumps(merged(gpu_node("a"), change)))

    result = gpusteward("capacity", "-f", tmp_path / "dump.json")

    assert result.exit_code == 2
    assert f"dump.json: Node a: {field} must be" in result.stderr
