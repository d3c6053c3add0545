"""A broken watch goes on from its last version. Only a version that the server cannot serve costs a new list."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from gpusteward.fleet.nodes import NODES
from gpusteward.runtime.kube.cache import Cache
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.proxy import Refuse
from gpusteward_sandbox.waiting import wait_for
from tests.support.steward import QUICK


@contextmanager
def broken_watch(cluster, proxy, timing=QUICK):
    """A cache of the nodes `stays` and `leaves`, whose requests fail until the proxy's `intercept` is replaced."""
    leaves = cluster.create(node("stays"), node("leaves"))
    kubeconfig = cluster.plane.write_kubeconfig("proxied", {"token": cluster.plane.admin_token}, proxy.url)
    cache = Cache(Client(Connection(str(kubeconfig)), retries=0), NODES, timing, lambda key: None)
    cache.start()
    try:
        wait_for(lambda: any(request.is_watch for request in proxy.requests))
        proxy.intercept = lambda request: Refuse(503)
        proxy.cut_connections()
        wait_for(lambda: cache.failure)
        cluster.delete(leaves)
        cluster.create(node("joins"))
        yield cache
    finally:
        cache.stop()


def first_trusted_keys(cache):
    """What the cache has at the moment when it first counts as current again."""
    seen = []
    cache.notify_of_relist(lambda: seen.append(sorted(cache.store.keys())))
    return lambda: wait_for(lambda: seen)[0]


def test_a_cache_has_what_it_missed_before_it_is_trusted_again(cluster, proxy):
    with broken_watch(cluster, proxy) as cache:
        keys = first_trusted_keys(cache)
        proxy.intercept = lambda request: None

        assert (keys(), cache.lists) == (["joins", "stays"], 1)


@pytest.mark.parametrize("cause", ["410", "a restored etcd", "a long break"])
def test_a_cache_lists_again_if_its_version_cannot_be_trusted(cluster, proxy, cause):
    timing = replace(QUICK, longest_resumed_break=0) if cause == "a long break" else QUICK
    with broken_watch(cluster, proxy, timing) as cache:
        keys, refusals = first_trusted_keys(cache), [Refuse(410)] * (cause == "410")
        if cause == "a restored etcd":
            # To a cache, a restore shows as a server whose version is behind its own.
            cache._position = str(cluster.etcd.revision() + 10**6)
        proxy.intercept = lambda request: refusals.pop() if refusals and request.is_watch else None

        assert (keys(), cache.lists) == (["joins", "stays"], 2)
