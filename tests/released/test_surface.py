import pytest

from gpusteward_sandbox.released import COMMITS, VERSION
from tests.released import surface
from tests.support.released import released_or_skip


@pytest.mark.parametrize("sort", surface.SORTS)
@pytest.mark.parametrize("version", COMMITS)
def test_no_command_flag_field_value_or_metric_of_a_release_is_removed(version, sort):
    shown = {line for line in surface.released(version) if line.startswith(f"{sort} ")}
    assert shown
    assert sorted(shown - surface.todays()) == []


@pytest.mark.slow
def test_the_list_is_that_of_the_released_commit():
    recorded = surface.fixture_of(VERSION).read_text()
    assert recorded == surface.text_of(released_or_skip()), "run `make released-fixtures`"
