"""A release does no harm to work that today's code had begun. A rollback leaves the CRDs as they are."""

import pytest

from gpusteward_sandbox.released import VERSION
from tests.released.history import followed
from tests.released.marks import case_name, is_cordoned, is_isolated, writes_of
from tests.released.operations import OPERATIONS, DriverUpgrade
from tests.released.programs import Released, Today
from tests.released.scene import Scene
from tests.released.stored import steps_of
from tests.support.objects import needs_dra

# Every write to the ledger wakes the resource of every case, so a test's cost grows with the square of its cases.
_AT_ONCE = 8
_EVERY_RISK = "the stops must include each state in which a node must stay cordoned"

each_rollback = pytest.mark.parametrize(
    ("operation", "version"),
    [
        *(pytest.param(each, VERSION, marks=[needs_dra] if each.fault else []) for each in OPERATIONS),
        # The first release cannot read the hold of any operation, so one operation stands for all.
        (DriverUpgrade(), "0.1.0"),
    ],
    ids=str,
)


def roll_back_and_forth(cluster, operation, cases, version):
    """Returns the cases that were stopped, whether any got to the end, and why nodes had to stay cordoned."""
    today, released = Today(cluster), Released(cluster, version)
    scene = Scene(cluster, operation, cases, today)
    with followed(scene) as history:
        writes = scene.run_and_stop(today)
        seen, before = scene.look(), history.check()
        done = {case for case in cases if scene.is_done(seen, case)}
        at_risk = {case: risks for case, past in before.items() if (risks := past.risks())}

        scene.run_until_idle(released, with_jobs_hanging=True, may_fail=True, after_each=history.check)

        seen, after = scene.look(), history.check()
        for case, risks in at_risk.items():
            assert is_cordoned(seen.nodes[case]) and after[case].uncordons == before[case].uncordons, (case, risks)

        scene.run_until_idle(today, after_each=history.check)
        scene.run(today, until=lambda seen, case: is_isolated(seen.nodes[case]) or not scene.leftovers(seen, case))
        history.check()
    stopped = {case for case in cases if writes[case] >= writes_of(case)}
    return stopped | done, bool(done), {risk for risks in at_risk.values() for risk in risks}


@pytest.mark.slow
@each_rollback
def test_a_release_uncordons_no_node_too_early_in_any_state_of_risk(cluster, operation, version):
    cases = [case_name(writes) for writes in range(operation.first_stop, len(steps_of(operation)), 3)]
    _, _, risks = roll_back_and_forth(cluster, operation, cases, version)
    assert risks == set(operation.risks), _EVERY_RISK


@pytest.mark.exhaustive
@pytest.mark.timeout(1200)
@each_rollback
def test_a_release_uncordons_no_node_too_early_after_any_write_of_todays_code(recycler, operation, version):
    # Only a guess at how many writes today's code needs. Clusters follow each other until every one was a stop.
    batch = len(steps_of(operation)) + 3
    covered, risks, has_seen_the_end, planned = set(), set(), False, batch
    while cases := [case for case in map(case_name, range(planned)) if case not in covered][:_AT_ONCE]:
        reached, is_done, met = roll_back_and_forth(recycler.with_crds(), operation, cases, version)
        assert reached
        covered, risks, has_seen_the_end = covered | reached, risks | met, has_seen_the_end or is_done
        if len(covered) == planned and not has_seen_the_end:
            planned += batch

    assert risks == set(operation.risks), _EVERY_RISK
