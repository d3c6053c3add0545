import logging
import socket
import struct
import threading
import weakref
from dataclasses import replace

import pytest

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.vendors.nvidia.keys import PRESENT
from gpusteward.runtime.controller.endpoints import Endpoints
from gpusteward.runtime.controller.loop import Controller
from gpusteward.runtime.engine.actions import Patch
from gpusteward.runtime.engine.caches import Caches
from gpusteward.runtime.engine.engine import Engine
from gpusteward.runtime.engine.reconciler import Decision, Reconciler
from gpusteward.runtime.kube.cache import Cache, Timing, Unreadable
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.kinds import NODE, POD, SERVICE_ACCOUNT, VENDOR_CLUSTER_POLICY, Ref
from gpusteward.runtime.kube.lease import Election
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward_render.crds import our_crds
from gpusteward_sandbox.controller import controller_process
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.proxy import FaultProxy, Refuse
from gpusteward_sandbox.sandbox import start_sandbox
from gpusteward_sandbox.waiting import wait_for
from tests.support.labels import node_labels, wait_for_label
from tests.support.objects import NS, resource
from tests.support.steward import QUICK


@pytest.fixture
def policy(cluster):
    return cluster.create(resource("ClusterPolicy", "policy"))


def node_lists(proxy):
    """Without the requests for one item, by which a cache learns the server's version."""
    reads = (r for r in proxy.requests if r.path == "/api/v1/nodes" and not r.is_watch)
    return [r for r in reads if "fieldSelector" not in r.query and "limit=1" not in r.query.split("&")]


@pytest.mark.parametrize(
    "timing", [replace(QUICK, watch=1), pytest.param(Timing(), marks=pytest.mark.slow)], ids=["quick", "default"]
)
def test_a_watch_that_dies_silently_is_replaced(cluster, steward, proxy, policy, timing):
    with steward.running("labeling", proxy=proxy, timing=timing) as engine:
        assert engine.settle(60)
        proxy.stall_connections()
        cluster.create(gpu_node("gpu"))

        wait_for_label(cluster, "gpu")


@pytest.mark.slow
def test_one_relist_after_a_compaction_picks_up_what_the_watch_missed():
    with (
        start_sandbox(controllers=False, api_flags=["--watch-cache=false"]) as sandbox,
        FaultProxy(sandbox.plane) as proxy,
    ):
        sandbox.create_crds(our_crds())
        leaving = sandbox.create(resource("ClusterPolicy", "policy"), gpu_node("leaving"))
        kubeconfig = sandbox.plane.write_kubeconfig("proxied", {"token": sandbox.plane.admin_token}, proxy.url)
        changed = []

        def change_the_fleet_between_two_watches(request):
            if request.is_watch and request.path == "/api/v1/nodes" and not changed:
                changed.append(True)
                sandbox.delete(leaving)
                sandbox.create(gpu_node("joining"))
                sandbox.etcd.compact()

        with Engine(
            Connection(str(kubeconfig)), reconcilers_for(["labeling"], Settings()), timing=Timing(watch=5)
        ) as engine:
            assert engine.settle(60)
            proxy.intercept = change_the_fleet_between_two_watches

            wait_for(lambda: sandbox.get(NODE, "joining"))
            wait_for_label(sandbox, "joining")

            assert engine.caches.of(NODE_METADATA).store.keys() == ["joining"]
        assert len(node_lists(proxy)) == 2


@pytest.mark.slow
def test_a_rotated_token_is_picked_up_without_a_restart(cluster, steward, policy, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "anchor", "namespace": NS}}
    anchor = cluster.create(secret)
    bound = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "anchor"}}}
    old = cluster.client.request("POST", Ref(SERVICE_ACCOUNT, "gpusteward", NS).path("token"), body=bound)["status"][
        "token"
    ]
    (tmp_path / "old").write_text(old)
    (tmp_path / "new").write_text(steward.token)
    (tmp_path / "token").symlink_to("old")
    connection = Connection(str(cluster.plane.write_kubeconfig("rotating", {"tokenFile": str(tmp_path / "token")})))

    with Engine(connection, reconcilers_for(["labeling"], Settings()), timing=replace(QUICK, watch=1)) as engine:
        assert engine.settle(60)
        (tmp_path / "next").symlink_to("new")
        (tmp_path / "next").replace(tmp_path / "token")
        cluster.delete(anchor)
        wait_for(lambda: steward.token in connection.auth_headers()["authorization"], "the old token to be refused")
        cluster.create(gpu_node("gpu"))

        wait_for_label(cluster, "gpu")
    assert old not in caplog.text
    assert steward.token not in caplog.text


def test_a_throttled_watch_reports_stale_data_acts_on_none_and_recovers(cluster, steward, proxy, policy):
    with controller_process(steward.kubeconfig(proxy), "labeling") as controller:
        wait_for(lambda: controller.metric("gpusteward_writes_total"))
        proxy.intercept = lambda request: Refuse(429, retry_after=1) if "clusterpolicies" in request.path else None
        proxy.cut_connections()
        wait_for(lambda: b"injected 429" in controller.get("/readyz").data)
        cluster.create(gpu_node("gpu"))
        wait_for(lambda: controller.metric("gpusteward_failing_objects", reconciler="labeling"))

        assert PRESENT not in node_labels(cluster, "gpu")
        assert controller.metric("gpusteward_stale_watches", resource="clusterpolicies") > 0
        assert (controller.status("/readyz"), controller.status("/healthz")) == (503, 200)

        proxy.intercept = lambda request: None
        wait_for_label(cluster, "gpu")
        wait_for(lambda: controller.status("/readyz") == 200)


def test_a_watch_waits_as_long_as_retry_after_says(steward, proxy, policy):
    proxy.intercept = lambda request: Refuse(429, retry_after=600) if request.path == "/api/v1/nodes" else None
    with steward.running("labeling", proxy=proxy):
        # An absent API is asked for again and again, which serves as a clock.
        wait_for(lambda: sum("nvidia.com" in request.path for request in proxy.requests) > 8)
    assert len(node_lists(proxy)) == 1


def test_a_throttled_read_past_the_caches_is_logged_and_waits_as_long_as_retry_after_says(steward, proxy, caplog):
    def decide(view, key, now):
        # An absent API is asked for again and again, which serves as a clock.
        return Decision(view.all(Source(VENDOR_CLUSTER_POLICY)) + view.fetch(NODE_METADATA))

    proxy.intercept = lambda request: Refuse(429, retry_after=600) if request.path == "/api/v1/nodes" else None
    with steward.running(reconcilers=[Reconciler("test", decide)], proxy=proxy, timing=Timing(absent_api_poll=0.05)):
        wait_for(lambda: node_lists(proxy) and sum("nvidia.com" in request.path for request in proxy.requests) > 5)
    assert len(node_lists(proxy)) == 1
    assert caplog.messages == ["cannot read nodes: GET /api/v1/nodes failed: injected 429"]


def test_a_gateway_that_finds_no_cluster_makes_a_cache_stale_rather_than_empty(cluster, steward, proxy, policy):
    cluster.create(node("cpu"))
    with steward.running("labeling", proxy=proxy) as engine:
        assert engine.settle(60)
        proxy.intercept = lambda request: Refuse(404)
        proxy.cut_connections()
        wait_for(lambda: len(node_lists(proxy)) > 2)

        nodes = engine.caches.of(NODE_METADATA)
        assert nodes.failure
        assert nodes.store.keys() == ["cpu"]


@pytest.mark.parametrize("code", [429, 503])
def test_a_write_that_is_told_to_try_again_is_sent_again(cluster, steward, proxy, policy, code):
    cluster.create(gpu_node("gpu"))
    refusals = [Refuse(code, retry_after=1)]
    proxy.intercept = lambda request: refusals.pop() if refusals and request.path.endswith("/nodes/gpu") else None

    engine = steward.reconcile("labeling", proxy=proxy)

    assert node_labels(cluster, "gpu")[PRESENT] == "true"
    assert engine.workers[0].results["error"] == 0


def test_failed_requests_do_not_keep_their_connections_open(cluster, steward, proxy, policy):
    cluster.create(gpu_node("gpu"))
    refusals = [Refuse(500)]
    proxy.intercept = lambda request: refusals.pop() if refusals and request.path.endswith("/nodes/gpu") else None
    with steward.running("labeling", proxy=proxy, timing=replace(QUICK, unused_cache=0.3)) as engine:
        wait_for_label(cluster, "gpu")
        # urllib3 closes a pool's connections only when the pool is freed.
        pool = weakref.ref(engine.caches.client.connection.pool.connection_from_url(proxy.url))
        proxy.cut_connections()

        wait_for(lambda: pool() is None, "the old connections to be closed", 30)


def test_a_dead_watch_fails_liveness(cluster, steward):
    def choke(obj):
        raise RuntimeError("a bug of ours")

    cluster.create(node("cpu"))
    connection = Connection(str(steward.kubeconfig()))
    reconciler = Reconciler("choking", lambda view, key, now: Decision(), each=[Source(NODE, keep=choke)])
    controller = Controller(connection, [reconciler], Election(connection, "gpusteward", NS, "me"))
    with Engine(connection, [reconciler]) as controller.engine:
        assert wait_for(controller.why_not_alive) == ["the watch on nodes has died"]


def test_one_bad_object_does_not_stop_the_others(cluster, steward):
    def decide(view, key, now):
        found = view.get(NODE_METADATA, key)
        if key == "a-bad":
            raise KeyError("a bug of ours")
        label = "not a valid label" if key == "b-refused" else "seen"
        labeling = Patch(found.identity(), "", {"metadata": {"labels": {label: ""}}})
        return Decision([] if label in found.labels else [labeling])

    cluster.create(node("a-bad"), node("b-refused"), node("c-good"))
    with steward.running(reconcilers=[Reconciler("test", decide, each=[NODE_METADATA])]) as engine:
        assert engine.settle(60)

        assert "seen" in node_labels(cluster, "c-good")
        assert sorted(engine.workers[0].failures) == ["a-bad", "b-refused"]


def test_a_forbidden_source_is_not_asked_for_in_a_loop(steward, proxy):
    secrets = Source(replace(NODE, name="Secret"))
    absent = Source(replace(NODE, api_version="nvidia.com/v1", name="ClusterPolicy"))
    reconciler = Reconciler("test", lambda view, key, now: Decision(view.all(absent) + view.all(secrets)))
    with steward.running(reconcilers=[reconciler], proxy=proxy, timing=Timing(absent_api_poll=0.1)) as engine:
        wait_for(lambda: len(proxy.requests) > 10)

        assert "forbidden" in engine.stale_sources()[0]
    assert sum(request.path.endswith("/secrets") for request in proxy.requests) == 1


def test_a_cache_that_nobody_reads_any_more_is_stopped(cluster, steward):
    def decide(view, key, now):
        if view.get(NODE_METADATA, key):
            view.all(Source(NODE, fields=f"metadata.name={key}"))
        return Decision()

    passing = cluster.create(node("staying"), node("passing"))
    reconcilers = [Reconciler("test", decide, each=[NODE_METADATA])]
    with steward.running(reconcilers=reconcilers, timing=replace(QUICK, unused_cache=0.3)) as engine:
        wait_for(lambda: len(engine.caches.running()) == 3)
        cluster.delete(passing)

        wait_for(lambda: {cache.source.fields for cache in engine.caches.running()} == {"", "metadata.name=staying"})


def test_a_cache_outlasts_a_slow_decision_that_has_read_it(cluster, steward):
    seen = []

    def decide(view, key, now):
        seen.append(len(view.all(NODE_METADATA)))
        if seen == [0]:
            engine = wait_for(lambda: engines)[0]
            for _ in range(2):
                engine.caches.stop_unused(engine.workers[0].caches_in_use())
        return Decision()

    engines = []
    with steward.running(reconcilers=[Reconciler("test", decide)]) as engine:
        engines.append(engine)
        assert engine.settle(60)
        cluster.create(node("joining"))

        wait_for(lambda: seen == [0, 1], "the decision to be made again", 30)


def test_a_broken_probe_connection_is_logged_like_everything_else(caplog, capsys):
    with Endpoints(Controller(None, [], None), "127.0.0.1", 0) as endpoints:
        with socket.create_connection(endpoints.server_address) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        wait_for(lambda: caplog.messages or capsys.readouterr().err)
    assert "Connection reset" in caplog.text


def test_an_unused_cache_stays_a_while_if_it_was_slow_to_list(cluster):
    caches = Caches(cluster.client, QUICK, lambda source, key: None)
    quick, slow = caches.of(Source(NODE)), caches.of(Source(POD))
    wait_for(lambda: quick.was_attempted and slow.was_attempted)
    quick.seconds_to_list, slow.seconds_to_list = 0.5, 2.0

    def after(rounds):
        for _ in range(rounds):
            caches.stop_unused(set())
        return caches.running()

    assert (after(2), after(10)) == ([slow], [slow])
    caches.of(Source(POD))
    assert (after(13), after(1)) == ([slow], [])


def test_a_stopped_cache_frees_its_objects_lists_no_further_and_is_not_read_as_empty(cluster):
    cluster.create(node("a"), node("b"), node("c"))
    may_go_on, kept = threading.Event(), []

    def keep_slowly(obj):
        kept.append(threading.current_thread())
        may_go_on.wait(60)
        return obj

    cache = Cache(cluster.client, Source(NODE, keep=keep_slowly), QUICK, lambda key: None)
    store = weakref.ref(cache.store)
    cache.start()
    wait_for(lambda: kept)

    cache.stop()

    assert store() is None
    with pytest.raises(Unreadable, match="its cache has stopped"):
        cache.current(lambda: None)
    may_go_on.set()
    kept[0].join()
    assert (len(kept), cache.store.keys(), cache.failure) == (1, [], None)
