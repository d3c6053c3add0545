"""Markdown tables of the fields of models, for the reference pages."""

import inspect
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, get_args

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from gpusteward_render.api.base import Model
from gpusteward_render.documents import Obj
from gpusteward_render.generate import NOTICE
from gpusteward_render.schemas import structural_schema

Shared = Collection[type[Model]]


def page(blocks: Iterable[str]) -> str:
    return "\n\n".join([f"<!-- {NOTICE} -->", *filter(None, blocks)]) + "\n"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in (headers, *rows)]
    return "\n".join([lines[0], "|---" * len(headers) + "|", *lines[1:]]) if lines[1:] else ""


def shared_types(roots: Iterable[type[Model]]) -> list[type[Model]]:
    """The models that are the type of several fields, or the base of several models."""
    uses: Counter[type[Model]] = Counter()
    pending = list(roots)
    while pending:
        uses[model := pending.pop()] += 1
        if uses[model] == 1:
            own = (field for name, field in model.model_fields.items() if name in inspect.get_annotations(model))
            pending += [*_model_and_bases(model)[1:2], *filter(None, (_model_in(field.annotation) for field in own))]
    return sorted((model for model, count in uses.items() if count > 1), key=lambda model: model.__name__)


def describe(model: type[Model], shared: Shared = ()) -> Iterator[str]:
    """Markdown for a model's fields. A shared type is linked to its own section, and any other type is expanded."""
    base = _first_shared(_model_and_bases(model)[1:], shared)
    yield " ".join([f"Has the fields of {_link(base)}." if base else "", *_notes(model, base)]).strip()
    yield table(("Field", "Type", "Default", "Description"), _rows(model, base, shared, ""))


def _rows(model: type[Model], base: type[Model] | None, shared: Shared, prefix: str) -> Iterator[Sequence[str]]:
    schemas = structural_schema(model)["properties"]
    for name, field in model.model_fields.items():
        if _is_inherited(field, base.model_fields.get(name) if base else None):
            continue
        path, schema, inner = f"{prefix}{field.alias}", schemas[field.alias], _model_in(field.annotation)
        inner_base = inner and _first_shared(_model_and_bases(inner), shared)
        description = " ".join([field.description or "", *(_notes(inner, inner_base) if inner else ())])
        yield f"`{path}`", _type(schema, _link(inner_base) if inner_base else "object"), _default(field), description
        if inner:
            each = "[]" if "items" in schema else "" if "properties" in schema else ".*"
            yield from _rows(inner, inner_base, shared, f"{path}{each}.")


def _notes(model: type[Model], base: type[Model] | None) -> Iterator[str]:
    """Sentences about the defaults that a model changes from its base, and the rules that it adds."""
    inherited = base.model_fields if base else {}
    defaults = [
        f"`{field.alias}` {_default(field) or 'empty'}"
        for name, field in model.model_fields.items()
        if _is_inherited(field, inherited.get(name)) and _default(field) != _default(inherited[name])
    ]
    if defaults:
        yield f"Defaults: {', '.join(defaults)}."
    yield from (f"Rule: {rule.message}." for rule in model.cel_rules if not base or rule not in base.cel_rules)


def _is_inherited(field: FieldInfo, original: FieldInfo | None) -> bool:
    return original is not None and (field.annotation, field.description) == (original.annotation, original.description)


def _type(schema: Obj, of_objects: str) -> str:
    if kind := schema.get("x-spec-of"):
        return f"[{kind}](api.md#{kind.lower()}) spec"
    if "enum" in schema:
        return ", ".join(f"`{value or json.dumps(value)}`" for value in schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'], of_objects)}"
    if values := schema.get("additionalProperties") or next(iter(schema.get("patternProperties", {}).values()), None):
        return f"map of {_type(values, of_objects)}"
    if "properties" in schema:
        return of_objects
    lowest = "above" if schema.get("exclusiveMinimum") else "from"
    bounds = (f"{word} {schema[key]}" for word, key in ((lowest, "minimum"), ("up to", "maximum")) if key in schema)
    return " ".join([schema.get("format") or schema.get("type", "integer or string"), *bounds])


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, Model) and not value.model_fields_set:
        return ""
    value = to_jsonable_python(value, by_alias=True, exclude_none=True)
    return "" if value in (None, "", [], {}) else f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _model_in(annotation: Any) -> type[Model] | None:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _model_and_bases(model: type[Model]) -> list[type[Model]]:
    return [ancestor for ancestor in model.__mro__ if issubclass(ancestor, Model) and ancestor is not Model]


def _first_shared(models: Iterable[type[Model]], shared: Shared) -> type[Model] | None:
    return next((model for model in models if model in shared), None)


def _link(model: type[Model]) -> str:
    return f"[{model.__name__}](#{model.__name__.lower()})"


def _cell(text: str) -> str:
    # Outside a code span, Markdown would take `<node>` for HTML and hide it.
    parts = " ".join(text.split()).replace("|", "\\|").split("`")
    return "`".join(part if index % 2 else part.replace("<", "&lt;") for index, part in enumerate(parts))
