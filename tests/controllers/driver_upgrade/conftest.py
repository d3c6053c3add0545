import pytest

from tests.controllers.driver_upgrade.site import CAPABILITIES, Site


@pytest.fixture
def site(cluster):
    return Site(cluster)


@pytest.fixture
def engine(steward):
    with steward.running(*CAPABILITIES) as engine:
        yield engine
        assert not [failure for failure in engine.failures() if not failure.is_transient]
