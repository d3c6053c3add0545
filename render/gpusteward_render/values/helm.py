"""Turns a values model into a chart's values.schema.json and values.yaml."""

import json
import textwrap

from pydantic import Field, WithJsonSchema

from gpusteward_render.api.base import Model
from gpusteward_render.api.common import Labels, Opaque
from gpusteward_render.api.registry import definitions
from gpusteward_render.documents import Obj, dump_yaml
from gpusteward_render.schemas import structural_schema

_SPEC_OF = "x-spec-of"
_ONLY_FOR_CRDS = ("description", "nullable")


class Globals(Model):
    """Helm hands `global` to every chart and subchart, so their schemas must allow it."""

    global_: Opaque | None = Field(
        None,
        alias="global",
        description="Global values of a parent chart. Only commonLabels and imagePullSecrets are used.",
    )


class Shared(Globals):
    """The values that both charts have."""

    enabled: bool | None = Field(
        None,
        description="Not used by this chart. It exists so that a parent chart can use it as a dependency's "
        "`condition`.",
    )
    common_labels: Labels = Field(
        {},
        description="Labels to add to every object and pod that gpusteward creates. gpusteward's own labels take "
        "precedence.",
    )
    common_annotations: dict[str, str] = Field(
        {},
        description="Annotations to add to every object that gpusteward creates. gpusteward's own annotations take "
        "precedence.",
    )


def spec_of(kind: str) -> WithJsonSchema:
    return WithJsonSchema({"type": "object", _SPEC_OF: kind})


def values_schema(model: type[Model]) -> str:
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", **_strict_json_schema(structural_schema(model))}
    return json.dumps(schema, indent=1) + "\n"


def _strict_json_schema(node: Obj) -> Obj:
    """Converts a structural schema to a JSON schema that rejects unknown keys, which the API server would drop."""
    if _SPEC_OF in node:
        node = structural_schema(definitions()[node[_SPEC_OF]].spec)
    node = {key: value for key, value in node.items() if not key.startswith("x-") and key not in _ONLY_FOR_CRDS}
    for bound in ("Minimum", "Maximum"):
        if node.get(f"exclusive{bound}"):
            node[f"exclusive{bound}"] = node.pop(bound.lower())
    for child in ("items", "additionalProperties"):
        if child in node:
            node[child] = _strict_json_schema(node[child])
    for children in ("properties", "patternProperties"):
        if children in node:
            node[children] = {name: _strict_json_schema(field) for name, field in node[children].items()}
            node["additionalProperties"] = False
    return node


def values_file(values: Model) -> str:
    """The text of values.yaml: each default under its description. A value with no default is left out."""
    entries = []
    for name, field in type(values).model_fields.items():
        value = getattr(values, name)
        if value is None:
            continue
        comment = textwrap.fill(field.description or "", 110, initial_indent="# ", subsequent_indent="# ")
        if isinstance(value, Model):
            entries.append(f"{comment}\n{field.alias}:\n{textwrap.indent(values_file(value), '  ')}")
        else:
            entries.append(f"{comment}\n{dump_yaml({field.alias: value})}")
    return "".join(entries)
