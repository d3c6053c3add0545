"""Turns a model into a structural schema, the subset of OpenAPI that a CRD allows."""

import json
from typing import Any

from gpusteward_render.api.base import Model
from gpusteward_render.documents import Obj


def structural_schema(model: type[Model]) -> Obj:
    schema = model.model_json_schema(by_alias=True)
    return _nullable_if_optional_map(_convert(schema, schema.pop("$defs", {})))


def _convert(node: Obj, definitions: Obj) -> Obj:
    node = dict(node)
    if {"type": "null"} in node.get("anyOf", ()):
        (only,) = (choice for choice in node.pop("anyOf") if choice != {"type": "null"})
        node = only | node
    if "$ref" in node:
        name = node.pop("$ref").rpartition("/")[2]
        node = definitions[name] | node
    node.pop("title", None)
    # The API server would store a schema default in the user's spec, and a later release could not change it.
    _describe_default(node, node.pop("default", None))
    if "const" in node:
        node["enum"] = [node.pop("const")]
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if exclusive in node:
            node[bound], node[exclusive] = node[exclusive], True
    if "properties" in node:
        node.pop("additionalProperties", None)
        node["properties"] = {
            name: _nullable_if_optional_map(_convert(field, definitions)) for name, field in node["properties"].items()
        }
    if "patternProperties" in node:
        # Only a values schema may constrain the keys of a map.
        node["patternProperties"] = {k: _convert(v, definitions) for k, v in node["patternProperties"].items()}
    for child in ("items", "additionalProperties"):
        if child in node:
            node[child] = _convert(node[child], definitions)
    return dict(sorted(node.items(), key=lambda item: (item[0] != "description", item[0] != "type")))


def _nullable_if_optional_map(node: Obj) -> Obj:
    """Allows null for a map with no required keys.

    A server-side apply that removes a map's last key leaves null, which the API server then validates.
    """
    return node | {"nullable": True} if node.get("type") == "object" and not node.get("required") else node


def _describe_default(node: Obj, default: Any) -> None:
    if default not in (None, "", [], {}) and not isinstance(default, dict):
        node["description"] = f"{node.get('description', '')} Default: {json.dumps(default)}.".strip()
