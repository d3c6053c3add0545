import pytest

from gpusteward.runtime.errors import Problem
from gpusteward_sandbox.released import VERSION, released_tree


def released_or_skip(version=VERSION):
    try:
        return released_tree(version)
    except Problem as problem:
        pytest.skip(str(problem))
