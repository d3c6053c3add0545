"""Merges new values into a release's earlier ones. We do it ourselves, since Helm 3 and 4 treat null differently."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from gpusteward.runtime.kube.objects import Obj, dig

ValuePath = tuple[str | int, ...]

# Maps with arbitrary keys, where null is the only way to remove an entry of the chart's defaults.
_OPEN_MAPS = {"resources", "labels"}
_ABSENT = object()


@dataclass(frozen=True)
class Carryover:
    """The paths of the earlier values that were not given again, and of those that a null removes."""

    unmentioned: list[str]
    removed: list[str]


def carryover(earlier: Obj, given: Obj, defaults: Obj, ignored: Collection[ValuePath]) -> Carryover:
    unmentioned, removed = [], []
    for path, value in _leaves(without_nulls(earlier, defaults)):
        if path in ignored or (value == {} and isinstance(dig(defaults, *path), dict)):
            continue
        if (now := _said_about(path, given)) is _ABSENT:
            unmentioned.append(spelled(path))
        elif now is None and value is not None:
            removed.append(spelled(path))
    return Carryover(sorted(unmentioned), sorted(removed))


def overlaid(earlier: Any, given: Any) -> Any:
    """Maps are merged, and anything else is replaced, a list too. Nulls stay."""
    if not (isinstance(earlier, dict) and isinstance(given, dict)):
        return given
    return earlier | {key: overlaid(earlier.get(key), value) for key, value in given.items()}


def without_nulls(values: Obj, defaults: Obj, is_open: bool = False) -> Obj:
    """Drops the nulls, so that the chart's defaults apply again. A null that removes a default of an open map stays."""
    result: Obj = {}
    for key, value in values.items():
        default, opens = defaults.get(key), is_open or key in _OPEN_MAPS
        if isinstance(value, dict):
            result[key] = without_nulls(value, default if isinstance(default, dict) else {}, opens)
        elif value is not None or (opens and default):
            result[key] = value
    return result


def spelled(path: ValuePath) -> str:
    """The path in the form that `--set` takes."""
    steps = (f"[{step}]" if isinstance(step, int) else "." + re.sub(r"[\\.,=\[]", r"\\\g<0>", step) for step in path)
    return "".join(steps).removeprefix(".")


def _leaves(values: Obj, prefix: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, (*prefix, key))
        else:
            yield (*prefix, key), value


def _said_about(path: tuple[str, ...], given: Any) -> Any:
    for key in path:
        if not isinstance(given, dict):
            break
        given = given.get(key, _ABSENT)
    return given


def are_values(documents: Sequence[Any]) -> bool:
    """Whether the documents are chart values, and not Kubernetes objects."""
    return all(isinstance(found, dict) and not {"apiVersion", "kind"} & found.keys() for found in documents)


def layered(layers: Iterable[Obj]) -> Obj:
    """Merges the layers in order, as Helm merges its values files."""
    return reduce(overlaid, layers, {})
