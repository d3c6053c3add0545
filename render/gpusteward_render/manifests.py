"""Renders the Jinja2 templates. A value enters a template through `tojson`, so text stays text."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from pydantic import BaseModel

from gpusteward_render.documents import Obj, parse_objects

TEMPLATES = Path(__file__).parent / "templates"


def render(template: str, **values: Any) -> list[Obj]:
    return parse_objects(environment().get_template(template).render(values), template)


@cache
def environment() -> jinja2.Environment:
    env = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    env.filters["tojson"] = _to_json
    return env


def _to_json(value: Any) -> str:
    # YAML has no surrogate pairs and treats some characters as line breaks, so use YAML's own escapes.
    text = json.dumps(value, ensure_ascii=False, default=_fields)
    return text if text.isprintable() else "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)


def _fields(value: object) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    raise TypeError(f"cannot render {value!s} of type {type(value).__name__}")
