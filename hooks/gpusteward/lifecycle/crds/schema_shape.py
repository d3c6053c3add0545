"""Checks the types in a chart's schema before it is compared, since no API server has validated it yet."""

from typing import Any

from gpusteward.lifecycle.crds.schema_changes import LOWER_BOUNDS, MAP_KEYS, RULES, UPPER_BOUNDS, spelled
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward_render.errors import InputError

_LISTS_OF_SCHEMAS = ("allOf", "anyOf", "oneOf")
_LISTS_OF_NAMES = ("required", MAP_KEYS)
# Only the keywords that the comparison reads.
_TYPES: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("properties", "items", "not"), dict),
    **dict.fromkeys(("enum", RULES, *_LISTS_OF_SCHEMAS, *_LISTS_OF_NAMES), list),
    **dict.fromkeys(("type", "format", "pattern"), str),
    **dict.fromkeys(("multipleOf", *LOWER_BOUNDS, *UPPER_BOUNDS), (int, float)),
    "additionalProperties": (dict, bool),
}


def well_formed(schema: Any, what: str, path: tuple[str | int, ...] = ("openAPIV3Schema",)) -> Obj:
    """The schema without its null keywords, which the API server treats as absent. Raises InputError if malformed."""

    def require(value: Any, expected: type | tuple[type, ...], *steps: str | int) -> None:
        if not isinstance(value, expected):
            raise InputError(f"{what}: {spelled((*path, *steps))} is empty or has the wrong type")

    require(schema, dict)
    result = {keyword: value for keyword, value in schema.items() if value is not None}
    for keyword, value in result.items():
        require(value, _TYPES.get(keyword, object), keyword)
        here = (*path, keyword)
        if keyword == "properties":
            result[keyword] = {name: well_formed(field, what, (*here, name)) for name, field in value.items()}
        elif keyword in ("items", "not", "additionalProperties") and isinstance(value, dict):
            result[keyword] = well_formed(value, what, here)
        elif keyword in _LISTS_OF_SCHEMAS:
            result[keyword] = [well_formed(branch, what, (*here, index)) for index, branch in enumerate(value)]
        elif keyword in _LISTS_OF_NAMES:
            for index, name in enumerate(value):
                require(name, str, keyword, index)
        elif keyword == RULES:
            for index, rule in enumerate(value):
                require(dig(rule, "rule"), str, keyword, index, "rule")
    return result
