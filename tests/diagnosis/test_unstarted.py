import pytest

from gpusteward.diagnosis.unstarted import obstacle_of
from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.view import Snapshot
from tests.diagnosis.builders import at, event, placed, waiting
from tests.reports.why.builders import thing

JOB = thing("Job", "reset")
CREATING = placed("reset-a", waiting("ContainerCreating"), phase="Pending")
# The Job, its pods, the Event that explains it, and a part of the cause.
STAGES = {
    "suspended": (JOB | {"spec": {"suspend": True}}, [], event(JOB, "created", "CreatedWorkload"), "Kueue keeps it"),
    "refused": (JOB, [], event(JOB, "exceeded quota: cpu", "FailedCreate"), "exceeded quota"),
    "creating": (JOB, [Pod.of(CREATING)], event(CREATING, "no such volume", "FailedMount"), "no such volume"),
}


@pytest.mark.parametrize("later", STAGES)
@pytest.mark.parametrize("earlier", STAGES)
def test_a_cause_outlives_its_event_but_only_while_the_job_is_at_the_same_stage(earlier, later):
    job, pods, evidence, expected = STAGES[earlier]
    first = obstacle_of(Snapshot.of_objects([evidence]), job, pods, at(0), at(100))
    assert expected in first.cause

    job, pods, *_ = STAGES[later]
    second = obstacle_of(Snapshot.of_objects([]), job, pods, at(0), at(200), first.cause, first.lookup)
    assert (second == first) == (earlier == later)
