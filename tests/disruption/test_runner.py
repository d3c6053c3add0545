"""The runner with steps of the test's own, against a real API server."""

from datetime import UTC, datetime, timedelta
from unittest.mock import ANY

import pytest

from gpusteward.disruption.admission import Limit
from gpusteward.disruption.drain import Drain
from gpusteward.disruption.ledger import NAME
from gpusteward.disruption.node_update import NodeUpdate
from gpusteward.disruption.runner import Operation, Runner
from gpusteward.disruption.shared_limit import allowed
from gpusteward.disruption.slots import SLOT, Slot
from gpusteward.disruption.steps import Done, Failed, Step, Wait, nothing
from gpusteward.fleet.history.journal import JOURNAL, journal_of
from gpusteward.fleet.holds import ISOLATED, MAINTENANCE
from gpusteward.fleet.nodes import SCALE_DOWN_MARKS, Node
from gpusteward.runtime.engine.executor import Executor
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import CONFIG_MAP, NODE, POD
from gpusteward.runtime.kube.objects import annotations_of, labels_of, name_of
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.drain import DrainPolicy
from gpusteward_render.errors import InputError
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.waiting import wait_for
from tests.disruption.stored import hold_on
from tests.support.objects import NS, is_cordoned, pod

NOW = datetime(2030, 1, 1, tzinfo=UTC)
US, REPAIR = "NodeSetup/a", "GPURecoveryPlan/x"
WAITING = Step("first", lambda inputs: Wait("it waits"))


class Bench:
    """Runs each call as a new decision, with the chart's permissions."""

    def __init__(self, steward):
        self.cluster = steward.cluster
        self.client = Client(Connection(str(steward.kubeconfig())))
        self.perform = Executor(self.client).perform
        self.cluster.create(node("a", {"on": "true", "also": "true"}), node("b"))

    def runner(self, holder=US, now=NOW, others_out=""):
        view, limit = Snapshot.of_cluster(self.client), Limit(1, also_counted=frozenset(others_out))
        return Runner(Settings(), view, holder, now, Operation({"first", "second"}), lambda _: [limit])

    def node(self, name="a"):
        return self.cluster.get(NODE, name)

    def plan(self, work, name="a", **options):
        """Returns the result of the work, and the actions."""
        runner = self.runner(**options)
        return runner.update_node(Node.of(self.node(name)), work), runner.decision().actions

    def do(self, work, name="a", **options):
        answer, actions = self.plan(work, name, **options)
        self.perform(actions)
        return answer

    def take(self, name="a", step=WAITING, **options):
        return self.do(beginning(step), name, **options)

    def return_to_service(self, **options):
        self.do(NodeUpdate.return_to_service, **options)
        self.perform(self.runner(**options).decision().actions)

    def slots(self):
        return [slot.node for slot in self.runner().ledger.entries(SLOT, Slot).values()]


WORK = {"kind": "setup", "reason": "a package"}


def beginning(step=WAITING):
    return lambda update: update.begin(step, "take it", {}, WORK)


@pytest.fixture
def bench(steward):
    return Bench(steward)


@pytest.mark.parametrize(("limit", "total", "nodes"), [(3, 9, 3), ("3", 9, 3), ("1%", 101, 2), ("0%", 9, 0)])
def test_a_percentage_rounds_up(limit, total, nodes):
    assert allowed(limit, total) == nodes


def test_returning_to_service_restores_exactly_what_was_changed(bench):
    bench.cluster.patch(bench.node(), {"metadata": {"annotations": {SCALE_DOWN_MARKS[0]: "false"}}})
    before = bench.node()
    paused = Step("first", WAITING.check, labels=lambda own: {"on": "paused", "also": "paused", "new": "x"})
    bench.take(step=paused)
    assert (is_cordoned(bench.node()), labels_of(bench.node())["on"]) == (True, "paused")
    assert [annotations_of(bench.node())[mark] for mark in SCALE_DOWN_MARKS] == ["true", "true"]
    assert bench.plan(lambda update: update.run_step([paused]))[1] == []
    bench.cluster.patch(bench.node(), {"metadata": {"labels": {"also": "false"}}})

    bench.return_to_service()
    assert labels_of(bench.node()) == labels_of(before) | {"also": "false"}
    assert annotations_of(bench.node()) == annotations_of(before) | {JOURNAL: ANY}
    assert [(entry.reason, entry.outcome) for entry in journal_of(Node.of(bench.node()))] == [
        ("a package", "withdrawn")
    ]
    assert (is_cordoned(bench.node()), bench.slots(), bench.plan(NodeUpdate.return_to_service)[1]) == (False, [], [])


def test_steps_follow_each_other_and_a_wait_says_when_it_ends(bench):
    late = Failed("too late")
    steps = [Step("first", nothing), Step("second", lambda inputs: Wait("it waits", late), 30)]

    def run_step(seconds, steps=steps):
        return bench.do(lambda update: update.run_step(steps), now=NOW + timedelta(seconds=seconds))

    bench.take(step=steps[0])
    assert run_step(0, [WAITING]).why == "it waits (no time limit)"
    assert run_step(10).to == "second"
    assert run_step(39).why == "it waits (until 2030-01-01T00:00:40Z)"
    assert (run_step(40), hold_on(bench.node()).step) == (late, "")
    bench.take(step=steps[0])
    assert isinstance(run_step(0, steps[:1]), Done)


def test_a_hold_needs_no_cordon_and_lifts_nobody_elses(bench):
    bench.take(step=Step("first", nothing, cordon=False))
    assert not is_cordoned(bench.node())
    bench.cluster.patch(bench.node(), {"spec": {"unschedulable": True}})
    bench.take()
    bench.return_to_service()
    assert is_cordoned(bench.node())


def test_a_cordon_that_someone_lifts_is_put_back_before_any_step_goes_on(bench):
    bench.take()
    bench.cluster.patch(bench.node(), {"spec": {"unschedulable": None}})
    bench.do(lambda update: update.run_step([Step("first", nothing), Step("second", nothing)]))
    assert (is_cordoned(bench.node()), hold_on(bench.node()).step) == (True, "first")


@pytest.mark.parametrize("holder", [US, REPAIR, "NVIDIADriver/d"])
@pytest.mark.parametrize("conditions", [None, [{"type": "Ready", "status": "Unknown"}]])
def test_nobody_takes_a_node_that_is_not_known_to_be_ready(bench, holder, conditions):
    bench.cluster.patch(bench.node(), {"status": {"conditions": conditions}}, "status")
    assert bench.plan(beginning(), holder=holder) == (Wait("the node is not Ready"), [])


def test_a_node_has_one_holder_and_limits_count_by_group(bench):
    bench.take()
    assert bench.take(holder="NodeSetup/b") == Wait(f"the node is held by {US}")
    assert bench.take("b") == Wait("maxUnavailable allows 1 out of service, taken by a")
    bench.take("b", holder="NodeSetup/b")
    assert sorted(bench.slots()) == ["a", "b"]


@pytest.mark.parametrize("state", ["waiting", "disruptive", "isolated", "retrying"])
def test_a_repair_takes_over_only_work_that_has_not_changed_the_node(bench, state):
    bench.take(step=Step("first", nothing, disruptive="a Job" * (state == "disruptive"), labels=lambda _: {"on": "x"}))
    if state in ("isolated", "retrying"):
        bench.do(lambda update: update.isolate("it is half changed"))
    if state == "retrying":
        bench.take()
    bench.take(holder=REPAIR)
    assert hold_on(bench.node()).holder == (REPAIR if state == "waiting" else US)

    bench.return_to_service(holder=REPAIR)
    assert is_cordoned(bench.node()) == (state != "waiting")
    assert state != "waiting" or (labels_of(bench.node())["on"], bench.slots()) == ("true", [])


def test_one_decision_counts_its_own_reservations(bench):
    runner = bench.runner()
    assert [isinstance(runner.update_node(Node.of(bench.node(name)), beginning()), Wait) for name in "ab"] == [
        False,
        True,
    ]


@pytest.mark.parametrize("has_ledger", [False, True])
def test_of_two_writers_one_gets_the_last_slot(bench, has_ledger):
    if has_ledger:
        bench.take()
        bench.return_to_service()
    (_, first), (_, second) = bench.plan(beginning(), "a"), bench.plan(beginning(), "b")
    bench.perform(first)
    with pytest.raises(ApiError, match=r"modified|already exists"):
        bench.perform(second)
    assert not is_cordoned(bench.node("b"))


def test_a_node_cannot_be_taken_on_a_slot_that_was_freed(bench):
    _, (reserve, cordon) = bench.plan(beginning())
    bench.perform([reserve])
    assert "taken by a" in bench.plan(beginning(), "b")[0].why
    for _ in range(2):
        bench.perform(bench.runner().decision().actions)
    assert (bench.slots(), annotations_of(bench.node())) == ([], {})
    with pytest.raises(ApiError, match="modified"):
        bench.perform([cordon])


def test_a_slot_that_a_crash_left_unused_is_counted_again(bench):
    _, (reserve, _cordon) = bench.plan(beginning())
    bench.perform([reserve])

    assert "taken by b" in bench.plan(beginning(), others_out="b")[0].why
    assert not isinstance(bench.take(), Wait)


def test_the_slot_of_a_replaced_node_is_reclaimed(bench):
    bench.take()
    bench.cluster.delete(bench.node())
    bench.cluster.create(node("a"))
    bench.take("b")
    assert bench.slots() == ["b"]


def test_withdrawing_waits_for_a_disruptive_step_and_leaves_an_isolated_node_cordoned(bench):
    bench.take(step=Step("first", nothing, disruptive="a reset", labels=lambda _: {"on": "paused"}))
    assert bench.plan(NodeUpdate.withdraw) == (False, [])

    bench.do(lambda update: update.isolate("its GPU is broken"))
    assert isinstance(bench.take("b"), Wait)
    assert bench.do(NodeUpdate.withdraw)
    assert is_cordoned(bench.node())
    assert annotations_of(bench.node()) == {ISOLATED: "its GPU is broken", JOURNAL: ANY}
    assert labels_of(bench.node())["on"] == "true"
    assert not isinstance(bench.take("b"), Wait)


@pytest.mark.parametrize(
    "text",
    [
        '{"format":3,"holder":"NodeSetup/a"}',
        '{"format":2,"holder":"NodeSetup/a","step":"rebooting","cordoned":true}',
        '{"format":2,"holder":"NodeSetup/a","labels":[]}',
        "[" * 100_000,
    ],
    ids=["format", "step", "shape", "depth"],
)
def test_a_hold_that_is_not_understood_is_left_as_it_is(bench, text):
    bench.take()
    bench.cluster.patch(bench.cluster.get(NODE, "a"), {"metadata": {"annotations": {MAINTENANCE: text}}})
    for work in (NodeUpdate.withdraw, NodeUpdate.return_to_service, lambda update: update.isolate("why"), beginning()):
        assert bench.plan(work)[1] == []
    runner = bench.runner()
    answer = runner.update_node(Node.of(bench.node()), beginning())
    assert "unknown holder" in answer.why if answer else "'rebooting'" in runner.node_errors["a"]
    assert isinstance(bench.take("b"), Wait), "it keeps its slot"


def test_a_ledger_in_an_unknown_format_starts_nothing(bench):
    bench.take()
    bench.cluster.patch(bench.cluster.get(CONFIG_MAP, NAME, NS), {"data": {"format": "2"}})
    with pytest.raises(InputError, match="has format '2'"):
        bench.runner()


def draining(force=True, **options):
    step = Step("first", Drain(DrainPolicy(force=force), **options), 30)
    return step, lambda update: update.run_step([step])


def test_a_drain_evicts_only_the_chosen_pods_and_never_our_own(bench):
    ours = pod("controller", "a", NS, {"app.kubernetes.io/name": "gpusteward"})
    bench.cluster.create(pod("chosen", "a", NS), pod("spared", "a", NS), ours)
    step, drain = draining(must_go=lambda pod: pod.name != "spared")
    bench.take(step=step)
    refused, actions = bench.plan(draining(must_go=step.check.must_go, force=False)[1])
    assert f"pod {NS}/chosen (it has no controller, and drain.force is off)" in refused.why
    assert "evict" not in [action.verb for action in actions]
    late, actions = bench.plan(drain, now=NOW + timedelta(seconds=30))
    assert (isinstance(late, Failed), "evict" in [action.verb for action in actions]) == (True, False)

    wait_for(lambda: isinstance(bench.do(drain), Done))
    # A pod that has stopped is out of the way a moment before it is gone.
    wait_for(lambda: list(map(name_of, bench.cluster.all(POD, NS))) == ["controller", "spared"])


def test_a_late_drain_evicts_nothing_from_a_node_that_was_returned_to_service(bench):
    bench.cluster.create(pod("work", "a", NS))
    step, drain = draining()
    bench.take(step=step)
    _, late = bench.plan(drain)
    bench.return_to_service()
    with pytest.raises(ApiError, match="modified"):
        bench.perform(late)
    assert "deletionTimestamp" not in bench.cluster.get(POD, "work", NS)["metadata"]


def test_the_reason_for_leaving_a_node_cordoned_outlasts_later_holders_while_the_cordon_does(bench):
    def hand_over(reason):
        bench.do(lambda update: update.leave_for_manual_action(reason), holder=REPAIR)

    def reason():
        return annotations_of(bench.node()).get(ISOLATED)

    def isolate(update):
        return update.isolate("a package failed")

    hand_over("its GPU is broken")
    for ends_isolated in (False, True):
        bench.take()
        assert reason() == "its GPU is broken"
        bench.do(isolate)
        assert bench.plan(isolate)[1] == []
        if not ends_isolated:
            bench.take()
        bench.return_to_service()
        assert is_cordoned(bench.node())
        assert annotations_of(bench.node()) == {ISOLATED: "its GPU is broken", JOURNAL: ANY}

    hand_over("so is another")
    assert reason() == "so is another; before that: its GPU is broken"

    bench.cluster.patch(bench.node(), {"spec": {"unschedulable": None}})
    bench.take()
    assert reason() is None
