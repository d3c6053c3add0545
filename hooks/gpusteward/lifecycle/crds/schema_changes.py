"""The differences between two schemas that could invalidate an object or prune a field. Loosening is left out."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from gpusteward.runtime.kube.objects import Obj

# The steps to a field. In a schema, ITEMS stands for each item of a list and VALUES for each value of a map.
SchemaPath = tuple[str, ...]
ITEMS = "[*]"
VALUES = "*"

REMOVED = "removed"
CLOSED = "closed"
DEFAULT = "default"
TYPE = "type"
REQUIRED = "required"

OPEN = "x-kubernetes-preserve-unknown-fields"
EMBEDDED = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
LIST_TYPE = "x-kubernetes-list-type"
MAP_KEYS = "x-kubernetes-list-map-keys"
RULES = "x-kubernetes-validations"
LOWER_BOUNDS = ("minimum", "minLength", "minItems", "minProperties")
UPPER_BOUNDS = ("maximum", "maxLength", "maxItems", "maxProperties")
# The API server keeps these fields of a resource, whatever its schema says.
RESOURCE_FIELDS = ("apiVersion", "kind", "metadata")
COMBINATORS = ("allOf", "anyOf", "oneOf", "not")


@dataclass(frozen=True)
class SchemaChange:
    path: SchemaPath
    rule: str
    text: str


def schema_changes(old: Obj, new: Obj, path: SchemaPath = ()) -> Iterator[SchemaChange]:
    if not _types(old) <= _types(new) and not (_types(old) == {"integer"} and _types(new) == {"number"}):
        yield SchemaChange(path, TYPE, f"the type changes from {_type_name(old)} to {_type_name(new)}")
        return
    for rule, text in tightenings(old, new):
        yield SchemaChange(path, rule, text)
    for name in sorted(set(new.get("required") or ()) - set(old.get("required") or ())):
        yield SchemaChange((*path, name), REQUIRED, "the field becomes required")

    new_fields, new_values = new.get("properties") or {}, values_schema(new)
    for name, field in (old.get("properties") or {}).items():
        successor = new_fields.get(name, new_values)
        if successor is not None:
            yield from schema_changes(field, successor, (*path, name))
        elif not new.get(OPEN) and not (name in RESOURCE_FIELDS and (not path or new.get(EMBEDDED))):
            yield SchemaChange((*path, name), REMOVED, "the field is removed")
    old_values = values_schema(old)
    if old_values is not None and new_values is not None:
        yield from schema_changes(old_values, new_values, (*path, VALUES))
    elif (old_values is not None or old.get(OPEN)) and new_values is None and not new.get(OPEN):
        yield SchemaChange(path, CLOSED, "fields that the schema does not name are no longer kept")
    if old.get("items") and new.get("items"):
        yield from schema_changes(old["items"], new["items"], (*path, ITEMS))


def values_schema(schema: Obj) -> Obj | None:
    """The schema of a map's values, or None if this is no map."""
    values = schema.get("additionalProperties")
    return {} if isinstance(values, bool) else values


def children(schema: Obj) -> dict[str, Obj]:
    """The schemas of the fields, items or map values directly below this one, by their step in a SchemaPath."""
    below = {ITEMS: schema.get("items"), VALUES: values_schema(schema), **(schema.get("properties") or {})}
    return {step: child for step, child in below.items() if child}


def reduced(schema: Obj, keeps: Callable[[str, Any], bool]) -> Obj:
    """The same tree of fields, with only some keywords."""
    result = {keyword: value for keyword, value in schema.items() if keeps(keyword, value)}
    for keyword in {"items", "additionalProperties"} & schema.keys():
        result[keyword] = reduced(schema[keyword], keeps) if isinstance(schema[keyword], dict) else schema[keyword]
    if schema.get("properties"):
        result["properties"] = {name: reduced(field, keeps) for name, field in schema["properties"].items()}
    return result


def cel_rule(rule: Obj) -> str:
    return f"rule `{' '.join(rule['rule'].split())}`"


def spelled(path: tuple[str | int, ...]) -> str:
    """The path as text, such as `spec.pools[0].labels["a.b/c"]`."""
    text = ""
    for step in path:
        if isinstance(step, int) or step == ITEMS:
            text += ITEMS if step == ITEMS else f"[{step}]"
        else:
            text += f".{step}" if step == VALUES or step.replace("-", "_").isidentifier() else f"[{json.dumps(step)}]"
    return text.removeprefix(".")


def _types(schema: Obj) -> set[str]:
    if schema.get(INT_OR_STRING):
        return {"integer", "string"}
    return {schema["type"]} if "type" in schema else {"array", "boolean", "integer", "number", "object", "string"}


def _type_name(schema: Obj) -> str:
    return "integer or string" if schema.get(INT_OR_STRING) else schema.get("type", "any")


def tightenings(old: Obj, new: Obj) -> Iterator[tuple[str, str]]:
    """The keyword and a description of each rule of this schema node that is new or stricter."""
    for bound in (*LOWER_BOUNDS, *UPPER_BOUNDS):
        exclusive = f"exclusive{bound.capitalize()}"
        sign = 1 if bound in LOWER_BOUNDS else -1
        before, after = ((sign * s[bound], bool(s.get(exclusive))) if bound in s else None for s in (old, new))
        if after and (not before or after > before):
            yield bound, f"{bound} tightens to {new[bound]}{', exclusive' if after[1] else ''}"
    if new.get("enum") and not old.get("enum"):
        yield "enum", f"only {json.dumps(new['enum'])} are allowed"
    elif new.get("enum") and (dropped := [value for value in old["enum"] if value not in new["enum"]]):
        yield "enum", f"{json.dumps(dropped)} are no longer allowed"
    for keyword in ("pattern", "format", "multipleOf"):
        if keyword in new and new[keyword] != old.get(keyword):
            yield keyword, f"{keyword} becomes {new[keyword]}"
    for keyword in (*COMBINATORS, EMBEDDED):
        if new.get(keyword) and new[keyword] != old.get(keyword):
            yield keyword, f"{keyword} is new or changed"
    if old.get("nullable") and not new.get("nullable"):
        yield "nullable", "null is no longer kept"
    if new.get(LIST_TYPE) in ("set", "map") and any(old.get(key) != new.get(key) for key in (LIST_TYPE, MAP_KEYS)):
        yield LIST_TYPE, "items must be unique" + (f" by {', '.join(new[MAP_KEYS])}" if MAP_KEYS in new else "")
    known = {cel_rule(rule) for rule in old.get(RULES) or ()}
    for rule in map(cel_rule, new.get(RULES) or ()):
        if rule not in known:
            yield rule, f"the {rule} is new"
