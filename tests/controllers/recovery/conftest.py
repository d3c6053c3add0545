import pytest

from tests.controllers.recovery.fleet import Fleet


@pytest.fixture
def fleet(steward):
    return Fleet(steward)
