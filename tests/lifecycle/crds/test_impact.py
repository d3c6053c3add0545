"""The effect of a schema change on stored objects, with no cluster."""

import pytest

from gpusteward.lifecycle.crds.impact import LOSES_DATA, TURNS_INVALID, UNCHECKED, UNREACHABLE, impact
from tests.lifecycle.crds.widgets import NUMBER, OPEN, TEXT, crd_of, fields, object_of, with_webhook


def changes_of(old, new, *specs, stored=("v1",), limit=10):
    objects = [object_of(old, f"w{index}", spec) for index, spec in enumerate(specs)]
    live = old | {"status": {"storedVersions": list(stored)}}
    return impact(live, new, lambda version: [objects], lambda schema, rule, values: [None] * len(values), limit)


def list_of(items, **more):
    return {"type": "array", "items": items, **more}


def map_of(values):
    return {"type": "object", "additionalProperties": values}


BY_NAME = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["a"]}
PAIR = fields(a=TEXT, b=TEXT)

# The old schema, the new one, a value that is hurt, one that is not, the effect, and where.
TIGHTER = {
    "field removed": (PAIR, fields(a=TEXT), {"b": "x"}, {"a": "x"}, LOSES_DATA, ".b"),
    "in a list": (list_of(PAIR), list_of(fields(a=TEXT)), [{}, {"b": "x"}], [{}], LOSES_DATA, "[1].b"),
    "in a map": (map_of(PAIR), map_of(fields(a=TEXT)), {"k.io/x": {"b": "x"}}, {}, LOSES_DATA, '["k.io/x"].b'),
    "closed": (OPEN, PAIR, {"z": 1}, {"a": "x"}, LOSES_DATA, ".z"),
    "map to fields": (map_of(TEXT), PAIR, {"z": "x"}, {"a": "x"}, LOSES_DATA, ".z"),
    "not nullable": (TEXT | {"nullable": True}, TEXT, None, "x", LOSES_DATA, ""),
    "required": (PAIR, PAIR | {"required": ["a"]}, {}, {"a": "x"}, TURNS_INVALID, ".a"),
    "type": (fields(a=TEXT), fields(a=NUMBER), {"a": "1"}, {}, TURNS_INVALID, ".a"),
    "number to integer": ({"type": "number"}, NUMBER, 1.5, 2, TURNS_INVALID, ""),
    "int-or-string": ({"x-kubernetes-int-or-string": True}, NUMBER, "5%", 5, TURNS_INVALID, ""),
    "enum": (TEXT | {"enum": ["a", "b"]}, TEXT | {"enum": ["a"]}, "b", "a", TURNS_INVALID, ""),
    "minimum": (NUMBER | {"minimum": 1}, NUMBER | {"minimum": 2}, 1, 2, TURNS_INVALID, ""),
    "exclusive": (NUMBER | {"maximum": 2}, NUMBER | {"maximum": 2, "exclusiveMaximum": True}, 2, 1, TURNS_INVALID, ""),
    "int32": (NUMBER, NUMBER | {"format": "int32"}, 2**31, 1, TURNS_INVALID, ""),
    "maxLength": (TEXT, TEXT | {"maxLength": 2}, "abc", "éé", TURNS_INVALID, ""),
    "pattern": (TEXT, TEXT | {"pattern": "^(a+)+$"}, "a" * 80 + "!", "aaa", TURNS_INVALID, ""),
    "keys": (list_of(PAIR), list_of(PAIR, **BY_NAME), [{"a": "x"}, {"a": "x", "b": "y"}], [], TURNS_INVALID, ""),
    "not": (PAIR, PAIR | {"not": {"required": ["b"]}}, {"b": "x"}, {}, TURNS_INVALID, ""),
}


@pytest.mark.parametrize(("old", "new", "hurt", "spared", "effect", "where"), TIGHTER.values(), ids=TIGHTER)
def test_a_change_names_the_objects_that_it_hurts_and_no_others(old, new, hurt, spared, effect, where):
    before, after = crd_of(fields(x=old)), crd_of(fields(x=new))
    (change,) = changes_of(before, after, {"x": spared}, {"x": hurt})
    assert [(o.object, o.effect, o.fields) for o in change.objects] == [("w1", effect, [f"spec.x{where}"])]
    (warning,) = changes_of(before, after, {"x": spared})
    assert (warning.text, warning.hurt) == (change.text, 0)


@pytest.mark.parametrize("case", sorted(TIGHTER.keys() - {"type"}))
def test_the_reverse_change_is_not_reported(case):
    old, new, _, spared, *_ = TIGHTER[case]
    assert changes_of(crd_of(fields(x=new)), crd_of(fields(x=old)), {"x": spared}) == []


def test_a_new_required_field_with_a_default_hurts_nothing():
    new = fields(a=TEXT | {"default": "x"}) | {"required": ["a"]}
    assert [change.hurt for change in changes_of(crd_of(fields()), crd_of(new), {})] == [0]


def test_a_field_that_was_kept_unknown_is_checked_once_it_is_named():
    (change,) = changes_of(crd_of(OPEN), crd_of(OPEN | fields(a=NUMBER)), {"a": "x"})
    assert (change.path, change.hurt) == ("spec.a", 1)


def test_an_object_that_is_invalid_already_is_not_blamed_on_the_change():
    strict = NUMBER | {"minimum": 5}
    assert changes_of(crd_of(fields(a=strict)), crd_of(fields(a=strict, b=TEXT)), {"a": 1}) == []


def test_a_rule_that_nobody_can_evaluate_is_not_called_harmless():
    rule = {"x-kubernetes-validations": [{"rule": "self > 1"}]}
    (change,) = changes_of(crd_of(fields(a=NUMBER)), crd_of(fields(a=NUMBER | rule)), {"a": 1}, {})
    assert (change.hurt, change.unchecked, change.objects[0].effect) == (0, 1, UNCHECKED)


@pytest.mark.parametrize(
    ("new", "words"),
    [(crd_of(PAIR, scope="Namespaced"), "scope changes"), (crd_of(None, versions={"v2": PAIR}), "stored version")],
)
def test_a_changed_scope_or_a_removed_stored_version_hurts_every_object(new, words):
    (change,) = changes_of(crd_of(PAIR), new, {}, {})
    assert words in change.text
    assert [(o.object, o.effect) for o in change.objects] == [("w0", UNREACHABLE), ("w1", UNREACHABLE)]


def test_a_version_that_was_never_stored_may_go():
    (change,) = changes_of(crd_of(None, versions={"v1": PAIR, "v0": PAIR}), crd_of(PAIR), {"a": "x"})
    assert (change.version, change.hurt) == ("v0", 0)


def test_a_new_storage_version_prunes_at_the_next_write():
    new = crd_of(None, versions={"v2": fields(a=TEXT), "v1": PAIR})
    (change,) = changes_of(crd_of(PAIR), new, {"b": "x"})
    assert (change.version, change.objects[0].fields) == ("v1 -> v2", ["spec.b"])


TWO_VERSIONS = crd_of(None, versions={"v2": fields(a=TEXT), "v1": PAIR})


def test_without_its_webhook_an_object_of_an_earlier_storage_version_is_pruned():
    old = with_webhook(TWO_VERSIONS)
    changes = changes_of(old, TWO_VERSIONS, {"b": "x"}, stored=("v1", "v2"))
    assert [(c.version, c.objects[0].fields) for c in changes if c.hurt] == [("v1 -> v2", ["spec.b"])]
    assert not any(change.hurt for change in changes_of(old, TWO_VERSIONS, {"b": "x"}, stored=("v2",)))


@pytest.mark.parametrize(
    ("old", "unchecked"),
    [(TWO_VERSIONS, [1]), (with_webhook(TWO_VERSIONS, "elsewhere"), [1]), (with_webhook(TWO_VERSIONS, port=443), [])],
    ids=["added", "moved", "same"],
)
def test_objects_that_would_pass_through_another_webhook_are_unchecked(old, unchecked):
    changes = changes_of(old, with_webhook(TWO_VERSIONS), {}, stored=("v1", "v2"))
    assert [change.unchecked for change in changes] == unchecked


def test_all_affected_objects_are_counted_and_only_the_first_are_named():
    (change,) = changes_of(crd_of(PAIR), crd_of(fields(a=TEXT)), *[{"b": "x"}] * 50, limit=3)
    assert (change.hurt, len(change.objects)) == (50, 3)


def test_no_object_is_read_when_only_descriptions_change():
    assert impact(crd_of(PAIR), crd_of(PAIR | {"description": "New."}), pytest.fail, pytest.fail, 1) == []
