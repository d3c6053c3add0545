import pytest

from tests.disruption.operations import Operations


@pytest.fixture
def fleet(steward):
    return Operations(steward)
