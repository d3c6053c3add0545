"""Compares our implementation of the API server's pruning and validation with the real one."""

import itertools

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from gpusteward.lifecycle.crds.pruning import as_read
from gpusteward.lifecycle.crds.validation import violations
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Ref
from gpusteward_sandbox.waiting import wait_for
from tests.lifecycle.crds.widgets import NUMBER, OPEN, TEXT, crd_of, fields, kind_of, object_of, root_schema

KEYS = st.sampled_from("abc")
SCALARS = st.none() | st.booleans() | st.integers(-1, 4) | st.sampled_from([0.5, "", "a", "ab", "a\n", "٣", "7"])
JUNK = st.recursive(SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(KEYS, v, max_size=3), max_leaves=6)
KEEPS = {"x-kubernetes-preserve-unknown-fields": st.just(True)}


def node(kind, always=None, **optional):
    return st.fixed_dictionaries(
        {"type": st.just(kind), **(always or {})}, optional={"nullable": st.just(True), **optional}
    )


SIZE = st.integers(1, 2)
LEAVES = st.one_of(
    node("string", minLength=SIZE, maxLength=SIZE, pattern=st.sampled_from(["^a$", r"\d", r"^\w*$", "[[:alpha:]]"])),
    node("string", {"default": st.just("a")}, enum=st.just(["a", "7"])),
    node("integer", {"minimum": SIZE}, exclusiveMinimum=st.just(True), multipleOf=st.just(2)),
    node("number", {"maximum": SIZE}, exclusiveMaximum=st.just(True)),
    node("boolean"),
    node("array", {"items": st.just(NUMBER), "x-kubernetes-list-type": st.just("set")}),
    node("object", {"additionalProperties": st.just(True)}),
    st.just({"x-kubernetes-int-or-string": True}),
    st.fixed_dictionaries(KEEPS),
)
ONE_FIELD = [{"required": ["a"]}, {"required": ["b"]}]
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        node("object", {"properties": st.dictionaries(KEYS, inner)}, **KEEPS, required=st.lists(KEYS, max_size=1)),
        node("object", {"properties": st.fixed_dictionaries({"a": inner, "b": inner})}, oneOf=st.just(ONE_FIELD)),
        node("object", {"additionalProperties": inner}, minProperties=SIZE, maxProperties=SIZE),
        node("array", {"items": inner}, **KEEPS, minItems=SIZE, maxItems=SIZE),
    ),
    max_leaves=4,
)


def roughly(schema):
    """Values that mostly have a schema's shape, so that its inner rules are reached."""
    if "properties" in schema:
        known = {key: roughly(field) for key, field in schema["properties"].items()}
        likely = st.fixed_dictionaries(known, optional={key: JUNK for key in "cz" if key not in known})
    elif isinstance(schema.get("additionalProperties"), dict):
        likely = st.dictionaries(KEYS, roughly(schema["additionalProperties"]))
    elif "items" in schema:
        likely = st.lists(roughly(schema["items"]), max_size=3)
    else:
        wanted = {"string": str, "integer": int, "number": (int, float), "boolean": bool}.get(schema.get("type"))
        likely = SCALARS.filter(lambda value: isinstance(value, wanted)) if wanted else JUNK
    return st.integers(0, 4).flatmap(lambda roll: JUNK if roll == 4 else likely)


CASES = st.lists(SCHEMAS.flatmap(lambda s: st.tuples(st.just(s), roughly(s))), min_size=12, max_size=12)
WHERE_PYTHON_DIFFERS = [
    (TEXT | {"pattern": "^a$"}, "a\n"),
    (TEXT | {"pattern": r"^[\d]$"}, "٣"),
    (TEXT | {"pattern": r"^\p{L}[[:alpha:]]\/\-$"}, "éa/-"),
    (NUMBER | {"minimum": 1, "exclusiveMinimum": True}, 1),
    (TEXT | {"pattern": "^[+--]$"}, ","),
    (TEXT | {"pattern": r"a\b"}, "aé"),
    (TEXT | {"pattern": r"^[a&&b]\Q.*\E$"}, "&.*"),
    (NUMBER, True),
    (fields(a=TEXT | {"default": "x"}), {"a": None, "b": 1}),
]


@pytest.mark.slow
def test_pruning_and_validation_agree_with_the_api_server(bare):
    bare.create_crds([crd := crd_of(OPEN)])
    serial, rules_seen = itertools.count(), set()

    def use_schema(schema):
        """Waits until the server uses the schema, which shows in a default that differs each time."""
        mark = next(serial)
        wanted = crd_of(schema)
        root_schema(wanted)["properties"]["mark"] = NUMBER | {"default": mark}
        bare.patch(crd, {"spec": wanted["spec"]})
        wait_for(lambda: bare.client.create(object_of(crd, "probe", {}), dry_run=True).get("mark") == mark)
        return root_schema(wanted)

    def is_accepted(spec):
        try:
            return bool(bare.client.request("POST", kind_of(crd).path(), {"dryRun": "All"}, object_of(crd, "p", spec)))
        except ApiError as error:
            assert error.code == 422
            return False

    @settings(max_examples=10, phases=[Phase.explicit, Phase.generate])
    @given(CASES)
    @example(WHERE_PYTHON_DIFFERS)
    def agree(cases):
        use_schema(OPEN)
        spec = {f"case{index}": value for index, (_, value) in enumerate(cases)}
        obj = bare.create(object_of(crd, f"w{next(serial)}", spec))
        schema = use_schema(fields(**{f"case{index}": schema for index, (schema, _) in enumerate(cases)}))

        ours, losses = as_read(obj, schema)
        theirs = bare.client.get(Ref.of(obj))["spec"]
        broken = list(violations(ours, schema))
        for name, case in zip(spec, cases, strict=True):
            assert ours["spec"].get(name, "absent") == theirs.get(name, "absent"), case
            is_valid = not any(finding.place.field[1] == name for finding in broken)
            assert is_valid == is_accepted({name: spec[name]}), case
        assert {loss.place.field for loss in losses} == set(lost(obj["spec"], theirs, ("spec",)))
        rules_seen.update(finding.rule for finding in [*losses, *broken])

    agree()
    assert rules_seen >= {"removed", "nullable", "type", "pattern", "minimum"}


def lost(before, after, path):
    if isinstance(before, list):
        for index, item in enumerate(before):
            yield from lost(item, after[index], (*path, index))
    elif isinstance(before, dict):
        for key, value in before.items():
            is_lost = key not in after or (value is None and after[key] is not None)
            yield from [(*path, key)] if is_lost else lost(value, after[key], (*path, key))
