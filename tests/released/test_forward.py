"""Today's code finishes whatever the last release had begun. A case is named for the number of its writes."""

from collections import Counter

import pytest

from gpusteward.kube.patches import merged
from tests.released.history import followed
from tests.released.marks import case_name, writes_of
from tests.released.operations import DRIVER, each_operation, events_of
from tests.released.programs import Released, Today, apply_todays_crds
from tests.released.scene import Scene
from tests.released.stored import can_move, capture, event_ids, load, steps_of
from tests.support.released import released_or_skip

# Each case has a resource that every write to the ledger wakes, so a cluster costs the square of its cases.
each_half = pytest.mark.parametrize("half", [0, pytest.param(1, marks=pytest.mark.slow)])


def cases_of(steps, half):
    """Where a pod hangs at a step, a second case has it move on between the two releases."""
    prompt = {case_name(writes): step for writes, step in enumerate(steps)}
    late = {case_name(writes, is_late=True): step for writes, step in enumerate(steps) if can_move(step)}
    cases = dict(list((prompt | late).items())[half::2])
    return cases, [case for case in late if case in cases]


def finish(scene, history, today, late):
    at_the_stop = scene.look()
    scene.move_pods(late)

    scene.run(today, until=scene.is_done, with_person=True, after_each=history.check)

    seen = scene.look()
    for case, past in history.check().items():
        assert past.jobs_made() == past.jobs_run() == Counter(scene.operation.jobs), case
        assert past.new_drivers() == len(at_the_stop.pods_of(case, DRIVER)), case
        assert past.uncordons <= 1, f"{case} was given back in between"
        if opened := event_ids(at_the_stop, case):
            assert [event["id"] for event in events_of(seen.resources[case])] == opened


@each_half
@each_operation
def test_todays_code_finishes_from_each_recorded_step(cluster, operation, half):
    cases, late = cases_of(steps_of(operation), half)
    today = Today(cluster)
    scene = Scene(cluster, operation, cases, today)
    operation.make_operands(scene, today)
    load(scene, cases)

    with followed(scene) as history:
        finish(scene, history, today, late)


@pytest.mark.slow
@each_half
@each_operation
def test_todays_code_finishes_after_each_write_of_the_release(bare, operation, half):
    released = Released(bare, released_or_skip("0.1.0"))
    released.install()
    steps = steps_of(operation)
    cases, late = cases_of(steps, half)
    # This one may make one more write than was recorded, and must have no use for it.
    cases[case_name(len(steps))] = steps[-1]
    scene = Scene(bare, operation, cases, released)

    with followed(scene) as history:
        writes = scene.run_and_stop(released)

        assert writes == {case: min(writes_of(case), len(steps) - 1) for case in cases}
        seen, no_status = scene.look(), {"resource": {"status": None}}
        assert scene.is_done(seen, case_name(len(steps)))
        for case, step in cases.items():
            assert merged(capture(scene, seen, case), no_status) == merged(step, no_status), case

        apply_todays_crds(bare)
        finish(scene, history, Today(bare), late)
