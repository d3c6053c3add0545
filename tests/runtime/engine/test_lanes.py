"""The executor and the workers, with ConfigMaps standing in for nodes."""

from datetime import UTC, datetime, timedelta

import pytest

from gpusteward.runtime.engine.actions import Patch, Require
from gpusteward.runtime.engine.engine import Engine
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.lane_failures import QUIET_RACES, Setbacks
from gpusteward.runtime.engine.reconciler import Decision, Reconciler
from gpusteward.runtime.engine.view import Unreadable
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import CONFIG_MAP
from gpusteward.runtime.kube.objects import dig, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward_sandbox.proxy import Refuse
from gpusteward_sandbox.waiting import wait_for
from tests.support.objects import NS
from tests.support.steward import QUICK

NOW = datetime(2030, 1, 1, tzinfo=UTC)
MAPS = Source(CONFIG_MAP, NS, labels="lanes")


class Desk:
    def __init__(self, cluster, proxy):
        self.cluster, self.proxy = cluster, proxy
        for name in ("a", "b", "c", "status"):
            metadata = {"name": name, "namespace": NS, "labels": {"lanes": "true"}}
            cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
        self.connection = Connection(
            str(cluster.plane.write_kubeconfig("lanes", {"token": cluster.plane.admin_token}, proxy.url))
        )
        self.executor = Executor(Client(self.connection, retries=0))
        self.setbacks = Setbacks()

    def get(self, name):
        return self.cluster.get(CONFIG_MAP, name, NS)

    def write(self, name, key="x", **options):
        return Patch(self.get(name), "", {"data": {key: "set"}}, **options)

    def written(self):
        return {
            name_of(obj): "".join(obj["data"]) for obj in self.cluster.all(CONFIG_MAP, NS, "lanes") if "data" in obj
        }

    def refuse(self, name, code):
        self.proxy.intercept = lambda r: Refuse(code) if r.is_write and r.path.endswith(f"/{name}") else None

    def decide(self, seconds=0, unread=None):
        lanes = [self.write(name, key, lane=name) for name in "abc" for key in "xy"]
        self.setbacks.perform(self.executor, [*lanes, self.write("status")], unread or {}, NOW + timedelta(0, seconds))

    def tries_of(self, name):
        return sum(request.is_write and request.path.endswith(f"/{name}") for request in self.proxy.requests)


@pytest.fixture
def desk(cluster, proxy):
    return Desk(cluster, proxy)


@pytest.mark.parametrize("code", [403, 422, 429, 500, 503])
def test_a_failure_ends_only_its_lane_and_the_status_waits_for_a_decision_that_knows(desk, code):
    desk.refuse("b", code)
    desk.decide()
    assert desk.written() == {"a": "xy", "c": "xy"}
    assert f"injected {code}" in desk.setbacks.known["b"].message

    desk.decide()
    assert (desk.written()["status"], desk.tries_of("b")) == ("x", 1)


def test_a_lane_backs_off_alone_and_is_forgotten_once_it_works(desk):
    desk.refuse("b", 500)
    waits = []
    for seconds in range(0, 1300, 100):
        desk.decide(seconds)
        waits.append((desk.setbacks.known["b"].retry_at - NOW).total_seconds() - seconds)
    assert (waits == sorted(waits), waits[0] < 1, waits[-1]) == (True, True, 60)
    assert "status" in desk.written(), "a failure that was known outdates nothing"

    desk.refuse("nothing", 500)
    desk.decide(2000)
    assert (desk.written()["b"], bool(desk.setbacks)) == ("xy", False)


def test_a_lost_race_is_told_only_when_it_keeps_being_lost(desk):
    desk.refuse("b", 409)
    for _ in range(QUIET_RACES - 1):
        with pytest.raises(ApiError):
            desk.decide()
        assert (desk.setbacks.known, desk.written()) == ({}, {"a": "xy", "c": "xy"})
    desk.decide()
    assert list(desk.setbacks.known) == ["b"]


def test_a_failure_outside_the_lanes_ends_the_decision(desk):
    desk.refuse("status", 500)
    with pytest.raises(ApiError):
        desk.setbacks.perform(desk.executor, [desk.write("status"), desk.write("a", lane="a")], {}, NOW)
    assert (desk.written(), bool(desk.setbacks)) == ({}, False)


def test_an_independent_action_holds_up_nothing_in_its_lane(desk):
    desk.refuse("a", 500)
    for key in "xy":
        actions = [desk.write("a", lane="node", independent=True), desk.write("b", key, lane="node")]
        desk.setbacks.perform(desk.executor, actions, {}, NOW)
    assert (desk.written(), desk.tries_of("a"), list(desk.setbacks.known)) == ({"b": "xy"}, 1, ["node"])


def test_a_read_that_failed_is_a_setback_too(desk):
    desk.decide(unread={"d": Unreadable(MAPS, ApiError("list", 500, {}))})
    assert desk.setbacks.known["d"].is_transient
    desk.decide(1)
    assert not desk.setbacks


def test_a_requirement_writes_nothing_and_fails_once_someone_else_has(desk):
    read = desk.get("a")
    desk.executor.perform([Require(read, ""), Patch(read, "", {"data": {"x": "set"}}), Require(read, "")])
    assert desk.tries_of("a") == 1
    for change in (lambda: None, lambda: desk.cluster.delete(read)):
        change()
        with pytest.raises(ApiError, match="modified"):
            desk.executor.perform([Require(read, ""), desk.write("b")])
    assert "b" not in desk.written()


def test_a_status_reads_the_error_of_a_lane_and_drops_it_when_the_lane_recovers(desk):
    def decide(view, _key, _now):
        *maps, status = view.all(MAPS)
        actions = [Patch(obj, "", {"data": {"x": "set"}}, lane=name_of(obj)) for obj in maps if "data" not in obj]
        said = " ".join(view.setbacks) or "fine"
        telling = [Patch(status, "", {"data": {"said": said}})] if dig(status, "data", "said") != said else []
        return Decision([*actions, *telling])

    desk.refuse("b", 500)
    with Engine(desk.connection, [Reconciler("lanes", decide)], timing=QUICK) as engine:
        wait_for(lambda: dig(desk.get("status"), "data", "said") == "b")
        assert [failure.message for failure in engine.failures()] == ["b: injected 500"]
        desk.refuse("nothing", 500)
        wait_for(lambda: dig(desk.get("status"), "data", "said") == "fine")
        assert engine.settle(60)
    assert set(desk.written()) == {"a", "b", "c", "status"}
