"""What the API server does to a stored object as it reads it under a schema: it prunes, then fills in defaults."""

from dataclasses import dataclass
from typing import Any

from gpusteward.lifecycle.crds.schema_changes import (
    CLOSED,
    DEFAULT,
    EMBEDDED,
    ITEMS,
    OPEN,
    REMOVED,
    RESOURCE_FIELDS,
    VALUES,
    SchemaPath,
    values_schema,
)
from gpusteward.runtime.kube.objects import Obj

FieldPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Place:
    """Where a value is in its object, and which part of the schema describes it."""

    field: FieldPath = ()
    schema: SchemaPath = ()

    def at(self, step: str | int, in_schema: str | None = None) -> "Place":
        return Place((*self.field, step), (*self.schema, ITEMS if isinstance(step, int) else in_schema or step))


ROOT = Place()


@dataclass(frozen=True)
class Violation:
    place: Place
    rule: str
    # Set for a rule that only the API server can evaluate: the schema that has the rule, and the value to check.
    for_server: tuple[Obj, Any] | None = None

    @property
    def is_certain(self) -> bool:
        return self.for_server is None

    @property
    def is_loss(self) -> bool:
        return self.rule in (REMOVED, CLOSED, DEFAULT, "nullable")


def as_read(obj: Obj, schema: Obj) -> tuple[Obj, list[Violation]]:
    """The object as a client would get it, and each field that it has lost."""
    losses: list[Violation] = []
    return _read(obj, schema | {EMBEDDED: True}, ROOT, losses), losses


def field_schema(schema: Obj, key: str, place: Place) -> tuple[Obj | None, Place]:
    if key in (schema.get("properties") or ()):
        return schema["properties"][key], place.at(key)
    values = values_schema(schema)
    return values, place.at(key, None if values is None else VALUES)


def _read(value: Any, schema: Obj, place: Place, losses: list[Violation], keeps_unknown: bool = False) -> Any:
    # `keeps_unknown` applies to the items of a list, but not to the named fields of an object.
    keeps_unknown = keeps_unknown or bool(schema.get(OPEN))
    if isinstance(value, list):
        items = schema.get("items") or {}
        return [_read(_or_default(v, items), items, place.at(i), losses, keeps_unknown) for i, v in enumerate(value)]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, child in value.items():
        field, below = field_schema(schema, key, place)
        if (schema.get(EMBEDDED) and key in RESOURCE_FIELDS) or (field is None and keeps_unknown):
            result[key] = child
        elif field is None:
            losses.append(Violation(below, REMOVED))
        elif child is None and field and not field.get("nullable"):
            losses.append(Violation(below, "nullable"))
            if "default" in field:
                result[key] = _read(field["default"], field, below, [])
        else:
            result[key] = _read(child, field, below, losses)
    for key, field in (schema.get("properties") or {}).items():
        if "default" in field and key not in result:
            result[key] = _read(field["default"], field, place.at(key), [])
    return result


def _or_default(item: Any, schema: Obj) -> Any:
    return schema.get("default") if item is None and not schema.get("nullable") else item
