from functools import partial

import pytest

from tests.lifecycle.uninstall.installation import Installation


@pytest.fixture
def install(steward):
    return partial(Installation, steward)
