"""Argo CD's row of this matrix is in ci/gitops/tests."""

import pytest

from gpusteward_sandbox.released import VERSION
from journey.installers import Applied, Helm
from journey.story import Story
from tests.support.released import released_or_skip


def follow_the_story(cluster, name, release, ways=None):
    released_or_skip(release)
    installer = Applied(cluster) if name == "applied" else Helm(cluster, name)
    installer.ways_of_deleting = ways or installer.ways_of_deleting
    Story(cluster, installer, release).tell()


# Each installer upgrades and rolls back. Each way of deleting runs once, since most do not depend on the installer.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("installer", "release", "ways"),
    [
        ("helm4", VERSION, ("--wait", "--no-hooks", "the policy first")),
        ("helm3", VERSION, ("--wait",)),
        ("applied", VERSION, ("background", "by hand")),
        # This way would delete the drivers too, if they still had the owners that 0.1.0 gave them.
        ("helm4", "0.1.0", ("--cascade=foreground",)),
    ],
    ids=["helm4", "helm3", "applied", "helm4 from 0.1.0"],
)
def test_a_job_keeps_its_driver_through_an_upgrade_a_rollback_and_a_deletion(bare, installer, release, ways):
    follow_the_story(bare, installer, release, ways)


@pytest.mark.exhaustive
@pytest.mark.parametrize("installer", ["helm3", "helm4", "applied"])
def test_a_job_keeps_its_driver_through_every_way_of_deleting_under_each_installer(bare, installer):
    follow_the_story(bare, installer, VERSION)
