"""The base of every API model. One model yields the CRD schema, the chart's values schema and the reference docs."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from gpusteward_render.documents import Obj
from gpusteward_render.errors import InputError

GROUP = "gpusteward.dev"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"
FINALIZER = f"{GROUP}/cleanup"


@dataclass(frozen=True)
class Rule:
    """A CEL rule for the API server. Defaults are not stored, so guard each optional field with `has()`."""

    rule: str
    message: str


def _add_rules(schema: dict[str, Any], model: type["Model"]) -> None:
    if model.cel_rules:
        schema["x-kubernetes-validations"] = [{"rule": r.rule, "message": r.message} for r in model.cel_rules]


def without_nulls(value: Any) -> Any:
    """Removes null fields at every depth, because Kubernetes treats a null field as absent."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
        json_schema_extra=_add_rules,
    )

    cel_rules: ClassVar[tuple[Rule, ...]] = ()

    @classmethod
    def from_stored(cls, data: Obj | None, where: str = "spec") -> Self:
        """Parses an object from the cluster. Unknown fields are ignored, because its CRDs may be one release ahead."""
        return cls._read(data, where, extra="ignore")

    @classmethod
    def from_input(cls, data: Obj | None, where: str = "spec") -> Self:
        """Parses what a person wrote. An unknown field is an error, because it is most likely a typo."""
        return cls._read(data, where, extra="forbid")

    @classmethod
    def _read(cls, data: Obj | None, where: str, extra: Any) -> Self:
        try:
            return cls.model_validate(
                {} if data is None else without_nulls(data), extra=extra, by_name=False, by_alias=True
            )
        except ValidationError as error:
            problems = (
                f"{'.'.join([where, *map(str, problem['loc'])])}: {problem['msg'].removeprefix('Value error, ')}"
                for problem in error.errors()[:10]
            )
            raise InputError("; ".join(problems)) from error

    def without_defaults(self) -> Obj:
        """The fields that differ from their default, whether or not the user has spelled the others out."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def to_obj(self) -> Obj:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


@dataclass(frozen=True)
class Column:
    """A column of `kubectl get`. A `wide` one is shown only with `-o wide`."""

    name: str
    path: str
    type: str = "string"
    wide: bool = False


@dataclass(frozen=True)
class Definition:
    """One kind of the API. Each module of `api.kinds` has one, named DEFINITION."""

    kind: str
    plural: str
    short_names: tuple[str, ...]
    description: str
    spec: type[Model]
    status: type[Model]
    columns: tuple[Column, ...]
    namespaced: bool = False
    max_name_length: int | None = None
    # Whether `spec` is required although none of its fields is.
    needs_spec: bool = False

    @property
    def crd_name(self) -> str:
        return f"{self.plural}.{GROUP}"
