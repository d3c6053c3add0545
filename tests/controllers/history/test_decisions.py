from datetime import UTC, datetime, timedelta

import pytest

from gpusteward.controllers.history import expiry
from gpusteward.controllers.history.merging import updated
from gpusteward.controllers.history.reconcilers import reconcilers
from gpusteward.fleet.history.repeats import earlier_faults
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.objects import format_time
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.kinds.nodehistory import MAX_ENTRIES
from gpusteward_sandbox.fleet import node
from tests.support.memory import Memory, Workers
from tests.support.objects import resource

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def at(hour):
    return format_time(NOW + timedelta(hours=hour))


def fault(id, start, end=None, outcome="cleared", machine="m", **more):
    ending = {} if end is None else {"end": at(end), "outcome": outcome}
    return {"id": id, "kind": "fault", "reason": "xid-79", "start": at(start), "machine": machine, **ending, **more}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([fault("a", 1, 2), fault("b", 3, 4)], 2),
        ([fault("a", 1, 3), fault("b", 2, 4)], 1),
        ([fault("a", 1, 2), fault("open", 3), fault("b", 4, 5)], 1),
        ([fault("a", -1, 2), fault("b", 3, 4, machine="earlier")], 0),
        ([fault("a", 1, 2, "superseded"), fault("b", 2, 3), fault("c", 4, 5, "dropped")], 1),
        ([fault("a", 1, 1), fault("b", 1, 1), fault("c", 2)], 2),
    ],
    ids=["apart", "overlapping", "part of the open one", "too old or another machine", "the same fault", "brief"],
)
def test_repeats_count_a_machines_separate_faults_under_any_name(entries, expected):
    view = Snapshot.of_objects(resource("NodeHistory", entry["id"], {"entries": [entry]}) for entry in entries)
    assert earlier_faults(view, "m", at(0), {"open"}) == expected


def test_a_full_history_drops_its_oldest_entry_that_has_ended_and_then_stays_as_it_is():
    told = {
        entry["id"]: entry for entry in [fault("open", 0), *(fault(f"f{n}", n + 1, n + 1) for n in range(MAX_ENTRIES))]
    }
    entries = updated([], told, "m", (), at(999))
    assert (len(entries), [entry["id"] for entry in entries[:2]]) == (MAX_ENTRIES, ["open", "f1"])
    assert updated(entries, told, "m", (), at(1000)) == entries


def test_an_outcome_survives_a_writer_that_is_behind_and_a_guess_does_not():
    told = {"a": fault("a", 1), "b": fault("b", 1)}
    entries = updated([fault("a", 1, 2, newField=1), fault("b", 1, 2, "dropped")], told, "m", (), at(3))
    assert entries == [fault("a", 1, 2, newField=1), fault("b", 1)]


def test_a_node_that_goes_during_its_replacement_was_replaced():
    order = {"id": "r", "kind": "repair", "reason": "replace", "start": at(2), "event": "a"}
    assert [entry["outcome"] for entry in updated([fault("a", 1), order], {}, "", (), at(3))] == ["replaced"] * 2


def test_a_history_outlives_its_node_by_90_days_under_a_cap(monkeypatch):
    monkeypatch.setattr(expiry, "MAX_WITHOUT_A_NODE", 2)
    gone = {"back": at(-5), "oldest": at(-4), "older": at(-3), "latest": None}
    memory = Memory(
        node("back"), *(resource("NodeHistory", n, {"nodeGoneAt": since} if since else {}) for n, since in gone.items())
    )
    workers = Workers(memory, reconcilers(Settings()))

    def kept_after(**time):
        while workers.step(memory.view, NOW + timedelta(**time)):
            pass
        return {name for kind, name in memory.objects if kind == "NodeHistory"}

    assert kept_after(days=0) == kept_after(days=89) == {"back", "older", "latest"}
    assert kept_after(days=90) == {"back"}
