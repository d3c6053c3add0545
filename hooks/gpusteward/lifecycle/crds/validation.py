"""The rules of a CRD's schema that an object breaks."""

import json
import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from gpusteward.lifecycle.crds.pruning import ROOT, Place, Violation, field_schema
from gpusteward.lifecycle.crds.schema_changes import (
    COMBINATORS,
    EMBEDDED,
    INT_OR_STRING,
    LIST_TYPE,
    MAP_KEYS,
    REQUIRED,
    RULES,
    TYPE,
    cel_rule,
)
from gpusteward.runtime.kube.objects import Obj

_TYPE_NAMES: dict[type, str] = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_SIZE_KEYWORDS: dict[type, str] = {str: "Length", list: "Items", dict: "Properties"}


def violations(value: Any, schema: Obj, place: Place = ROOT) -> Iterator[Violation]:
    """Every rule that the value breaks, or that only the API server can evaluate. The value comes from `as_read`."""
    if value is None and (schema.get("nullable") or not (TYPE in schema or schema.get(INT_OR_STRING))):
        return
    if not _has_type(value, schema):
        yield Violation(place, TYPE)
        return
    for rule, holds in _rules(value, schema, place):
        if not holds:
            yield Violation(place, rule, (schema, value) if holds is None else None)
    if isinstance(value, dict):
        required = [*(schema.get(REQUIRED) or ()), *(("apiVersion", "kind") if schema.get(EMBEDDED) else ())]
        yield from (Violation(place.at(name), REQUIRED) for name in required if name not in value)
        for key, child in value.items():
            field, below = field_schema(schema, key, place)
            if field:
                yield from violations(child, field, below)
    elif isinstance(value, list) and schema.get("items"):
        for index, item in enumerate(value):
            yield from violations(item, schema["items"], place.at(index))


def _has_type(value: Any, schema: Obj) -> bool:
    actual = "integer" if isinstance(value, float) and value.is_integer() else _TYPE_NAMES.get(type(value))
    if schema.get(INT_OR_STRING):
        return actual in ("integer", "string")
    return schema.get(TYPE, actual) == actual or (schema[TYPE], actual) == ("number", "integer")


def _rules(value: Any, schema: Obj, place: Place) -> Iterator[tuple[str, bool | None]]:
    """Each rule about the value itself, and whether it holds. None is "cannot tell"."""
    if schema.get("enum"):
        yield "enum", any(value == one and isinstance(value, bool) == isinstance(one, bool) for one in schema["enum"])
    if size := _SIZE_KEYWORDS.get(type(value)):
        yield f"min{size}", len(value) >= schema.get(f"min{size}", 0)
        yield f"max{size}", len(value) <= schema.get(f"max{size}", math.inf)
    if type(value) in (int, float):
        yield from _number_rules(value, schema)
    if isinstance(value, str) and "pattern" in schema:
        yield "pattern", _matches(schema["pattern"], value)
    if isinstance(value, str) and "format" in schema:
        yield "format", None
    if isinstance(value, list) and schema.get(LIST_TYPE) in ("set", "map"):
        keys = schema.get(MAP_KEYS)
        identities = [[item.get(key) for key in keys] if keys and isinstance(item, dict) else item for item in value]
        yield LIST_TYPE, len({json.dumps(identity, sort_keys=True) for identity in identities}) == len(value)
    yield from _combinator_rules(value, schema, place)
    for rule in schema.get(RULES) or ():
        yield cel_rule(rule), None


def _number_rules(value: float, schema: Obj) -> Iterator[tuple[str, bool | None]]:
    low, high = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
    yield "minimum", value > low if schema.get("exclusiveMinimum") else value >= low
    yield "maximum", value < high if schema.get("exclusiveMaximum") else value <= high
    if factor := schema.get("multipleOf"):
        are_whole = isinstance(value, int) and isinstance(factor, int)
        yield "multipleOf", value % factor == 0 if are_whole else math.isclose(value / factor, round(value / factor))
    if schema.get("format") == "int32":
        yield "format", -(2**31) <= value < 2**31


def _combinator_rules(value: Any, schema: Obj, place: Place) -> Iterator[tuple[str, bool | None]]:
    for keyword in COMBINATORS:
        if not schema.get(keyword):
            continue
        branches = [schema[keyword]] if keyword == "not" else schema[keyword]
        outcomes = [list(violations(value, branch, place)) for branch in branches]
        surely = sum(not found for found in outcomes)
        possibly = sum(not any(finding.is_certain for finding in found) for found in outcomes)
        least, most = {"allOf": (len(branches),) * 2, "anyOf": (1, len(branches)), "oneOf": (1, 1), "not": (0, 0)}[
            keyword
        ]
        answers = {least <= passing <= most for passing in range(surely, possibly + 1)}
        yield keyword, answers.pop() if len(answers) == 1 else None


def _matches(pattern: str, text: str) -> bool | None:
    matcher = _matcher(pattern)
    return matcher and bool(matcher.search(text.encode(errors="replace")))


@cache
def _matcher(pattern: str) -> Any:
    """RE2 has the syntax of Go's regular expressions, and their linear time."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(errors="replace"), options)
    except re2.error:
        return None
