"""Argo CD's row of this matrix is in ci/gitops/tests."""

import pytest

from journey.installers import Applied, Helm
from journey.story import Story
from tests.support.released import released_or_skip


@pytest.mark.slow
@pytest.mark.parametrize("installer", ["helm3", "helm4", "applied"])
def test_a_job_keeps_its_driver_through_an_upgrade_a_rollback_and_every_deletion(bare, installer):
    released_or_skip()
    Story(bare, Applied(bare) if installer == "applied" else Helm(bare, installer)).tell()


@pytest.mark.slow
def test_so_it_does_from_the_first_release(bare):
    released_or_skip("0.1.0")
    helm = Helm(bare, "helm4")
    # The way that would take the drivers along, if they still had the owners that 0.1.0 gave them.
    helm.ways_of_deleting = ("--cascade=foreground",)
    Story(bare, helm, "0.1.0").tell()
