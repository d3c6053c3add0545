import pytest

from tests.disruption.rollout.scene import Scene


@pytest.fixture
def scene(steward):
    return Scene(steward)
