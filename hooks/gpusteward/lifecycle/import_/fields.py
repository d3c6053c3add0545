"""Copies the fields of a spec that our models have, so that a field added to a model needs no change here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from gpusteward.lifecycle.import_.report import ImportNotes
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.api.base import Model

# The one field in which an empty value has a meaning. Elsewhere both vendors treat an empty value as absent.
_EMPTY_IS_A_CHOICE = "spec.migManager.config.default"


@dataclass(frozen=True)
class FieldAdvice:
    """What to tell the user about each field that we lack, by its path."""

    left_out: Mapping[str, str] = field(default_factory=dict)
    no_effect: Mapping[str, str] = field(default_factory=dict)

    def note(self, notes: ImportNotes, path: str, value: Any) -> None:
        if path in self.no_effect or is_empty_or_off(value):
            notes.no_effect(path, self.no_effect.get(path, "it is empty or off"))
        else:
            notes.left_out(path, self.left_out.get(path, "gpusteward has no such field"))


def is_empty_or_off(value: Any) -> bool:
    if isinstance(value, dict):
        return value.get("enabled") is False or all(map(is_empty_or_off, value.values()))
    return value in (None, False, "", [])


def known_fields(given: Any, model: type[Model], path: str, notes: ImportNotes, advice: FieldAdvice) -> Any:
    """The part of `given` that the model has fields for. A value of the wrong type stays, for the model to refuse."""
    if isinstance(given, list):
        return [known_fields(item, model, f"{path}[{index}]", notes, advice) for index, item in enumerate(given)]
    if not isinstance(given, dict):
        return given
    fields = {info.alias: info for info in model.model_fields.values()}
    kept: Obj = {}
    for name, value in given.items():
        here = f"{path}.{name}"
        if value is None:
            continue
        if name not in fields:
            advice.note(notes, here, value)
        elif value in ("", []) and value != fields[name].default and here != _EMPTY_IS_A_CHOICE:
            notes.no_effect(here, "it is empty, which means the default")
        elif name == "version" and type(value) is int:
            # NVIDIA's chart quotes a version. A float is still refused, since YAML has read 580.10 as 580.1.
            kept[name] = str(value)
        else:
            inner = next(_models_in(fields[name].annotation), None)
            kept[name] = known_fields(value, inner, here, notes, advice) if inner else value
    return kept


def _models_in(annotation: Any) -> Iterator[type[Model]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def parts_of(model: Model, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Model]]:
    """The model and every nested model, each with its path, apart from those that are disabled."""
    if getattr(model, "enabled", True):
        yield path, model
        for name, info in type(model).model_fields.items():
            if isinstance(value := getattr(model, name), Model):
                yield from parts_of(value, (*path, str(info.alias)))
