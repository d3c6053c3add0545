"""The fields in which two objects differ."""

import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gpusteward_render.documents import dump_yaml
from gpusteward_render.quantities import is_same_amount


@dataclass(frozen=True)
class Edit:
    """The diff of one field. It has no context lines, so the same edit to different objects compares equal."""

    path: str
    lines: tuple[str, ...]


def edits(old: Any, new: Any) -> list[Edit]:
    return list(_edits(old, new, ""))


def _edits(old: Any, new: Any, path: str) -> Iterator[Edit]:
    if old == new or (re.search(r"\.(requests|limits)\.", path) and is_same_amount(old, new)):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old | new):
            yield from _edits(old.get(key), new.get(key), f"{path}.{_step(key)}".removeprefix("."))
    elif (old or new) and all(isinstance(side, list | None) for side in (old, new)):
        yield from _list_edits(old or [], new or [], path)
    else:
        yield _edit(path, _lines(old), _lines(new))


def _list_edits(old: list[Any], new: list[Any], path: str) -> Iterator[Edit]:
    before, after = _by_name(old), _by_name(new)
    if before is None or after is None:
        # One edit for each item, so that an extra item in one test case does not hide the edits that all cases share.
        whole = _edit(
            path, *([json.dumps(item, ensure_ascii=False, sort_keys=True) for item in items] for items in (old, new))
        )
        yield from (Edit(path, (line,)) for line in whole.lines)
        return
    for name in before | after:
        yield from _edits(before.get(name), after.get(name), f"{path}[{_step(name)}]")
    if [name for name in before if name in after] != [name for name in after if name in before]:
        yield _edit(f"{path} (order)", *([", ".join(map(_step, names))] for names in (before, after)))


def _step(key: str) -> str:
    return key if key.isprintable() else json.dumps(key)


def _by_name(items: list[Any]) -> dict[str, Any] | None:
    named = {str(item["name"]): item for item in items if isinstance(item, dict) and "name" in item}
    return named if len(named) == len(items) else None


def _lines(value: Any) -> list[str]:
    if isinstance(value, str) and "\n" in value:
        return value.split("\n")
    return [] if value is None else dump_yaml(value, sort_keys=True).removesuffix("...\n").splitlines()


def _edit(path: str, old: list[str], new: list[str]) -> Edit:
    diff = list(difflib.unified_diff(old, new, n=0))[2:]
    return Edit(path, tuple(f"{line[0]} {line[1:]}" for line in diff if not line.startswith("@@")))
