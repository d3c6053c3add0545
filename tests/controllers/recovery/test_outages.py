"""The API server refuses some of our requests."""

import pytest

from gpusteward.fleet.pods import PODS
from gpusteward.runtime.kube.kinds import RECOVERY_PLAN, RESOURCE_SLICE
from gpusteward_sandbox.proxy import Refuse
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import intel_pod
from tests.controllers.recovery.fleet import ONCE
from tests.support.cli import gpusteward
from tests.support.objects import needs_dra

pytestmark = needs_dra


def refuse(fleet, proxy, code, is_refused):
    """Takes the fleet's steps until the status tells of it."""
    proxy.intercept = lambda request: Refuse(code) if is_refused(request) else None
    fleet.go_through(proxy)
    fleet.until(lambda: fleet.condition("WriteRefused"))


def states(fleet):
    return [event["state"] for event in fleet.events()]


def creates_a_job(request):
    return request.method == "POST" and request.path.endswith("/jobs")


@pytest.mark.slow
@pytest.mark.parametrize("kind", [RESOURCE_SLICE, RECOVERY_PLAN], ids=lambda kind: kind.plural)
def test_no_reset_starts_while_a_watch_is_failing(fleet, proxy, kind):
    def throttle(request):
        # A read of one node's slices still works, so only the stale cache stands in the way.
        return Refuse(429, retry_after=1) if request.path == kind.path() and "nodeName" not in request.query else None

    fleet.cluster.kubelet.holds_termination = lambda pod: True
    fleet.cluster.create(intel_pod("slow", "a"))
    fleet.intel("a", approvals=[ONCE])
    with fleet.steward.running("recovery", proxy=proxy) as engine:
        worker = engine.workers[0]
        wait_for(lambda: any("(terminating)" in event["stateMessage"] for event in fleet.events()))
        proxy.intercept = throttle
        proxy.cut_connections()
        wait_for(lambda: any("injected 429" in why for why in engine.stale_sources()))

        fleet.cluster.kubelet.holds_termination = lambda pod: False
        fleet.cluster.kubelet.revisit()
        wait_for(lambda: not engine.caches.of(PODS).store.keys() and len(set(engine.stale_sources())) == 1)
        passes = worker.results.total()
        wait_for(lambda: worker.wake_all() or worker.results.total() > passes + 2)
        assert (fleet.jobs(), engine.liveness_failures()) == ([], [])

        proxy.intercept = lambda request: None
        wait_for(lambda: states(fleet) == ["succeeded"])
    assert len(fleet.jobs()) == 1


def test_a_job_that_cannot_be_created_is_waited_for_and_spends_nothing(fleet, proxy):
    fleet.intel("a", approvals=[ONCE])
    refuse(fleet, proxy, 500, creates_a_job)
    fleet.skip(602)
    fleet.settle()
    (event,) = fleet.events()
    assert (event["state"], "has not started: it was rejected" in event["stateMessage"]) == ("blocked", True)
    assert (event["needsPerson"], fleet.approvals()) == (True, {"once": "active"})
    proxy.intercept = lambda request: None
    fleet.skip(61)
    fleet.reach("succeeded")


def test_a_job_that_is_throttled_is_not_a_failed_attempt(fleet, proxy):
    fleet.intel("a", maxRetries=0, approvals=[ONCE])
    refuse(fleet, proxy, 429, creates_a_job)
    assert states(fleet) == ["draining"]
    proxy.intercept = lambda request: None
    fleet.reach("in-progress")


@pytest.mark.parametrize("code", [403, 500])
@pytest.mark.parametrize("limit", [1, 3])
def test_a_node_that_refuses_every_write_is_named_and_delays_no_other(fleet, proxy, code, limit):
    fleet.intel("a", "b", "c", maxUnavailable=limit, maxRetries=0, approvals=[ONCE])
    proxy.intercept = lambda request: Refuse(code) if request.path.endswith("/nodes/b") else None
    with fleet.steward.running("recovery", proxy=proxy):
        wait_for(lambda: states(fleet) == ["succeeded", "blocked", "succeeded"] and fleet.condition("WriteRefused"))
        wait_for(lambda: f"injected {code}" in fleet.events("b")[0]["stateMessage"])
        assert (all(map(fleet.is_untouched, "abc")), len(fleet.jobs())) == (True, 2)
        assert f"injected {code}" in gpusteward("recovery", "list", cluster=fleet.cluster).stderr

        proxy.intercept = lambda request: None
        wait_for(lambda: states(fleet) == ["succeeded"] * 3 and not fleet.condition("WriteRefused"))


def test_a_read_that_fails_for_one_node_delays_no_other(fleet, proxy):
    fleet.intel("a", "b", maxUnavailable=2, approvals=[ONCE])
    refuse(fleet, proxy, 500, lambda request: "nodeName%3Da" in request.query)
    fleet.reach("succeeded", "b")
    assert "cannot be read" in fleet.events("a")[0]["stateMessage"]
