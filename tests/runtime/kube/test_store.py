from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from gpusteward.runtime.kube.patches import difference, merged
from gpusteward.runtime.kube.store import Store
from gpusteward.runtime.kube.workqueue import WorkQueue


def thing(name, version, colour="red", size=0):
    return {"metadata": {"name": name, "resourceVersion": str(version)}, "colour": colour, "size": size}


def by_colour(obj):
    return [obj["colour"]]


def nobody():
    pass


changes = st.lists(
    st.tuples(st.sampled_from("abc"), st.sampled_from(["red", "blue"]), st.integers(0, 1), st.booleans())
)
QUESTIONS = {
    "get": lambda store, waker: store.get("a", waker),
    "all": lambda store, waker: store.all(waker),
    "select": lambda store, waker: list(store.select(by_colour, "red", waker).values()),
    "count": lambda store, waker: store.count(by_colour, "red", waker),
    "groups": lambda store, waker: store.groups(by_colour, waker),
}


def without_versions(answer):
    if isinstance(answer, list):
        return [without_versions(item) for item in answer]
    return answer | {"metadata": answer["metadata"]["name"]} if isinstance(answer, dict) else answer


@given(changes)
def test_a_reader_is_woken_exactly_when_its_answer_changes(events):
    store = Store()
    for version, (name, colour, size, deleted) in enumerate(events, 1):
        woken = set()
        before = {
            q: without_versions(ask(store, lambda q=q, woken=woken: woken.add(q))) for q, ask in QUESTIONS.items()
        }

        store.observe(thing(name, version, colour, size), deleted=deleted)

        assert woken == {q for q, ask in QUESTIONS.items() if without_versions(ask(store, nobody)) != before[q]}
        assert store.count(by_colour, "red", nobody) == Counter(obj["colour"] for obj in store.all(nobody))["red"]


def test_our_own_write_is_not_undone_by_an_older_event_or_list():
    store = Store()
    store.replace([thing("a", 1)], "1")
    store.remember_write(thing("a", 5, "blue"))
    store.observe(thing("a", 3), deleted=False)
    store.replace([], "4")
    assert store.get("a", nobody)["colour"] == "blue"


def test_a_late_reply_does_not_bring_back_a_deleted_object():
    store = Store()
    store.observe(thing("a", 6), deleted=True)
    store.remember_write(thing("a", 5))
    assert store.get("a", nobody) is None


def test_a_list_from_a_restored_etcd_replaces_newer_versions():
    store = Store()
    store.replace([thing("a", 90, "blue"), thing("b", 95)], "100")
    store.remember_write(thing("b", 101))
    store.replace([thing("a", 7)], "10")
    assert store.all(nobody) == [thing("a", 7)]


values = st.integers(0, 2) | st.lists(st.integers(0, 1), max_size=2)
documents = st.dictionaries(
    st.sampled_from("abc"), st.recursive(values, lambda v: st.dictionaries(st.sampled_from("abc"), v))
)


@given(documents, documents)
def test_the_difference_turns_one_document_into_the_other(old, new):
    assert merged(old, difference(old, new)) == new
    assert (difference(old, new) == {}) == (old == new)


def test_a_key_waits_once_and_comes_again_if_added_while_it_is_processed():
    queue = WorkQueue()
    for key in "aab":
        queue.add(key)
    assert queue.take() == "a"
    queue.add("a")
    assert queue.take() == "b"
    queue.done("a")
    assert queue.take() == "a"


def test_the_earliest_timer_of_a_key_counts():
    queue = WorkQueue()
    queue.add_after("late", 3600)
    queue.add_after("soon", 3600)
    queue.add_after("soon", 0.01)
    assert queue.take() == "soon"
    assert len(queue) == 1


def test_a_paused_queue_keeps_its_keys_and_take_can_time_out():
    queue = WorkQueue()
    queue.add("a")
    queue.pause(3600)
    assert queue.take(timeout=0.01) is None
    queue.pause(0)
    assert queue.take(timeout=60) == "a"
