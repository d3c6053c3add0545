import pytest

from tests.released import surface
from tests.support.released import released_or_skip


@pytest.mark.parametrize("sort", surface.SORTS)
def test_nothing_that_the_release_showed_has_gone(sort):
    shown = {line for line in surface.released() if line.startswith(f"{sort} ")}
    assert shown
    assert sorted(shown - surface.todays()) == []


@pytest.mark.slow
def test_the_list_is_that_of_the_released_commit():
    assert surface.FIXTURE.read_text() == surface.text_of(released_or_skip("0.1.0")), "run `make released-fixtures`"
