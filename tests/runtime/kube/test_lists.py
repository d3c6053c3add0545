"""Selected pods, where the cluster has many."""

import pytest

from gpusteward.runtime.kube import source
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.kube.source import Source, list_source
from gpusteward_sandbox.waiting import wait_for
from tests.support.objects import pod


@pytest.mark.parametrize(("fields", "unpaginated"), [("spec.nodeName=a", False), ("spec.nodeName!=b", True)])
def test_the_newest_pod_is_seen_whether_or_not_the_servers_cache_can_answer(cluster, monkeypatch, fields, unpaginated):
    monkeypatch.setattr(source, "MANY_PODS", 1)
    client = Client(cluster.client.connection)
    asked, pages = [], client.pages
    monkeypatch.setattr(client, "pages", lambda *a, **k: asked.append(bool(k.get("not_older_than"))) or pages(*a, **k))

    def on_a():
        return sorted(map(name_of, list_source(client, Source(POD, fields=fields), unpaginated=unpaginated).objects))

    cluster.create(pod("other", "b"), pod("first", "a"))
    assert (on_a(), asked[0]) == (["first"], True)
    cluster.create(pod("second", "a"))
    cluster.create_namespace("a-write-that-is-no-pods")
    assert on_a() == ["first", "second"]


def test_a_list_that_may_be_large_comes_in_pages_by_default(cluster, monkeypatch):
    monkeypatch.setattr(source, "MANY_PODS", 0)
    cluster.create(pod("here", "a"))
    cluster.forget_requests()
    list_source(Client(Connection(str(cluster.kubeconfig))), Source(POD, fields="spec.nodeName!=b"))
    lists = wait_for(lambda: [r["requestURI"] for r in cluster.requests() if "fieldSelector=spec" in r["requestURI"]])
    assert all("limit=" in uri for uri in lists)


def test_fields_select_the_same_here_as_on_the_server(cluster):
    cluster.create(pod("here", "a"), pod("there", "b"))
    elsewhere = Source(POD, fields="spec.nodeName!=a,status.phase!=Failed")
    assert [name_of(obj) for obj in list_source(cluster.client, elsewhere).objects] == ["there"]
    assert [name_of(obj) for obj in cluster.all(POD) if elsewhere.selects(obj)] == ["there"]
