"""The sets of fields in `metadata.managedFields`, as sets of paths."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from gpusteward.runtime.kube.objects import Obj

# Each step is `f:` and a field's name, `k:` and a list item's key, or `v:` and a list item's value.
FieldPath = tuple[str, ...]


def paths_of(entry: Obj) -> set[FieldPath]:
    """The fields that one entry of managedFields owns."""
    return set(_members(entry.get("fieldsV1") or {}, ()))


def fields_v1(paths: Iterable[FieldPath]) -> Obj:
    tree: Obj = {}
    # Children come before their parent, so that a parent with children gets the "." entry.
    for path in sorted(paths, reverse=True):
        node = tree
        for step in path:
            node = node.setdefault(step, {})
        if node:
            node["."] = {}
    return tree


def extract(obj: Obj, paths: Iterable[FieldPath]) -> Obj:
    """The part of an object that these paths cover."""
    part: Obj = _extract(obj, fields_v1(paths) or {".": {}})
    return part


def _members(fields: Obj, prefix: FieldPath) -> Iterator[FieldPath]:
    for step, children in fields.items():
        path = prefix if step == "." else (*prefix, step)
        yield from _members(children, path) if children else [path]


def _extract(value: Any, fields: Obj) -> Any:
    if not fields:
        return value
    if isinstance(value, dict):
        return {key: _extract(child, fields[f"f:{key}"]) for key, child in value.items() if f"f:{key}" in fields}
    if not isinstance(value, list):
        return value
    items = []
    for item in value:
        for step in fields.keys() - {"."}:
            named = json.loads(step[2:])
            if step.startswith("k:") and named.items() <= item.items():
                items.append(named | _extract(item, fields[step] or {".": {}}))
            elif step.startswith("v:") and named == item:
                items.append(item)
    return items
