"""Gives an object from a file the shape in which the API server would serve it, going by the client's models."""

import json
from datetime import datetime
from functools import cache
from typing import Any

import msgspec

from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.errors import InputError

# The models call a quantity a string, but it may be written as a number.
_QUANTITIES = {"allocatable", "capacity", "counters", "divisor", "limits", "overhead", "requests", "sizeLimit"}
_SCALARS: dict[str, tuple[tuple[type, ...], str, Any]] = {
    "str": ((str,), "a string", ""),
    "bytes": ((str,), "a string", ""),
    "int": ((int,), "a whole number", 0),
    "float": ((int, float), "a number", 0),
    "bool": ((bool,), "true or false", False),
}
_CUSTOM = "a custom resource"

Steps = tuple[str | int, ...]


def with_api_shape(obj: Obj) -> Obj:
    """Drops nulls, and gives required fields their zero value. Raises InputError for a field of the wrong type."""
    kind = Kind.of(obj)
    version = kind.api_version.rpartition("/")[2].capitalize()
    is_built_in = "." not in kind.group or kind.group.endswith(".k8s.io")
    names = (f"{kind.group.partition('.')[0].title() or 'Core'}{version}{kind.name}", f"{version}{kind.name}")
    model = next((name for name in names if is_built_in and "metadata" in _fields(name)), _CUSTOM)
    parts: Obj = {part: {} for part in ("spec", "status") if part in _fields(model) and obj.get(part) is None}
    shaped: Obj = _conform(obj | parts, model, ())
    return shaped


def _conform(value: Any, type_name: str, path: Steps) -> Any:
    if type_name in _SCALARS:
        types, wanted, zero = _SCALARS[type_name]
        if type_name == "str" and type(value) in (int, float) and not _QUANTITIES.isdisjoint(path):
            return str(value)
        return zero if value is None else _expect(value, types, wanted, path)
    if type_name == "object":
        return value
    if type_name == "datetime":
        return _time(value, path)
    if type_name.startswith("List["):
        items = _expect(value, (list,), "a list", path)
        return [_conform(item, type_name[5:-1], (*path, index)) for index, item in enumerate(items)]
    mapping = _expect(value, (dict,), "a map", path)
    if type_name.startswith("Dict[str, "):
        return {key: _conform(item, type_name[10:-1], (*path, key)) for key, item in mapping.items()}
    fields = _fields(type_name)
    given = _zeros(type_name) | {key: item for key, item in mapping.items() if item is not None}
    return {key: _conform(item, fields.get(key, "object"), (*path, key)) for key, item in given.items()}


def _expect(value: Any, types: tuple[type, ...], wanted: str, path: Steps) -> Any:
    if type(value) not in types:
        raise _type_error(value, wanted, path)
    return value


def _time(value: Any, path: Steps) -> Any:
    try:
        # RFC 3339, as the API server demands. `fromisoformat` alone accepts other forms of ISO 8601 too.
        if msgspec.convert(value, datetime).tzinfo and datetime.fromisoformat(value):
            return value
    except (TypeError, ValueError, msgspec.ValidationError):
        pass
    raise _type_error(value, "a time such as 2026-01-31T12:00:00Z", path)


def _type_error(value: Any, wanted: str, path: Steps) -> InputError:
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
    found = "a map" if isinstance(value, dict) else "a list" if isinstance(value, list) else json.dumps(value)[:40]
    return InputError(f"{place} must be {wanted}, not {found}")


def _model(name: str) -> Any:
    from kubernetes.client import models

    return getattr(models, name, None)


@cache
def _fields(name: str) -> dict[str, str]:
    if name == _CUSTOM:
        return {"metadata": "V1ObjectMeta", "spec": "Dict[str, object]", "status": "Dict[str, object]"}
    model = _model(name)
    return {model.attribute_map[field]: type_name for field, type_name in model.openapi_types.items()} if model else {}


@cache
def _zeros(name: str) -> Obj:
    """The required fields. None stands for the zero of a scalar."""
    fields = _model(name).model_fields.items() if name != _CUSTOM else ()
    required = {field.serialization_alias or key for key, field in fields if field.is_required()}
    return {
        key: None if type_name in _SCALARS else [] if type_name.startswith("List[") else {}
        for key, type_name in _fields(name).items()
        if key in required and type_name not in ("datetime", "object")
    }
