import pytest

from gpusteward.runtime.text import count_of, plural


@pytest.mark.parametrize(("number", "text"), [(0, "0 nodes"), (1, "1 node"), (2, "2 nodes")])
def test_a_noun_agrees_with_its_count(number, text):
    assert count_of(number, "node") == text


def test_an_irregular_form_is_given():
    assert [count_of(number, "policy", "policies") for number in (1, 2)] == ["1 policy", "2 policies"]
    assert [plural(number, "is", "are") for number in (1, 2)] == ["is", "are"]
    assert [plural(number, "s", "") for number in (1, 2)] == ["s", ""]
