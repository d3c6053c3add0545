"""Finds the objects that would lose a value when a default is changed or removed.

The API server stores a default with each write, and fills it in on each read. So an object relies on a default only if
it has not been written since the default was added. No request shows what is stored, so we infer it from
resourceVersions and managedFields.
"""

import json
from collections.abc import Iterator
from typing import Any

from gpusteward.lifecycle.crds.pruning import ROOT, Place, Violation, field_schema
from gpusteward.lifecycle.crds.schema_changes import DEFAULT, SchemaChange, SchemaPath, children
from gpusteward.runtime.kube.objects import Obj, dig, version_of


def default_changes(old: Obj, new: Obj, path: SchemaPath = ()) -> Iterator[SchemaChange]:
    if DEFAULT in old and old[DEFAULT] != new.get(DEFAULT):
        fate = f"becomes {json.dumps(new[DEFAULT])}" if DEFAULT in new else "is removed"
        yield SchemaChange(path, DEFAULT, f"the default {json.dumps(old[DEFAULT])} {fate}")
    successors = children(new)
    for step, child in children(old).items():
        yield from default_changes(child, successors[step], (*path, step)) if step in successors else ()


def lost_defaults(obj: Obj, crd: Obj, schema: Obj, changed: set[SchemaPath]) -> Iterator[Violation]:
    """The fields of `obj` that rely on a changed default. `crd` is the live CRD, `schema` the object's schema in it."""
    # A CRD and its objects share one etcd, so their resourceVersions can be compared.
    if not changed or dig(crd, "metadata", "generation") == 1 or _version(obj) > _version(crd):
        return
    written = [entry.get("fieldsV1") or {} for entry in dig(obj, "metadata", "managedFields", default=())]
    for place in _defaulted(obj, schema, ROOT):
        if place.schema in changed and not any(_has(fields, obj, place.field) for fields in written):
            yield Violation(place, DEFAULT)


def _version(obj: Obj) -> int:
    return int(version_of(obj)) if dig(obj, "metadata", "resourceVersion") else 0


def _defaulted(value: Any, schema: Obj, place: Place) -> Iterator[Place]:
    if DEFAULT in schema and _begins_as(value, schema[DEFAULT]):
        yield place
    if isinstance(value, dict):
        for key, child in value.items():
            field, below = field_schema(schema, key, place)
            yield from _defaulted(child, field, below) if field else ()
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _defaulted(item, schema.get("items") or {}, place.at(index))


def _begins_as(value: Any, default: Any) -> bool:
    """Whether the value could have come from the default. It may have more fields, from nested defaults."""
    if isinstance(value, dict) and isinstance(default, dict):
        return bool(value or not default) and all(_begins_as(value.get(key), item) for key, item in default.items())
    return bool(value == default)


def _has(fields: Obj, value: Any, path: tuple[str | int, ...]) -> bool:
    """Whether a field manager has written the field."""
    if not path:
        return True
    step, child = path[0], value[path[0]]
    if isinstance(step, str):
        found = fields.get(f"f:{step}")
    else:
        keyed = ((json.loads(key[2:]), below) for key, below in fields.items() if key.startswith("k:"))
        found = next((below for keys, below in keyed if all(dig(child, key) == keys[key] for key in keys)), None)
    return found is not None and _has(found, child, path[1:])
