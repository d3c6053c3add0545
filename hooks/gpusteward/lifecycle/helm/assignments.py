"""Applies one `--set` flag to values as Helm would, where no `helm` program may be available."""

import re
from typing import Any

from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.errors import InputError

_STEP = re.compile(r"\[(\d{1,4})\]|\.?((?:\\.|[^\\.\[])+)")
_WORDS = {"true": True, "false": False, "null": None}


def assigned(values: Obj, flag: str) -> Obj:
    """`flag` is `--set=PATH=VALUE` or `--set-string=PATH=VALUE`."""
    option, path, text = flag.split("=", 2)
    steps = [int(index) if index else _unescaped(key) for index, key in _STEP.findall(path)]
    if not steps or _STEP.sub("", path) or isinstance(steps[0], int):
        raise InputError(f"{path!r} is not the path of a value")
    read = _unescaped if option == "--set-string" else _typed
    is_list = text.startswith("{") and text.endswith("}")
    result: Obj = _set(values, steps, list(map(read, re.split(r"(?<!\\),", text[1:-1]))) if is_list else read(text))
    return result


def _set(within: Any, steps: list[int | str], value: Any) -> Any:
    if not steps:
        return value
    step, *rest = steps
    if isinstance(step, str):
        mapping = within if isinstance(within, dict) else {}
        return mapping | {step: _set(mapping.get(step), rest, value)}
    items = list(within) if isinstance(within, list) else []
    items += [None] * (step + 1 - len(items))
    items[step] = _set(items[step], rest, value)
    return items


def _typed(text: str) -> Any:
    if re.fullmatch(r"0|[-+]?[1-9]\d{,17}", text):
        return int(text)
    return _WORDS.get(text.lower(), _unescaped(text))


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)
