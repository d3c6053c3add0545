"""Nodes and Pods, as the caches keep them."""

import json

import msgspec
import pytest

from gpusteward.fleet.nodes import NODES, Node
from gpusteward.fleet.pods import PODS, Pod
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.kube.store import Store
from gpusteward_sandbox.fleet import gpu_node
from tests.support.objects import pod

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
