"""The executor and the workers, with ConfigMaps standing in for nodes."""

from datetime import UTC, datetime, timedelta

import pytest

from gpusteward.runtime.engine.actions import Patch, Require
from gpusteward.runtime.engine.engine import Engine
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.lane_failures import UNREPORTED_CONFLICTS, LaneFailures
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


class LaneRunner:
    def __init__(self, cluster, proxy):
        self.cluster, self.proxy = cluster, proxy
        for name in ("a", "b", "c", "status"):
            metadata = {"name": name, "namespace": NS, "labels": {"lanes": "true"}}
            cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
        self.connection = Connection(
            str(cluster.plane.write_kubeconfig("lanes", {"token": cluster.plane.admin_token}, proxy.url))
        )
        self.executor = Executor(Client(self.connection, retries=0))
        self.lane_failures = LaneFailures()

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
        self.lane_failures.perform(
            self.executor, [*lanes, self.write("status")], unread or {}, NOW + timedelta(0, seconds)
        )

    def attempts_for(self, name):
        return sum(request.is_write and request.path.endswith(f"/{name}") for request in self.proxy.requests)


@pytest.fixture
def runner(cluster, proxy):
    return LaneRunner(cluster, proxy)


@pytest.mark.parametrize("code", [403, 422, 429, 500, 503])
def test_a_failure_ends_only_its_lane_and_the_status_waits_for_a_decision_that_knows(runner, code):
    runner.refuse("b", code)
    runner.decide()
    assert runner.written() == {"a": "xy", "c": "xy"}
    assert f"injected {code}" in runner.lane_failures.known["b"].message

    runner.decide()
    assert (runner.written()["status"], runner.attempts_for("b")) == ("x", 1)


def test_a_lane_backs_off_alone_and_is_forgotten_once_it_works(runner):
    runner.refuse("b", 500)
    waits = []
    for seconds in range(0, 1300, 100):
        runner.decide(seconds)
        waits.append((runner.lane_failures.known["b"].retry_at - NOW).total_seconds() - seconds)
    assert (waits == sorted(waits), waits[0] < 1, waits[-1]) == (True, True, 60)
    assert "status" in runner.written(), "a failure that was known outdates nothing"

    runner.refuse("nothing", 500)
    runner.decide(2000)
    assert (runner.written()["b"], bool(runner.lane_failures)) == ("xy", False)


def test_a_conflict_is_reported_only_when_it_repeats(runner):
    runner.refuse("b", 409)
    for _ in range(UNREPORTED_CONFLICTS - 1):
        with pytest.raises(ApiError):
            runner.decide()
        assert (runner.lane_failures.known, runner.written()) == ({}, {"a": "xy", "c": "xy"})
    runner.decide()
    assert list(runner.lane_failures.known) == ["b"]


def test_a_failure_outside_the_lanes_ends_the_decision(runner):
    runner.refuse("status", 500)
    with pytest.raises(ApiError):
        runner.lane_failures.perform(runner.executor, [runner.write("status"), runner.write("a", lane="a")], {}, NOW)
    assert (runner.written(), bool(runner.lane_failures)) == ({}, False)


def test_an_independent_action_blocks_nothing_in_its_lane(runner):
    runner.refuse("a", 500)
    for key in "xy":
        actions = [runner.write("a", lane="node", independent=True), runner.write("b", key, lane="node")]
        runner.lane_failures.perform(runner.executor, actions, {}, NOW)
    assert (runner.written(), runner.attempts_for("a"), list(runner.lane_failures.known)) == ({"b": "xy"}, 1, ["node"])


def test_a_failed_read_is_a_lane_failure_too(runner):
    runner.decide(unread={"d": Unreadable(MAPS, ApiError("list", 500, {}))})
    assert runner.lane_failures.known["d"].is_transient
    runner.decide(1)
    assert not runner.lane_failures


def test_require_writes_nothing_and_fails_after_a_foreign_write(runner):
    read = runner.get("a")
    runner.executor.perform([Require(read, ""), Patch(read, "", {"data": {"x": "set"}}), Require(read, "")])
    assert runner.attempts_for("a") == 1
    for change in (lambda: None, lambda: runner.cluster.delete(read)):
        change()
        with pytest.raises(ApiError, match="modified"):
            runner.executor.perform([Require(read, ""), runner.write("b")])
    assert "b" not in runner.written()


def test_a_status_reads_the_error_of_a_lane_and_drops_it_when_the_lane_recovers(runner):
    def decide(view, _key, _now):
        *maps, status = view.all(MAPS)
        actions = [Patch(obj, "", {"data": {"x": "set"}}, lane=name_of(obj)) for obj in maps if "data" not in obj]
        message = " ".join(view.lane_failures) or "fine"
        telling = (
            [Patch(status, "", {"data": {"message": message}})] if dig(status, "data", "message") != message else []
        )
        return Decision([*actions, *telling])

    runner.refuse("b", 500)
    with Engine(runner.connection, [Reconciler("lanes", decide)], timing=QUICK) as engine:
        wait_for(lambda: dig(runner.get("status"), "data", "message") == "b")
        assert [failure.message for failure in engine.failures()] == ["b: injected 500"]
        runner.refuse("nothing", 500)
        wait_for(lambda: dig(runner.get("status"), "data", "message") == "fine")
        assert engine.settle(60)
    assert set(runner.written()) == {"a", "b", "c", "status"}
